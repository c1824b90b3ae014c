"""Linear layers in the cheapest arithmetic that the hardware has. They cannot be trained."""

from collections.abc import Callable, Container, Mapping
from contextlib import ExitStack
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime import network
from lexsem.models.runtime.network import BLOCK_ROWS, LARGE_MATRIX, Network, in_blocks
from lexsem.models.runtime.packing import rounded_rows

FULL_BATCH = 512  # terms or tokens, on a CPU. More would spill from its cache, and fault in new pages
MOST_BYTE_ROWS = 8  # beyond these, oneDNN's product in bfloat16 is the faster
BYTE_BLOCK = 16  # the product with bytes reads its inputs in blocks of this many
ROUNDER = 1.5 * 2**23  # a float32 this large has no fraction, so adding it rounds a number into the low bits
AVX2_LEVELS = 63  # AVX2 adds pairs of products in 16 bits, which larger weights could overflow
UNSIGNED_ZERO = 128
AS_FLOATS = (None, 1.0, 0, torch.float32, "none", (), "")  # oneDNN's outputs: with no bias, scale or activation


def has_avx512() -> bool:
    """Not if ATEN_CPU_CAPABILITY holds PyTorch to less."""
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def most_levels() -> int:
    """The largest integer weight that this CPU multiplies exactly, and faster than a float."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return 0
    return 127 if has_avx512() and torch.cpu._is_vnni_supported() else AVX2_LEVELS


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = has_avx512() and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class IntegerProduct:
    """Signed bytes, less `zero`, times a matrix of them, with a scale for each column of the result.

    The sums are whole numbers and are scaled once, so the two ways to multiply agree to the last bit.
    The inputs may be overwritten.
    """

    def __init__(self, codes: Tensor, scales: Tensor, zero: int) -> None:
        self.codes, self.scales, self.zero = codes.char().T, scales, zero
        self.offsets = zero * codes.sum(1).int()
        self.has_vnni = most_levels() > AVX2_LEVELS

    @cached_property
    def packed(self) -> tuple[Tensor, ...]:
        weights = torch.ops.onednn.qlinear_prepack(self.codes.T, None)
        return weights, self.scales, torch.zeros_like(self.scales, dtype=torch.long)

    def packed_product(self, inputs: Tensor) -> Tensor:
        unsigned, zero = inputs.view(torch.uint8).bitwise_xor_(UNSIGNED_ZERO), self.zero + UNSIGNED_ZERO
        sums: Tensor = torch.ops.onednn.qlinear_pointwise.default(unsigned, 1.0, zero, *self.packed, *AS_FLOATS)
        return sums

    def __call__(self, inputs: Tensor) -> Tensor:
        """The packed product is a little faster on a full batch. The plain one needs VNNI, and compiles no kernel."""
        if not self.has_vnni:
            return in_blocks(self.packed_product, inputs)
        if 0.9 * FULL_BATCH < inputs.shape[0] <= FULL_BATCH:
            return in_blocks(self.packed_product, inputs, FULL_BATCH)
        return torch._int_mm(inputs, self.codes).sub_(self.offsets).float().mul_(self.scales)


class IntegerLinear(nn.Module):
    """Eight bits, scaled by each row of the weights and of the inputs. Integer sums are the same in any batch.

    PyTorch's own dynamic layers scale a whole batch alike, so an answer would depend on it.
    A `sample` of inputs shows how to spend the bits: on the side of zero that the inputs use, and not on a few huge
    columns. Those are divided by a whole number, and their weights multiplied by it, if `levels` leaves room.
    """

    def __init__(self, linear: nn.Linear, levels: int, sample: Tensor | None) -> None:
        super().__init__()
        codes, steps = rounded_rows(linear.weight, levels)
        self.shrink, zero = None, 0
        if sample is not None:
            peaks = sample.abs().amax(0)
            factors = (peaks / peaks.median() / 2).floor().clamp(1, max(1, most_levels() // levels))
            if factors.max() > 1:
                self.shrink, codes, sample = 1 / factors, codes.mul_(factors), sample / factors
            low, high = sample.amin(1).mean().item(), sample.amax(1).mean().item()
            zero = round(120 * (low + high) / (low - high))
        self.top, self.below = 127 - zero, steps.new_tensor((127 - zero) / (-127 - zero))
        self.rounder = steps.new_full([codes.shape[1]], ROUNDER + zero)  # a scalar would not vectorise
        self.may_overwrite = False  # whether `forward` may write over its inputs, to stay in the CPU's cache
        scales = steps[:, 0] / self.top
        self.product = IntegerProduct(codes, scales, zero)
        self.bias = torch.zeros_like(scales) if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() != 2:
            return self.forward(inputs.reshape(-1, inputs.shape[-1])).view(*inputs.shape[:-1], len(self.bias))
        scratch = inputs if self.may_overwrite else None
        if self.shrink is not None:
            inputs = scratch = torch.mul(inputs, self.shrink, out=scratch)
        peaks = inputs.amax(1, True).maximum(inputs.amin(1, True).mul_(self.below))
        rounded = torch.addcmul(self.rounder, inputs, peaks.reciprocal(), value=self.top, out=scratch)
        sums = self.product(rounded.view(torch.int32).char())
        return torch.addcmul(self.bias, sums, peaks, out=sums)


class BfloatLinear(nn.Module):
    """For inputs that eight bits would blur. The weights are whole numbers, which bfloat16 holds exactly.

    A few rows are multiplied by the weights as bytes: their time goes on fetching the weights, and on the call.
    """

    def __init__(self, linear: nn.Linear, levels: int) -> None:
        super().__init__()
        codes, steps = rounded_rows(linear.weight, levels)
        self.codes, self.ones = codes.char(), steps.new_ones(len(steps)).bfloat16()
        bias = torch.zeros_like(steps[:, 0]) if linear.bias is None else linear.bias.detach()
        self.scaling = {dtype: (bias.to(dtype), steps[:, 0].to(dtype)) for dtype in (torch.float32, torch.bfloat16)}

    @cached_property
    def packed(self) -> Tensor:
        weights: Tensor = torch.ops.mkldnn._reorder_linear_weight(self.codes.bfloat16(), BLOCK_ROWS)
        return weights

    def packed_product(self, rows: Tensor) -> Tensor:
        sums: Tensor = torch.ops.mkldnn._linear_pointwise.default(rows, self.packed, None, "none", [], "")
        return sums

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.bfloat16().reshape(-1, inputs.shape[-1])
        if rows.shape[0] <= MOST_BYTE_ROWS:
            sums = torch._weight_int8pack_mm(rows.contiguous(), self.codes, self.ones)
        else:
            sums = in_blocks(self.packed_product, rows)
        bias, scales = self.scaling[inputs.dtype]
        sums = sums.to(inputs.dtype).view(*inputs.shape[:-1], bias.shape[0])
        return torch.addcmul(bias, sums, scales, out=sums)


class FloatLinear(nn.Module):
    """An exact layer, which may follow one in bfloat16."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return network.linear(inputs.float(), self.weight, self.bias)


class HalfLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Buffer(linear.weight.detach().half())
        self.bias = None if linear.bias is None else nn.Buffer(linear.bias.detach().half())

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs.half(), self.weight, self.bias).to(inputs.dtype)


def sampled(module: nn.Module, run: Callable[[], object]) -> dict[nn.Module, Tensor]:
    """What each linear layer within `module` last takes in during `run`."""
    samples: dict[nn.Module, Tensor] = {}
    with ExitStack() as hooks:
        for layer in module.modules():
            if isinstance(layer, nn.Linear):
                hooks.enter_context(layer.register_forward_pre_hook(lambda at, inputs: samples.update({at: inputs[0]})))
        run()
    return samples


@torch.no_grad()
def replace_linear_layers(module: nn.Module, replacement: Callable[[nn.Linear], nn.Module]) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Dropout):
            setattr(module, name, nn.Identity().eval())
        elif isinstance(child, nn.Linear):
            setattr(module, name, replacement(child))
        else:
            replace_linear_layers(child, replacement)


def use_eight_bits(
    module: nn.Module,
    device: torch.device,
    levels: int = 127,
    samples: Mapping[nn.Module, Tensor] | None = None,
    keep: Container[nn.Module] = (),
) -> None:
    """In the linear layers within `module`, but for `keep`. Weights stored at `levels` lose nothing more."""

    def replacement(layer: nn.Linear) -> nn.Module:
        if layer in keep:
            return layer
        if device.type == "cuda":
            return HalfLinear(layer)
        return IntegerLinear(layer, levels, (samples or {}).get(layer)) if levels <= most_levels() else layer

    replace_linear_layers(module, replacement)


def use_sixteen_bits(module: nn.Module, device: torch.device) -> None:
    """In the linear layers within `module` whose weights are stored rounded."""

    def replacement(layer: nn.Linear) -> nn.Module:
        if layer.weight.numel() <= LARGE_MATRIX:
            return FloatLinear(layer)
        if device.type == "cuda":
            return HalfLinear(layer)
        has_kernels = fast_dtype(device) == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        is_supported = has_kernels and not layer.in_features % BYTE_BLOCK
        return BfloatLinear(layer, Network.levels) if is_supported else FloatLinear(layer)

    replace_linear_layers(module, replacement)
