"""Twice the load that a server can take, with bad requests and disconnects mixed in, and then SIGTERM. Needs Linux.

python -m benchmarks.soak [SECONDS]

The server is killed, and the soak fails, if its resident memory passes MEMORY_CAP_MB.
"""

import asyncio
import random
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from urllib.parse import urlencode

import msgspec

from benchmarks.load import get_target, post_body, random_items
from benchmarks.serving import Server, serving
from lexsem import LexSem
from lexsem.models.api.tasks import TASKS, ListOptions

SIZES = {1: 40, 16: 6, 64: 3, 400: 1}  # the items in a request, and how many such requests each task has
TOLERANCE = 0.02
TIMEOUT_SECONDS = 120
MAX_IDLE_SECONDS = 20  # an older connection is not reused, since the server may have closed it
PROBE_INTERVAL_SECONDS = 0.25
MEMORY_CAP_MB = 1024
Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Good(NamedTuple):
    request: bytes
    answer: bytes
    items: int


def message(target: str, body: bytes | None = None, length: int | None = None) -> bytes:
    if body is None:
        return f"GET {target} HTTP/1.1\r\nHost: soak\r\n\r\n".encode()
    return f"POST {target} HTTP/1.1\r\nHost: soak\r\nContent-Length: {length or len(body)}\r\n\r\n".encode() + body


BAD = [
    (message("/paraphrase?compound=office+desk&w_l=nan"), 422),
    (message("/paraphrase?compound=desk"), 422),
    (message("/attributes?word=dog&type=nonsense"), 422),
    (message("/attributes?word=%ff"), 400),
    (message("/nowhere"), 404),
    (message("/attributes", b'{"words": ["\\ud800"]}'), 400),
    (message("/attributes", b"[" * 10000), 400),
    (message("/entailment", b'{"pairs": [["dog"]]}'), 422),
    (message("/attributes", msgspec.json.encode({"words": ["dog"] * 5000})), 413),
    (message("/attributes", b" " * (4 * 2**20 + 1)), 413),
    (message("/attributes?top_k=1000", msgspec.json.encode({"words": ["dog"] * 4096})), 413),
    (message("/hypernyms", msgspec.json.encode({"words": ["dog"] * 4096, "candidates": ["cat"] * 4096})), 413),
]
UNFINISHED = [b"GET /attributes?word=dog HTT", message("/attributes", b'{"words": [', 10**6)]


def good_requests(engine: LexSem, sizes: dict[int, int], rng: random.Random) -> list[Good]:
    """With the library's answers. One term in five is outside the dictionary."""
    found = []
    for task in TASKS:
        options = {"top_k": 5} if issubclass(task.options, ListOptions) else {}
        pool = iter(random_items(engine, task, sum(size * count for size, count in sizes.items()), 0.2, rng))
        for size in Counter(sizes).elements():
            items = list(islice(pool, size))
            answers = engine.ask(task, items, **task.required_options, **options)
            if size == 1:
                found.append(
                    Good(message(get_target(task, items[0], **options)), msgspec.json.encode(answers[0]), size)
                )
            else:
                request = message(f"/{task.name}?{urlencode(options)}", post_body(task, items))
                found.append(Good(request, msgspec.json.encode({"results": answers}), size))
    return found


