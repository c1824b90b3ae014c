"""Compact forms of strings and matrices, as tensors that safetensors can hold."""

import lzma
import zlib
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor


def deflate(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> Tensor:
    compressor = zlib.compressobj(9, strategy=strategy)
    return torch.frombuffer(bytearray(compressor.compress(data) + compressor.flush()), dtype=torch.uint8)


def inflate(packed: Tensor) -> bytearray:
    return bytearray(zlib.decompress(packed.cpu().numpy().data))


def pack_strings(strings: Iterable[str]) -> Tensor:
    return deflate("\n".join(strings).encode())


def unpack_strings(packed: Tensor) -> list[str]:
    return inflate(packed).decode().split("\n")


def pack_text(lines: Iterable[str]) -> Tensor:
    """A fifth smaller than `pack_strings`, and slower to read."""
    return torch.frombuffer(bytearray(lzma.compress("\n".join(lines).encode())), dtype=torch.uint8)


def text_bytes(packed: Tensor) -> bytes:
    return lzma.decompress(packed.numpy().data)


def unpack_text(packed: Tensor) -> list[str]:
    return text_bytes(packed).decode().split("\n")


def pack_integers(values: Tensor) -> Tensor:
    """All their first bytes, then all their second bytes and so on, which compress far better apart."""
    planes = values.flatten().numpy().astype("<i4").view(np.uint8).reshape(-1, 4).T
    return deflate(planes.tobytes())


def unpack_integers(packed: Tensor) -> Tensor:
    planes = np.frombuffer(inflate(packed), np.uint8).reshape(4, -1)
    return torch.from_numpy(planes.T.copy().view("<i4").ravel())


def rounded_rows(matrix: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """Whole numbers from -levels to levels, and each row's scale as a column."""
    scales = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / levels
    return (matrix / scales).round_(), scales


def pack_weights(matrix: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """The rounded rows, Huffman-coded, and their scales."""
    codes, scales = rounded_rows(matrix, levels)
    return deflate(codes.char().numpy().tobytes(), zlib.Z_HUFFMAN_ONLY), scales


def unpack_levels(packed: Tensor, rows: int) -> Tensor:
    return torch.frombuffer(inflate(packed), dtype=torch.int8).view(rows, -1)


def unpack_weights(packed: Tensor, scales: Tensor) -> Tensor:
    return unpack_levels(packed, len(scales)) * scales


def pack_nibbles(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Four bits a value, and each column's step. 0.335 deviations is the best step for a normal variable."""
    steps = 0.335 * matrix.square().mean(0).sqrt()
    low, high = (matrix / steps + 7.5).round().clamp(0, 15).byte().chunk(2, dim=1)
    return low | high << 4, steps


def unpack_nibbles(codes: Tensor, steps: Tensor) -> Tensor:
    return (torch.cat([codes & 15, codes >> 4], dim=-1).float() - 7.5) * steps
