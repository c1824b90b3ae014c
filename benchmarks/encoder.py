"""Unlisted terms a second, beside all-MiniLM-L6-v2, and the wait of a dictionary term behind them.

pip install sentence-transformers && OMP_NUM_THREADS=1 python -m benchmarks.encoder
"""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx
import torch
from sentence_transformers import SentenceTransformer

from benchmarks.peers import rates
from benchmarks.serving import serving
from lexsem import LexSem
from lexsem.models.runtime.network import chunks
from lexsem.training.data import glossary
from lexsem.training.teachers import SMALL_EMBEDDER


def main() -> None:
    space = LexSem.load(device="cpu").networks.space
    unlisted = sorted({entry.term for entry in glossary.entries() if not space.read(entry.term).listed})
    terms, peer = random.Random(0).sample(unlisted, 4096), SentenceTransformer(SMALL_EMBEDDER, device="cpu")
    with torch.inference_mode():
        ours, theirs = rates(
            (len(terms), lambda: [space.terms(batch).vectors for batch in chunks(terms, 1024)]),
            (len(terms), lambda: peer.encode(terms, batch_size=256)),
        )
    print(f"Unlisted terms a second: {ours:,.0f}. {SMALL_EMBEDDER}: {theirs:,.0f}. Ratio: {ours / theirs:.1f}.")

    settings = {"LEXSEM_CACHE_SIZE": "0", "LEXSEM_DEVICE": "cpu"}
    with serving(env=settings) as server, httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:

        def wait() -> float:
            start = time.perf_counter()
            client.get("/attributes?word=poodle").raise_for_status()
            return 1000 * (time.perf_counter() - start)

        idle, busy = [wait() for _ in range(200)], []
        with ThreadPoolExecutor(1) as thread:
            long = thread.submit(client.post, "/attributes", json={"words": terms})
            while not long.done():
                busy.append(wait())
        seconds = long.result().raise_for_status().elapsed.total_seconds()
    print(f"A dictionary term: {median(idle):.1f} ms, and {median(busy):.1f} ms during a batch of {seconds:.1f} s.")


if __name__ == "__main__":
    main()
