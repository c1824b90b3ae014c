"""A client's connections, kept apart for each process and each event loop."""

import os
import weakref
from asyncio import AbstractEventLoop
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import httpx

from lexsem.models.errors import InputError

H = TypeVar("H", httpx.Client, httpx.AsyncClient)
Owner = tuple[int, AbstractEventLoop | None]  # a process id, and its event loop unless the calls block


class ConnectionPools(Generic[H]):
    """Two processes that shared a socket would read each other's replies, and a socket works in one event loop only.

    A forked child keeps its parent's pools and never touches them: closing one could end the parent's connections.
    """

    def __init__(self, kind: Callable[..., H], options: dict[str, Any]) -> None:
        self.kind: Callable[..., H] = kind
        self.options = options
        self.unused: list[H] = [kind(**options)]  # made now, so that httpx refuses a wrong option at once
        self.pools: dict[Owner, H] = {}
        weakref.finalize(self, close_blocking, self.pools)

    def __reduce__(self) -> tuple[Any, ...]:
        return ConnectionPools, (self.kind, self.options)

    def get(self, loop: AbstractEventLoop | None = None) -> H:
        """This process's pool for `loop`, or for blocking calls."""
        key = os.getpid(), loop
        if key not in self.pools:
            self.refuse_shared_transport()
            self.forget_closed_loops()
            self.pools.setdefault(key, self.new_pool())  # another thread may have got there first
        return self.pools[key]

    def new_pool(self) -> H:
        try:
            return self.unused.pop()
        except IndexError:
            return self.kind(**self.options)

    def refuse_shared_transport(self) -> None:
        """A transport that the caller made holds its own connections, and cannot be made again."""
        inherited = any(process != os.getpid() for process, _ in list(self.pools))
        if inherited and (self.options.get("transport") or self.options.get("mounts")):
            raise InputError("This client's transport was used before a fork. Make a new client in each process.")

    def forget_closed_loops(self) -> None:
        for process, loop in list(self.pools):
            if loop and loop.is_closed():
                self.pools.pop((process, loop), None)


def close_blocking(pools: dict[Owner, Any]) -> None:
    """Close this process's blocking pool, if it has one. An asynchronous pool can be closed only by its event loop."""
    if pool := pools.get((os.getpid(), None)):
        pool.close()
