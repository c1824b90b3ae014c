"""The networks' copy on a GPU: when it is made, which batches it takes, and what happens when it fails."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import torch

from lexsem.models.errors import DeviceError, InputError

LEAST_TERMS = 64  # below this, launching kernels and waiting for transfers costs more than the CPU's sums
# On a nearly full card, cuBLAS and cuDNN fail to allocate their own workspaces, and raise a plain RuntimeError.
MEMORY_FAULT = re.compile("out of memory|STATUS_(ALLOC_FAILED|NOT_INITIALIZED)")
N = TypeVar("N")
T = TypeVar("T")
A = TypeVar("A")
logger = logging.getLogger("lexsem")


def is_memory_fault(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or bool(MEMORY_FAULT.search(str(error)))


class Gpu(Generic[N]):
    """CUDA does not survive a fork, so each process first touches it when it has a batch for it.

    A GPU that is `optional` leaves small batches to the CPU, and all of them if it cannot be started or is lost.
    """

    def __init__(self, device: torch.device, load: Callable[[torch.device], N], *, optional: bool) -> None:
        self.device, self.load, self.optional = device, load, optional
        self.by_process: dict[int, N | None] = {}
        self.lost = False  # by an error such as an illegal memory access, after which every CUDA call fails

    @property
    def failed(self) -> bool:
        return self.lost or self.by_process.get(os.getpid(), self) is None

    def networks(self, terms: int) -> N | None:
        """The GPU's networks, if a batch of so many terms should run there."""
        if self.lost and not self.optional:
            raise DeviceError(f"The device {self.device} has stopped working. Restart the process.")
        if self.lost or (self.optional and terms < LEAST_TERMS):
            return None
        if (process := os.getpid()) not in self.by_process:
            try:
                self.by_process[process] = self.load(self.device)
            except RuntimeError as error:
                if not self.optional:
                    raise InputError(f"The device {self.device} cannot be used: {error}") from error
                logger.warning("The GPU cannot be used, so the CPU answers: %s", error)
                self.by_process[process] = None
        return self.by_process[process]

    def responds(self) -> bool:
        try:
            torch.ones(1, device=self.device).item()
        except RuntimeError as error:
            return is_memory_fault(error)
        return True

    def run(
        self, batch: Sequence[T], on_gpu: Callable[[Sequence[T]], list[A]], on_cpu: Callable[[Sequence[T]], list[A]]
    ) -> list[A]:
        """Answer in pieces, halved until they fit in memory. The CPU takes whatever the GPU cannot answer."""
        answers: list[A] = []
        size = 0 if self.lost else len(batch)
        while size and len(answers) < len(batch):
            try:
                answers += on_gpu(batch[len(answers) : len(answers) + size])
            except RuntimeError as error:  # its traceback holds the tensors, so the retry waits until this block ends
                if not is_memory_fault(error):
                    self.lost = not self.responds()
                    logger.warning("The GPU raised %s, so the CPU answers this batch.", type(error).__name__)
                    break
                size //= 2
        rest = batch[len(answers) :]
        return answers + on_cpu(rest) if rest else answers
