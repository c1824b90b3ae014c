"""A user's own categories, embedded once for all the terms that are sorted into them."""

from collections.abc import Sequence
from functools import cached_property

from lexsem.models.api.tasks import Pos, Text
from lexsem.models.errors import InputError
from lexsem.models.terms.items import ItemReader
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.space import Terms

STEP = 64  # candidates embedded at a time: few enough that a service soon turns to its other clients


class Candidates:
    def __init__(self, reader: ItemReader, texts: Sequence[Text], pos: Pos | None) -> None:
        if not texts:
            raise InputError("candidates is empty. Leave it out to rank every category.")
        self.reader, self.texts, self.pos = reader, texts, pos
        self.embedded: dict[int, Terms] = {}  # by the place of each step's first, so that threads may repeat a step

    def reading(self, at: int) -> Reading:
        try:
            return self.reader.term(self.texts[at], self.pos)
        except InputError as error:
            raise InputError(f"candidates[{at}]: {error}", error.code) from None

    def advance(self) -> bool:
        """Embed the next few, and say whether all are then done."""
        places = range(len(self.texts))[len(self.embedded) * STEP :][:STEP]
        if places:
            self.embedded[places.start] = self.reader.space.embed([self.reading(at) for at in places])
        return len(self.embedded) * STEP >= len(self.texts)

    @cached_property
    def terms(self) -> Terms:
        """Every candidate, once."""
        while not self.advance():
            pass
        terms = Terms.joined(list(self.embedded.values()))
        rows = {reading: row for row, reading in enumerate(terms.readings)}
        return terms.take(list(rows.values()))
