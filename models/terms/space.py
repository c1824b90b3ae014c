"""Terms to vectors: the interface that the lexicon and word vectors share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from lexsem.models.api.results import Source, Term
from lexsem.models.runtime.arrays import Array, array, integers, tensor
from lexsem.models.runtime.devices import download, upload
from lexsem.models.runtime.ranking import rounded
from lexsem.models.terms.reading import ANY_POS, POS_BITS, Reading, guessed_term
from lexsem.models.terms.roles import FLAGS, RoleInputs, RoleModel
from lexsem.models.terms.sense_table import SenseTable
from lexsem.models.terms.text import ARTICLE, normalise, stems

SAME_MEANING = 0.55  # the cosine above which two senses of a word count as one meaning
# An encoder that is unsure predicts a short vector. These turn its length into the log odds that it lies nearest
# the right broad category: a logistic regression on `modern_dev`, with some foreign words as misses.
ENCODED_BIAS, LENGTH_WEIGHT = -6.6, 10.8
CHOSEN_SENSE_FACTOR = 1.0001  # times the likeliest sense's weight, so that a chosen sense sorts first
FOCUS_POWER = 3  # a sense's weight is multiplied by this power of its cosine with the likeliest sense
PREPOSITION = re.compile(" (?:of|for|with|without|in|on|from|who|whose|living with) ")
ARTICLES = ("a ", "an ", "the ")
QUOTES = "\"'\u2018\u201c\u201d"
HINT = re.compile(r"([^(]*[^(\s])\s*\((.*)\)")


class EncoderAdjustment(NamedTuple):
    """How terms depart from their senses: each sense's vector is multiplied by `kept`, and `shifts` is added."""

    kept: Tensor  # (terms, 1)
    shifts: Tensor  # (terms, dimensions)


