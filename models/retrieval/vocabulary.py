"""The words that /related and /search choose among: the dictionary's, or a caller's own."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import capwords

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.glossary.table import Glossary, form_of
from lexsem.models.retrieval.thesaurus import Link, Thesaurus
from lexsem.models.runtime.memory import return_freed_memory
from lexsem.models.terms.lexicon import SENSES_KEPT, Lexicon
from lexsem.models.terms.overlap import stems_of
from lexsem.models.terms.reading import ANY_POS, POS_BITS, Reading
from lexsem.models.terms.roles import columns
from lexsem.models.terms.space import Terms
from lexsem.models.terms.text import Case

SCANNED = 24_576  # of the dictionary's best-known senses. Links and the taxonomy reach the rest
KEY_DIMENSIONS = 80  # the lexicon's leading dimensions, which carry the most information
ROWS_AT_ONCE = 1024
GLOSSARY_SHARE = 1.0  # a team knows its own words well
NON_NOUN_SHARE = 0.5  # of its score in a search, that a dictionary verb or adjective keeps
LIKELY_SENSE = 0.15  # the least weight at which a further sense of a caller's word gets a row
IN_TAXONOMY = 0.72  # the chance of a kind that the taxonomy gives and the thesaurus has not graded
GROUPS, DEMEANING = columns("group", "sex", "identity"), columns("insult", "vice", "illness", "animal")
DENIAL = re.compile(r"\b(?:not|no|non|never|without|cannot)\b|n't", re.IGNORECASE)
CASINGS: dict[int, Callable[[str], str]] = {Case.LOWER: str, Case.MIXED: capwords, Case.UPPER: str.upper}
Rows = NDArray[np.int64]
Scores = dict[int, float]  # by row


def keys_of(vectors: Tensor) -> Tensor:
    """Short vectors, for a first pass over many words."""
    gloss, ancestors = vectors.chunk(2, dim=1)
    return F.normalize(gloss[:, :KEY_DIMENSIONS].float() + ancestors[:, :KEY_DIMENSIONS].float())


def topics_of(lexicon: Lexicon, texts: Sequence[str]) -> Tensor:
    """General text vectors, which keep what a phrase's modifiers say."""
    assert lexicon.encoder is not None
    return lexicon.encoder.text_vectors(texts).half()


def highest(values: NDArray[np.float32], count: int) -> Rows:
    """The places of the highest few, in no order."""
    return np.argpartition(values, -count)[-count:] if count < len(values) else np.arange(len(values))


class RowIndex:
    """The rows that have each number, in rising order."""

    def __init__(self, rows: NDArray[np.integer], numbers: NDArray[np.int32]) -> None:
        self.rows = rows.astype(np.int32)[numbers.argsort(kind="stable")]
        self.starts = np.concatenate([[0], np.bincount(numbers).cumsum()], dtype=np.int32)

    def __getitem__(self, number: int) -> NDArray[np.int32]:
        if number + 1 >= len(self.starts):
            return self.rows[:0]
        return self.rows[self.starts[number] : self.starts[number + 1]]

    def of_each(self, numbers: NDArray[np.int32]) -> tuple[NDArray[np.int32], Rows]:
        """The rows of many numbers in one run, and for each the place of its number."""
        first, end = (self.starts.take(numbers + step, mode="clip") for step in (0, 1))
        places = np.arange(len(numbers)).repeat(end - first)
        offsets = np.arange(len(places)) - places.searchsorted(places)
        return self.rows[first[places] + offsets], places


