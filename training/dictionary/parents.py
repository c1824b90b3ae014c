"""Attach each new sense to the taxonomy, by its stated kinds or by the genus of its definition.

Parents are scored as a glossary's are. Two tables overrule that: the senses that a genus word may have, and the parents
of single senses.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.glossary.genus import NOUN, GenusFinder, endings
from lexsem.models.glossary.placement import (
    AGREEMENT_WEIGHT,
    BREADTH_WEIGHT,
    LATER_PHRASE_PENALTY,
    PRIOR_WEIGHT,
    Placer,
)
from lexsem.models.terms import sense_ids
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.text import key, stems
from lexsem.training.algebra import ridge
from lexsem.training.data import people, wordnet
from lexsem.training.data.labels import table
from lexsem.training.dictionary.entries import Entry

LATER_KIND_PENALTY = 4.0
HEAD_PENALTY = 1.5  # for a phrase's own head noun, beside the genus of its definition
UNSTATED_PENALTY = 50.0  # for a category that is merely near an entry whose kind was stated
TOPIC_PENALTY = 3.5  # for one near any other entry: the teacher's vectors reflect a topic more than a kind
NEW_BREADTH = 0.3  # what a new sense is taken to have, before its kinds are known
LATIN_NAME = re.compile(r"^[A-Z][a-z]+ [a-z]+(?:us|a|um|is|i|ae|ens|ans|e|es|or|x|on)(?: [a-z.]+){0,2}, (?=an? |the )")
FIRST_VERB = re.compile(r"to (?:\w+ly )?(\w+)", re.IGNORECASE)


class ScoredSense(NamedTuple):
    sense: int
    score: float  # before its agreement with the entry's vector is added


def estimated_rows(lexicon: Lexicon, gloss_vectors: Tensor) -> Tensor:
    """Rows of the table for senses that have no ancestors yet. A regression on WordNet guesses that half."""
    sample = lexicon.sense_vectors(torch.arange(0, len(lexicon.table) - 1, 3))
    glosses, with_ancestors = (sample * 2**0.5).chunk(2, dim=1)
    weights = ridge(glosses, with_ancestors, penalty=1.0)
    guessed = F.normalize(gloss_vectors @ weights[:-1] + weights[-1])
    return torch.cat([gloss_vectors, guessed], dim=1).mul(0.5**0.5)


class Attacher:
    """`entries` are the new senses, in the order of their `ids`."""

    def __init__(self, lexicon: Lexicon, entries: Sequence[Entry], ids: list[str]) -> None:
        self.lexicon, self.entries, self.ids, self.first_new = lexicon, entries, ids, len(lexicon.table)
        self.finder, self.breadth = GenusFinder(lexicon), lexicon.taxonomy.breadth.tolist()
        self.rows = {name: row for row, name in enumerate(lexicon.sense_ids + ids)}
        self.genus_senses = {word: names.split() for word, names in table("dictionary_genera")}
        self.corrected = {name: parent for parent, names in table("dictionary_parents") for name in names.split()}
        self.kinds_of_people = {key(term): kinds.split(", ")[0] for term, kinds, _ in table("people_kinds")}
        self.new_nouns: dict[str, list[int]] = {}
        for row, entry in enumerate(entries, self.first_new):
            if entry.pos == "n" and entry.lemmas[0].islower():
                self.new_nouns.setdefault(entry.form, []).append(row)
        self.senses_of = cache(self.look_up)

    def row(self, name: str) -> int:
        """That of a sense, by any of its ids."""
        return self.rows.get(name) or int(self.lexicon.on_host.sense[self.lexicon.read(name).candidate])

    def is_kind(self, sense: int) -> bool:
        """Not an instance, and not a taxon: in WordNet an animal is a member of its genus, and no kind of it."""
        is_taxon = self.rows["taxonomic_group.n.01"] in (sense, *people.ancestors(sense))
        return not is_taxon and not wordnet.read().synsets[sense].is_instance

    def option(self, sense: int, prior: float = 0) -> ScoredSense:
        breadth = self.breadth[sense] if sense < self.first_new else NEW_BREADTH
        return ScoredSense(sense, PRIOR_WEIGHT * prior + BREADTH_WEIGHT * breadth)

    def look_up(self, word: str, pos: int = NOUN) -> list[ScoredSense]:
        """The senses that a word or an id may name as a kind."""
        if word in self.rows or sense_ids.parse(word):
            return [self.option(self.row(word))]
        lexicon, spellings = self.lexicon, [key(word), *stems(key(word))]
        entry = lexicon.find(word, pos)[0]
        for spelling in (key(word), lexicon.forms[entry]) if pos == NOUN else ():
            if spelling in self.genus_senses:
                return [self.option(self.row(name)) for name in self.genus_senses[spelling]]
        if not entry and pos == NOUN:
            return [self.option(row) for spelling in spellings for row in self.new_nouns.get(spelling, ())]
        senses = lexicon.on_host.sense
        return [
            self.option(int(senses[each]), float(lexicon.prior[each]))
            for each in lexicon.candidates_of(entry)
            if lexicon.on_host.pos[each] == pos
            and self.is_kind(int(senses[each]))
            and each not in lexicon.annotations.slurs
        ]

    def head_senses(self, words: list[str], own_row: int) -> list[ScoredSense]:
        """Those of the longest noun that ends a phrase."""
        named = (self.senses_of(ending) for ending in (" ".join(words), *endings(words)))
        others = ([option for option in options if option.sense != own_row] for options in named)
        return next(filter(None, others), [])

    def heads_below(self, entry: Entry, kinds: list[ScoredSense]) -> list[ScoredSense]:
        """The senses of a term's own head that are of its stated kind: `bird flu` is a disease, and so a flu."""
        head = self.lexicon.head(entry.form)[0] if entry.lemmas[0].split()[-1].islower() else 0
        senses = self.senses_of(self.lexicon.forms[head]) if head else []
        stored = (option for option in senses if option.sense < self.first_new)
        return [option for option in stored if any(kind.sense in people.ancestors(option.sense) for kind in kinds)]

    def named_options(self, entry: Entry, row: int) -> Iterator[tuple[list[ScoredSense], float]]:
        """The senses of each word that may name the parent, and that word's penalty."""
        if parent := self.corrected.get(self.ids[row - self.first_new]):
            yield self.senses_of(parent), 0
        elif (kind := self.kinds_of_people.get(entry.form)) and not self.lexicon.find(entry.form)[0]:
            yield self.head_senses(kind.split(), row), -LATER_KIND_PENALTY
        elif entry.pos == "v":
            verb = entry.kinds or FIRST_VERB.findall(entry.definition)
            yield self.senses_of(verb[0], POS_BITS["v"]) if verb else [], 0
        elif entry.kinds or entry.same_as:
            kinds = (self.head_senses(kind.split(), row) for kind in entry.kinds or [entry.same_as])
            fitting = ([option for option in options if self.is_within(option.sense, entry)] for options in kinds)
            for place, options in enumerate(filter(None, fitting)):
                yield options, LATER_KIND_PENALTY * place
                yield self.heads_below(entry, options), LATER_KIND_PENALTY * (place - 1)
            yield self.senses_of(entry.within[0]) if entry.within else [], 3 * LATER_KIND_PENALTY
        else:
            for place, words in enumerate(self.finder.phrases(LATIN_NAME.sub("", entry.definition))):
                yield self.head_senses(words, row), LATER_PHRASE_PENALTY * place
            if " " in entry.form and entry.lemmas[0].split()[-1].islower() and " of " not in entry.form:
                yield self.head_senses(entry.form.split()[1:], row), HEAD_PENALTY

    def is_within(self, sense: int, entry: Entry) -> bool:
        if not entry.within:
            return True
        if sense >= self.first_new:
            return self.entries[sense - self.first_new].within == entry.within
        return any(self.rows[top] in (sense, *people.ancestors(sense)) for top in entry.within)

    def ranked(self, gloss_vectors: Tensor) -> Iterator[list[int]]:
        """Each sense's possible parents, the best first. The last is always one of the lexicon's own."""
        meanings, empty = estimated_rows(self.lexicon, gloss_vectors), self.first_new - 1
        stored = (self.lexicon.sense_vectors(senses).half() for senses in torch.arange(self.first_new).split(4096))
        vectors, placer = torch.cat([*stored, meanings.half()]).numpy(), Placer(self.lexicon)
        are_kinds = torch.tensor(list(map(self.is_kind, placer.categories.tolist())))
        placer.categories, placer.category_vectors = placer.categories[are_kinds], placer.category_vectors[are_kinds]
        nearest = [placer.nearest_categories(batch) for batch in meanings.split(1024)]
        categories, category_scores = (torch.cat(column).tolist() for column in zip(*nearest, strict=True))
        for at, (entry, meaning) in enumerate(zip(self.entries, meanings.numpy(), strict=True)):
            named = self.named_options(entry, self.first_new + at) if entry.pos != "a" else ()
            options = [ScoredSense(sense, score - penalty) for senses, penalty in named for sense, score in senses]
            agreements = (vectors[[option.sense for option in options]] @ meaning).tolist()
            scored = [
                (score + AGREEMENT_WEIGHT * agreement, sense)
                for (sense, score), agreement in zip(options, agreements, strict=True)
            ]
            if entry.pos == "n":
                is_stated = bool(entry.kinds) or self.ids[at] in self.corrected
                penalty = UNSTATED_PENALTY if is_stated else TOPIC_PENALTY
                scored.append((category_scores[at] - penalty, categories[at]))
            yield [*(sense for _, sense in sorted(scored, reverse=True)), empty]

    def parents(self, gloss_vectors: Tensor) -> list[int]:
        """The best parent of each that does not lead back to it."""
        chosen: dict[int, int] = {}

        def leads_to(sense: int, row: int) -> bool:
            while sense != row and sense in chosen:
                sense = chosen[sense]
            return sense == row

        for row, ranked in enumerate(self.ranked(gloss_vectors), self.first_new):
            chosen[row] = next(sense for sense in ranked if not leads_to(sense, row))
        return list(chosen.values())
