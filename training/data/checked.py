"""The seeded draw behind the checked pairs, whose row numbers are kept under `labels`."""

import random
from typing import Literal, NamedTuple

from lexsem.training.data import wordnet
from lexsem.training.data.pairs import Pair, checked_source

SETS = ("EVALution", "ROOT09", "CogALexV")
QUOTAS = {
    "test": {"off-dictionary": 600, "positive": 300, "negative": 900},
    "dev": {"off-dictionary": 400, "positive": 150, "negative": 500},
}


class Drawn(NamedTuple):
    name: str
    row: int  # counted from 1
    off_dictionary: bool
    pair: Pair


def draw(part: Literal["dev", "test"]) -> list[Drawn]:
    """Distinct pairs of WordNet nouns. No dev pair is a test pair, in either order."""
    senses = wordnet.read().senses
    taken = {drawn.pair.words for drawn in draw("test")} if part == "dev" else set()
    taken |= {(b, a) for a, b in taken}
    pool = [(name, row, pair) for name in SETS for row, pair in enumerate(checked_source(name, part), 1)]
    random.Random(0).shuffle(pool)
    quotas, chosen = dict(QUOTAS[part]), []
    for name, row, pair in pool:
        lower, upper = (senses.get((word.lower(), "n")) for word in pair.words)
        if lower and upper and pair.words not in taken:
            off = all(wordnet.ancestors(synset).keys().isdisjoint(upper) for synset in lower)
            kind = "negative" if pair.relation != "hypernym" else "off-dictionary" if off else "positive"
            if quotas[kind]:
                quotas[kind] -= 1
                taken.add(pair.words)
                chosen.append(Drawn(name, row, off, pair))
    return sorted(chosen)