@dataclass
class Terms:
    """A batch of terms, each with its likeliest senses in falling order. Vectors are computed when first used."""

    space: "Space"
    readings: Sequence[Reading]
    known: list[bool]
    candidates: Tensor  # (terms, senses)
    weights: Tensor  # (terms, senses), each row summing to 1
    adjustment: EncoderAdjustment | None = None
    focus: Tensor | None = None  # what `focused` gives, where that is already known

    @cached_property
    def rows(self) -> Tensor:
        """(terms, senses): the row of each sense in the space's table."""
        return self.space.rows(self.candidates)

    @cached_property
    def sense_vectors(self) -> Tensor:
        """(terms, senses, dimensions)"""
        vectors = self.space.sense_vectors(self.rows)
        if self.adjustment is None:
            return vectors
        return self.adjustment.shifts.unsqueeze(1).addcmul(self.adjustment.kept.unsqueeze(1), vectors)

    def mixed(self, shares: Tensor) -> Tensor:
        """The senses' vectors, in shares that sum to 1."""
        vectors = self.space.mixed(self.rows, shares)
        return vectors if self.adjustment is None else self.adjustment.shifts.addcmul(self.adjustment.kept, vectors)

    def mean(self, weights: Tensor) -> Tensor:
        return self.mixed(as_shares(weights))

    def closeness(self) -> Tensor:
        """(terms, senses): each sense's cosine with its term's likeliest."""
        senses = self.sense_vectors
        lengths = torch.linalg.vector_norm(senses, dim=2).clamp(min=1e-8)
        cosines: Tensor = torch.linalg.vecdot(senses, senses[:, :1]) / (lengths * lengths[:, :1])
        return cosines

    def focused(self) -> Tensor:
        """Shares for the likeliest sense and those close to it: a bat is never half animal and half club."""
        if self.focus is None:
            self.focus = as_shares(self.weights * self.closeness().clamp(min=0) ** FOCUS_POWER)
        return self.focus

    @cached_property
    def blends(self) -> Tensor:
        """The weighted mean of all senses, for a network that sees enough to choose among them."""
        return self.mixed(self.weights)

    @cached_property
    def vectors(self) -> Tensor:
        """The weighted mean of the likeliest sense and those close to it."""
        return self.mixed(self.focused())

    @cached_property
    def all_senses(self) -> tuple[Array, Array]:
        """Every candidate that a pair of terms may choose, and its weight."""
        return self.space.all_senses(self)

    def role_inputs(self, head_roles: Tensor) -> RoleInputs:
        facts = [
            (0, 0, 0, 0, 0)
            if r.listed
            else (r.entry > 0, 1, not r.entry, not r.form.islower(), self.space.has_new_modifier(r))
            for r in self.readings
        ]
        has_head, flags = upload(facts, head_roles.device).split_with_sizes([1, FLAGS], dim=1)
        return RoleInputs(self.vectors, head_roles * has_head, flags)

    def roles(self, shares: Tensor) -> Tensor:
        """(terms, roles): the chance of each role, with a listed term's senses in the given `shares`."""
        model = self.space.roles
        assert model is not None
        stored = model.mixed(self.rows, shares)
        if all(reading.listed for reading in self.readings):
            return stored
        inputs = self.role_inputs(stored)
        guessed: Tensor = model(inputs).softmax(1)
        has_listed = any(reading.listed for reading in self.readings)
        return torch.where(inputs.flags[:, :1] > 0, guessed, stored) if has_listed else guessed

    def narrowed(self) -> "Terms":
        """The same terms, with only the likeliest sense and those close to it: an Arab is then never a horse."""
        is_kept = self.closeness() > SAME_MEANING
        is_kept[:, -1] = False  # `all_senses` adds no rare senses to a term whose last weight is 0
        is_kept[:, 0] = True
        weights = as_shares(self.weights * is_kept)
        return Terms(self.space, self.readings, self.known, self.candidates, weights, self.adjustment)

    def reweighted(self, weights: Tensor) -> "Terms":
        weights, slots = as_shares(weights).sort(descending=True, stable=True)
        return Terms(self.space, self.readings, self.known, self.candidates.gather(1, slots), weights, self.adjustment)

    def led_by(self, chosen: Tensor) -> "Terms":
        """The same terms, with these candidates as likely as any. One that a term lacks takes its last place."""
        is_chosen = self.candidates == chosen[:, None]
        is_chosen &= is_chosen.cumsum(1) == 1  # unused places repeat a candidate
        is_chosen[:, -1] |= ~is_chosen.any(1)
        candidates = torch.where(is_chosen, chosen[:, None], self.candidates)
        weights = torch.where(is_chosen, self.weights[:, :1] * CHOSEN_SENSE_FACTOR, self.weights)
        return Terms(self.space, self.readings, self.known, candidates, weights, self.adjustment).reweighted(weights)

    def take(self, rows: Sequence[int] | slice) -> "Terms":
        index: Tensor | slice
        if isinstance(rows, slice):
            index, readings, known = rows, self.readings[rows], self.known[rows]
        else:
            index = upload(rows, self.weights.device)
            readings, known = [self.readings[row] for row in rows], [self.known[row] for row in rows]
        adjustment = self.adjustment and EncoderAdjustment(self.adjustment.kept[index], self.adjustment.shifts[index])
        focus = None if self.focus is None else self.focus[index]
        return Terms(self.space, readings, known, self.candidates[index], self.weights[index], adjustment, focus)

    @classmethod
    def joined(cls, batches: Sequence["Terms"]) -> "Terms":
        space, adjustment = batches[0].space, None
        readings = [reading for batch in batches for reading in batch.readings]
        known = [flag for batch in batches for flag in batch.known]
        columns = zip(*((batch.candidates, batch.weights, batch.focused()) for batch in batches), strict=True)
        candidates, weights, focus = map(torch.cat, columns)
        if any(batch.adjustment for batch in batches):
            adjustments = (batch.adjustment or space.no_adjustment(len(batch.known)) for batch in batches)
            adjustment = EncoderAdjustment(*map(torch.cat, zip(*adjustments, strict=True)))
        return cls(space, readings, known, candidates, weights, adjustment, focus)

    def describe(self, chosen: Tensor | None = None) -> list[Term]:
        """How each term was understood, through its likeliest sense unless other candidates are `chosen`."""
        shown = self.candidates[:, 0] if chosen is None else chosen
        return self.describe_as(*download(shown, self.confidences(chosen)))

    def describe_as(self, shown: Tensor, confidences: Tensor) -> list[Term]:
        """Like `describe`, for candidates and confidences that are already on the CPU."""
        rows = zip(self.readings, self.known, self.space.names(shown), rounded(confidences), strict=True)
        return [
            Term(reading.text, lemma, sense, source, confidence)
            if reading.listed and not reading.correction
            else guessed_term(reading, known, lemma, sense, confidence)
            for reading, known, (lemma, sense, source), confidence in rows
        ]

    def confidences(self, chosen: Tensor | None = None) -> Tensor:
        """The probability of each listed term's sense, and that each unlisted term's vector is of the right kind."""
        shares = self.weights[:, 0]
        if chosen is not None:
            candidates, weights = self.all_senses
            shares = tensor((weights * (candidates == integers(chosen.numpy(), weights)[:, None])).sum(1))
        if self.adjustment is None:
            return shares
        listed = [reading.listed for reading in self.readings]
        guessed = (ENCODED_BIAS + LENGTH_WEIGHT * torch.linalg.vector_norm(self.vectors, dim=1)).sigmoid()
        return torch.where(upload(listed, shares.device) > 0, shares, guessed) if any(listed) else guessed


