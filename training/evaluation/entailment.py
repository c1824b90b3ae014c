"""The entailment measures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import torch
from scipy.stats import spearmanr
from sklearn.metrics import f1_score

from lexsem.models.api.tasks import HypernymOptions
from lexsem.models.engine import LexSem
from lexsem.models.entailment.hypernyms import HypernymModel
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.space import Space
from lexsem.models.terms.text import key
from lexsem.training.data import near_misses, pairs, wordnet
from lexsem.training.data.labels import table
from lexsem.training.data.pairs import Pair
from lexsem.training.data.wordnet import ancestors, looked_up
from lexsem.training.recipe import Score

LOOKUP = "a WordNet lookup"
SEMEVAL_RANKS = 15  # SemEval-2018 scores this many hypernyms of a term
Array = np.ndarray[Any, Any]


def answers(engine: LexSem, listed: Iterable[Sequence[Any]], field: str) -> Array:
    """One field for each pair. A pair without an answer has NaN, which no threshold accepts."""
    found = [getattr(answer, field, None) for answer in engine.entailment([pair[:2] for pair in listed])]
    return np.array([np.nan if value is None else value for value in found])


@torch.no_grad()
def hyperlex_scores(
    model: EntailmentModel, space: Space, split: Literal["random", "lexical"], part: Literal["dev", "test"] = "test"
) -> list[Score]:
    """The data set gives each pair's part of speech. The public API cannot hide the taxonomy, so this goes below it."""
    listed = pairs.hyperlex(split, part)
    sides = [
        space.embed([space.read(str(pair[at]), pos="verb" if pair.pos == "v" else "noun") for pair in listed])
        for at in (0, 1)
    ]
    gold, rows = [pair.score for pair in listed], torch.arange(len(listed), device=sides[0].weights.device)
    lookup = float(spearmanr([looked_up(pair.word1, pair.word2, pair.pos) for pair in listed], gold)[0])
    return [
        Score(
            f"HyperLex {split}, Spearman{note}",
            float(spearmanr(model.degrees(model.judge(*sides, taxonomy=taxonomy)(rows, rows)).cpu(), gold)[0]),
            LOOKUP,
            lookup,
        )
        for taxonomy, note in ((True, ""), (False, ", without taxonomy features"))
    ]


def is_kind(listed: Iterable[Pair]) -> Array:
    return np.array([pair.relation == "hypernym" for pair in listed])


def calibration_error(probabilities: Array, gold: Array) -> float:
    bins = np.minimum(probabilities * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - gold)).sum() / len(gold))


def checked_scores(engine: LexSem, part: Literal["dev", "test"]) -> Iterator[Score]:
    for filtered, note in ((True, "model-labelled selection"), (False, "unfiltered")):
        listed, is_off_dictionary = zip(*pairs.checked_pairs(part=part, filtered=filtered), strict=True)
        probabilities, gold, rows = (
            np.nan_to_num(answers(engine, listed, "entails")),
            is_kind(listed),
            np.array(is_off_dictionary),
        )
        always = float(f1_score(gold[rows], np.ones(rows.sum())))
        yield Score(
            f"Off-dictionary F1 ({note})", float(f1_score(gold[rows], probabilities[rows] > 0.5)), "always yes", always
        )
        lookup = np.array([looked_up(*pair[:2]) for pair in listed], float)
        yield Score(
            f"Calibration error of `entails` ({note})",
            calibration_error(probabilities, gold),
            LOOKUP,
            calibration_error(lookup, gold),
        )


def bless_scores(engine: LexSem) -> Iterator[Score]:
    for name, listed, ways in (
        ("WBLESS", pairs.wbless(), ["hypernym"]),
        ("BIBLESS", pairs.bibless(), ["hypernym", "hyponym"]),
    ):
        gold = np.array([pair.relation if pair.relation in ways else "other" for pair in listed])
        relations = answers(engine, listed, "relation")
        ours = np.where(np.isin(relations, [*ways, "nan"]), relations, "other")
        if name == "WBLESS":
            ours[relations == "synonym"] = "hypernym"  # `entails` is above 0.5
        lookup = [
            "hypernym" if looked_up(a, b) else "hyponym" if "hyponym" in ways and looked_up(b, a) else "other"
            for a, b, *_ in listed
        ]
        yield Score(f"{name} accuracy", float((ours == gold).mean()), LOOKUP, float((np.array(lookup) == gold).mean()))


