"""For logic that is many small steps on indices. NumPy takes such a step several times as fast as PyTorch does.

On the CPU an `Array` is therefore NumPy's view of a tensor, and on a GPU it is the tensor. Code that keeps to what the
two libraries share is written once, and runs on both.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from lexsem.models.runtime.devices import upload

Array: TypeAlias = Any


def array(values: Tensor) -> Array:
    return values.numpy() if values.is_cpu else values


def tensor(values: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values)) if isinstance(values, np.ndarray) else values


def library(values: Array) -> Any:
    """The module whose functions take `values`."""
    return np if isinstance(values, np.ndarray) else torch


def integers(values: ArrayLike, like: Array) -> Array:
    """A list of whole numbers, or of equal rows of them, on the device of `like`."""
    return np.array(values, np.int64) if isinstance(like, np.ndarray) else upload(values, like.device)


def counting(count: int, like: Array) -> Array:
    return library(like).arange(count, device=like.device)


def swapped(sides: Array) -> Array:
    """(2, ...) in the other order."""
    return sides[::-1] if isinstance(sides, np.ndarray) else sides.flip(0)


def ascending(values: Array) -> Array:
    return np.sort(values) if isinstance(values, np.ndarray) else values.sort().values


def picked(table: Array, columns: Array) -> Array:
    """From each row of (..., width), the value in one column of (...)."""
    starts = counting(len(columns.ravel()), table).reshape(columns.shape) * table.shape[-1]
    return table.take(starts + columns)


def among(values: Array, choices: Array) -> Array:
    """Whether each of (..., rows, some) is in its own row of (..., rows, others).

    The rows are compared as the last axis, since NumPy is several times as slow along a short one.
    """
    values, choices = (array(tensor(each.mT)) for each in (values, choices))
    return (values[..., None, :] == choices[..., None, :, :]).any(-2).mT


def side_by_side(columns: Sequence[Array], width: int = 0) -> Array:
    """(..., columns) in float32, with zeros up to `width`. The later columns broadcast to the first."""
    xp = library(columns[0])
    table = xp.zeros((*columns[0].shape, width or len(columns)), dtype=xp.float32, device=columns[0].device)
    for at, column in enumerate(columns):
        table[..., at] = column
    return table
