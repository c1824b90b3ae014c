"""The compound measures of `lexsem evaluate`, through the public API. An item without an answer counts as wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator

from scipy.stats import spearmanr
from sklearn.metrics import f1_score

from lexsem.models.engine import LexSem
from lexsem.models.results import Paraphrases
from lexsem.models.text import normalise
from lexsem.training.data import compounds
from lexsem.training.data.compounds import Compound
from lexsem.training.evaluation import semeval
from lexsem.training.recipe import Score


def relation_f1(gold: list[str], predicted: list[str]) -> float:
    return float(f1_score(gold, predicted, average="weighted", zero_division=0))


def relations(engine: LexSem) -> Iterator[Score]:
    test = compounds.tratz("coarse", "random", "test")
    answers = engine.paraphrase([row[:2] for row in test], top_k=1)
    predicted = [a.relation.label if isinstance(a, Paraphrases) and a.relation else "" for a in answers]
    gold = [row.relation for row in test]
    [(majority, _)] = Counter(row.relation for row in compounds.tratz("coarse", "random", "train")).most_common(1)
    baseline = relation_f1(gold, [majority] * len(gold))
    yield Score("Tratz coarse random, weighted F1", relation_f1(gold, predicted), "majority class", baseline)


def outputs(engine: LexSem, asked: Iterable[Compound], *, w_l: float, top_k: int) -> semeval.Outputs:
    asked = list(asked)
    return {
        compound: [paraphrase.text for paraphrase in answer.paraphrases]
        for compound, answer in zip(asked, engine.paraphrase(asked, w_l=w_l, top_k=top_k), strict=True)
        if isinstance(answer, Paraphrases)
    }


def paraphrases(engine: LexSem) -> Iterator[Score]:
    gold = compounds.unseen_compounds()
    frequent = semeval.frequent_templates(compounds.semeval2013("train"))
    systems = outputs(engine, gold, w_l=0, top_k=50), semeval.constant(frequent[:50], gold)
    for k in (1, 5):
        ours, baseline = (semeval.attested_precision(system, gold, k) for system in systems)
        yield Score(f"SemEval-2013 unseen, attested P@{k} at w_l=0", ours, "constant list", baseline)
    scorer = semeval.Scorer(gold)
    for field, length in (("isomorphic", 50), ("non_isomorphic", 4)):
        systems = outputs(engine, gold, w_l=1, top_k=length), semeval.constant(frequent[:length], gold)
        ours, baseline = (getattr(scorer(system), field) for system in systems)
        measure = f"SemEval-2013 unseen, reconstructed {field.replace('_', '-')}, {length} outputs at w_l=1"
        yield Score(measure, ours, f"constant list of {length}", baseline)


def correlation(values: list[float], gold: list[float]) -> float:
    """Spearman's, and 0 for a constant, which has none."""
    return float(spearmanr(values, gold).statistic) if len(set(values)) > 1 else 0.0


def literality(engine: LexSem) -> Iterator[Score]:
    rated = compounds.reddy()
    answers = engine.paraphrase(list(rated), top_k=1)
    literal = [a.literal if isinstance(a, Paraphrases) and a.literal is not None else 0.5 for a in answers]
    unlisted = [float(not engine.space.find(normalise(" ".join(compound)))[0]) for compound in rated]
    ours, baseline = (correlation(values, list(rated.values())) for values in (literal, unlisted))
    yield Score("Reddy literality, Spearman", ours, "literal unless the dictionary lists it", baseline)


def scores(engine: LexSem) -> list[Score]:
    return [*relations(engine), *paraphrases(engine), *literality(engine)]
