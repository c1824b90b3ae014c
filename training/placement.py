"""Where training computes. Recipes keep their data on the CPU, and only networks and teachers move to a GPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from lexsem.models.runtime.devices import CPU

DEVICE = ContextVar("device", default=CPU)
BETWEEN_DEVICES = {"to", "type_as", "copy_", "__set__", "_has_compatible_shallow_copy_type"}
ON_FIRST_OPERAND = {"__getitem__", "__setitem__", "__iand__", "__ior__", "__ixor__"}  # as is any whose name ends in _


def mapped(change: Callable[[Tensor], Any], operand: Any) -> Any:
    """Change a tensor, or each in a list or a tuple."""
    if type(operand) in (list, tuple):
        return type(operand)(change(part) if isinstance(part, Tensor) else part for part in operand)
    return change(operand) if isinstance(operand, Tensor) else operand


class FollowWeights(TorchFunctionMode):
    """Sends a CPU tensor to the GPU when it meets one that is there, and brings a tensor back for NumPy."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs, devices = getattr(func, "__name__", ""), kwargs or {}, set[torch.device]()
        for operand in (*args, *kwargs.values()):
            mapped(lambda tensor: devices.add(tensor.device), operand)
        if name in ("numpy", "__array__"):
            target = CPU
        elif len(devices) < 2 or name in BETWEEN_DEVICES:
            return func(*args, **kwargs)
        elif name in ON_FIRST_OPERAND or (name.endswith("_") and not name.startswith("_")):
            target = args[0].device
        else:
            target = (devices - {CPU}).pop()
        moved = [mapped(lambda tensor: tensor.to(target), operand) for operand in (*args, *kwargs.values())]
        return func(*moved[: len(args)], **dict(zip(kwargs, moved[len(args) :], strict=True)))


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    token = DEVICE.set(device)
    try:
        with nullcontext() if device == CPU else FollowWeights():
            yield
    finally:
        DEVICE.reset(token)
