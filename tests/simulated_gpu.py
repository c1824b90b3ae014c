"""A GPU made of CPU memory. It computes real values, refuses what CUDA refuses, and counts the waits."""

from collections import Counter
from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

CUDA = torch.device("cuda", 0)
READS = {"tolist", "item", "__bool__", "__int__", "__float__", "__index__", "equal"}
SIZED_BY_VALUES = {"nonzero", "unique", "unique_consecutive", "bincount", "masked_select", "repeat_interleave"}
CPU_ONLY = {"numpy", "__array__", "to_mkldnn"}
PRODUCTS = {"linear", "matmul", "__matmul__", "mm", "bmm", "einsum"}
CAPABILITIES = {"T4": (7, 5), "H100": (9, 0)}  # bfloat16 is native from 8.0


def on_gpu(tensor):
    return tensor.layout == torch.strided and hasattr(tensor.untyped_storage(), "on_gpu")


def tensors(tree):
    if isinstance(tree, Tensor):
        return [tree]
    if isinstance(tree, dict):
        tree = list(tree.values())
    if not isinstance(tree, list | tuple) or is_numbers(tree):
        return []
    return [tensor for branch in tree for tensor in tensors(branch)]


def is_numbers(rows):
    """A list of numbers, or of rows of them, which may be far too long to search."""
    return isinstance(rows, list) and bool(rows) and (isinstance(rows[0], int | float) or is_numbers(rows[0]))


def placed(result):
    for tensor in tensors(result):
        tensor.untyped_storage().on_gpu = True
    return result


class SimulatedGpu(TorchFunctionMode):
    """No tensor that it computes may have more than `room` elements.

    `fault`, if set, is given each operation's name and operands, and returns the message of an error to raise, or None.
    """

    def __init__(self):
        super().__init__()
        self.counts, self.room, self.fault = Counter(), torch.inf, None

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self.attribute(func, args[0])
        if name in ("to", "cpu", "cuda", "type_as"):
            return self.move(name, *args, **kwargs)
        if name in ("device", "_parse_to", "__set__", "_has_compatible_shallow_copy_type"):
            return func(*args, **kwargs)
        operands = tensors((args, kwargs))
        there = any(map(on_gpu, operands))
        if kwargs.get("device") is not None:
            return self.create(name, func, args, kwargs)
        if not there:
            return func(*args, **kwargs)
        self.check(name, args, operands)
        if self.fault and (message := self.fault(name, operands)):
            self.counts["faults"] += 1
            raise RuntimeError(message)
        if name == "linear" and args[0].dtype == torch.half:  # a GPU sums halves at full precision, and quickly
            result = func(*(arg if arg is None else arg.float() for arg in args)).half()
        elif torch.is_autocast_enabled("cuda"):
            self.counts["float16 LSTMs"] += name == "lstm"  # cuDNN's, whatever type autocast was given
            with torch.autocast("cpu", torch.get_autocast_dtype("cuda")):
                result = func(*args, **kwargs)
        else:
            result = func(*args, **kwargs)
        if any(tensor.numel() > self.room and not on_gpu(tensor) for tensor in tensors(result)):
            self.counts["out of memory"] += 1
            raise torch.OutOfMemoryError("CUDA out of memory")
        return result if name == "copy_" else placed(result)

    def attribute(self, getter, tensor):
        if not on_gpu(tensor):
            return getter(tensor)
        answers = {"device": CUDA, "is_cuda": True, "is_cpu": False}
        name = getter.__self__.__name__
        return answers[name] if name in answers else placed(getter(tensor))

    def move(self, name, tensor, *args, **kwargs):
        if args and isinstance(args[0], Tensor):
            there, dtype = on_gpu(args[0]), args[0].dtype
        else:
            device, dtype, *_ = torch._C._nn._parse_to(*(args if name == "to" else [name]), **kwargs)
            there = on_gpu(tensor) if device is None else device.type == "cuda"
        crossing = there != on_gpu(tensor)
        self.counts["uploads" if there else "downloads"] += crossing
        result = tensor.to(dtype or tensor.dtype, copy=crossing)
        return placed(result) if there else result

    def create(self, name, func, args, kwargs):
        there = torch.device(kwargs["device"]).type == "cuda"
        result = func(*args, **kwargs | {"device": "cpu"} if there else kwargs).clone()
        self.counts["uploads"] += there and name in ("tensor", "as_tensor", "new_tensor")
        return placed(result) if there else result

    def check(self, name, args, operands):
        self.counts["operations"] += 1
        self.counts["downloads"] += name in READS
        self.counts["uploads"] += name == "new_tensor"
        self.counts["waits"] += name in SIZED_BY_VALUES
        if name in CPU_ONLY or (name in PRODUCTS and not operands[0].is_floating_point()):
            raise TypeError(f"{name} does not work on this CUDA tensor")
        strays = [tensor for tensor in operands if not on_gpu(tensor) and tensor.dim()]
        if name in ("__getitem__", "__setitem__") and on_gpu(args[0]):  # an index on the CPU is sent over
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            self.counts["uploads"] += len(strays) + sum(isinstance(part, list) for part in index)
            self.counts["waits"] += any(part.dtype == torch.bool for part in tensors(index))
            strays = [tensor for tensor in tensors(args[2:]) if not on_gpu(tensor) and tensor.dim() and tensors(index)]
        if name != "copy_" and (strays or (name.endswith("_") and name[0] != "_" and not on_gpu(operands[0]))):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")


@contextmanager
def simulating(card):
    with pytest.MonkeyPatch.context() as patch, SimulatedGpu() as gpu:
        patch.setattr(torch.cuda, "device_count", lambda: 1)
        patch.setattr(torch.cuda, "get_device_capability", lambda _: CAPABILITIES[card])
        patch.setattr(torch.cuda, "is_bf16_supported", lambda: CAPABILITIES[card] >= (8, 0))
        patch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
        patch.setattr(torch.backends.cudnn, "is_acceptable", lambda _: False)
        yield gpu