@dataclass(eq=False)
class Vocabulary:
    """A row is one word in one sense. The rows after the first `distinct` repeat their senses."""

    lexicon: Lexicon
    thesaurus: Thesaurus
    is_own: bool  # whether the words are a caller's, and not the dictionary's
    name: Callable[[int], str]
    terms: Callable[[Sequence[int]], Terms]
    vectors: Callable[[Rows], Tensor]
    topics: Callable[[Rows | slice], Tensor]
    candidates: Rows  # an unlisted phrase has its head's
    is_listed: NDArray[np.bool_]
    shares: NDArray[np.float32]  # of its score that each keeps, by how well known it is
    distinct: int

    def __post_init__(self) -> None:
        tables = self.lexicon.on_host
        self.senses, self.pos = tables.sense[self.candidates], tables.pos[self.candidates]
        self.roles = roles_of_senses(self.lexicon)[self.senses]
        self.concerns_people = ~np.isin(self.roles, columns("other", "animal"))
        self.scanned = self.distinct if self.is_own else min(self.distinct, SCANNED)

    def lemma(self, row: int) -> str:
        """A glossary's synonym counts as a word of its own."""
        if not self.is_listed[row] or self.candidates[row] in self.lexicon.sources:
            return self.name(row)
        return self.lexicon.forms[int(self.lexicon.on_host.lemma[self.candidates[row]])]

    def tabulate(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """(outputs, scanned rows): a function of the rows' vectors, laid out for a quick product with a query."""
        batches = np.split(np.arange(self.scanned), range(ROWS_AT_ONCE, self.scanned, ROWS_AT_ONCE))
        table = torch.cat([function(self.vectors(rows)).T for rows in batches], dim=1)
        return_freed_memory()
        return table

    @cached_property
    def keys(self) -> Tensor:
        return self.tabulate(keys_of)

    @cached_property
    def with_sense(self) -> RowIndex:
        rows = np.flatnonzero(self.is_listed)
        return RowIndex(rows, self.senses[rows])

    @cached_property
    def scanned_with_sense(self) -> RowIndex:
        """With each phrase under its head's sense."""
        return RowIndex(np.arange(self.scanned), self.senses[: self.scanned])

    @cached_property
    def prominence(self) -> NDArray[np.float32]:
        """Of its score in a search, what each distinct row keeps. In the dictionary, well-known things come first."""
        is_thing = (self.pos[: self.distinct] & POS_BITS["n"] > 0) | self.is_own
        return self.shares[: self.distinct] * np.where(is_thing, 1, NON_NOUN_SHARE).astype(np.float32)

    @cached_property
    def below(self) -> RowIndex:
        """The distinct rows that the taxonomy puts under each sense, best known first."""
        above = self.lexicon.taxonomy.above.numpy()[self.senses[: self.distinct]]
        above[self.is_listed[: self.distinct], 0] = -1  # a phrase is a kind of its head, and a word is none of itself
        is_filled = above >= 0
        index = RowIndex(np.arange(self.distinct, dtype=np.int32).repeat(is_filled.sum(1)), above[is_filled])
        del above, is_filled
        return_freed_memory()
        return index

    @cached_property
    def glossary_rows(self) -> Rows:
        is_added = np.isin(self.candidates[: self.distinct], list(self.lexicon.sources))
        return np.flatnonzero(is_added & self.is_listed[: self.distinct])

    @cached_property
    def glossary_words(self) -> dict[str, set[int]]:
        """The rows whose glossary definition has each stem, before any denial in it."""
        rows = defaultdict(set)
        for row in self.glossary_rows.tolist():
            for stem in stems_of(DENIAL.split(self.lexicon.definitions[int(self.senses[row])])[0]):
                rows[stem].add(row)
        return dict(rows)

    @cached_property
    def glossary_kinds(self) -> RowIndex:
        """The rows of a glossary's senses, by the sense just above each."""
        added = self.glossary_rows
        parents = self.lexicon.taxonomy.above.numpy()[self.senses[added], 1]
        return RowIndex(added[parents >= 0], parents[parents >= 0])

    def follow(self, links: Iterable[Link]) -> Scores:
        """A word that a label names is known to suit. Otherwise a sense goes by its best-known word."""
        found: Scores = {}
        for link in links:
            rows = self.with_sense[link.sense(self.lexicon)].tolist()
            named = [row for row in rows if link.is_word and self.candidates[row] == link.target]
            for row in rows if self.is_own else named or rows[:1]:
                score = link.chance if named else link.chance * float(self.shares[row])
                found[row] = max(score, found.get(row, 0))
        return found

    def kinds(self, sense: int, count: int) -> Scores:
        """All that a glossary or labels give, and the best known that the taxonomy adds."""
        labelled = self.follow(self.thesaurus.links("hyponym", sense))
        labelled |= dict.fromkeys(self.glossary_kinds[sense][:count].tolist(), 1.0)
        taken = set(self.senses[list(labelled)].tolist())
        rows = [row for row in self.below[sense][:count].tolist() if self.is_own or self.senses[row] not in taken]
        return dict(zip(rows, (IN_TAXONOMY * self.shares[rows]).tolist(), strict=True)) | labelled


def roles_of_senses(lexicon: Lexicon) -> NDArray[np.uint8]:
    return lexicon.roles.of_sense.numpy() if lexicon.roles else np.zeros(len(lexicon.table), np.uint8)


def may_be_offered(lexicon: Lexicon, entries: Rows, written: Mapping[str, str]) -> NDArray[np.bool_]:
    """For each candidate. It must be a lemma and decent, and no animal or vice that has a people's name."""
    tables, roles = lexicon.on_host, roles_of_senses(lexicon)
    is_open = np.zeros(len(lexicon.forms), bool)
    is_open[np.fromiter(lexicon.index.values(), int)] = True  # a glossary replaces entries
    is_open[[*lexicon.annotations.slur_entries, *(lexicon.index.get(form, 0) for form in lexicon.aliases)]] = False
    is_barred = lexicon.is_slur.numpy() | (roles[tables.sense] == columns("slur"))
    is_barred |= (roles[tables.sense] == columns("insult")) & (lexicon.case.numpy() > 0)  # no one is accused by name
    usual_senses = tables.sense[lexicon.usual_candidates[: len(lexicon.forms), 0].numpy()]
    is_barred |= np.isin(roles[usual_senses], GROUPS)[entries] & np.isin(roles[tables.sense], DEMEANING)
    is_lemma = tables.lemma == entries
    is_lemma[[at for at in lexicon.sources if lexicon.forms[entries[at]] in written]] = True  # a glossary's synonyms
    offered: NDArray[np.bool_] = is_open[entries] & is_lemma & ~is_barred
    return offered


def dictionary_vocabulary(lexicon: Lexicon, thesaurus: Thesaurus, glossary: Glossary | None = None) -> Vocabulary:
    """Every word that may be offered, best known first."""
    tables, stored = lexicon.on_host, thesaurus.shares
    names = (name for row in (glossary.rows if glossary else ()) for name in (row.term, *row.synonyms))
    written, entries = {form_of(name): name for name in names}, lexicon.candidate_entries().numpy()
    shares = np.full(len(tables.sense), GLOSSARY_SHARE, np.float32)
    shares[: len(stored)] = stored
    candidates = np.flatnonzero(may_be_offered(lexicon, entries, written) & (shares > 0))
    candidates = candidates[(-shares[candidates]).argsort(kind="stable")]
    firsts = np.sort(np.unique(tables.sense[candidates], return_index=True)[1])
    candidates = np.concatenate([candidates[firsts], np.delete(candidates, firsts)])
    cases, row_entries = lexicon.case.numpy()[candidates].tobytes(), entries[candidates].astype(np.int32)

    def name(row: int) -> str:
        form = lexicon.forms[row_entries[row]]
        if candidates[row] in lexicon.sources:
            return written.get(form, form)
        return thesaurus.spellings.get((form, cases[row])) or CASINGS[cases[row]](form)

    def terms(rows: Sequence[int]) -> Terms:
        chosen = candidates[list(rows)]
        pairs = zip(tables.lemma[chosen].tolist(), chosen.tolist(), strict=True)
        readings = [
            Reading(lexicon.forms[entry], lexicon.forms[entry], entry, True, ANY_POS, at) for entry, at in pairs
        ]
        slots = torch.from_numpy(chosen)[:, None].expand(-1, SENSES_KEPT)
        weights = torch.eye(1, SENSES_KEPT).expand(len(slots), -1)
        return Terms(lexicon, readings, [True] * len(slots), slots, weights, None, weights)

    return Vocabulary(
        lexicon=lexicon,
        thesaurus=thesaurus,
        is_own=False,
        name=name,
        terms=terms,
        vectors=lambda rows: lexicon.sense_vectors(torch.from_numpy(tables.sense[candidates[rows]])),
        topics=lambda rows: topics_of(lexicon, list(map(name, np.arange(len(candidates))[rows]))),
        candidates=candidates,
        is_listed=np.ones(len(candidates), bool),
        shares=shares[candidates],
        distinct=len(firsts),
    )


def embed_own(lexicon: Lexicon, readings: Sequence[Reading]) -> tuple[Terms, Tensor]:
    return lexicon.embed(readings), topics_of(lexicon, [reading.text for reading in readings])


def own_vocabulary(thesaurus: Thesaurus, steps: list[tuple[Terms, Tensor]]) -> Vocabulary:
    """A caller's words, each once for each of its likely senses. One that is unknown is never found."""
    given = Terms.joined([terms for terms, _ in steps])
    lexicon, weights = given.space, given.weights
    assert isinstance(lexicon, Lexicon)
    is_listed = np.array([reading.listed for reading in given.readings])
    is_likely = (weights >= LIKELY_SENSE).numpy() & is_listed[:, None]
    is_likely[:, 0] = True
    is_first = np.zeros(len(is_listed), bool)
    is_first[list({reading: at for at, reading in reversed(list(enumerate(given.readings)))}.values())] = True
    words, slots = np.nonzero(is_likely & (is_first & given.known)[:, None])
    topics = torch.cat([topics for _, topics in steps])[words]

    def terms(rows: Sequence[int]) -> Terms:
        some = given.take(words[list(rows)].tolist())
        is_chosen = F.one_hot(torch.from_numpy(slots[list(rows)]), SENSES_KEPT)
        return some.reweighted(is_chosen.float())

    def vectors(rows: Rows) -> Tensor:
        some = terms(rows.tolist())
        return some.mixed(some.weights)

    return Vocabulary(
        lexicon=lexicon,
        thesaurus=thesaurus,
        is_own=True,
        name=lambda row: given.readings[words[row]].text,
        terms=terms,
        vectors=vectors,
        topics=topics.__getitem__,
        candidates=given.candidates.numpy()[words, slots],
        is_listed=is_listed[words],
        shares=np.ones(len(words), np.float32),
        distinct=len(words),
    )
