"""How many threads a process computes with. PyTorch counts the cores of the host, whatever the quota."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import torch

from lexsem.models.runtime.devices import limit_kernel_caches
from lexsem.models.runtime.memory import share_one_heap


def quotas(root: Path) -> Iterator[float]:
    """In cores, the quota of this process's control group and of each above it, in either version of cgroups."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            with suppress(OSError, ValueError):  # a level that is not mounted here, or whose quota is "max"
                quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
                if quota > 0:
                    yield quota / period


def cores(root: Path = Path("/")) -> float:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *quotas(root)])


def thread_count(processes: int) -> int:
    """PyTorch's own count is a ceiling, since it follows OMP_NUM_THREADS and leaves out hyperthreads."""
    return min(max(1, int(cores() / processes)), torch.get_num_threads())


def limit_threads(count: int) -> None:
    """This changes the whole process, so the library never calls it."""
    limit_kernel_caches()
    share_one_heap()
    torch.set_num_threads(count)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # or it starts a second pool, of one thread for each core
