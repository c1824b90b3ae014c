"""Word vectors, read by gensim: GloVe text, word2vec text and binary, .vec and fastText .bin, gzipped or not."""

import re
import shutil
import struct
import tempfile
import warnings
import zlib
from pathlib import Path

import numpy as np
import torch
from gensim import utils
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from torch import Tensor

from lexsem.models.errors import DataError
from lexsem.models.runtime.packing import pack_strings
from lexsem.models.terms.text import key
from lexsem.training.recipe import Trained

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
HEADER = re.compile(rb"(\d+) (\d+) *\r?\n")
TEXT_ROW = re.compile(rb"[^ \n]+(?: [-+.\deE]+){2,} *\r?(?:\n|$)")
WRONG_FILES = {  # by how they begin
    rb"\s*$": "it is empty",
    rb"(?i)\s*<(!doctype|html|head|\?xml)": "it is a web page, so the download probably failed",
    rb"version https://git-lfs": "it is a Git LFS pointer. Run `git lfs pull`",
    rb"PK\x03\x04": "it is a zip archive. Unpack it, and name the file of vectors inside",
    rb"\x1f\x8b": "it is gzipped, so its name must end in .gz",
    rb"\x80[\x02-\x05]": "it is a pickle, which could run code. Export it with gensim's save_word2vec_format",
}
# What gensim and the decompressors raise, by format and by where the file breaks off.
READ_ERRORS = (ValueError, EOFError, AssertionError, IndexError, struct.error, zlib.error)


def refusal(path: Path, cause: object) -> DataError:
    return DataError(f"{path} cannot be read as word vectors: {str(cause).rstrip('.')}.")


def check_rows(path: Path, header: re.Match[bytes] | None) -> None:
    """gensim names no line, spreads a lone number over a whole row, and ignores rows beyond the header's count."""
    size, count = int(header[2]) if header else 0, 0
    with utils.open(path, "rb") as file:
        if header:
            next(file)
        for count, line in enumerate(file, 1):
            numbers = line.rstrip().count(b" ")
            if numbers != (size := size or numbers):
                raise ValueError(f"line {count + bool(header)} has {numbers} numbers, not {size}")
    if header and count != int(header[1]):
        raise ValueError(f"its header promises {int(header[1])} words, and it has {count}")


def load_fasttext(path: Path) -> KeyedVectors:
    """gensim reads a compressed model's matrices from the compressed bytes, so it gets an unpacked copy."""
    if path.suffix not in (".gz", ".bz2", ".xz"):
        return load_facebook_vectors(str(path))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "model.bin")
        with utils.open(path, "rb") as packed, copy.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        return load_facebook_vectors(str(copy))


def load(path: Path) -> KeyedVectors:
    """The format is told by the content: `.bin` and `.txt` each name two."""
    with utils.open(path, "rb") as file:
        start = file.read(1 << 16)
    if start.startswith(FASTTEXT_MAGIC):
        return load_fasttext(path)
    for mark, cause in WRONG_FILES.items():
        if re.match(mark, start):
            raise refusal(path, cause)
    header = HEADER.match(start)
    if text := TEXT_ROW.match(start, header.end() if header else 0):
        check_rows(path, header)
    elif not header:
        raise refusal(path, "its first line is neither a word and its numbers, nor a count of words and dimensions")
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # gensim leaves a headerless file open
        # word2vec's own tool cuts long words in the middle of a character.
        return KeyedVectors.load_word2vec_format(path, binary=not text, no_header=not header, unicode_errors="replace")


def read(path: Path) -> dict[str, Tensor]:
    """The tensors of `WordVectors`, scaled by one constant to a mean length of 1."""
    try:
        loaded = load(path.absolute())
    except OSError as error:
        raise refusal(path, error.strerror or error) from error
    except (MemoryError, NotImplementedError) as error:
        raise refusal(path, error) from error
    except READ_ERRORS as error:
        raise refusal(path, f"it is cut short or damaged ({error})") from error
    lengths = torch.from_numpy(loaded.vectors).norm(dim=1).numpy()
    rows: dict[str, int] = {}
    for word, row in loaded.key_to_index.items():
        if not np.isfinite(lengths[row]):
            raise refusal(path, f"the vector of {word!r} is not finite")
        # Files list frequent words first, but `apple` is the fruit even where `Apple` is more frequent.
        if lengths[row] and (form := key(word)) and (form == word or form not in rows):
            rows[form] = row
    if not rows:
        raise refusal(path, "it has no word with a vector")
    kept = list(rows.values())
    scale = float(lengths[kept].mean())
    table = torch.from_numpy(loaded.vectors)[[0, *kept]].div_(scale).half()
    table[0] = 0
    tensors = {"forms": pack_strings(["", *rows]), "table": table}
    if getattr(loaded, "bucket", 0):
        tensors["subwords"] = torch.from_numpy(loaded.vectors_ngrams).div(scale).half()
        tensors["subword_sizes"] = torch.tensor([loaded.min_n, loaded.max_n])
    return tensors


def train(path: Path) -> Trained:
    """The part that stands in for the lexicon and its encoder."""
    return Trained(read(path), [])
