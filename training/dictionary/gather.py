"""Every source's entries, less those that tests need unlisted and those that would spoil the reading of a word."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import FUNCTION_WORDS, inflections, key, stems
from lexsem.training.data.exclusions import Exclusions, held_out_from_people
from lexsem.training.data.labels import table
from lexsem.training.data.pairs import semeval2018
from lexsem.training.dictionary import from_labels, from_trees, from_wiktionary
from lexsem.training.dictionary.entries import Entry, frequency

WELL_FORMED = re.compile(r"[a-z0-9][a-z0-9 '&.+#/]+")


@cache
def left_out(row: str) -> re.Pattern[str]:
    return re.compile("|".join(pattern for name, pattern in table("dictionary_left_out") if name == row) or "(?!)")


def hides_inflection(lexicon: Lexicon, form: str, pos: str) -> bool:
    """Whether a commoner word's inflection would be read as this one's: `crosses` is no plural of `crosse`."""
    for inflected in inflections(form, "v" if pos == "v" else "n"):
        entry = lexicon.find(inflected)[0]
        if entry and inflected not in lexicon.index and frequency(lexicon.forms[entry]) > frequency(form):
            return True
    return False


class EntryCollector:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.tested = held_out_from_people() | Exclusions.of(terms=[row[0] for row in table("definitions_test")])
        self.hypernym_queries = Exclusions.of(terms=semeval2018("test"))  # our labels would give their answers
        self.forms: set[str] = set()

    def allows(self, form: str, entry: Entry) -> bool:
        lexicon = self.lexicon
        if not WELL_FORMED.fullmatch(form) or form in FUNCTION_WORDS or form in lexicon.aliases:
            return False
        if left_out("term").fullmatch(form):
            return False
        if listed := lexicon.find(form)[0]:
            return lexicon.may_offer(lexicon.forms[listed])
        return (
            self.tested.allows_term(form)
            and from_trees.tested_forms().isdisjoint((form, *stems(form)))
            and (entry.origin != "labels" or self.hypernym_queries.allows_term(form))
            and not hides_inflection(lexicon, form, entry.pos)
        )

    def allowed(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            if self.allows(entry.form, entry):
                lemmas = tuple(lemma for lemma in entry.lemmas if self.allows(key(lemma), entry))
                self.forms.update(map(key, lemmas))
                yield replace(entry, lemmas=lemmas)

    def is_new(self, entry: Entry) -> bool:
        """Whether no earlier source has the term in any number, and it is more than the sum of its words."""
        spellings = (entry.form, entry.form.replace(" ", ""), f"{entry.form}s", *stems(entry.form))
        is_listed = self.lexicon.find(entry.form)[0] or not self.forms.isdisjoint(spellings)
        return not is_listed and not any(map(left_out("phrase").fullmatch, (entry.form, *stems(entry.form))))

    def entries(self) -> list[Entry]:
        """The better sources first. Only our written entries and Wiktionary's give a word a further sense."""
        lexicon = self.lexicon
        found = list(self.allowed(from_labels.written()))
        found += self.allowed(filter(self.is_new, from_labels.defined()))
        found += self.allowed(from_wiktionary.entries(lexicon))
        for source in (
            from_labels.undefined(),
            from_trees.diseases(),
            from_trees.goods(lexicon),
            from_trees.jobs(lexicon),
            from_trees.tools(lexicon),
            from_trees.medical_terms(lexicon),
        ):
            found += self.allowed(filter(self.is_new, source))
        return found
