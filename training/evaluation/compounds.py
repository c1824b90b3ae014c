"""The compound measures of `lexsem evaluate`, through the public API. An item without an answer counts as wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Literal

from scipy.stats import spearmanr
from sklearn.metrics import f1_score

from lexsem.models.api.results import Paraphrases
from lexsem.models.engine import LexSem
from lexsem.models.terms.text import normalise
from lexsem.training.data import compounds, sources
from lexsem.training.data.compounds import Compound, Labelled
from lexsem.training.data.exclusions import held_out
from lexsem.training.evaluation import semeval
from lexsem.training.recipe import Score

W_L_VALUES = [step / 10 for step in range(11)]


def relation_f1(gold: list[str], predicted: list[str]) -> float:
    return float(f1_score(gold, predicted, average="weighted", zero_division=0))


def renamed(rows: list[Labelled]) -> list[Labelled]:
    """Tratz's fine relations, under the names that lexsem gives them."""
    names = dict(sources.split(Path(sources.__file__).with_name("tratz_relations.tsv").read_text("utf-8")))
    return [row._replace(relation=names[row.relation]) for row in rows]


def fine_relations(part: Literal["train", "dev", "test"]) -> list[Labelled]:
    return renamed(compounds.tratz("fine", "random", part))


def relations(engine: LexSem) -> Iterator[Score]:
    splits = {
        "coarse": (compounds.tratz("coarse", "random", "train"), compounds.tratz("coarse", "random", "test")),
        "fine": (fine_relations("train"), fine_relations("test")),
    }
    for grain, (train, test) in splits.items():
        answers = engine.paraphrase([row.compound for row in test], top_k=1)
        found = [getattr(answer, "relation" if grain == "coarse" else "fine_relation", None) for answer in answers]
        if any(found):  # the paper's classifier has no fine relations
            yield relation_score(f"{grain} random", train, test, [label.label if label else "" for label in found])


def relation_score(split: str, train: list[Labelled], test: list[Labelled], predicted: list[str]) -> Score:
    gold, [(majority, _)] = [row.relation for row in test], Counter(row.relation for row in train).most_common(1)
    baseline = relation_f1(gold, [majority] * len(gold))
    return Score(f"Tratz {split}, weighted F1", relation_f1(gold, predicted), "majority class", baseline)


def outputs(engine: LexSem, asked: Iterable[Compound], *, w_l: float, top_k: int) -> semeval.Outputs:
    asked = list(asked)
    return {
        compound: [paraphrase.text for paraphrase in answer.paraphrases]
        for compound, answer in zip(asked, engine.paraphrase(asked, w_l=w_l, top_k=top_k), strict=True)
        if isinstance(answer, Paraphrases)
    }


def development_compounds() -> semeval.Gold:
    """SemEval-2013's training compounds that some test set also holds. The default preset never learns from them."""
    return {c: gold for c, gold in compounds.semeval2013("train").items() if not held_out().allows_compound(*c)}


def specific_share(engine: LexSem, asked: Iterable[Compound], w_l: float) -> float:
    """The share of the top three paraphrases that say more than a preposition."""
    listed = outputs(engine, asked, w_l=w_l, top_k=3).items()
    return fmean(not semeval.GENERAL.issuperset(semeval.pattern(text, c)) for c, texts in listed for text in texts)


def paraphrases(engine: LexSem) -> Iterator[Score]:
    gold, development = compounds.unseen_compounds(), development_compounds()
    frequent = semeval.frequent_templates(compounds.semeval2013("train"))
    systems = outputs(engine, gold, w_l=0, top_k=50), semeval.constant(frequent[:50], gold)
    for k in (1, 5):
        ours, baseline = (semeval.attested_precision(system, gold, k) for system in systems)
        yield Score(f"SemEval-2013 unseen, attested P@{k} at w_l=0", ours, "constant list", baseline)
    for end in (0, 1):
        yield Score(
            f"SemEval-2013 unseen, specific share of the top three at w_l={end}", specific_share(engine, gold, end)
        )
    scorer, chooser = semeval.Scorer(gold), semeval.Scorer(development)
    for field, length in (("isomorphic", 50), ("non_isomorphic", 4)):
        tried = {
            w_l: getattr(chooser(outputs(engine, development, w_l=w_l, top_k=length)), field) for w_l in W_L_VALUES
        }
        w_l = max(tried, key=tried.__getitem__)
        systems = outputs(engine, gold, w_l=w_l, top_k=length), semeval.constant(frequent[:length], gold)
        ours, baseline = (getattr(scorer(system), field) for system in systems)
        measure = f"SemEval-2013 unseen, reconstructed {field.replace('_', '-')}, {length} outputs at w_l={w_l:g}"
        yield Score(measure, ours, f"constant list of {length}", baseline)


def correlation(values: list[float], gold: list[float]) -> float:
    """Spearman's, and 0 for a constant, which has none."""
    return float(spearmanr(values, gold).statistic) if len(set(values)) > 1 else 0.0


def literality(engine: LexSem) -> Iterator[Score]:
    rated = compounds.reddy()
    answers = engine.paraphrase(list(rated), top_k=1)
    literal = [a.literal if isinstance(a, Paraphrases) and a.literal is not None else 0.5 for a in answers]
    unlisted = [float(not engine.networks.space.find(normalise(" ".join(compound)))[0]) for compound in rated]
    ours, baseline = (correlation(values, list(rated.values())) for values in (literal, unlisted))
    yield Score("Reddy literality, Spearman", ours, "literal unless the dictionary lists it", baseline)


def scores(engine: LexSem) -> list[Score]:
    return [*relations(engine), *paraphrases(engine), *literality(engine)]
