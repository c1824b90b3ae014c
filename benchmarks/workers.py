"""The memory of `lexsem serve --workers N`, after each task has had some traffic. Needs Linux, two cores and wrk.

python -m benchmarks.workers
"""

import random

from benchmarks.load import cores, random_items, request, send
from benchmarks.serving import SERVE, family, megabytes, serving
from lexsem import LexSem
from lexsem.models.api.tasks import TASKS
from lexsem.models.runtime.network import chunks
from lexsem.training.card import table


def main() -> None:
    engine, rng, rows = LexSem.load(device="cpu"), random.Random(0), []
    batches = [(task, chunks(random_items(engine, task, 4096, 0.2, rng), 16)) for task in TASKS]
    requests = [request(task, batch) for task, listed in batches for batch in listed]
    rng.shuffle(requests)
    for workers in (1, 2, 4):
        with serving((*SERVE, "--device=cpu", "--cache-size=0", f"--workers={workers}")) as server:
            for _ in range(2 * workers):  # new connections, which other workers may take
                send(server.url, requests, 64, 1, cores()[1])
            sizes = [sum(megabytes(pid, kind) for pid in family(server.process.pid)) for kind in ("Pss", "Rss")]
            rows.append([workers, *(f"{size:,.0f}" for size in sizes)])
    print(table(["Workers", "MB in all (PSS)", "MB if none were shared (RSS)"], rows))


if __name__ == "__main__":
    main()
