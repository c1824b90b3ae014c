"""The errors that lexsem raises on purpose, each under a stable code."""

import difflib
from collections.abc import Iterable


class LexSemError(Exception):
    """A failure whose message is meant for the user."""

    code = "error"

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class InputError(LexSemError, ValueError):
    """A term, an option or a setting that cannot be used."""

    code = "invalid_input"


class BundleError(LexSemError):
    """A bundle that cannot be read or written."""

    code = "invalid_bundle"


class DataError(LexSemError):
    """A data file that is missing or is not what it should be."""

    code = "invalid_data"


class DeviceError(LexSemError):
    """A GPU that has stopped working. Only a new process can use it again."""

    code = "device_failed"


def unknown_choice(what: str, value: str, choices: Iterable[str]) -> InputError:
    choices = list(choices)
    guess = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(value.lower(), choices, 1))
    return InputError(f"Unknown {what} {value[:50]!r}.{guess} Choose from: {', '.join(choices)}.")
