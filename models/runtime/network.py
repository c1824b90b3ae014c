"""What every network shares: a config that rebuilds it, and weights in a bundle."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.config import Strict
from lexsem.models.runtime.isolation import SkipRandomInit
from lexsem.models.runtime.packing import pack_weights, unpack_weights

C = TypeVar("C", bound=Strict)
T = TypeVar("T")
LARGE_MATRIX = 2**14  # a matrix with more weights than this is stored rounded
LARGE_PRODUCT = 2**22  # multiplications, from which oneDNN repays the conversion to its layout
LEAST_BLOCK_ROWS, BLOCK_ROWS = 16, 256
ONEDNN_IS_FASTER = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class Network(nn.Module, Generic[C]):
    """Large matrices are stored rounded to `levels` on each side of zero, and all else at full precision."""

    config_type: ClassVar[type[Strict]]
    levels: ClassVar[int] = 127

    def __init__(self, config: C) -> None:
        super().__init__()
        self.config = config

    def tensors(self) -> dict[str, Tensor]:
        stored = {}
        for name, tensor in self.state_dict().items():
            if tensor.is_floating_point() and tensor.dim() == 2 and tensor.numel() > LARGE_MATRIX:
                tensor, stored[f"{name}.scale"] = pack_weights(tensor.cpu(), self.levels)
            stored[name] = tensor.cpu().contiguous()
        return stored

    @classmethod
    def restore(cls, config: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        with SkipRandomInit():
            network = cls(cls.config_type.model_validate(config))  # type: ignore[arg-type]
        for name, tensor in network.state_dict().items():
            scale = tensors.get(f"{name}.scale")
            stored = tensors[name] if scale is None else unpack_weights(tensors[name], scale)
            if tensor.dtype == stored.dtype == torch.uint8 and tensor.shape == stored.shape:
                owner, _, buffer = name.rpartition(".")
                setattr(network.get_submodule(owner), buffer, stored)  # packed tables are only read, and so shared
            else:
                tensor.copy_(stored)
        return network.eval().requires_grad_(False)

    def to_serve(self, device: torch.device) -> Self:
        """Make this network as fast as it can be on `device`. It may then be neither trained nor stored."""
        return self.to(device)

    def configure(self, **changes: Any) -> None:
        self.config = self.config.model_copy(update=changes)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """On large batches oneDNN is twice as fast as the default library with AVX-512. With AVX2 it is slower."""
    large = inputs.dim() == 2 and inputs.shape[0] * weight.numel() >= LARGE_PRODUCT
    is_host_float = weight.is_cpu and inputs.dtype == torch.float32
    if large and is_host_float and ONEDNN_IS_FASTER and torch.is_inference_mode_enabled():
        return in_blocks(lambda rows: F.linear(rows.to_mkldnn(), weight, bias).to_dense(), inputs)
    return F.linear(inputs, weight, bias)


def in_blocks(product: Callable[[Tensor], Tensor], rows: Tensor, most: int = BLOCK_ROWS) -> Tensor:
    """`product` of at most so many rows at a time, with the last block padded to a power of two.

    oneDNN compiles and keeps a kernel of about half a megabyte for each shape that it meets, so it must meet few.
    """
    results = []
    for block in rows.split(most):
        count = block.shape[0]
        missing = max(LEAST_BLOCK_ROWS, 1 << (count - 1).bit_length()) - count
        results.append(product(F.pad(block, (0, 0, 0, missing)))[:count] if missing else product(block))
    return torch.cat(results) if len(results) > 1 else results[0]


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


class Perceptron(nn.Sequential):
    def forward(self, inputs: Tensor) -> Tensor:
        """As a `Sequential`, with fewer calls: on one item they cost more than the arithmetic."""
        first, _, dropout, last = self
        units = first(inputs).relu_()
        outputs: Tensor = last(dropout(units) if dropout.training else units)
        return outputs


def perceptron(inputs: int, hidden: int, outputs: int, dropout: float = 0) -> nn.Sequential:
    return Perceptron(Linear(inputs, hidden), nn.ReLU(), nn.Dropout(dropout), Linear(hidden, outputs))


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
