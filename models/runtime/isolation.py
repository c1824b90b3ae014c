"""Keeps the engine and the program that hosts it from changing each other's PyTorch settings.

Every override here is local to the calling thread. The host's other threads see nothing of it.
"""

import os
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lexsem.models.runtime.devices import CPU

INITIALISERS = {"uniform_", "kaiming_uniform_", "normal_"}
CASTS = {"to", "double", "half", "bfloat16"}


class SkipRandomInit(TorchFunctionMode):
    """A new layer draws its weights from the global generator. One whose weights are about to be loaded need not."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in INITIALISERS:
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})


class DefaultToFloat32(TorchFunctionMode):
    """PyTorch's default dtype is global and cannot be set for one thread, so this redoes in float32 what it decides.

    Converting the result would not do: a half has already lost its precision, or overflowed.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        operands = [part for operand in args for part in (operand if type(operand) in (list, tuple) else [operand])]
        operands += kwargs.values()
        if name in CASTS or any(map(decides_dtype, operands)):
            return func(*args, **kwargs)
        as_float32 = kwargs | {"dtype": torch.float32}
        if name == "full" and any(isinstance(operand, float) for operand in operands):  # raises if a half overflows
            return func(*args, **as_float32)
        result = func(*args, **kwargs)
        if not isinstance(result, Tensor) or result.dtype != torch.get_default_dtype():
            return result
        if name == "where":
            condition, *choices = args
            return func(condition, *(torch.as_tensor(each, dtype=torch.float32) for each in choices))
        if any(isinstance(operand, Tensor) for operand in args):  # whole numbers that became fractions
            return func(*(operand.float() if isinstance(operand, Tensor) else operand for operand in args), **kwargs)
        return func(*args, **as_float32)


def decides_dtype(operand: Any) -> bool:
    """Whether an operation with this operand has no need of the default dtype."""
    if isinstance(operand, Tensor):
        return operand.is_floating_point()
    return isinstance(operand, torch.dtype | np.ndarray)


def standard_settings() -> ExitStack:
    """For a `with` block: undo the host's autocast, default device and default dtype, if it has set any."""
    overrides = ExitStack()
    for device in "cpu", "cuda":
        if torch.is_autocast_enabled(device):
            overrides.enter_context(torch.autocast(device, enabled=False))
    if not torch.empty(0).is_cpu:  # several times as fast as asking for the default device
        overrides.enter_context(CPU)
    if torch.get_default_dtype() != torch.float32:
        overrides.enter_context(DefaultToFloat32())
    return overrides


@cache
def survive_forks() -> None:
    """A forked child inherits PyTorch's thread pool without its threads, and would wait for them for ever.

    So a child of a process that has loaded an engine computes on one thread.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
