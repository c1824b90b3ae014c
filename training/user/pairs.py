"""`lexsem train entailment --pairs`: adapt the pair network to a user's labelled pairs."""

import copy
import random
from pathlib import Path

import torch
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment.hypernyms import HypernymModel
from lexsem.models.entailment.model import HYPERNYM, RELATIONS, SYNONYM, EntailmentModel
from lexsem.models.errors import DataError, InputError
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key
from lexsem.training.entailment.claims import KIND, Claim
from lexsem.training.entailment.examples import Examples, examples, losses, predict
from lexsem.training.recipe import Run, Score, Trained, fit
from lexsem.training.user.tables import read_table

COLUMNS = {
    "word1": ["word1", "word 1", "term", "hyponym", "child"],
    "word2": ["word2", "word 2", "category", "hypernym", "parent"],
    "label": ["label", "relation", "entails"],
}
ANSWERS = {"yes": 1, "true": 1, "1": 1, "1.0": 1, "no": 0, "false": 0, "0": 0, "0.0": 0}
FEWEST = 20


def read_claims(path: Path, lexicon: Lexicon, sheet: str | None = None, encoding: str = "auto") -> list[Claim]:
    table, found = read_table(path, columns=COLUMNS, sheet=sheet, encoding=encoding), dict[tuple[str, str], Claim]()
    for row in table.rows:
        word1, word2, label = (table.text(row, column) for column in COLUMNS)
        if label.lower() in RELATIONS:
            claim = Claim(word1, word2, (label.lower(),))
        elif label.lower() in ANSWERS:
            claim = Claim(word1, word2, KIND, ANSWERS[label.lower()])
        else:
            raise table.fault(row, f"the label {label!r} is not yes, no, 1, 0 or one of {', '.join(RELATIONS)}.")
        try:
            lexicon.read(word1), lexicon.read(word2)
        except InputError as error:
            raise table.fault(row, str(error)) from error
        if entails(found.setdefault((key(word1), key(word2)), claim)) != entails(claim):
            raise table.fault(row, f"an earlier row gives ({word1}, {word2}) the opposite label.")
    if len(found) < FEWEST or len({entails(claim) for claim in found.values()}) < 2:
        raise DataError(f"{path} needs at least {FEWEST} different pairs, some that entail and some that do not.")
    return list(found.values())


def entails(claim: Claim) -> bool:
    return claim.chance > 0.5 and claim.relations[0] in KIND


def reminders(run: Run, lexicon: Lexicon, judge: EntailmentModel) -> Examples:
    """Pairs on which the adapted network should keep answering as it did."""
    ranker, rng = run.bundle.network("hypernyms", HypernymModel), random.Random(run.seed)
    words = rng.sample(ranker.config.categories, 500) + rng.sample(lexicon.forms[1:], 500)
    with torch.no_grad():
        proposed = ranker.propose(judge, lexicon.terms(words), 20).names
    others = ([*names, *rng.sample(words, 5)] for names in proposed)
    return examples(judge, lexicon, [Claim(a, b, KIND) for a, names in zip(words, others, strict=True) for b in names])


def adapt(base: EntailmentModel, data: Examples, rows: Tensor, kept: Examples) -> EntailmentModel:
    model = copy.deepcopy(base).requires_grad_(True)
    old_logits, old_degrees = predict(base, kept, torch.arange(len(kept.slots)))

    def loss(_: int) -> Tensor:
        again = torch.randint(len(kept.slots), (192,))
        logits, degrees = predict(model, kept, again)
        drift = F.cross_entropy(logits, old_logits[again].softmax(1)) + 10 * F.mse_loss(degrees, old_degrees[again])
        return losses(model, data, rows[torch.randint(len(rows), (64,))])[0].mean() + 2 * drift

    steps = range(max(30, len(rows) // 64))
    fit(model, "adapting", batches=lambda: steps, loss=loss, epochs=8, rate=3e-4, anneal=True)
    return model


def train(run: Run, path: Path, sheet: str | None = None, encoding: str = "auto") -> Trained:
    """Score on a fifth of the first words, held out, and then learn from every row."""
    base, lexicon = run.bundle.network("entailment", EntailmentModel), run.space
    if not (isinstance(lexicon, Lexicon) and base.config.extra):
        raise InputError("--pairs adapts the default preset on the lexicon, and this bundle is of another kind.")
    claims = read_claims(path, lexicon, sheet, encoding)
    words = sorted({key(claim.word1) for claim in claims})
    if len(words) < 2:
        raise DataError(f"{path} has one first word only, so none can be held out.")
    held_words = set(random.Random(run.seed).sample(words, max(1, len(words) // 5)))
    held = torch.tensor([key(claim.word1) in held_words for claim in claims])
    data, kept, rows = (
        examples(base, lexicon, claims),
        reminders(run, lexicon, base),
        torch.arange(len(claims)),
    )
    gold = torch.tensor([entails(claim) for claim in claims])[held]
    # A yes or no also moves `degree`, so that the two do not come apart.
    data.numbers[:, 2:] = torch.tensor([[0.85 if entails(claim) else 0.15, 0.1] for claim in claims])

    @torch.no_grad()
    def measured(model: EntailmentModel) -> tuple[float, float]:
        said = predict(model, data, rows[held])[0].softmax(1)[:, [HYPERNYM, SYNONYM]].sum(1) > 0.5
        return float(f1_score(gold, said, zero_division=0)), float((said == gold).float().mean())

    after, before = measured(adapt(base, data, rows[~held], kept)), measured(base)
    scores = [
        Score(f"{name} on {int(held.sum())} of your pairs, held out", new, "before adapting", old)
        for name, new, old in zip(("F1", "Accuracy"), after, before, strict=True)
    ]
    return Trained(adapt(base, data, rows, kept), run.bundle.records["entailment"].data, scores)