def modern_score(engine: LexSem, part: str) -> Score:
    terms, gold = zip(*table(f"modern_{part}"), strict=True)
    categories = sorted({category for _, category in table("modern_dev")})
    probabilities = np.nan_to_num(
        answers(engine, [(term, name) for term in terms for name in categories], "entails")
    ).reshape(len(terms), -1)
    right = probabilities[range(len(terms)), [categories.index(name) for name in gold]]
    alone_on_top = (probabilities >= right[:, None]).sum(1) == 1
    lookup = np.mean([looked_up(key(term).split()[-1], name) for term, name in zip(terms, gold, strict=True)])
    measure = "Modern terms whose category, of 18, has the highest `entails`, above 0.5 (model-labelled)"
    return Score(
        measure, float(((right > 0.5) & alone_on_top).mean()), "a WordNet lookup of the last word", float(lookup)
    )


def near_miss_scores(engine: LexSem, part: Literal["dev", "test"]) -> Iterator[Score]:
    """Each term has one true pair and one false, so accuracy is balanced."""
    for tree, title in zip(near_misses.TREES, ("Shopify", "MeSH"), strict=True):
        rows = near_misses.scored(tree, part, lambda term: engine.networks.space.read(term).listed)
        listed = [(row.term, row.kind) for row in rows] + [(row.term, row.uncle) for row in rows]
        gold = np.arange(len(listed)) < len(rows)
        shares_a_word = np.array([not set(key(term).split()).isdisjoint(key(name).split()) for term, name in listed])
        yield Score(
            f"Near misses, {len(rows):,} unlisted terms in unseen branches of {title}, balanced accuracy",
            float(((answers(engine, listed, "entails") > 0.5) == gold).mean()),
            "the two names share a word",
            float((shares_a_word == gold).mean()),
        )


def phrase_score(engine: LexSem) -> Score:
    listed = table("phrases_test")
    gold = np.array([label == "yes" for *_, label in listed])
    lookup = np.array([looked_up(*(key(text).split()[-1] for text in row[:2])) for row in listed])
    return Score(
        f"{len(listed)} negated, substitute and joined pairs, accuracy (model-labelled)",
        float(((answers(engine, listed, "entails") > 0.5) == gold).mean()),
        "a WordNet lookup of the last words",
        float((lookup == gold).mean()),
    )


def ablated(engine: LexSem) -> Iterator[Score]:
    """The measures by which joint training is compared with its ablations."""
    yield from (score for score in checked_scores(engine, "test") if score.measure.endswith("F1 (unfiltered)"))
    yield from near_miss_scores(engine, "test")


def scores(engine: LexSem) -> Iterator[Score]:
    yield from hyperlex_scores(engine.networks.entailment, engine.networks.space, "random")
    yield from bless_scores(engine)
    yield from checked_scores(engine, "test")
    yield modern_score(engine, "test")
    yield from near_miss_scores(engine, "test")
    yield phrase_score(engine)


def reciprocal_rank(names: Iterable[str], gold: list[str]) -> float:
    right = {name.lower() for name in gold}
    return next((1 / rank for rank, name in enumerate(names, 1) if name.lower() in right and rank <= SEMEVAL_RANKS), 0)


@torch.no_grad()
def discovery_score(model: HypernymModel, judge: EntailmentModel, space: Space, part: Literal["dev", "test"]) -> Score:
    gold, net = pairs.semeval2018(part), wordnet.read()
    ours = [
        [entry.name for entry in found.hypernyms]
        for terms in chunks(list(gold), 512)
        for found in model.answer(judge, space.terms(terms), None, HypernymOptions(top_k=SEMEVAL_RANKS))
    ]
    first = [
        [
            net.synsets[above].lemmas[0]
            for sense in net.senses.get((term.lower(), "n"), [])[:1]
            for above in ancestors(sense)
        ]
        for term in gold
    ]
    mean, baseline = (float(np.mean(list(map(reciprocal_rank, lists, gold.values())))) for lists in (ours, first))
    measure = f"SemEval-2018 1A, {len(gold):,} {'test' if part == 'test' else 'trial'} terms, mean reciprocal rank"
    return Score(measure, mean, "the first sense's ancestors", baseline)


def hypernym_scores(engine: LexSem) -> Iterator[Score]:
    """The shipped weights know some test terms as categories, so those terms are scored by a separate run."""
    yield discovery_score(engine.networks.hypernyms, engine.networks.entailment, engine.networks.space, "dev")
