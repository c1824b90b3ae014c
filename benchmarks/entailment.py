"""Entailment beside facebook/bart-large-mnli, in quality and speed, and /hypernyms on a large grid.

python -m benchmarks.entailment [quality] [near_misses] [speed]
"""

import random
import resource
import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor

from benchmarks.peers import rates
from lexsem import LexSem
from lexsem.training.data import near_misses as trees
from lexsem.training.data import pairs
from lexsem.training.evaluation.entailment import Array, answers, is_kind
from lexsem.training.teachers import by_length, cached, pretrained

PEER = "facebook/bart-large-mnli"
PEER_TERMS = 40


@torch.inference_mode()
def peer(listed: Sequence[Sequence[Any]]) -> Tensor:
    """The probability of entailment against contradiction, and among all three classes. (pairs, 2)"""
    tokenizer, model = pretrained(PEER, "AutoModelForSequenceClassification")
    premises, hypotheses = (
        [f"This is {'an' if p[at][0] in 'aeiou' else 'a'} {p[at]}." for p in listed] for at in (0, 1)
    )
    logits = by_length(tokenizer(premises, hypotheses)["input_ids"], lambda ids: model(ids).logits)
    return torch.stack([logits[:, ::2].softmax(1)[:, 1], logits.softmax(1)[:, 2]], dim=1)


def peer_chances(listed: Sequence[Sequence[Any]]) -> Array:
    texts = ["\t".join(pair[:2]) for pair in listed]
    return cached(PEER, texts, lambda rows: peer([row.split("\t") for row in rows])).numpy()


def off_dictionary(part: Literal["dev", "test"], filtered: bool) -> tuple[list[pairs.Pair], Array, Array]:
    listed = [pair for pair, off in pairs.checked_pairs(filtered, part) if off]
    return listed, is_kind(listed), peer_chances(listed)


def quality(engine: LexSem) -> None:
    for filtered in (True, False):
        _, gold, chances = off_dictionary("dev", filtered)
        settings = [(column, threshold) for column in (0, 1) for threshold in np.arange(0.02, 1, 0.01)]
        column, threshold = max(settings, key=lambda at: f1_score(gold, chances[:, at[0]] > at[1]))
        listed, gold, chances = off_dictionary("test", filtered)
        ours, theirs = (
            f1_score(gold, answers(engine, listed, "entails") > 0.5),
            f1_score(gold, chances[:, column] > threshold),
        )
        print(f"Off-dictionary F1, filtered={filtered}: {ours:.3f}. {PEER}, tuned on development pairs: {theirs:.3f}.")


def near_misses(engine: LexSem) -> None:
    """The peer is slow, so this takes the first terms of each tree's shuffled sample."""
    for tree in trees.TREES:
        rows = trees.scored(tree, "test", lambda term: engine.networks.space.read(term).listed)[:PEER_TERMS]
        listed = [(row.term, row.kind) for row in rows] + [(row.term, row.uncle) for row in rows]
        gold, chances = np.arange(len(listed)) < len(rows), peer_chances(listed)
        ours = ((answers(engine, listed, "entails") > 0.5) == gold).mean()
        theirs = ((chances[:, 0] > 0.5) == gold).mean()
        best = max(((column > threshold) == gold).mean() for column in chances.T for threshold in column)
        print(f"Near misses, {len(listed)} pairs of {tree}: {ours:.3f}. {PEER}: {theirs:.3f}, or {best:.3f} at best.")


def speed(engine: LexSem) -> None:
    rng, words = random.Random(0), [form for form in engine.networks.space.forms if form.isalpha()]
    terms, categories = rng.sample(words, 10000), rng.sample(engine.networks.hypernyms.config.categories, 200)
    [grid] = rates((1, lambda: engine.hypernyms(terms, candidates=categories)), repeats=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"10,000 terms against 200 categories: {1 / grid:.1f} s, with a peak of {peak:.0f} MB.")
    listed = [rng.sample(words, 2) for _ in range(30000)]
    peer(listed[:8])
    ours, theirs = rates((len(listed), lambda: engine.entailment(listed)), (192, lambda: peer(listed[:192])))
    print(f"Pairs a second: {ours:,.0f}. {PEER}: {theirs:.0f}. Ratio: {ours / theirs:,.0f}.")


if __name__ == "__main__":
    for measure in (speed, quality, near_misses):
        if measure.__name__ in sys.argv or len(sys.argv) == 1:
            measure(LexSem.load(device="cpu"))
