"""The default preset's relation classifier: Tratz's fine relations, with a kernel machine as a second teacher."""

import random
import re
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.compounds import RelationClassifier, SequenceConfig
from lexsem.training import evidence
from lexsem.training.data import compounds
from lexsem.training.data.compounds import Labelled
from lexsem.training.data.exclusions import held_out
from lexsem.training.evaluation.compounds import fine_relations, relation_score
from lexsem.training.fillers import middle
from lexsem.training.recipe import Run, Score, fit, mixed_precision, shuffled
from lexsem.training.templates import compound_vectors

EPOCHS = 26
RECOMBINED = 8  # pairs that the kernel machine labels, for each real one
TELLING = {  # a filler and then the head
    "containment.material": r"(made (of|from|with)|flavored with) .+",
    "containment.contents": r"that holds .+",
    "loc_part_whole.location": r"(located in|that grows in|worn on|held at) .+",
    "causal.means": r"(that runs on|powered by|driven by|operated by|that burns|played with) .+",
    "causal.source": r"caused by .+",
    "purpose.oppose": r"that (protects against|keeps out|relieves) .+",
    "purpose.provide": r"that (sells|serves) .+(?<!er)",
    "purpose.other": r"used to (cut|catch|drink|carry|serve|bake|make|apply|brush|wash) .+(?<!er)",
}


def sizes(run: Run, outputs: int) -> SequenceConfig:
    return SequenceConfig(
        dimensions=run.space.dimensions, outputs=outputs, lstm=384, hidden=384, input_dropout=0.4, dropout=0.2
    )


def kernel_teacher(modifiers: Tensor, heads: Tensor, targets: Tensor, pairs: Tensor) -> Tensor:
    """Kernel ridge regression, and its probabilities for `pairs`: rows of (a modifier's row, a head's row)."""
    words = [F.normalize(vectors).unique(dim=0, return_inverse=True) for vectors in (modifiers, heads)]
    grams = [((2 * (unique @ unique.T - 1)).exp()[:, rows].contiguous(), rows) for unique, rows in words]

    def kernel(batch: Tensor) -> Tensor:
        by_modifier, by_head = (gram[rows[asked]] for (gram, rows), asked in zip(grams, batch.T, strict=True))
        return torch.mul(by_modifier.add_(0.7), by_head.add_(1))

    gram = kernel(torch.arange(len(heads))[:, None].expand(-1, 2))
    gram.diagonal().add_(0.5)
    weights = torch.cholesky_solve(targets, torch.linalg.cholesky(gram))
    return (8 * torch.cat([kernel(batch) @ weights for batch in pairs.split(256)])).softmax(1)


def train_classifier(run: Run, rows: Sequence[Labelled]) -> tuple[RelationClassifier, list[str]]:
    """Half of each batch is real, and half is the real compounds' nouns paired at random."""
    relations = sorted({row.relation for row in rows})
    classifier = RelationClassifier(sizes(run, len(relations)))
    modifiers, heads = compound_vectors(run, [row[:2] for row in rows])
    truth = F.one_hot(torch.tensor([relations.index(row.relation) for row in rows])).float()
    real = torch.arange(len(rows))[:, None].expand(-1, 2)
    recombined = torch.randint(len(rows), (RECOMBINED * len(rows), 2))
    pairs = torch.cat([real, recombined])
    targets = torch.cat([truth, kernel_teacher(modifiers, heads, truth, recombined)])

    def loss(batch: Tensor) -> Tensor:
        batch = torch.cat([batch, torch.randint(len(rows), len(pairs), batch.shape)])
        with mixed_precision():
            return F.cross_entropy(classifier(modifiers[pairs[batch, 0]], heads[pairs[batch, 1]]), targets[batch])

    fit(
        classifier,
        "compound relations",
        batches=lambda: shuffled(len(rows), 128),
        loss=loss,
        epochs=EPOCHS,
        rate=3e-3,
        decay=0.1,
        anneal=True,
    )
    return classifier.requires_grad_(False), relations


def training_rows() -> list[Labelled]:
    """The fine labels of every compound that is in neither random split's test part."""
    return [row for row in fine_relations("train") + fine_relations("dev") if held_out().allows_compound(*row[:2])]


def everyday_rows(known: list[Labelled]) -> list[Labelled]:
    """Tratz's compounds are from the news. These are ours whose best paraphrase leaves no doubt of the relation."""
    chance, seen = random.Random(0), {row[:2] for row in known}
    return [
        Labelled(*found.compound, relation)
        for row in evidence.labelled_rows()
        for found in chance.sample(row, min(len(row), 4))
        for relation, filler in TELLING.items()
        if re.fullmatch(filler, " ".join([middle(next(iter(found.shares))), found.compound[1]]))
        and found.compound not in seen
    ]


def lexical_scores(run: Run) -> Iterator[Score]:
    for grain in ("coarse", "fine"):
        train, test = compounds.tratz(grain, "lexical", "train"), compounds.tratz(grain, "lexical", "test")
        classifier, relations = train_classifier(run, train)
        predicted = classifier(*compound_vectors(run, [row[:2] for row in test])).argmax(1)
        yield relation_score(f"{grain} lexical", train, test, [relations[column] for column in predicted])
