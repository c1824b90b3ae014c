"""A glossary as its user wrote it, and the checks that need no dictionary."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from lexsem.models.api.tasks import Limits
from lexsem.models.api.validation import check_text
from lexsem.models.errors import DataError, InputError
from lexsem.models.tables.table import read_table
from lexsem.models.terms import sense_ids
from lexsem.models.terms.space import ARTICLES
from lexsem.models.terms.text import key

HEADINGS = {
    "definition": ["definition", "definitions", "description", "meaning"],
    "kind": ["kind", "kinds"],
    "synonyms": ["synonyms", "synonym"],
    "sense": ["sense", "senses"],
}
SYNONYM_SEPARATOR = re.compile("[,;|]")
LIMITS = Limits()


def form_of(name: str) -> str:
    """As in any term, an article in lower case is no part of the name: `the hub`, but `The Hague`."""
    return key(name.partition(" ")[2] if name.startswith(ARTICLES) else name)


class GlossaryRow(NamedTuple):
    number: int  # in the file
    term: str
    definition: str = ""
    kind: str = ""
    synonyms: tuple[str, ...] = ()
    sense: str = ""

    @property
    def is_new_sense(self) -> bool:
        return bool(self.definition or self.kind)

    @property
    def forms(self) -> list[str]:
        """The term's, and then its synonyms'."""
        return list(dict.fromkeys(map(form_of, (self.term, *self.synonyms))))

    def problems(self) -> Iterator[str]:
        if self.sense and self.is_new_sense:
            yield f"{self.term!r} has both a sense and a definition or kind. Keep one or the other."
        if not (self.is_new_sense or self.sense or self.synonyms):
            yield f"{self.term!r} needs a definition, a kind, synonyms or a sense."
        for name in self.term, *self.synonyms:
            check_text(name, "term", LIMITS.max_term_chars)
            if "(" in name:
                yield f"in {name!r}, the brackets would be read as a hint. Move their text to synonyms or definition."
            if not any(map(str.isalnum, key(name))) or sense_ids.parse(name):
                yield f"{name!r} is not a word or a phrase."
        check_text(self.kind or self.sense, "term", LIMITS.max_term_chars)


@dataclass(frozen=True)
class Glossary:
    path: Path
    rows: tuple[GlossaryRow, ...]

    @classmethod
    def read(cls, path: Path | str) -> Self:
        table = read_table(Path(path), columns={"term": ["term", "terms"]}, optional=HEADINGS)
        if not table.columns.keys() & HEADINGS:
            raise DataError(f"{path} needs a column named definition, kind, synonyms or sense, besides term.")
        rows = []
        for row in table.rows:
            definition, kind, listed, sense = (table.cell(row, column) for column in HEADINGS)
            synonyms = tuple(filter(None, map(str.strip, SYNONYM_SEPARATOR.split(listed))))
            rows.append(GlossaryRow(row.number, table.text(row, "term"), definition, kind, synonyms, sense))
        glossary = cls(table.path, tuple(rows))
        glossary.check()
        return glossary

    def __hash__(self) -> int:
        """Engines are cached by their glossary, and looked up for each text: too often to hash every row."""
        return hash((self.path, len(self.rows)))

    def fault(self, row: GlossaryRow, message: str) -> DataError:
        return DataError(f"{self.path}, row {row.number}: {message}")

    def check(self) -> None:
        first_rows: dict[str, int] = {}
        for row in self.rows:
            try:
                problem = next(row.problems(), None)
            except InputError as error:
                problem = str(error)
            if problem:
                raise self.fault(row, problem)
            for form in row.forms:
                if (first := first_rows.setdefault(form, row.number)) != row.number:
                    raise self.fault(row, f"{form!r} is also in row {first}. A glossary gives a term one meaning.")
