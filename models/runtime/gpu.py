"""The networks' copy on a GPU: when it is made, which batches it takes, and what happens if memory runs out."""

import logging
import os
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import torch

from lexsem.models.errors import InputError

LEAST_WORK = 64  # in terms: below this, launching kernels and waiting for transfers costs more than the CPU's sums
N = TypeVar("N")
T = TypeVar("T")
A = TypeVar("A")
logger = logging.getLogger("lexsem")


class Gpu(Generic[N]):
    """CUDA does not survive a fork, so each process first touches it when it has a batch for it.

    A GPU that is `optional` leaves small batches to the CPU, and all of them if it cannot be started.
    """

    def __init__(self, device: torch.device, load: Callable[[torch.device], N], *, optional: bool) -> None:
        self.device, self.load, self.optional = device, load, optional
        self.by_process: dict[int, N | None] = {}

    @property
    def failed(self) -> bool:
        return self.by_process.get(os.getpid(), self) is None

    def takes(self, items: int, terms_each: int) -> bool:
        return not self.optional or (items > 1 and items * terms_each >= LEAST_WORK)

    def networks(self) -> N | None:
        if (process := os.getpid()) not in self.by_process:
            try:
                self.by_process[process] = self.load(self.device)
            except RuntimeError as error:
                if not self.optional:
                    raise InputError(f"The device {self.device} cannot be used: {error}") from error
                logger.warning("The GPU cannot be used, so the CPU answers: %s", error)
                self.by_process[process] = None
        return self.by_process[process]


def within_memory(
    batch: Sequence[T], on_gpu: Callable[[Sequence[T]], list[A]], on_cpu: Callable[[Sequence[T]], list[A]]
) -> list[A]:
    """Answer in pieces, halved until they fit. If one item is too much, the CPU takes the rest."""
    answers: list[A] = []
    size = len(batch)
    while size and len(answers) < len(batch):
        try:
            answers += on_gpu(batch[len(answers) : len(answers) + size])
        except torch.OutOfMemoryError:  # its traceback holds the tensors, so the retry waits until this block ends
            size //= 2
    return answers if size else answers + on_cpu(batch[len(answers) :])
