"""Every error that lexsem raises on purpose, each under a stable code."""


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


class ServiceError(LexSemError):
    """A service that gave no answer. `status` and `request_id` are those of its reply, if there was one."""

    code = "service_error"
    status: int | None = None
    request_id: str | None = None


class UnreachableError(ServiceError):
    """No connection, or no reply in time."""

    code = "unreachable"


class AuthenticationError(ServiceError):
    """The key is missing or wrong."""

    code = "unauthorized"


class BusyError(ServiceError):
    """The service is overloaded or restarting. `retry_after` is the seconds that it asked for."""

    code = "unavailable"
    retry_after: float = 0
