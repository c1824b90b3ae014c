"""The lexicon's words: which senses each form has, what names them, and how more are added."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lexsem.models.api.results import Source
from lexsem.models.runtime.packing import unpack_strings
from lexsem.models.terms import sense_ids
from lexsem.models.terms.annotations import Annotations
from lexsem.models.terms.extension import NewWord
from lexsem.models.terms.reading import ANY_POS, POS_BITS, Reading
from lexsem.models.terms.sense_ids import OwnSense, SenseId
from lexsem.models.terms.space import ARTICLES, Space
from lexsem.models.terms.text import Case, key, normalise

POS_LETTERS = {bit: letter for letter, bit in POS_BITS.items()}
CANDIDATE_COLUMNS = ("sense", "lemma", "rank", "pos", "case", "prior")
LONGEST_REPLACED = 4  # words
LEXICON: Source = "lexicon"


class HostTables(NamedTuple):
    """The lexicon's tables that lookups read one value at a time, which is slow from a tensor."""

    starts: NDArray[np.int32]
    lemma: NDArray[np.int32]
    sense: NDArray[np.int32]
    rank: NDArray[np.uint8]
    pos: NDArray[np.uint8]


class Dictionary(Space):
    """A form has an entry, which is a run of candidates: each is one sense of one lemma."""

    starts: Tensor  # (forms + 1): where each form's candidates begin
    sense: Tensor  # (candidates), as are the next five
    lemma: Tensor
    rank: Tensor
    pos: Tensor
    case: Tensor
    prior: Tensor  # the log odds that a lower-case form means this candidate

    def __init__(self, tensors: dict[str, Tensor], annotations: Annotations) -> None:
        super().__init__(unpack_strings(tensors["forms"]))
        for name in ("starts", *CANDIDATE_COLUMNS):
            self.register_buffer(name, tensors[name])
        self.tensors, self.annotations = tensors, annotations
        self.sense_ids = unpack_strings(tensors["sense_ids"])
        self.entry_pos = bytes(tensors["entry_pos"].numpy())
        aliases = (line.split("\t") for line in unpack_strings(tensors["aliases"]))
        self.aliases = {form: (usual, int(pos)) for form, usual, pos in aliases}  # geese and colour
        self.on_host = HostTables(*(tensors[name].numpy() for name in HostTables._fields))
        self.is_slur = nn.Buffer(torch.zeros(len(self.sense), dtype=torch.bool))
        self.is_slur[list(annotations.slurs)] = True
        self.sources: dict[int, Source] = {}  # of each added candidate
        self.added_ids: dict[str, int] = {}  # the candidate that each added sense's id names
        self.stand_ins: dict[int, str] = {}  # by entry
        self.stored_entries: dict[int, int] = {}  # for each added entry, the stored one that it replaces, or 0

    @cached_property
    def definitions(self) -> list[str]:
        return [self.annotations.glosses.get(*each) for each in enumerate(unpack_strings(self.tensors["glosses"]))]

    def parts_of_speech(self, entry: int) -> int:
        return self.entry_pos[entry]

    def is_name(self, entry: int) -> bool:
        return bool(self.case[self.on_host.starts[entry] : self.on_host.starts[entry + 1]].all())

    def spellings(self, form: str) -> Iterator[tuple[str, int]]:
        for spelling, allowed in super().spellings(form):
            if alias := self.aliases.get(spelling):
                yield alias[0], alias[1] & allowed
            yield spelling, allowed
            start, _, last = spelling.rpartition(" ")
            if start and (alias := self.aliases.get(last)):
                yield f"{start} {alias[0]}", alias[1] & allowed

    def read(self, text: str, context: str = "", pos: str | None = None) -> Reading:
        entry, wanted = self.index.get(text, 0), POS_BITS[pos[0]] if pos else ANY_POS
        if self.entry_pos[entry] & wanted and text not in self.aliases and not text.startswith(ARTICLES):
            return Reading(text, text, entry, True, wanted, -1, "", context)  # most terms, at once
        if self.added_ids and (candidate := self.added_ids.get(text.strip().lower())):
            entry = int(self.on_host.lemma[candidate])
            return Reading(text, self.forms[entry], entry, True, ANY_POS, candidate)
        if not (named := sense_ids.parse(text)):
            return super().read(text, context, pos)
        entry = self.index.get(key(named.lemma), 0)
        entry = self.stored_entries.get(entry, entry)
        candidate = sense_ids.resolve(named, self.own_senses(entry, named.lemma))
        return Reading(text, self.forms[entry], entry, True, ANY_POS, candidate)

    def own_senses(self, entry: int, lemma: str) -> Iterator[OwnSense]:
        """The senses of an entry, less those that it has as an inflection of another."""
        starts, lemmas, senses, ranks, parts = self.on_host
        for candidate in range(starts[entry], starts[entry + 1]):
            if ranks[candidate] and lemmas[candidate] == entry:
                sense, ranked_id = (
                    int(senses[candidate]),
                    SenseId(lemma, POS_LETTERS[parts[candidate]], ranks[candidate]),
                )
                is_satellite = sense in self.annotations.satellites
                yield OwnSense(candidate, ranked_id, self.sense_ids[sense], is_satellite, self.definitions[sense])

    def with_stand_ins(self, reading: Reading) -> Reading:
        """An unlisted phrase in words that the encoder knows: `red Zorvex` as `red van`."""
        if reading.listed:
            return reading
        words, end = reading.form.split(" "), reading.form.count(" ") + 1
        while end > 0:
            for start in range(max(0, end - LONGEST_REPLACED), end):
                if entry := self.find(" ".join(words[start:end]))[0]:
                    if entry in self.stand_ins:
                        words[start:end] = [self.stand_ins[entry]]
                    break
            end = start
        return reading._replace(form=" ".join(words))

    def rows(self, candidates: Tensor) -> Tensor:
        return self.sense.take(candidates)

    def shown_id(self, candidate: int) -> str:
        return self.annotations.shown_ids.get(candidate) or self.sense_ids[self.on_host.sense[candidate]]

    def sense_name(self, sense: int) -> str:
        return key(self.sense_ids[sense].rsplit(".", 2)[0])

    def was_added(self, text: str, *, or_redefined: bool) -> bool:
        entry = self.find(normalise(text), POS_BITS["n"])[0]
        return entry in self.stored_entries and (or_redefined or not self.stored_entries[entry])

    def may_offer(self, form: str) -> bool:
        """Whether a task may propose this word: not if its likeliest sense is a slur."""
        return self.index.get(form) not in self.annotations.slur_entries

    def names(self, candidates: Tensor) -> Iterable[tuple[str, str, Source]]:
        at = candidates.cpu().numpy()
        lemmas = map(self.forms.__getitem__, self.on_host.lemma[at].tolist())
        listed = at.tolist()
        sources = map(self.sources.get, listed, repeat(LEXICON))
        return zip(lemmas, map(self.shown_id, listed), sources, strict=True)

    def glosses(self, candidates: Tensor) -> list[str | None]:
        return [self.definitions[sense] or None for sense in self.on_host.sense[candidates.cpu().numpy()].tolist()]

    def add_words(self, words: Sequence[NewWord], source: Source) -> None:
        """Runs cannot grow in place, so each form gets a new entry: its new candidates, and copies of its old ones."""
        by_form: dict[str, list[NewWord]] = {}
        for word in words:
            by_form.setdefault(word.form, []).append(word)
        first, originals, ends = len(self.sense), list[int](), []
        added: dict[int, NewWord] = {}
        for form, own in by_form.items():
            added |= enumerate(own, first + len(originals))
            originals += [0] * len(own) + self.replace_entry(form, {word.sense for word in own})
            ends.append(first + len(originals))
        self.copy_candidates(originals)
        self.starts = torch.cat([self.starts, self.starts.new_tensor(ends)])
        self.set_candidates(added, source)
        self.on_host = HostTables(*(getattr(self, name).numpy() for name in HostTables._fields))
        self.entry_pos += np.bitwise_or.reduceat(self.on_host.pos, self.on_host.starts[-len(ends) - 1 : -1]).tobytes()

    def replace_entry(self, form: str, new_senses: set[int]) -> list[int]:
        """Point a form to a new entry, and give the candidates of its old one that are not among the `new_senses`."""
        usual_form, _ = self.aliases.pop(form, (form, ANY_POS))
        old = self.index.get(form) or self.index.get(usual_form, 0)
        old = old if old < len(self.entry_pos) else self.stored_entries[old]  # unless this call added it
        self.index[form] = len(self.forms)
        self.stored_entries[len(self.forms)] = self.stored_entries.get(old, old)
        self.forms.append(form)
        candidates = range(*self.on_host.starts[old : old + 2]) if old else ()
        return [candidate for candidate in candidates if self.on_host.sense[candidate] not in new_senses]

    def copy_candidates(self, originals: list[int]) -> None:
        for copy, original in enumerate(originals, len(self.sense)):
            if original in self.annotations.slurs:
                self.annotations.slurs.add(copy)
            if original in self.annotations.shown_ids:
                self.annotations.shown_ids[copy] = self.annotations.shown_ids[original]
            if original in self.sources:
                self.sources[copy] = self.sources[original]
        for name in (*CANDIDATE_COLUMNS, "is_slur"):
            column = getattr(self, name)
            setattr(self, name, torch.cat([column, column[originals]]))

    def set_candidates(self, words: dict[int, NewWord], source: Source) -> None:
        rows = list(words)
        self.sense[rows] = self.sense.new_tensor([word.sense for word in words.values()])
        self.lemma[rows] = self.lemma.new_tensor([self.index[word.lemma] for word in words.values()])
        self.pos[rows] = self.pos.new_tensor([word.pos for word in words.values()])
        self.prior[rows] = self.prior.new_tensor([word.prior for word in words.values()])
        self.rank[rows], self.case[rows] = 1, int(Case.LOWER)
        for candidate, word in words.items():
            self.sources[candidate], self.annotations.shown_ids[candidate] = source, word.sense_id
            if word.stand_in:
                self.stand_ins[self.index[word.form]] = word.stand_in
            if not sense_ids.parse(word.sense_id):  # which reads WordNet's
                self.added_ids.setdefault(word.sense_id, candidate)
