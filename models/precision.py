"""Linear layers in the cheapest arithmetic that the hardware has. They take and give float32, and cannot be trained."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ROUNDER = torch.tensor(1.5 * 2**23)  # a float32 this large has no fraction, so adding it rounds into the low bits


class IntegerLinear(nn.Module):
    """Eight bits, scaled by each row of the weights and of the inputs. Integer sums are the same in any batch."""

    def __init__(self, linear: nn.Linear, levels: int) -> None:
        super().__init__()
        steps = linear.weight.detach().abs().amax(1).clamp(min=1e-12) / (127 - 127 % levels)
        self.codes = (linear.weight.detach() / steps[:, None]).round().char().T
        self.steps = steps / 127
        self.bias = torch.zeros_like(steps) if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() != 2:
            return self.forward(inputs.reshape(-1, inputs.shape[-1])).view(*inputs.shape[:-1], len(self.bias))
        peaks = inputs.abs().amax(1, keepdim=True)
        codes = torch.addcdiv(ROUNDER, inputs, peaks, value=127).view(torch.int32).char()
        sums = torch._int_mm(codes, self.codes).float().mul_(self.steps)
        return torch.addcmul(self.bias, sums, peaks, out=sums)


class HalfLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Buffer(linear.weight.detach().half())
        self.bias = None if linear.bias is None else nn.Buffer(linear.bias.detach().half())

    def forward(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs.half(), self.weight, self.bias).float()


def reduce_precision(module: nn.Module, device: torch.device, levels: int = 127) -> None:
    """Replace the linear layers within `module`. Weights that were stored at `levels` lose nothing more."""
    for name, child in module.named_children():
        if not isinstance(child, nn.Linear):
            reduce_precision(child, device, levels)
        elif device.type == "cuda":
            setattr(module, name, HalfLinear(child))
        elif torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported():
            setattr(module, name, IntegerLinear(child, levels))