def as_shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(1, keepdim=True).clamp(min=1e-30)


class Space(nn.Module, ABC):
    """Gives terms vectors of about unit length."""

    dimensions: int
    table: Tensor | SenseTable  # a row for each sense

    def __init__(self, forms: list[str]) -> None:
        super().__init__()
        self.forms = forms
        self.stored_forms = len(forms)  # any after these are a glossary's
        self.roles: RoleModel | None = None
        self.index = {form: entry for entry, form in enumerate(forms) if entry}

    @abstractmethod
    def embed(self, readings: Sequence[Reading]) -> Terms: ...

    @abstractmethod
    def names(self, candidates: Tensor) -> Iterable[tuple[str, str | None, Source]]:
        """The lemma, the sense id and the source of each candidate."""

    @abstractmethod
    def sense_vectors(self, senses: Tensor) -> Tensor:
        """(..., dimensions), for rows of the table."""

    def mixed(self, senses: Tensor, shares: Tensor) -> Tensor:
        """(terms, dimensions): the weighted sum of each term's senses."""
        return (shares[..., None] * self.sense_vectors(senses)).sum(1)

    def rows(self, candidates: Tensor) -> Tensor:
        return candidates

    def no_adjustment(self, count: int) -> EncoderAdjustment:
        device = self.table.device
        return EncoderAdjustment(
            torch.ones(count, 1, device=device), torch.zeros(count, self.dimensions, device=device)
        )

    def senses(self, reading: Reading) -> dict[str, str]:
        """The id and the gloss of each sense that a term's entry has, likeliest first."""
        return {}

    def to_serve(self, device: torch.device) -> Self:
        return self.to(device)

    def glosses(self, candidates: Tensor) -> list[str | None]:
        return [None] * len(candidates)

    def has_new_modifier(self, reading: Reading) -> bool:
        """Whether a phrase begins with a word that the space lacks, of which the encoder then knows little."""
        first, _, rest = reading.form.partition(" ")
        return not reading.listed and bool(rest) and not self.find(first)[0]

    def was_added(self, text: str, *, or_redefined: bool) -> bool:
        """Whether a text is a word that a glossary added, or else a stored one to which it gave a sense."""
        return False

    def concerns_people(self, readings: Sequence[Reading]) -> bool:
        """Whether any of these terms may have a role. Most have none, and are spared the work on roles."""
        return False

    def may_offer(self, form: str) -> bool:
        """Whether a task may propose this word."""
        return True

    def parts_of_speech(self, entry: int) -> int:
        return ANY_POS

    def usual_part_of_speech(self, entry: int) -> int:
        """The part of speech of the entry's likeliest sense."""
        return POS_BITS["n"]

    def inflected_parts(self, entry: int) -> int:
        """The parts of speech that are open to the entry's form in -s."""
        return ANY_POS

    def is_name(self, entry: int) -> bool:
        """Whether every sense of the entry is written with a capital."""
        return False

    def all_senses(self, terms: Terms) -> tuple[Array, Array]:
        return array(terms.candidates), array(terms.weights)

    @cached_property
    def apostrophes(self) -> dict[str, str]:
        """The forms that have an apostrophe, by their spelling without it. `chemists` is left to be a plural."""
        owners = {form: self.index.get(form.removesuffix("'s")) for form in self.index if "'" in form}
        return {
            form.replace("'", ""): form
            for form, owner in owners.items()
            if not (form.endswith("'s") and owner) or self.is_name(owner)
        }

    def spellings(self, form: str) -> Iterator[tuple[str, int]]:
        """The keys that a form may be listed under, likeliest first, with the parts of speech that each allows."""
        lower = form.lower()
        yield lower, ANY_POS
        if lower in self.apostrophes:
            yield self.apostrophes[lower], ANY_POS
        if len(form) > 3 or not form.endswith("S"):  # SMS and iOS are not plurals
            for stem in stems(lower):
                yield stem, self.inflected_parts(self.index.get(stem, 0))
        for stem in stems(lower, "v"):
            yield stem, POS_BITS["v"]
        if lower.count(" ") == 1 and not ARTICLE.match(lower):
            yield from self.spellings(form.replace(" ", ""))

    def find(self, form: str, pos: int = ANY_POS) -> tuple[int, int]:
        """The entry of a normalised form, or 0, and the parts of speech left open."""
        for spelling, allowed in self.spellings(form):
            if (entry := self.index.get(spelling)) and self.parts_of_speech(entry) & allowed & pos:
                return entry, allowed & pos
        return 0, ANY_POS

    def read(self, text: str, context: str = "", pos: str | None = None) -> Reading:
        hinted = HINT.fullmatch(text.strip()) if "(" in text else None
        form, hint = (normalise(hinted[1]), normalise(hinted[2])) if hinted else (normalise(text), "")
        wanted = POS_BITS[pos[0]] if pos else ANY_POS
        unquoted = form.lstrip(QUOTES).rstrip(QUOTES + ".,;:!?") or form
        bare = ARTICLE.sub("", unquoted)
        # "a list" is a list, though the dictionary has A-list. "The Hague" keeps its article.
        tried = (bare, form, unquoted) if text.lstrip().startswith(ARTICLES) else (form, unquoted, bare)
        for spelling in dict.fromkeys(tried):
            entry, allowed = self.find(spelling, wanted)
            if entry:
                return Reading(text, spelling, entry, True, allowed, -1, hint, context)
        entry, allowed = self.head(bare)
        if entry and bare[-3:].islower() and not bare.lower().endswith(self.forms[entry]):
            bare = next((stem for stem in stems(bare) if stem.lower().endswith(self.forms[entry])), bare)
        return Reading(text, bare, entry, False, allowed, -1, hint, context)

    def head(self, form: str) -> tuple[int, int]:
        """The longest listed noun that ends a term, before any preposition: `drill` or, in `smartphone`, `phone`."""
        words = PREPOSITION.split(form, maxsplit=1)[0].lower().split(" ")
        phrases = (" ".join(words[start:]) for start in range(max(0, len(words) - 3), len(words)))
        last = words[-1]
        endings = (last[cut:] for cut in range(3, len(last) - 2) if last[:cut] in self.index)
        for ending in chain(phrases, endings):
            if len(ending) < len(form) and (entry := self.find(ending, POS_BITS["n"])[0]):
                return entry, POS_BITS["n"]
        return 0, ANY_POS

    def unlisted(self, text: str) -> Reading:
        """A term as it would be read if the space lacked it."""
        form = normalise(text)
        entry, allowed = self.head(form)
        return Reading(text, form, entry, False, allowed)

    def terms(self, texts: Iterable[str], pos: str | None = None) -> Terms:
        return self.embed([self.read(text, pos=pos) for text in texts])
