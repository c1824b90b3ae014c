"""The words that /related and /search choose among: the dictionary's, or a caller's own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import capwords

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.retrieval.thesaurus import Link, Thesaurus
from lexsem.models.terms.lexicon import SENSES_KEPT, Lexicon
from lexsem.models.terms.reading import ANY_POS, Reading
from lexsem.models.terms.roles import columns
from lexsem.models.terms.space import Terms
from lexsem.models.terms.text import Case

SCANNED = 24_576  # of the dictionary's best-known senses. Links and the taxonomy reach the rest
KEY_DIMENSIONS = 80  # the lexicon's first, which hold the most
ROWS_AT_ONCE = 1024
GLOSSARY_FREQUENCY = 4.5  # a team knows its own words well
EVERYDAY_BONUS = 0.8  # for a sense that has feature norms, which were drawn from what people know
OBSCURE, WELL_KNOWN = 1.0, 4.2  # on the Zipf scale
OBSCURE_SHARE = 0.45  # of its score, that the most obscure word keeps
USUAL_SENSE, RARE_SENSE_SHARE = 0.4, 0.5  # a reader takes a word in its usual sense: a flag is no dog's tail
NAME_SHARE = 0.85
LIKELY_SENSE = 0.15
IN_TAXONOMY = 0.85  # the chance of a kind that only the taxonomy gives
GROUPS, LOWERING = columns("group", "sex", "identity"), columns("insult", "vice", "illness", "animal")
CASINGS: dict[int, Callable[[str], str]] = {Case.LOWER: str, Case.MIXED: capwords, Case.UPPER: str.upper}
Rows = NDArray[np.int64]
Scores = dict[int, float]  # by row


def keys_of(vectors: Tensor) -> Tensor:
    """Short vectors, for a first pass over many words."""
    gloss, ancestors = vectors.chunk(2, dim=1)
    return F.normalize(gloss[:, :KEY_DIMENSIONS].float() + ancestors[:, :KEY_DIMENSIONS].float())


def highest(values: NDArray[np.float32], count: int) -> Rows:
    """The places of the highest few, in no order."""
    return np.argpartition(values, -count)[-count:] if count < len(values) else np.arange(len(values))


class RowIndex:
    """The rows that have each number, in rising order."""

    def __init__(self, rows: NDArray[np.integer], numbers: NDArray[np.int32]) -> None:
        self.rows = rows.astype(np.int32)[numbers.argsort(kind="stable")]
        self.starts = np.concatenate([[0], np.bincount(numbers).cumsum()])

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
    is_own: bool
    name: Callable[[int], str]
    terms: Callable[[Sequence[int]], Terms]
    vectors: Callable[[Rows], Tensor]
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

    def tabulate(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """(outputs, scanned rows): a function of the rows' vectors, laid out for a quick product with a query."""
        batches = np.split(np.arange(self.scanned), range(ROWS_AT_ONCE, self.scanned, ROWS_AT_ONCE))
        return torch.cat([function(self.vectors(rows)).T for rows in batches], dim=1)

    @cached_property
    def keys(self) -> Tensor:
        return self.tabulate(keys_of)

    @cached_property
    def with_sense(self) -> RowIndex:
        rows = np.flatnonzero(self.is_listed)
        return RowIndex(rows, self.senses[rows])

    @cached_property
    def below(self) -> RowIndex:
        """The distinct rows that the taxonomy puts under each sense, best known first."""
        above = self.lexicon.taxonomy.above.numpy()[self.senses[: self.distinct]]
        above[self.is_listed[: self.distinct], 0] = -1  # a phrase is a kind of its head, and a word is none of itself
        is_filled = above >= 0
        return RowIndex(np.arange(self.distinct, dtype=np.int32).repeat(is_filled.sum(1)), above[is_filled])

    @cached_property
    def glossary_kinds(self) -> RowIndex:
        """The rows of a glossary's own senses, by the sense just above each."""
        added = np.flatnonzero(np.isin(self.candidates[: self.distinct], list(self.lexicon.sources)))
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


