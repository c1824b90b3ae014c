"""A file's bytes as lines of text."""

import codecs
import io
import re
from collections.abc import Iterator

from lexsem.models.errors import DataError
from lexsem.models.tables.sources import Note

# Given every encoding that it knows, chardet takes a short Western list for Baltic or Czech.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
BLOCK_BYTES = 2**15
LOOKAHEAD_BYTES = 2**20  # in a pipe, which cannot be read twice
AROUND_NON_ASCII = re.compile(r".{0,20}[^\0-\x7f][^\r\n]{0,20}")


def detect(stream: io.BufferedReader) -> str:
    """The encoding, judged where the stream first goes beyond ASCII, or else at its start. The stream stays put."""
    import chardet

    start = stream.peek()
    ahead = stream if stream.seekable() else io.BytesIO(start)
    position = ahead.tell()
    blocks = iter(lambda: ahead.read(BLOCK_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii()), b"")
    sample += ahead.read(BLOCK_BYTES)  # the block may have ended within its only accent
    ahead.seek(position)
    encoding = chardet.detect(sample or start[:BLOCK_BYTES], include_encodings=ENCODINGS)["encoding"]
    return codecs.lookup(encoding).name if encoding and encoding != "ascii" else "utf-8"


def read_lines(stream: io.BufferedReader, encoding: str, name: str, note: Note) -> Iterator[str]:
    """Lines with their endings. Any bytes pass for Windows-1252, so the user is shown what that guess gives."""
    stream = io.BufferedReader(stream, LOOKAHEAD_BYTES)  # a second buffer, whose `peek` waits until it is full
    chosen = detect(stream) if encoding == "auto" else encoding
    unsure = encoding == "auto" and chosen == "cp1252"
    try:
        with io.TextIOWrapper(stream, chosen, newline="") as text:
            for number, line in enumerate(text, 1):
                if unsure and not line.isascii() and (shown := AROUND_NON_ASCII.search(line)):
                    note(f"it is read as {chosen}, so line {number} has {shown[0]!r}. If not, use --encoding.")
                    unsure = False
                yield line.removeprefix("\ufeff") if number == 1 else line
    except LookupError as error:
        raise DataError(f"There is no encoding named {encoding!r}.") from error
    except UnicodeError as error:
        raise DataError(
            f"{name} is not {chosen} text throughout. Unpack it if it is compressed, save it as UTF-8 text, "
            "or name its encoding, as in --encoding cp1252."
        ) from error
