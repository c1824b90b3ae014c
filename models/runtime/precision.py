"""Linear layers in the cheapest arithmetic that the hardware has. They take and give float32, and cannot be trained."""

from collections.abc import Callable, Container, Mapping
from contextlib import ExitStack

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ROUNDER = 1.5 * 2**23  # a float32 this large has no fraction, so adding it rounds a number into the low bits
AVX2_LEVELS = 63  # AVX2 adds pairs of products in 16 bits, which larger weights could overflow
UNSIGNED_ZERO = 128
AS_FLOATS = (1.0, 0, torch.float32, "none", (), "")  # oneDNN's outputs: unscaled, and with no activation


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


class IntegerLinear(nn.Module):
    """Eight bits, scaled by each row of the weights and of the inputs. Integer sums are the same in any batch.

    The product is oneDNN's. PyTorch's own dynamic layers scale a whole batch alike, so an answer would depend on it.
    A `sample` of inputs shows how to spend the bits: on the side of zero that the inputs use, and not on a few huge
    columns. Those are divided by a whole number, and their weights multiplied by it, if `levels` leaves room.
    """

    def __init__(self, linear: nn.Linear, levels: int, sample: Tensor | None) -> None:
        super().__init__()
        steps = linear.weight.abs().amax(1).clamp(min=1e-12) / levels
        codes = (linear.weight / steps[:, None]).round_()
        self.shrink, zero = None, 0
        if sample is not None:
            peaks = sample.abs().amax(0)
            factors = (peaks / peaks.median() / 2).floor().clamp(1, max(1, most_levels() // levels))
            if factors.max() > 1:
                self.shrink, codes, sample = 1 / factors, codes.mul_(factors), sample / factors
            low, high = sample.amin(1).mean().item(), sample.amax(1).mean().item()
            zero = round(120 * (low + high) / (low - high))
        self.top, self.below = 127 - zero, steps.new_tensor((127 - zero) / (-127 - zero))
        self.rounder = steps.new_full([codes.shape[1]], ROUNDER + UNSIGNED_ZERO + zero)  # a scalar would not vectorise
        self.may_overwrite = False  # whether `forward` may write over its inputs, to stay in the CPU's cache
        scales, offsets = steps / self.top, -(UNSIGNED_ZERO + zero) * codes.sum(1)
        packed = torch.ops.onednn.qlinear_prepack(codes.char(), None)
        self.weights = packed, scales, torch.zeros_like(scales, dtype=torch.long), offsets * scales
        self.bias = torch.zeros_like(steps) if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() != 2:
            return self.forward(inputs.reshape(-1, inputs.shape[-1])).view(*inputs.shape[:-1], len(self.bias))
        if not inputs.shape[0]:
            return inputs.new_empty(0, len(self.bias))
        scratch = inputs if self.may_overwrite else None
        if self.shrink is not None:
            inputs = scratch = torch.mul(inputs, self.shrink, out=scratch)
        peaks = inputs.amax(1, True).maximum(inputs.amin(1, True).mul_(self.below))
        rounded = torch.addcmul(self.rounder, inputs, peaks.reciprocal(), value=self.top, out=scratch)
        codes = rounded.view(torch.int32).byte()
        sums = torch.ops.onednn.qlinear_pointwise.default(codes, 1.0, 0, *self.weights, *AS_FLOATS)
        return torch.addcmul(self.bias, sums, peaks, out=sums)


class PlainIntegerLinear(nn.Module):
    """Eight bits with unpacked weights and no `sample`, whose call costs less. It is exact only with VNNI."""

    def __init__(self, linear: nn.Linear, levels: int) -> None:
        super().__init__()
        steps = linear.weight.abs().amax(1).clamp(min=1e-12) / levels
        self.codes, self.scales = (linear.weight / steps[:, None]).round_().char().T, steps / 127
        self.rounder = steps.new_full([linear.in_features], ROUNDER)
        self.bias = torch.zeros_like(steps) if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() != 2:
            return self.forward(inputs.flatten(0, -2)).view(*inputs.shape[:-1], len(self.bias))
        peaks = inputs.abs().amax(1, True)
        codes = torch.addcdiv(self.rounder, inputs, peaks, value=127).view(torch.int32).char()
        sums = torch._int_mm(codes, self.codes).float().mul_(self.scales)
        return torch.addcmul(self.bias, sums, peaks, out=sums)


class HalfLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Buffer(linear.weight.detach().half())
        self.bias = None if linear.bias is None else nn.Buffer(linear.bias.detach().half())

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs.half(), self.weight, self.bias).float()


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
def reduce_precision(
    module: nn.Module,
    device: torch.device,
    levels: int = 127,
    samples: Mapping[nn.Module, Tensor] | None = None,
    keep: Container[nn.Module] = (),
    *,
    few_rows: bool = False,
) -> None:
    """Replace the linear layers within `module`, but for `keep`. Weights stored at `levels` lose nothing more.

    `few_rows` is for a network of many small products, whose time goes on the calls themselves.
    """
    for name, child in module.named_children():
        if isinstance(child, nn.Dropout):
            setattr(module, name, nn.Identity())
        elif child in keep or not isinstance(child, nn.Linear):
            reduce_precision(child, device, levels, samples, keep, few_rows=few_rows)
        elif device.type == "cuda":
            setattr(module, name, HalfLinear(child))
        elif few_rows and most_levels() > AVX2_LEVELS:
            setattr(module, name, PlainIntegerLinear(child, levels))
        elif levels <= most_levels():
            setattr(module, name, IntegerLinear(child, levels, (samples or {}).get(child)))
