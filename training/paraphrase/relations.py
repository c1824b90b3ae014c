"""The default preset's relation classifier: Tratz's fine relations, with a kernel machine as a second teacher."""

import random
import re
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.paraphrase.nouns import Nouns
from lexsem.models.paraphrase.relations import PairClassifier, PairConfig, coarse
from lexsem.training.data import compounds
from lexsem.training.data.compounds import Labelled
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.labels import table
from lexsem.training.device import current_device, mixed_precision
from lexsem.training.evaluation.compounds import fine_relations, relation_score, renamed
from lexsem.training.paraphrase import evidence
from lexsem.training.paraphrase.fillers import middle
from lexsem.training.paraphrase.teacher import kernel_ridge
from lexsem.training.paraphrase.templates import compound_vectors
from lexsem.training.recipe import Run, Score, fit, shuffled

EPOCHS = 22
TEACHER_SHARPNESS = 8  # turns the kernel machine's predictions into logits
RECOMBINED = 8  # pairs that the kernel machine labels, for each real one
RELATION_PATTERNS = {  # a filler and then the head, which together imply the relation
    "containment.material": r"(made (of|from|with)|flavored with) .+",
    "containment.contents": r"that holds .+",
    "loc_part_whole.location": r"(located in|that grows in|worn on|held at) .+",
    "causal.means": r"(that runs on|powered by|driven by|operated by|that burns|played with) .+",
    "causal.source": r"caused by .+",
    "purpose.oppose": r"that (protects against|keeps out|relieves) .+",
    "purpose.provide": r"that (sells|serves) .+(?<!er)",
    "purpose.other": r"used to (cut|catch|drink|carry|serve|bake|make|apply|brush|wash) .+(?<!er)",
}


def sizes(nouns: Nouns, outputs: int) -> PairConfig:
    return PairConfig(dimensions=nouns.dimensions, outputs=outputs, hidden=768, input_dropout=0.3, dropout=0.2)


def kernel_teacher(modifiers: Tensor, heads: Tensor, targets: Tensor, pairs: Tensor) -> Tensor:
    """Kernel ridge regression, and its probabilities for `pairs`: rows of (a modifier's row, a head's row)."""
    (modifiers, modifier_rows), (heads, head_rows) = (v.unique(dim=0, return_inverse=True) for v in (modifiers, heads))
    known = torch.stack([modifier_rows, head_rows], dim=1)
    predicted = kernel_ridge((modifiers, heads), known, targets, known.gather(0, pairs), penalty=0.1)
    return (TEACHER_SHARPNESS * torch.cat(list(predicted))).softmax(1)


def train_classifier(run: Run, nouns: Nouns, rows: Sequence[Labelled]) -> tuple[PairClassifier, list[str]]:
    """Half of each batch is real, and half is the real compounds' nouns paired at random."""
    relations = sorted({row.relation for row in rows})
    classifier = PairClassifier(sizes(nouns, len(relations)))
    modifiers, heads = compound_vectors(run, [row.compound for row in rows], nouns)
    truth = F.one_hot(torch.tensor([relations.index(row.relation) for row in rows])).float()
    real = torch.arange(len(rows))[:, None].expand(-1, 2)
    recombined = torch.randint(len(rows), (RECOMBINED * len(rows), 2))
    pairs = torch.cat([real, recombined])
    targets = torch.cat([truth, kernel_teacher(modifiers, heads, truth, recombined)])

    def loss(batch: Tensor) -> Tensor:
        batch = torch.cat([batch, torch.randint(len(rows), len(pairs), batch.shape)])
        modifier_rows, head_rows = pairs[batch].T
        device = current_device()
        with mixed_precision():
            logits = classifier(modifiers[modifier_rows].to(device), heads[head_rows].to(device))
            return F.cross_entropy(logits, targets[batch].to(device))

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
    return [row for row in fine_relations("train") + fine_relations("dev") if held_out().allows_compound(*row.compound)]


def everyday_rows(known: list[Labelled]) -> list[Labelled]:
    """Tratz's compounds are from the news. These are ours that have a relation, or a paraphrase that tells it."""
    rng = random.Random(0)
    implied = [
        Labelled(*found.compound, relation)
        for row in evidence.labelled_rows()
        for found in rng.sample(row, min(len(row), 4))
        for relation, filler in RELATION_PATTERNS.items()
        if re.fullmatch(filler, " ".join([middle(next(iter(found.shares))), found.compound[1]]))
    ]
    given = [
        Labelled(*found.compound, relation)
        for cells, row in zip(
            table(evidence.WITH_RELATIONS), evidence.labelled_rows(evidence.WITH_RELATIONS), strict=True
        )
        for relation in cells[3:]
        for found in rng.sample(row, min(len(row), 7))
    ]
    seen = {row.compound for row in known}
    return [row for row in implied + given if row.compound not in seen]


def lexical_scores(run: Run, nouns: Nouns) -> Iterator[Score]:
    """The same recipe on each lexical split, with none of our compounds that has a word of its test part."""
    for grain in ("coarse", "fine"):
        train, development, test = (compounds.tratz(grain, "lexical", part) for part in ("train", "dev", "test"))
        if grain == "fine":
            train, development, test = map(renamed, (train, development, test))
        unseen = Exclusions.of(terms=(word for row in test for word in row.compound))
        rows = train + development
        rows += [
            row if grain == "fine" else row._replace(relation=coarse(row.relation))
            for row in everyday_rows(rows)
            if all(map(unseen.allows_term, f"{row.modifier} {row.head}".split()))
        ]
        classifier, relations = train_classifier(run, nouns, rows)
        predicted = classifier(*compound_vectors(run, [row.compound for row in test], nouns)).argmax(1)
        yield relation_score(f"{grain} lexical", train, test, [relations[column] for column in predicted])
