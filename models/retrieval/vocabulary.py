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

from lexsem.models.retrieval.thesaurus import Thesaurus
from lexsem.models.runtime.devices import upload
from lexsem.models.terms.lexicon import SENSES_KEPT, Lexicon
from lexsem.models.terms.reading import ANY_POS, Reading
from lexsem.models.terms.space import Terms
from lexsem.models.terms.text import Case

KEY_DIMENSIONS = 96  # the lexicon's first, which hold the most
ROWS_IN_CACHE = 2048
GLOSSARY_FREQUENCY = 4.5  # a team knows its own words well
EVERYDAY_BONUS = 0.8  # for a sense that has feature norms, which were drawn from what people know
OBSCURE, WELL_KNOWN = 1.0, 4.2  # on the Zipf scale
LEAST_SHARE = 0.45  # of its score, that the most obscure word keeps
LIKELY_SENSE = 0.15
Rows = NDArray[np.int64]


def keys_of(vectors: Tensor) -> Tensor:
    """Short vectors, for a first pass over many words."""
    gloss, ancestors = vectors.chunk(2, dim=1)
    return F.normalize(gloss[:, :KEY_DIMENSIONS].float() + ancestors[:, :KEY_DIMENSIONS].float())


def products(rows: Tensor, columns: Tensor) -> Tensor:
    """Of a large matrix in half precision, which a CPU multiplies slowly, with a few vectors."""
    return torch.cat([some.float() @ columns.T for some in rows.split(ROWS_IN_CACHE if rows.is_cpu else len(rows))])