def agree(one: Any, other: Any) -> bool:
    """Equal but for rounding, which a batch's shape can change, and for the order of entries that it leaves tied."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(agree(one[name], other[name]) for name in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(
            agree(mine, theirs) or (is_tie(mine, theirs) and ranks_alike(mine, other))
            for mine, theirs in zip(one, other, strict=True)
        )
    return abs(one - other) <= TOLERANCE if isinstance(one, float) and isinstance(other, float) else bool(one == other)


def is_tie(one: Any, other: Any) -> bool:
    return isinstance(one, dict) and "score" in one and agree(one["score"], other["score"])


def ranks_alike(entry: dict[str, Any], others: list[Any]) -> bool:
    return is_tie(entry, others[-1]) or any(agree(entry, other) for other in others)


@dataclass
class Soak:
    server: Server
    good: list[Good]
    rng: random.Random
    outcomes: Counter[str] = field(default_factory=Counter)
    probes: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)
    peak_megabytes: float = 0
    idle: list[tuple[float, Stream]] = field(default_factory=list)

    async def connect(self) -> Stream:
        while self.idle:
            since, stream = self.idle.pop()
            if time.monotonic() - since < MAX_IDLE_SECONDS:
                return stream
            stream[1].close()
        return await asyncio.open_connection("127.0.0.1", self.server.port)

    async def exchange(self, request: bytes) -> tuple[int, bytes, bytes]:
        """The status, which is 0 if no answer came, the headers and the body."""
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                reader, writer = await self.connect()
                writer.write(request)
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
                await writer.drain()
        except (OSError, asyncio.IncompleteReadError):
            return 0, b"", b""
        if b"connection: close" in head:
            writer.close()
        else:
            self.idle.append((time.monotonic(), (reader, writer)))
        return int(head[9:12]), head, body

    async def ask(self, good: Good) -> None:
        status, head, body = await self.exchange(good.request)
        if status == 200:
            right = body == good.answer or agree(msgspec.json.decode(body), msgspec.json.decode(good.answer))
            outcome = "right" if right else "FAULT: wrong"
        else:
            outcome = "429" if status == 429 and b"retry-after" in head else f"FAULT: status {status}"
        self.outcomes[f"good requests: {outcome}"] += 1
        self.outcomes[f"good items: {outcome}"] += good.items

    async def ask_badly(self) -> None:
        request, expected = self.rng.choice(BAD)
        status, _, body = await self.exchange(request)
        refused = status in (expected, 429) and "error" in msgspec.json.decode(body)
        self.outcomes["bad requests: " + ("refused" if refused else f"FAULT: status {status}")] += 1

    async def leave(self, request: bytes, after: float) -> None:
        with suppress(OSError):
            _, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
            writer.write(request)
            await asyncio.sleep(after)
            writer.transport.abort()
            self.outcomes["disconnects"] += 1

    async def probe(self) -> None:
        start = time.monotonic()
        status, *_ = await self.exchange(message("/health/ready"))
        self.probes.append(time.monotonic() - start)
        self.outcomes["probes: " + ("ready" if status == 200 else f"FAULT: status {status}")] += 1
        self.check_memory()

    def check_memory(self) -> None:
        """The kernel keeps the peak, so none is missed between looks. An rlimit would count reserved addresses too."""
        if self.server.process.poll() is not None:
            return
        report = Path(f"/proc/{self.server.process.pid}/status").read_text()
        sizes = {name: int(size) * 1024 / 1e6 for name, size in re.findall(r"(VmRSS|VmHWM):\s+(\d+)", report)}
        if sizes:  # a process that has exited has none
            self.megabytes.append(sizes["VmRSS"])
            self.peak_megabytes = sizes["VmHWM"]
        if self.peak_megabytes > MEMORY_CAP_MB:
            self.outcomes["memory: FAULT: over the cap"] = 1
            self.server.process.kill()

    async def capacity(self, seconds: float) -> float:
        """Good requests a second, from clients that wait for each answer and keep the server busy."""
        start, before = time.monotonic(), self.outcomes["good items: right"]

        async def client() -> None:
            while time.monotonic() - start < seconds:
                await self.ask(self.rng.choice(self.good))

        await asyncio.gather(*(client() for _ in range(64)))
        items = (self.outcomes["good items: right"] - before) / (time.monotonic() - start)
        return items * len(self.good) / sum(good.items for good in self.good)

    async def overload(self, rate: float, seconds: float) -> None:
        """Requests arrive at random whether or not earlier ones were answered. SIGTERM finds the queues full."""
        start, due, next_probe = time.monotonic(), 0.0, 0.0
        async with asyncio.TaskGroup() as tasks:
            while (due := due + self.rng.expovariate(rate)) < seconds:
                await asyncio.sleep(start + due - time.monotonic())
                tasks.create_task(self.ask(self.rng.choice(self.good)))
                if (chance := self.rng.random()) < 0.05:
                    tasks.create_task(self.ask_badly())
                elif chance < 0.07:
                    tasks.create_task(self.leave(self.rng.choice(self.good).request, self.rng.random() / 5))
                elif chance < 0.08:
                    tasks.create_task(self.leave(self.rng.choice(UNFINISHED), self.rng.random() * seconds / 10))
                if due > next_probe:
                    tasks.create_task(self.probe())
                    next_probe += PROBE_INTERVAL_SECONDS
            await asyncio.sleep(0.01)
            self.check_memory()
            self.server.process.terminate()
        for _, (_, writer) in self.idle:
            writer.close()
        status = await asyncio.to_thread(self.server.process.wait, TIMEOUT_SECONDS)
        self.outcomes["exit: " + ("clean" if status == 0 else f"FAULT: status {status}")] += 1

    async def run(self, seconds: float) -> None:
        for good in self.good:
            if good.items == 1:  # a warm-up, since each task builds some tables on first use
                await self.ask(good)
        rate = await self.capacity(seconds / 10)
        print(f"Capacity: {rate:.0f} requests/s. Offering {2 * rate:.0f} for {seconds:.0f} s.", flush=True)
        self.outcomes = Counter({name: count for name, count in self.outcomes.items() if "FAULT" in name})
        await self.overload(2 * rate, seconds)

    @property
    def faults(self) -> list[str]:
        return [outcome for outcome in self.outcomes if "FAULT" in outcome]

    def report(self) -> str:
        probes, tenth = sorted(self.probes), max(1, len(self.megabytes) // 10)
        memory = [median(self.megabytes[at * tenth : (at + 1) * tenth]) for at in range(len(self.megabytes) // tenth)]
        middle, high, most = (1000 * probes[int(share * (len(probes) - 1))] for share in (0.5, 0.99, 1))
        return "\n".join(
            [
                *(f"{count:>10,} {outcome}" for outcome, count in sorted(self.outcomes.items())),
                f"Probes: median {middle:.0f} ms, 99th percentile {high:.0f} ms, slowest {most:.0f} ms.",
                f"Resident MB in each tenth: {' '.join(f'{size:.0f}' for size in memory)}.",
                f"Peak {self.peak_megabytes:.0f} MB, with a cap of {MEMORY_CAP_MB}.",
            ]
        )


def main() -> None:
    rng = random.Random(0)
    good = good_requests(LexSem.load(device="cpu"), SIZES, rng)
    with serving(env={"LEXSEM_DEVICE": "cpu", "LEXSEM_CACHE_SIZE": "0"}) as server:
        soak = Soak(server, good, rng)
        asyncio.run(soak.run(float(sys.argv[1]) if sys.argv[1:] else 600))
    print(soak.report())
    sys.exit(bool(soak.faults))


if __name__ == "__main__":
    main()
