"""Train the proposer and the ranker of /hypernyms, over a pair network that is already trained."""

from collections import Counter

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment import EntailmentModel
from lexsem.models.hypernyms import HypernymConfig, HypernymModel
from lexsem.models.text import key
from lexsem.models.word2attr import LayerConfig
from lexsem.training import claims
from lexsem.training.data import glossary, pairs
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.labels import table
from lexsem.training.recipe import Run, Trained, fit, mixed_precision, shuffled

CATEGORIES = 1800
Named = list[tuple[str, list[str]]]  # terms, with the kinds that people would name, the first foremost


def named_kinds() -> tuple[Named, Named]:
    """Lists to learn proposals from, and lists that neither the proposer nor the pair network has seen."""
    excluded = held_out() | Exclusions.of(terms=[row[0] for row in table("modern_dev")])
    whole = [(entry.word, entry.kinds) for entry in glossary.words()]
    partial = [(member, [c.name, *c.broader]) for c in glossary.categories() for member in c.members]
    partial += [(entry.term, [entry.kind, entry.broader or entry.kind]) for entry in glossary.entries()]
    public = list(pairs.semeval2018("train").items())
    seen = [row for row in whole + partial if not claims.is_development(row[0])]
    seen += [row for row in public if not claims.ranks_hypernyms(row[0])] * 4
    unseen = [row for row in whole if claims.is_development(row[0])] + [
        row for row in public if claims.ranks_hypernyms(row[0])
    ]

    def allowed(rows: Named) -> Named:
        kept = ((term, [key(name) for name in names if excluded.allows_pair(term, name)]) for term, names in rows)
        return [(term, names) for term, names in kept if names]

    return allowed(seen), allowed(unseen)


def train(run: Run) -> Trained:
    seen, unseen = named_kinds()
    counts = Counter(name for _, names in seen for name in names if run.space.read(name).entry)
    categories = [name for name, _ in counts.most_common(CATEGORIES)]
    layer = LayerConfig(dimensions=run.space.dimensions, hidden=256, outputs=len(categories), dropout=0.2)
    model = HypernymModel(HypernymConfig(proposer=layer, categories=categories))
    model.priors[:-1] = torch.tensor([counts[name] for name in categories]).log()

    def proposer_loss(vectors: Tensor, targets: Tensor) -> Tensor:
        with mixed_precision():
            return F.cross_entropy(model.proposer(vectors), targets)

    def tensors(rows: Named) -> tuple[Tensor, Tensor]:
        targets = torch.zeros(len(rows), len(categories))
        places = [
            (row, model.column[name]) for row, (_, names) in enumerate(rows) for name in names if name in model.column
        ]
        targets[tuple(torch.tensor(places).T)] = 1
        return run.vectors([term for term, _ in rows]), targets / targets.sum(1, keepdim=True).clamp(min=1).sqrt()

    (vectors, targets), checks = tensors(seen), tensors(unseen)
    fit(
        model.proposer,
        "hypernym proposals",
        batches=lambda: shuffled(len(seen), 256),
        loss=lambda rows: proposer_loss(vectors[rows], targets[rows]),
        quality=lambda: -proposer_loss(*checks).item(),
        epochs=15,
        rate=2e-3,
        decay=0.05,
        anneal=True,
    )

    with torch.no_grad():
        judge = run.bundle.network("entailment", EntailmentModel)
        proposals = model.propose(judge, run.space.terms(term for term, _ in unseen))
    named = torch.tensor(
        [[float(name in gold) for name in names] for (_, gold), names in zip(unseen, proposals.names, strict=True)]
    )
    held = torch.arange(len(unseen)) % 5 == 0

    def ranker_loss(rows: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(
            model.ranker(proposals.inputs[rows])[..., 0], named[rows], proposals.valid[rows].float()
        )

    train_rows = (~held).nonzero()[:, 0]
    fit(
        model.ranker,
        "hypernym ranks",
        batches=lambda: train_rows[torch.randperm(len(train_rows))].split(16),
        loss=ranker_loss,
        quality=lambda: -ranker_loss(held).item(),
        epochs=40,
        rate=3e-3,
    )
    return Trained(model, ["labels", "semeval2018_task9"])