@dataclass(eq=False)
class Vocabulary:
    """A row is one word in one sense. The first `distinct` rows are the ones to scan: the rest repeat their senses."""

    lexicon: Lexicon
    name: Callable[[int], str]
    terms: Callable[[Sequence[int]], Terms]
    vectors: Callable[[slice | Rows], Tensor]
    senses: NDArray[np.int32]  # an unlisted phrase has its head's
    is_listed: NDArray[np.bool_]
    pos: NDArray[np.uint8]
    shares: NDArray[np.float64]  # of its score that each keeps, by how well known it is
    distinct: int

    def tabulate(self, function: Callable[[Tensor], Tensor], count: int) -> Tensor:
        """A function of the first rows' vectors, in half precision."""
        starts = range(0, count, ROWS_IN_CACHE)
        return torch.cat([function(self.vectors(slice(at, min(at + ROWS_IN_CACHE, count)))).half() for at in starts])

    @cached_property
    def keys(self) -> Tensor:
        return self.tabulate(keys_of, self.distinct)

    @cached_property
    def by_sense(self) -> tuple[Rows, NDArray[np.int32]]:
        order = np.flatnonzero(self.is_listed)
        order = order[self.senses[order].argsort(kind="stable")]
        return order, self.senses[order]

    @cached_property
    def by_ancestor(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Each scanned row once for each sense above it, in the order of those senses."""
        above = self.lexicon.taxonomy.above.cpu().numpy()[self.senses[: self.distinct]]
        above[self.is_listed[: self.distinct], 0] = -1
        rows, places = np.nonzero(above >= 0)
        order = above[rows, places].argsort(kind="stable")
        return rows[order].astype(np.int32), above[rows, places][order]

    def with_sense(self, sense: int) -> list[int]:
        rows, senses = self.by_sense
        found: list[int] = rows[slice(*senses.searchsorted(np.array([sense, sense + 1], senses.dtype)))].tolist()
        return found

    def below(self, sense: int) -> NDArray[np.int32]:
        """The rows that the taxonomy puts under a sense, best known first."""
        rows, senses = self.by_ancestor
        return rows[slice(*senses.searchsorted(np.array([sense, sense + 1], senses.dtype)))]


def dictionary_vocabulary(lexicon: Lexicon, thesaurus: Thesaurus, everyday: Iterable[int]) -> Vocabulary:
    """Every word that may be offered, best known first. A word is known in a sense as often as it has that sense."""
    tables, frequencies = lexicon.on_host, thesaurus.frequencies
    frequencies = np.pad(frequencies, (0, len(lexicon.forms) - len(frequencies)), constant_values=GLOSSARY_FREQUENCY)
    entries = np.arange(len(lexicon.forms)).repeat(np.diff(tables.starts))
    priors = lexicon.prior.cpu().numpy().astype(float)
    odds = np.exp(priors - np.maximum.reduceat(priors, tables.starts[:-1])[entries])  # a glossary's would overflow
    chances = odds / np.bincount(entries, odds)[entries]
    familiarity = (
        frequencies[entries] + np.log10(chances + 1e-4) + EVERYDAY_BONUS * np.isin(tables.sense, list(everyday))
    )
    is_current = np.isin(entries, np.fromiter(lexicon.index.values(), int))  # a glossary replaces entries
    barred = [*lexicon.annotations.slur_entries, *(lexicon.index.get(form, 0) for form in lexicon.aliases)]
    offered = is_current & (tables.lemma == entries) & ~lexicon.is_slur.cpu().numpy() & ~np.isin(entries, barred)
    candidates = np.flatnonzero(offered)
    candidates = candidates[(-familiarity[candidates]).argsort(kind="stable")]
    firsts = np.sort(np.unique(tables.sense[candidates], return_index=True)[1])
    candidates = np.concatenate([candidates[firsts], np.delete(candidates, firsts)])
    cases, senses = lexicon.case.cpu().numpy()[candidates], tables.sense[candidates]

    def name(row: int) -> str:
        form: str = lexicon.forms[tables.lemma[candidates[row]]]
        return form.upper() if cases[row] == Case.UPPER else capwords(form) if cases[row] == Case.MIXED else form

    def terms(rows: Sequence[int]) -> Terms:
        chosen = candidates[list(rows)]
        pairs = zip(tables.lemma[chosen].tolist(), chosen.tolist(), strict=True)
        readings = [
            Reading(lexicon.forms[entry], lexicon.forms[entry], entry, True, ANY_POS, at) for entry, at in pairs
        ]
        slots = upload(chosen, lexicon.table.device)[:, None].expand(-1, SENSES_KEPT)
        weights = torch.eye(1, SENSES_KEPT, device=slots.device).expand(len(slots), -1)
        return Terms(lexicon, readings, [True] * len(slots), slots, weights, None, weights)

    known = np.clip((familiarity[candidates] - OBSCURE) / (WELL_KNOWN - OBSCURE), 0, 1)
    return Vocabulary(
        lexicon=lexicon,
        name=name,
        terms=terms,
        vectors=lambda rows: lexicon.sense_vectors(upload(senses[rows], lexicon.table.device)),
        senses=senses,
        is_listed=np.ones(len(senses), bool),
        pos=tables.pos[candidates],
        shares=LEAST_SHARE + (1 - LEAST_SHARE) * known,
        distinct=len(firsts),
    )


def own_vocabulary(candidates: Terms) -> Vocabulary:
    """A caller's words, each once for each of its likely senses. One that is unknown is never found."""
    lexicon, weights = candidates.space, candidates.weights.cpu()
    assert isinstance(lexicon, Lexicon)
    is_listed = np.array([reading.listed for reading in candidates.readings])
    is_likely = (weights >= LIKELY_SENSE).numpy() & is_listed[:, None]
    is_likely[:, 0] = True
    words, slots = np.nonzero(is_likely & np.array(candidates.known)[:, None])
    chosen = candidates.candidates.cpu().numpy()[words, slots]

    def terms(rows: Sequence[int]) -> Terms:
        some = candidates.take(words[list(rows)].tolist())
        is_own = F.one_hot(upload(slots[list(rows)], some.weights.device), SENSES_KEPT)
        return some.reweighted(is_own.float())

    return Vocabulary(
        lexicon=lexicon,
        name=lambda row: candidates.readings[words[row]].text,
        terms=terms,
        vectors=lambda rows: terms(np.arange(len(words))[rows].tolist()).vectors,
        senses=lexicon.on_host.sense[chosen],
        is_listed=is_listed[words],
        pos=lexicon.on_host.pos[chosen],
        shares=np.ones(len(words)),
        distinct=len(words),
    )
