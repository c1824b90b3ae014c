"""Compact forms of strings and matrices, as tensors that safetensors can hold."""

import zlib
from collections.abc import Iterable

import torch
from torch import Tensor


def pack_strings(strings: Iterable[str]) -> Tensor:
    return torch.frombuffer(bytearray(zlib.compress("\n".join(strings).encode(), 9)), dtype=torch.uint8)


def unpack_strings(packed: Tensor) -> list[str]:
    return zlib.decompress(packed.cpu().numpy().data).decode().split("\n")


def pack_nibbles(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Four bits a value, and each column's step. 0.335 deviations is the best step for a normal variable."""
    steps = 0.335 * matrix.square().mean(0).sqrt()
    low, high = (matrix / steps + 7.5).round().clamp(0, 15).byte().chunk(2, dim=1)
    return low | high << 4, steps


def unpack_nibbles(codes: Tensor, steps: Tensor) -> Tensor:
    return (torch.cat([codes & 15, codes >> 4], dim=-1).float() - 7.5) * steps
