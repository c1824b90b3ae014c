"""A caller's own terms, which a task chooses among."""

from collections.abc import Sequence
from functools import partial

from lexsem.models.api.tasks import Pos, Text
from lexsem.models.runtime.choices import Choices
from lexsem.models.terms.items import ItemReader
from lexsem.models.terms.space import Terms


def distinct(batches: list[Terms]) -> Terms:
    terms = Terms.joined(batches)
    rows = {reading: row for row, reading in enumerate(terms.readings)}
    return terms.take(list(rows.values()))


def candidate_terms(reader: ItemReader, texts: Sequence[Text], pos: Pos | None) -> Choices[Terms]:
    return Choices("candidates", texts, read=partial(reader.term, pos=pos), embed=reader.space.embed, join=distinct)
