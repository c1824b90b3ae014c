"""`lexsem train entailment --pairs`: adapt the pair network to a user's labelled pairs."""

import logging
import random
from pathlib import Path
from typing import NamedTuple

import torch
from sklearn.metrics import f1_score
from torch import Tensor

from lexsem.models.entailment.hypernyms import HypernymModel
from lexsem.models.entailment.judgement import HYPERNYM, RELATIONS, SYNONYM
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.errors import DataError, InputError
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key
from lexsem.training.entailment.fine_tuning import EPOCHS, fine_tune
from lexsem.training.entailment.labelled_pairs import ENTAILING, LabelledPair
from lexsem.training.entailment.training_set import TrainingSet, featurise, predict
from lexsem.training.recipe import Run, Score, Trained
from lexsem.training.user.tables import read_table

COLUMNS = {
    "word1": ["word1", "word 1", "term", "hyponym", "child"],
    "word2": ["word2", "word 2", "category", "hypernym", "parent"],
    "label": ["label", "relation", "entails"],
}
ANSWERS = {"yes": 1, "true": 1, "1": 1, "1.0": 1, "no": 0, "false": 0, "0": 0, "0.0": 0}
MIN_PAIRS = 20
BATCH_SIZE = 64
MIN_STEPS = 240
DRIFT_WEIGHT = 2
REPLAYED_WORDS = 500  # common categories, and as many words from the whole dictionary
log = logging.getLogger(__name__)


class Quality(NamedTuple):
    """Ordered by F1, and then by accuracy, since F1 is always 0 where no held-out pair entails."""

    f1: float
    accuracy: float

    def scores(self, subject: str, baseline: str, other: "Quality") -> list[Score]:
        return [
            Score(f"F1 on {subject}", self.f1, baseline, other.f1),
            Score(f"Accuracy on {subject}", self.accuracy, baseline, other.accuracy),
        ]


def read_pairs(path: Path, lexicon: Lexicon, sheet: str | None = None, encoding: str = "auto") -> list[LabelledPair]:
    table = read_table(path, columns=COLUMNS, sheet=sheet, encoding=encoding)
    pairs: dict[tuple[str, str], LabelledPair] = {}
    for row in table.rows:
        word1, word2, label = (table.text(row, column) for column in COLUMNS)
        if label.lower() in RELATIONS:
            pair = LabelledPair(word1, word2, (label.lower(),))
        elif label.lower() in ANSWERS:
            pair = LabelledPair(word1, word2, ENTAILING, probability=ANSWERS[label.lower()])
        else:
            raise table.fault(row, f"the label {label!r} is not yes, no, 1, 0 or one of {', '.join(RELATIONS)}.")
        try:
            lexicon.read(word1), lexicon.read(word2)
        except InputError as error:
            raise table.fault(row, str(error)) from error
        first = pairs.setdefault((key(word1), key(word2)), pair)
        if entails(first) != entails(pair):
            raise table.fault(row, f"an earlier row gives ({word1}, {word2}) the opposite label.")
    if len(pairs) < MIN_PAIRS or len({entails(pair) for pair in pairs.values()}) < 2:
        raise DataError(f"{path} needs at least {MIN_PAIRS} different pairs, some that entail and some that do not.")
    return list(pairs.values())


def entails(pair: LabelledPair) -> bool:
    return pair.probability > 0.5 and pair.relations[0] in ENTAILING


def replay_set(run: Run, lexicon: Lexicon, base: EntailmentModel) -> TrainingSet:
    """Pairs on which the adapted network should keep answering as it did. Their labels are not used."""
    ranker, rng = run.bundle.network("hypernyms", HypernymModel), random.Random(run.seed)
    words = rng.sample(ranker.config.categories, REPLAYED_WORDS) + rng.sample(lexicon.forms[1:], REPLAYED_WORDS)
    with torch.no_grad():
        proposed = ranker.propose(lexicon.terms(words), 20).names
    pairs = [
        LabelledPair(word, other, ENTAILING)
        for word, hypernyms in zip(words, proposed, strict=True)
        for other in [*hypernyms, *rng.sample(words, 5)]
    ]
    return featurise(base, lexicon, pairs)


def adapt(base: EntailmentModel, data: TrainingSet, rows: Tensor, replay: TrainingSet) -> EntailmentModel:
    steps = max(MIN_STEPS, EPOCHS * len(rows) // BATCH_SIZE)
    return fine_tune(base, data, rows, replay, steps=steps, batch_size=BATCH_SIZE, drift_weight=DRIFT_WEIGHT)


def train(run: Run, path: Path, sheet: str | None = None, encoding: str = "auto") -> Trained:
    """Score on a fifth of the first words, held out. Unless adapting does worse there, then learn from every row."""
    base, lexicon = run.bundle.network("entailment", EntailmentModel), run.space
    if not (isinstance(lexicon, Lexicon) and base.config.extra):
        raise InputError("--pairs adapts the default preset on the lexicon, and this bundle is of another kind.")
    pairs = read_pairs(path, lexicon, sheet, encoding)
    words = sorted({key(pair.word1) for pair in pairs})
    if len(words) < 2:
        raise DataError(f"{path} has one first word only, so none can be held out.")
    held_words = set(random.Random(run.seed).sample(words, max(1, len(words) // 5)))
    held = torch.tensor([key(pair.word1) in held_words for pair in pairs])
    data = featurise(base, lexicon, pairs)
    replay = replay_set(run, lexicon, base)
    rows = torch.arange(len(pairs))
    gold = torch.tensor([entails(pair) for pair in pairs])[held]

    @torch.no_grad()
    def held_out_quality(model: EntailmentModel) -> Quality:
        logits, _ = predict(model, data, rows[held])
        predicted = logits.softmax(1)[:, [HYPERNYM, SYNONYM]].sum(1) > 0.5
        accuracy = (predicted == gold).float().mean().item()
        return Quality(f1=float(f1_score(gold, predicted, zero_division=0)), accuracy=accuracy)

    after = held_out_quality(adapt(base, data, rows[~held], replay))
    before = held_out_quality(base)
    subject, data_sets = f"{int(held.sum())} of your pairs, held out", run.bundle.records["entailment"].data
    if after < before:
        log.warning(
            "Adapting did worse on %s, so the bundle keeps the network that it had. Check the labels, or add pairs.",
            subject,
        )
        return Trained(base, data_sets, before.scores(subject, "adapted, and discarded", after))
    return Trained(adapt(base, data, rows, replay), data_sets, after.scores(subject, "before adapting", before))
