"""Keeps the memory of a long-running process level.

All but `return_freed_memory` change how the whole process behaves, so the library never calls them.
"""

import asyncio
import ctypes
import gc
import os
import platform

M_ARENA_MAX = -8  # from malloc.h
# The default of 700 would walk a batch's results again and again while they are built, and find no garbage.
OBJECTS_BETWEEN_COLLECTIONS = 20_000
SECONDS_BETWEEN_RETURNS = 3  # the next large batch must fault its pages in again


def glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """glibc gives each new thread a heap of its own, and what one heap has free is of no use to another."""
    if "MALLOC_ARENA_MAX" not in os.environ and (libc := glibc()):
        libc.mallopt(M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """glibc keeps what is freed in the midst of its heap, and loading frees tens of megabytes there."""
    if libc := glibc():
        libc.malloc_trim(0)


async def keep_returning_memory() -> None:
    """Batches of many sizes leave holes all over the heap, and in time every page of it would be resident."""
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_RETURNS)
        return_freed_memory()


def settle_memory() -> None:
    """Once all is loaded: give back what loading has freed, and keep the garbage collector away from the rest.

    A full collection would walk all of PyTorch and the lexicon. That stalls every request, and in a forked worker it
    copies each page that it walks. Full collections become rare too, so a request must leave no reference cycle behind.
    """
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    return_freed_memory()
