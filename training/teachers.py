"""Large models that teach offline. Their answers are cached on disk, so an interrupted run resumes."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.precision import fast_dtype
from lexsem.training.data.sources import cache_folder
from lexsem.training.device import current_device

EMBEDDER = "sentence-transformers/all-mpnet-base-v2"
SMALL_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"  # eight times as fast
MOST_TOKENS = 48  # of a text
BATCH_TOKENS = 1024


def cached(name: str, texts: Sequence[str], compute: Callable[[list[str]], Tensor]) -> Tensor:
    """One row for each text, computed at most once on this machine."""
    path = cache_folder() / f"{name.replace('/', '--')}.sqlite"
    with closing(sqlite3.connect(path, timeout=60)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS answers (text TEXT PRIMARY KEY, row BLOB)")

        def stored(text: str) -> Any:
            return db.execute("SELECT row FROM answers WHERE text = ?", (text,)).fetchone()

        missing = sorted({text for text in texts if not stored(text)}, key=lambda text: (len(text), text))
        for chunk in tqdm(chunks(missing, 2048), desc=name, disable=not missing):
            rows = map(bytes, compute(chunk).half().cpu().numpy())
            with db:
                db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", zip(chunk, rows, strict=True))
        joined = bytearray().join(stored(text)[0] for text in texts)
    return torch.from_numpy(np.frombuffer(joined, np.float16).reshape(len(texts), -1)).float()


@cache
def pretrained(name: str, kind: str) -> tuple[Any, Any]:
    import transformers

    model = getattr(transformers, kind).from_pretrained(name, dtype=fast_dtype(current_device())).to(current_device())
    return transformers.AutoTokenizer.from_pretrained(name), model.eval()


def by_length(tokens: list[list[int]], run: Callable[[Tensor], Tensor]) -> Tensor:
    """Run token lists in batches of equal length, which need no padding."""
    groups: dict[int, list[int]] = {}
    for row, ids in enumerate(tokens):
        groups.setdefault(len(ids), []).append(row)
    batches = [batch for length, rows in groups.items() for batch in chunks(rows, max(1, BATCH_TOKENS // length))]
    sent = (upload([tokens[row] for row in rows], current_device()) for rows in batches)
    answers = torch.cat([run(batch).float() for batch in sent]).cpu()
    return answers[torch.tensor([row for rows in batches for row in rows]).argsort()]


@torch.no_grad()
def embed(texts: Sequence[str], name: str = EMBEDDER) -> Tensor:
    """Unit sentence vectors, (texts, the model's width)."""

    def compute(chunk: list[str]) -> Tensor:
        tokenizer, model = pretrained(name, "AutoModel")
        tokens = tokenizer(chunk, truncation=True, max_length=MOST_TOKENS)["input_ids"]
        return F.normalize(by_length(tokens, lambda ids: model(ids).last_hidden_state.float().mean(1)))

    return cached(name, texts, compute)
