"""Scores for free paraphrases: a reconstruction of SemEval-2013 Task 4's scorer, and attested precision.

The official scorer is not available. The rules marked `inferred` were picked to fit the task's published baseline,
0.138 / 0.406, which this scorer puts at 0.135 / 0.395. Always call its scores "reconstructed".
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from os.path import commonprefix
from statistics import fmean
from typing import NamedTuple

from lexsem.models.terms.text import stems
from lexsem.training.data.compounds import Compound

Tokens = tuple[str, ...]
Outputs = Mapping[Compound, Sequence[str]]
Gold = Mapping[Compound, Counter[str]]

RANK_OFFSET = 8  # a gold paraphrase this many ranks down has half the weight of the first
DROPPED = {"a", "an", "the", "that", "which"}  # the last two are inferred
PREPOSITIONS = ["of", "for", "in", "on", "with", "from", "about", "by", "at", "to", "during"]
GENERAL = {"H", "M", *PREPOSITIONS, "is", "are", "was", "were", "be"}
TASK_BASELINE = [f"H {link} M" for link in "of,in,for,with,on,about,has,to,used for,used in".split(",")]  # noqa: SIM905


class Reconstructed(NamedTuple):
    isomorphic: float
    non_isomorphic: float
    length: float  # outputs a compound, on which both scores mostly depend


def tokens(paraphrase: str) -> Tokens:
    return tuple(word for word in paraphrase.lower().split() if word not in DROPPED)


def filled(templates: Iterable[str], compound: Compound) -> list[str]:
    slots = dict(zip("MH", compound, strict=True))
    return [" ".join(slots.get(word, word) for word in template.split()) for template in templates]


def constant(templates: Sequence[str], compounds: Iterable[Compound]) -> Outputs:
    """The same templates for every compound."""
    return {compound: filled(templates, compound) for compound in compounds}


@cache
def word_match(a: str, b: str) -> float:
    if a == b:
        return 1
    shared = len(commonprefix([a, b]))  # noqa: RUF071
    score = (2 * shared / (len(a) + len(b))) ** 2
    return score if shared >= 3 and score > 0.1 else 0


def overlap(output: Tokens, gold: Tokens) -> float:
    """The sum, over every run of `output`, of its best score against an equally long run of `gold`."""
    matches = [[word_match(a, b) for b in gold] for a in output]
    if sum(map(any, matches)) < 3:
        return 0
    best: dict[tuple[int, int], float] = {}
    for start, row in enumerate(matches):
        for place in range(len(row)):
            total, length = 0.0, 0
            while start + length < len(output) and place + length < len(gold):
                if not (match := matches[start + length][place + length]):
                    break
                total, length = total + match, length + 1
                best[start, length] = max(total, best.get((start, length), 0))
    return sum(best.values())


class Reference:
    """One compound's gold paraphrases, by falling count. It remembers each output's values."""

    def __init__(self, paraphrases: Counter[str]) -> None:
        merged = Counter[Tokens]()
        for paraphrase, count in paraphrases.items():
            merged[tokens(paraphrase)] += count  # inferred
        counts = sorted(set(merged.values()), reverse=True)
        weights = {count: RANK_OFFSET / (RANK_OFFSET + rank) for rank, count in enumerate(counts)}
        self.rows = [(row, weights[count], overlap(row, row)) for row, count in merged.most_common()]
        self.known: dict[Tokens, list[float]] = {}

    def values(self, paraphrase: str) -> list[float]:
        output = tokens(paraphrase)
        if output not in self.known:
            own = overlap(output, output)
            self.known[output] = [
                weight * shared / max(own, whole) if (shared := overlap(output, row)) else 0
                for row, weight, whole in self.rows
            ]
        return self.known[output]

    def non_isomorphic(self, outputs: Sequence[str]) -> float:
        return fmean(max(self.values(output)) for output in outputs) if outputs else 0

    def isomorphic(self, outputs: Sequence[str]) -> float:
        unused, total = list(range(len(self.rows))), 0.0
        for values in map(self.values, outputs):
            best = max(unused, key=values.__getitem__, default=None)
            if best is not None and values[best]:
                unused.remove(best)
                total += values[best]
        return total / sum(weight for _, weight, _ in self.rows)  # inferred


class Scorer:
    def __init__(self, gold: Gold) -> None:
        self.references = {compound: Reference(paraphrases) for compound, paraphrases in gold.items()}

    def __call__(self, outputs: Outputs, among: Iterable[Compound] | None = None) -> Reconstructed:
        """Means over all the gold compounds, or those `among` them. One without outputs scores 0."""
        rows = [(self.references[c], outputs.get(c, ())) for c in (self.references if among is None else among)]
        return Reconstructed(
            fmean(reference.isomorphic(listed) for reference, listed in rows),
            fmean(reference.non_isomorphic(listed) for reference, listed in rows),
            fmean(len(listed) for _, listed in rows),
        )


def pattern(paraphrase: str, compound: Compound) -> Tokens:
    """A paraphrase's tokens, with M and H for the nouns in either number."""
    slots = {form: slot for slot, noun in zip("MH", compound, strict=True) for form in (*stems(noun), noun)}
    return tuple(next((slots[f] for f in (word, *stems(word)) if f in slots), word) for word in tokens(paraphrase))


def attested_precision(outputs: Outputs, gold: Gold, k: int) -> float:
    """The share of each compound's first `k` distinct specific outputs that a person wrote. Missing ones are wrong."""

    def precision(compound: Compound) -> float:
        attested = {pattern(paraphrase, compound) for paraphrase in gold[compound]}
        distinct = dict.fromkeys(pattern(output, compound) for output in outputs.get(compound, ()))
        specific = [found for found in distinct if not GENERAL.issuperset(found)]
        return sum(found in attested for found in specific[:k]) / k

    return fmean(map(precision, gold))


def frequent_templates(gold: Gold) -> list[str]:
    """By falling count. The constant baselines take their lists from the training compounds' templates."""
    counts = Counter[str]()
    for compound, paraphrases in gold.items():
        for paraphrase, count in paraphrases.items():
            if (found := pattern(paraphrase, compound)).count("M") == found.count("H") == 1:
                counts[" ".join(found)] += count
    return [template for template, _ in counts.most_common()]
