"""Where training computes. Data stays on the CPU: `fit` moves a network, and its loss moves each batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import nn

from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.precision import fast_dtype

_device = ContextVar("device", default=CPU)


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    token = _device.set(device)
    try:
        yield
    finally:
        _device.reset(token)


def current_device() -> torch.device:
    """Where `fit` and the teachers run."""
    return _device.get()


def device_of(network: nn.Module) -> torch.device:
    """The current device during the network's `fit`, and the CPU before and after."""
    return next(network.parameters()).device


def mixed_precision(*, lstm: bool = False) -> torch.autocast:
    """bfloat16 where the hardware has it, but for an LSTM on a GPU.

    Under autocast cuDNN runs an LSTM in float16, whatever type was asked for, and its small gradients then underflow.
    """
    device = current_device()
    enabled = fast_dtype(device) == torch.bfloat16 and not (lstm and device.type == "cuda")
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