def may_be_offered(lexicon: Lexicon, thesaurus: Thesaurus, entries: Rows) -> NDArray[np.bool_]:
    """For each candidate. It must be a lemma and decent, and no animal or vice that has a people's name."""
    tables, roles = lexicon.on_host, roles_of_senses(lexicon)
    is_open = np.zeros(len(lexicon.forms), bool)
    is_open[np.fromiter(lexicon.index.values(), int)] = True  # a glossary replaces entries
    is_open[[*lexicon.annotations.slur_entries, *(lexicon.index.get(form, 0) for form in lexicon.aliases)]] = False
    is_barred = lexicon.is_slur.numpy() | (roles[tables.sense] == columns("slur"))
    is_barred[thesaurus.obscene] = True
    usual_senses = tables.sense[lexicon.usual_candidates[: len(lexicon.forms), 0].numpy()]
    is_barred |= np.isin(roles[usual_senses], GROUPS)[entries] & np.isin(roles[tables.sense], LOWERING)
    offered: NDArray[np.bool_] = is_open[entries] & (tables.lemma == entries) & ~is_barred
    return offered


def familiarities(
    lexicon: Lexicon, thesaurus: Thesaurus, entries: Rows, everyday: Iterable[int]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each candidate: how often its word is met in its sense, and the share of a score that this leaves."""
    stored = thesaurus.frequencies
    frequencies = np.pad(stored, (0, len(lexicon.forms) - len(stored)), constant_values=GLOSSARY_FREQUENCY)
    priors = lexicon.prior.numpy().astype(float)
    highest_priors = np.maximum.reduceat(priors, lexicon.on_host.starts[:-1])  # a glossary's would overflow
    odds = np.exp(priors - highest_priors[entries])
    chances = odds / np.bincount(entries, odds)[entries]
    in_sense = frequencies[entries] + np.log10(chances + 1e-4)
    in_sense += EVERYDAY_BONUS * np.isin(lexicon.on_host.sense, list(everyday))
    shares = np.interp(in_sense, [OBSCURE, WELL_KNOWN], [OBSCURE_SHARE, 1])
    shares *= np.interp(chances, [0, USUAL_SENSE], [RARE_SENSE_SHARE, 1])
    shares[(lexicon.case.numpy() > 0) & (entries < len(stored))] *= NAME_SHARE
    return in_sense, shares


def dictionary_vocabulary(lexicon: Lexicon, thesaurus: Thesaurus, everyday: Iterable[int]) -> Vocabulary:
    """Every word that may be offered, best known first."""
    tables = lexicon.on_host
    entries = np.arange(len(lexicon.forms)).repeat(np.diff(tables.starts))
    frequencies, shares = familiarities(lexicon, thesaurus, entries, everyday)
    candidates = np.flatnonzero(may_be_offered(lexicon, thesaurus, entries))
    candidates = candidates[np.lexsort([-frequencies[candidates], -shares[candidates]])]
    firsts = np.sort(np.unique(tables.sense[candidates], return_index=True)[1])
    candidates = np.concatenate([candidates[firsts], np.delete(candidates, firsts)])
    cases = lexicon.case.numpy()[candidates].tobytes()

    def name(row: int) -> str:
        form = lexicon.forms[tables.lemma[candidates[row]]]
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
        candidates=candidates,
        is_listed=np.ones(len(candidates), bool),
        shares=shares[candidates].astype(np.float32),
        distinct=len(firsts),
    )


def own_vocabulary(given: Terms, thesaurus: Thesaurus) -> Vocabulary:
    """A caller's words, each once for each of its likely senses. One that is unknown is never found."""
    lexicon, weights = given.space, given.weights
    assert isinstance(lexicon, Lexicon)
    is_listed = np.array([reading.listed for reading in given.readings])
    is_likely = (weights >= LIKELY_SENSE).numpy() & is_listed[:, None]
    is_likely[:, 0] = True
    words, slots = np.nonzero(is_likely & np.array(given.known)[:, None])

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
        candidates=given.candidates.numpy()[words, slots],
        is_listed=is_listed[words],
        shares=np.ones(len(words), np.float32),
        distinct=len(words),
    )
