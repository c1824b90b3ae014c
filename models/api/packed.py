"""Reading the rows of numbers that /matrix and /vectors pack."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from lexsem.models.api.methods import Answers
from lexsem.models.api.results import DECIMALS, MatrixRow, VectorRow


def unpack(matrix: NDArray[np.float32], start: int, rows: Answers[MatrixRow | VectorRow]) -> None:
    """Fill the matrix from `start` on."""
    packed = [getattr(row, "scores", None) or getattr(row, "vector", None) for row in rows]
    block = matrix[start : start + len(rows)]
    for values, scores in zip(block, msgspec.convert(packed, list[bytes | None]), strict=True):
        values[:] = np.frombuffer(scores, "<i2") if scores else np.nan
    block /= 10**DECIMALS
