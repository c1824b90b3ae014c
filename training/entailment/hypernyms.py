"""Train the proposer and the ranker of /hypernyms, over a pair network that is already trained."""

import zlib
from collections import Counter
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment.hypernyms import HypernymConfig, HypernymModel
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.papers.word2attr import LayerConfig
from lexsem.models.terms.text import key
from lexsem.training.data import glossary, pairs
from lexsem.training.data.exclusions import Exclusions, held_out, held_out_from_pairs
from lexsem.training.data.labels import table
from lexsem.training.entailment import claims, default
from lexsem.training.evaluation.entailment import discovery_score
from lexsem.training.recipe import Run, Score, Trained, fit, mixed_precision, shuffled

CATEGORIES = 1800
LATER = 0.6  # the worth of a kind that people name, but not first
Named = list[tuple[str, list[str]]]  # terms, with the kinds that people would name, the first foremost


def is_development(term: str) -> bool:
    """One term in sixteen is kept from the proposer of hypernyms, to fit their ranking on."""
    return zlib.crc32(key(term).encode()) % 16 == 0


def named_kinds(excluded: Exclusions) -> tuple[Named, Named]:
    """Lists to learn proposals from, and lists to learn their ranking from."""
    excluded |= Exclusions.of(terms=[row[0] for row in table("modern_dev")])
    whole = [(entry.word, entry.kinds) for entry in glossary.words()]
    broad = [(member, [c.name, *c.broader]) for c in glossary.categories() for member in c.members]
    broad += [(entry.term, [entry.kind, entry.broader or entry.kind]) for entry in glossary.entries()]
    broad += [
        (term, [name for name in grades if grades[name] > 6]) for term, grades in glossary.memberships("terms").items()
    ]
    public = list(pairs.semeval2018("train").items())
    seen = [row for row in whole + broad if not is_development(row[0])]
    seen += [row for row in public if not claims.ranks_hypernyms(row[0])] * 4
    unseen = [row for row in whole if is_development(row[0])] + [
        row for row in public if claims.ranks_hypernyms(row[0])
    ]

    def allowed(rows: Named) -> Named:
        """A list that lost one name would teach that nobody gives it, so the whole list goes."""
        kept = (row for row in rows if row[1] and all(excluded.allows_pair(row[0], name) for name in row[1]))
        return [(term, [*map(key, names)]) for term, names in kept]

    return allowed(seen), allowed(unseen)


def worth(name: str, named: list[str]) -> float:
    return 1.0 if name == named[0] else LATER * (name in named)


def teach_proposer(run: Run, model: HypernymModel, rows: Named) -> None:
    vectors, targets = run.vectors([term for term, _ in rows]), torch.zeros(len(rows), len(model.column))
    for row, (_, names) in enumerate(rows):
        known = [name for name in names if name in model.column]
        targets[row, [model.column[name] for name in known]] = torch.tensor([worth(name, names) for name in known])
    targets /= targets.sum(1, keepdim=True).clamp(min=1).sqrt()

    def loss(batch: Tensor) -> Tensor:
        with mixed_precision():
            return F.cross_entropy(model.proposer(vectors[batch]), targets[batch])

    batches = partial(shuffled, len(rows), 256)
    fit(
        model.proposer,
        "hypernym proposals",
        batches=batches,
        loss=loss,
        epochs=12,
        rate=2e-3,
        decay=0.05,
        anneal=True,
    )


def teach_ranker(run: Run, model: HypernymModel, judge: EntailmentModel, rows: Named) -> None:
    with torch.no_grad():
        proposals = model.propose(judge, run.space.terms(term for term, _ in rows))
    lists = zip(rows, proposals.names, strict=True)
    named = torch.tensor([[worth(name, gold) for name in names] for (_, gold), names in lists])
    held = torch.arange(len(rows)) % 5 == 0
    others = (~held).nonzero()[:, 0]

    def loss(batch: Tensor) -> Tensor:
        logits = model.ranker(proposals.inputs[batch])[..., 0]
        return F.binary_cross_entropy_with_logits(logits, named[batch], proposals.valid[batch].float())

    fit(
        model.ranker,
        "hypernym ranks",
        batches=lambda: others[torch.randperm(len(others))].split(16),
        loss=loss,
        quality=lambda: -loss(held).item(),
        epochs=40,
        rate=3e-3,
    )


def learn(run: Run, judge: EntailmentModel, excluded: Exclusions) -> HypernymModel:
    """The ranker learns how far to trust the proposer on terms that are new to it."""
    seen, unseen = named_kinds(excluded)
    counts = Counter(name for _, names in seen + unseen for name in names if run.space.read(name).entry)
    categories = [name for name, _ in counts.most_common(CATEGORIES)]
    layer = LayerConfig(dimensions=run.space.dimensions, hidden=256, outputs=len(categories), dropout=0.2)
    model = HypernymModel(HypernymConfig(proposer=layer, categories=categories))
    model.priors[:-1] = torch.tensor([counts[name] for name in categories]).log()
    teach_proposer(run, model, seen)
    teach_ranker(run, model, judge, unseen)
    return model


def cross_validated(run: Run) -> list[Score]:
    """Neither network may see a test term of SemEval-2018, on either side of a pair."""
    judge = default.learn(run, "random", held_out())
    return [discovery_score(learn(run, judge, held_out()), judge, run.space, "test")]


def train(run: Run) -> Trained:
    scores = cross_validated(run) if run.cross_validate and run.preset == "default" else []
    torch.manual_seed(run.seed)
    model = learn(run, run.bundle.network("entailment", EntailmentModel), held_out_from_pairs())
    return Trained(model, ["labels", "semeval2018_task9"], scores)
