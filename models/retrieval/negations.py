"""Negated labels, which an encoder reads as almost the same as their opposites."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lexsem.models.retrieval.labels import Label
from lexsem.models.runtime.devices import upload
from lexsem.models.terms.overlap import stem, stems_of
from lexsem.models.terms.space import Space

MAX_NEGATED_LOGIT = 3.0  # log odds. A negated label gives way to any other that fits well
NO_COLUMN = -1


class Negation(NamedTuple):
    """The columns for a label such as `non-alcoholic drinks`: `affirmed` is `alcoholic drinks`, `rest` is `drinks`."""

    column: int
    affirmed: int
    rest: int  # NO_COLUMN if anything will do, as for `non-food`
    word: str  # the stem by which a text says so itself: `nonalcoholic`


def opposites(label: Label) -> tuple[str, str]:
    """The affirmed label and the rest, which for a path is the level above. Both are empty if it is not negated."""
    found = label.negation
    return (" ".join(filter(None, found.groups())), found["rest"] or "".join(label.above[:1])) if found else ("", "")


def find_negations(space: Space, labels: list[Label]) -> Iterator[Negation]:
    """This appends to `labels` those that the negated ones are judged by.

    `Non-stick Pans`, `Nonprofit` and `Not started` are names like any other, unless their opposite is a label too.
    """
    negated = [(at, found) for at, label in enumerate(labels) if (found := label.negation)]
    columns = {tuple(stems_of(label.leaf)): at for at, label in enumerate(labels)} if negated else {}

    def column_of(name: str) -> int:
        column = columns.setdefault(tuple(stems_of(name)), len(labels))
        if column == len(labels):
            labels.append(Label.plain(name))
        return column

    for at, found in negated:
        (affirmed, rest), word = opposites(labels[at]), f"non{found['denied']}"
        is_name = found["rest"] or found[0].startswith("not ") or space.find(word)[0]
        if not is_name or tuple(stems_of(affirmed)) in columns:
            yield Negation(at, column_of(affirmed), column_of(rest) if rest else NO_COLUMN, stem(word))


def negate(
    logits: Tensor, negations: Sequence[Negation], stems: Sequence[Sequence[str]], catch_all: int | None
) -> Tensor:
    """The better that the affirmed label fits, beside the rest alone, the worse the negated one does.

    One that is the `catch_all` already gets the chance that nothing fits, which must not count twice.
    """
    rows = [(each.column, each.affirmed, each.rest, each.column == catch_all) for each in negations]
    columns, affirmed, rest, is_catch_all = upload(rows, logits.device).T
    says_so = upload([[each.word in words for each in negations] for words in stems], logits.device) > 0
    base = logits[:, rest] * (rest != NO_COLUMN)
    mirrored = base + (base - logits[:, affirmed]).clamp(max=MAX_NEGATED_LOGIT)
    mirrored = mirrored.masked_fill(is_catch_all > 0, -torch.inf)
    stated = logits[:, columns].maximum(logits[:, affirmed]) + MAX_NEGATED_LOGIT
    return logits.index_copy(1, columns, torch.where(says_so, stated, mirrored))
