"""The lexicon's words: which senses each form has, what names them, and how more are added."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.api.results import Source
from lexsem.models.runtime.memory import return_freed_memory
from lexsem.models.runtime.packing import inflate, unpack_strings
from lexsem.models.terms import sense_ids
from lexsem.models.terms.annotations import Annotations
from lexsem.models.terms.definitions import Definitions, Lines
from lexsem.models.terms.extension import LEXICON, Extension, NewWord, NewWords
from lexsem.models.terms.reading import ANY_POS, POS_BITS, Reading
from lexsem.models.terms.sense_ids import OwnSense, SenseId
from lexsem.models.terms.space import ARTICLES, Space
from lexsem.models.terms.text import key, normalise

POS_LETTERS = {bit: letter for letter, bit in POS_BITS.items()}
CANDIDATE_COLUMNS = ("sense", "lemma", "rank", "pos", "case", "prior")
LONGEST_REPLACED = 4  # the most words of a phrase that one stand-in replaces


class HostTables(NamedTuple):
    """The lexicon's tables that lookups read one value at a time, which is slow from a tensor."""

    starts: NDArray[np.int32]
    lemma: NDArray[np.int32]
    sense: NDArray[np.int32]
    rank: NDArray[np.uint8]
    pos: NDArray[np.uint8]
    case: NDArray[np.uint8]
    prior: NDArray[np.float16]
    is_slur: NDArray[np.bool_]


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
        self.aliases = {
            form: (usual, int(pos)) for form, usual, pos in aliases
        }  # irregular forms and variant spellings
        self.is_slur = nn.Buffer(torch.zeros(len(self.sense), dtype=torch.bool))
        self.is_slur[list(annotations.slurs)] = True
        self.on_host = self.host_tables()
        self.added_definitions: list[Callable[[], Lines | list[str]]] = []
        self.sources: dict[int, Source] = {}  # of each candidate from a glossary
        self.stand_ins: dict[str, str] = {}  # for an added form, the words that the encoder reads in its place
        self.glossary_entries: dict[int, int] = {}  # from a glossary's entry to the one that it replaces, or 0

    def host_tables(self) -> HostTables:
        return HostTables(*(getattr(self, name).numpy() for name in HostTables._fields))

    @cached_property
    def definitions(self) -> Definitions:
        parts = [Lines(inflate(self.tensors["glosses"])), *(unpack() for unpack in self.added_definitions)]
        return_freed_memory()
        return Definitions(parts, self.annotations.glosses)

    def candidates_of(self, entry: int) -> range:
        return range(*self.on_host.starts[entry : entry + 2]) if entry else range(0)

    def candidate_entries(self) -> Tensor:
        """The entry of each candidate."""
        return torch.arange(len(self.forms)).repeat_interleave(self.starts.diff())

    def parts_of_speech(self, entry: int) -> int:
        return self.entry_pos[entry]

    def is_name(self, entry: int) -> bool:
        return bool(self.on_host.case[self.on_host.starts[entry] : self.on_host.starts[entry + 1]].all())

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
            return Reading(text, text, entry, True, wanted, -1, "", context)  # the fast path, for most terms
        if "." in text and (added := sense_ids.ADDED_ID.fullmatch(text.strip().lower())):
            return self.read_added_id(text, added[0], key(added[1]))
        if not (named := sense_ids.parse(text)):
            return super().read(text, context, pos)
        entry = self.index.get(key(named.lemma), 0)
        entry = self.glossary_entries.get(entry, entry)
        added_senses = {self.shown_id(each): self.gloss(each) for each in self.added_candidates(entry)}
        candidate = sense_ids.resolve(named, self.own_senses(entry, named.lemma), added_senses)
        return Reading(text, self.forms[entry], entry, True, ANY_POS, candidate)

    def read_added_id(self, text: str, name: str, lemma: str) -> Reading:
        latest = self.index.get(lemma, 0)
        for entry in self.glossary_entries.get(latest, latest), latest:
            for candidate in self.added_candidates(entry):
                if self.shown_id(candidate) == name:
                    return Reading(text, lemma, entry, True, ANY_POS, candidate)
        raise sense_ids.unknown(name, {self.shown_id(each): self.gloss(each) for each in self.candidates_of(latest)})

    def reading_of(self, sense: int) -> Reading:
        """One of WordNet's senses as a term, as if its id had been given."""
        form = self.sense_name(sense)
        candidate = next(each for each in self.candidates_of(self.index[form]) if self.on_host.sense[each] == sense)
        return Reading(form, form, self.index[form], True, ANY_POS, candidate)

    def added_candidates(self, entry: int) -> list[int]:
        """The entry's candidates whose senses WordNet lacks."""
        return [each for each in self.candidates_of(entry) if self.on_host.sense[each] >= len(self.tensors["codes"])]

    def gloss(self, candidate: int) -> str:
        return self.definitions[int(self.on_host.sense[candidate])]

    def own_senses(self, entry: int, lemma: str) -> Iterator[OwnSense]:
        """The senses of an entry, less those that it has as an inflection of another."""
        _, lemmas, senses, ranks, parts, *_ = self.on_host
        for candidate in self.candidates_of(entry):
            if ranks[candidate] and lemmas[candidate] == entry:
                sense = int(senses[candidate])
                ranked_id = SenseId(lemma, POS_LETTERS[parts[candidate]], ranks[candidate])
                is_satellite = sense in self.annotations.satellites
                yield OwnSense(candidate, ranked_id, self.sense_ids[sense], is_satellite, self.definitions[sense])

    def with_stand_ins(self, reading: Reading) -> Reading:
        """An unlisted phrase in words that the encoder knows: `red Zorvex` as `red van`."""
        if reading.listed or not self.stand_ins:
            return reading
        words, end = reading.form.split(" "), reading.form.count(" ") + 1
        while end > 0:
            for start in range(max(0, end - LONGEST_REPLACED), end):
                if entry := self.find(" ".join(words[start:end]))[0]:
                    if stand_in := self.stand_ins.get(self.forms[entry]):
                        words[start:end] = [stand_in]
                    break
            end = start
        return reading._replace(form=" ".join(words))

    def rows(self, candidates: Tensor) -> Tensor:
        return self.sense.take(candidates)

    def shown_ids(self, candidates: list[int]) -> Iterator[str]:
        own_ids = map(self.sense_ids.__getitem__, self.on_host.sense[candidates].tolist())
        return map(self.annotations.shown_ids.get, candidates, own_ids)

    def shown_id(self, candidate: int) -> str:
        return next(self.shown_ids([candidate]))

    def sense_name(self, sense: int) -> str:
        return key(self.sense_ids[sense].rsplit(".", 2)[0])

    def was_added(self, text: str, *, or_redefined: bool) -> bool:
        entry = self.find(normalise(text), POS_BITS["n"])[0]
        return entry in self.glossary_entries and (or_redefined or not self.glossary_entries[entry])

    def may_offer(self, form: str) -> bool:
        """Whether a task may propose this word: not if its likeliest sense is a slur."""
        return self.index.get(form) not in self.annotations.slur_entries

    def names(self, candidates: Tensor) -> Iterable[tuple[str, str, Source]]:
        at = candidates.cpu().numpy()
        listed, lemmas = at.tolist(), map(self.forms.__getitem__, self.on_host.lemma[at].tolist())
        return zip(lemmas, self.shown_ids(listed), map(self.sources.get, listed, repeat(LEXICON)), strict=True)

    def glosses(self, candidates: Tensor) -> list[str | None]:
        return [self.definitions[sense] or None for sense in self.on_host.sense[candidates.cpu().numpy()].tolist()]

    def lay_out(self, words: Sequence[NewWord], *, keep_entries: bool) -> NewWords:
        """Words as columns to append. A new entry begins with the candidates that its form is read as now.

        Networks store what they know of a word by its entry. A glossary changes the meaning, and so keeps no entry.
        """
        by_form: dict[str, list[NewWord]] = {}
        for word in words:
            by_form.setdefault(word.form, []).append(word)
        forms = [form for form in by_form if not (keep_entries and form in self.index)]
        entries = self.index | {form: entry for entry, form in enumerate(forms, len(self.forms))}
        copies = []
        for form in forms:
            old, allowed = self.find(form) if keep_entries else (self.own_entry(form), ANY_POS)
            senses = {word.sense for word in by_form[form]}
            kept = (each for each in self.candidates_of(old) if self.on_host.pos[each] & allowed)
            copies += [(entries[form], each) for each in kept if self.on_host.sense[each] not in senses]
        rows = [(entries[word.form], entries[word.lemma], word.sense, word.pos, word.case) for word in words]
        entry, lemma, sense, pos, case = torch.tensor(rows, dtype=torch.int32).view(-1, 5).T
        priors = torch.tensor([word.prior for word in words])
        return NewWords(forms, torch.tensor(copies).int().view(-1, 2).T, entry, lemma, sense, pos, case, priors)

    def own_entry(self, form: str) -> int:
        """The entry of the form itself, or of the form that it is an alias of."""
        usual_form, _ = self.aliases.get(form, (form, ANY_POS))
        return self.index.get(form) or self.index.get(usual_form, 0)

    def add_words(self, extension: Extension) -> None:
        """The new candidates join their entries' runs, so all that follow them are numbered anew."""
        words, old_count = extension.words, len(self.sense)
        copied_entries, copied = words.copies
        originals = torch.cat([torch.arange(old_count), torch.zeros_like(words.entry), copied])
        entries, order = torch.cat([self.candidate_entries(), words.entry, copied_entries]).sort(stable=True)
        places = order.argsort()
        added = places[old_count : old_count + len(words.entry)]
        self.renumber(originals[order])
        for name in "sense", "lemma", "pos", "case", "prior":
            column = getattr(self, name)
            column[added] = getattr(words, name).to(column.dtype)
        self.rank[added] = 0
        if extension.priors is not None:
            self.prior = extension.priors.to(self.prior.dtype)
        self.annotations.shown_ids |= {int(added[row]): name for row, name in extension.shown_ids.items()}
        self.stand_ins |= extension.stand_ins
        if extension.source != LEXICON:
            self.sources |= dict.fromkeys(added.tolist(), extension.source)
            self.glossary_entries |= enumerate(map(self.own_entry, words.forms), len(self.forms))
        self.add_entries(words.forms, entries.bincount())

    def renumber(self, originals: Tensor) -> None:
        """Rebuild the candidates, so that number `i` is a copy of the present number `originals[i]`."""
        for name in (*CANDIDATE_COLUMNS, "is_slur"):
            setattr(self, name, getattr(self, name)[originals])
        shown, sources = self.annotations.shown_ids, self.sources
        noted = np.flatnonzero(np.isin(originals.numpy(), [*shown, *sources]))
        pairs = list(zip(noted.tolist(), originals[noted].tolist(), strict=True))
        self.annotations.shown_ids = {copy: shown[original] for copy, original in pairs if original in shown}
        self.sources = {copy: sources[original] for copy, original in pairs if original in sources}
        self.annotations.slurs = set(self.is_slur.nonzero()[:, 0].tolist())

    def add_entries(self, forms: list[str], counts: Tensor) -> None:
        """`counts` has the number of candidates of every entry, old and new."""
        self.index.update(zip(forms, count(len(self.forms))))
        self.forms += forms
        for form in self.aliases.keys() & forms:
            del self.aliases[form]
        self.starts = F.pad(counts.cumsum(0), (1, 0)).int()
        self.on_host = self.host_tables()
        self.entry_pos = b"\0" + np.bitwise_or.reduceat(self.on_host.pos, self.on_host.starts[1:-1]).tobytes()
