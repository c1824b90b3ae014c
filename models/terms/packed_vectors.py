"""A row of numbers for each term: as a matrix, or packed for JSON."""

from base64 import b64encode
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lexsem.models.api.results import DECIMALS, Term, VectorRow
from lexsem.models.api.tasks import TermOptions
from lexsem.models.terms.space import Terms


def unpacked(terms: Terms, values: Tensor) -> NDArray[np.float32]:
    """An unknown term has a row of NaN."""
    return np.where(np.array(terms.known)[:, None], values.cpu().numpy(), np.float32("nan"))


def packed(terms: Terms, values: Tensor) -> Iterator[tuple[list[Term], str | None]]:
    """Each row as base64 of little-endian 16-bit integers, in thousandths, or None for an unknown term."""
    thousandths = np.ascontiguousarray((values * 10**DECIMALS).round_().short().cpu().numpy(), "<i2")
    for term, known, row in zip(terms.describe(), terms.known, thousandths, strict=True):
        yield [term], b64encode(row.data).decode() if known else None


def answer(terms: Terms, _: TermOptions) -> list[VectorRow]:
    return [VectorRow(*row) for row in packed(terms, terms.vectors)]
