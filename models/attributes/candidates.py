"""A caller's own properties. One that the inventory has gets its answer, and any other is read by the encoder."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.properties import PropertyVectors, TermSigns, content_stems, meanings, term_words
from lexsem.models.attributes.wording import column_by_key, property_key, read_property
from lexsem.models.errors import InputError
from lexsem.models.runtime.choices import Choices
from lexsem.models.runtime.devices import upload
from lexsem.models.terms.items import ItemReader
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.overlap import WordIndex
from lexsem.models.terms.roles import PEOPLE, Role, allowance, columns
from lexsem.models.terms.space import Terms
from lexsem.models.terms.text import key

UNSUPPORTED_CEILING = 0.1  # the most that a word for people scores for a denial, or for what its norms do not say
GUARDED: tuple[Role, ...] = (*PEOPLE, "identity", "condition", "slur")
BODILY = ("part", "material", "pattern")  # types of attribute that may be denied of people: a nurse has no wings
HUMAN = re.compile(r"(?:is |are )?(?:an? )?(?:human(?: being)?s?|person|people)")
FULLY_COVERED = 0.99


class Asked(NamedTuple):
    name: str  # as the caller wrote it
    text: str  # without any denial
    is_denied: bool
    column: int | None  # among the user's own attributes and then the built-in ones, if it is one of them


class PropertyList(NamedTuple):
    names: list[str]
    columns: Tensor  # of each, among the attributes and then the free properties
    is_denied: Tensor
    is_deniable: Tensor
    is_human: Tensor  # whether it only says that something is a person
    free: PropertyVectors | None
    words: WordIndex  # of the free properties


def chance_of_people(terms: Terms) -> Tensor:
    """(terms, 1). A name that a people bears counts as theirs, whatever its usual sense: `Roma` is also Rome."""
    lexicon = terms.space
    assert isinstance(lexicon, Lexicon)
    assert lexicon.roles is not None
    chances = terms.roles(terms.focused())[:, columns(*GUARDED)].sum(1, keepdim=True)
    is_bare_name = [each.listed and not each.guided and not each.form.islower() for each in terms.readings]
    is_named_sense = (lexicon.case.take(terms.candidates) > 0) & (terms.weights > 0)
    names_group = lexicon.roles.mixed(terms.rows, is_named_sense.float())[:, columns("group")].clamp(max=1)
    return chances.maximum(names_group * upload(is_bare_name, chances.device)[:, None])


class PropertyScorer:
    def __init__(self, model: AttributeModel, reader: ItemReader) -> None:
        self.model, self.reader = model, reader
        self.names = [*(model.served_names if model.norms_layer else ()), *model.config.types]

    @cached_property
    def by_name(self) -> dict[str, int]:
        return {key(name): column for column, name in reversed(list(enumerate(self.names)))}

    @cached_property
    def by_key(self) -> dict[str, int]:
        wordings = {property_key(text): self.by_name[key(name)] for text, name in self.model.config.wordings.items()}
        return wordings | {property_key(name): column for column, name in reversed(list(enumerate(self.names)))}

    def read(self, name: str) -> Asked:
        text, wording, is_denied = read_property(self.reader.text(name))
        if name in self.names and is_denied:  # `cannot_fly` is said of birds alone
            return Asked(name, text, False, self.by_name[key(name)])
        column = self.by_name.get(text, column_by_key(self.by_key, wording))
        if column is None and self.model.properties is None:
            raise InputError(
                f"{name!r} is none of this bundle's attributes, and it cannot read other properties. Use a name "
                "that /info lists, or train your norms again on the shipped bundle."
            )
        return Asked(name, text, is_denied, column)

    def is_deniable(self, asked: Asked) -> bool:
        """Whether anyone may be said to lack it: a part, a material, or what is never said of people anyway."""
        if asked.column is None:
            return False
        name, roles = self.names[asked.column], self.reader.space.roles
        never_said = roles.config.barred.get("attribute", {}).get("gendered", "") if roles else ""
        return self.model.config.types.get(name) in BODILY or bool(re.fullmatch(never_said, name))

    def embed(self, asked: list[Asked]) -> tuple[list[Asked], PropertyVectors | None]:
        texts = [each.text for each in asked if each.column is None]
        if not (texts and self.model.properties):
            return asked, None
        lexicon = self.reader.space
        assert isinstance(lexicon, Lexicon)
        assert lexicon.encoder is not None
        return asked, self.model.properties.embed(lexicon.encoder.text_vectors(texts), meanings(lexicon, texts))

    def join(self, steps: list[tuple[list[Asked], PropertyVectors | None]]) -> PropertyList:
        asked, parts = list(chain(*(some for some, _ in steps))), [vectors for _, vectors in steps if vectors]
        free = [at for at, each in enumerate(asked) if each.column is None]
        free_columns = {at: column for column, at in enumerate(free, len(self.names))}
        rows = [
            (
                free_columns.get(at, each.column or 0),
                each.is_denied,
                self.is_deniable(each),
                bool(HUMAN.fullmatch(each.text)),
            )
            for at, each in enumerate(asked)
        ]
        places, is_denied, is_deniable, is_human = upload(rows, self.model.rarities.device).T
        return PropertyList(
            names=[each.name for each in asked],
            columns=places,
            is_denied=is_denied > 0,
            is_deniable=is_deniable > 0,
            is_human=is_human > 0,
            free=PropertyVectors(*map(torch.cat, zip(*parts, strict=True))) if parts else None,
            words=WordIndex([content_stems(asked[at].text) for at in free]),
        )

    def prepare(self, names: Sequence[str]) -> Choices[PropertyList]:
        return Choices("candidates", names, read=self.read, embed=self.embed, join=self.join)

    def scores(self, terms: Terms, asked: PropertyList) -> Tensor:
        """(terms, properties)"""
        model, built_in = self.model, self.model.built_in_scores(terms)
        known = [model.scores(terms), built_in] if model.norms_layer else [built_in]
        is_people = chance_of_people(terms) if terms.space.concerns_people(terms.readings) else None
        free = [self.free_scores(terms, built_in, asked, is_people)] if asked.free else []
        scores = torch.cat(known + free, dim=1).index_select(1, asked.columns)
        if is_people is not None:  # `is a person` follows from the role alone
            is_person = terms.roles(terms.focused())[:, columns(*PEOPLE)].sum(1, keepdim=True)
            scores = scores.maximum(is_person * asked.is_human)
        denials = 1 - scores
        if is_people is not None:  # a low score for `honest` must not make `not honest` true of people
            denials = denials.minimum(allowance(is_people * ~asked.is_deniable).clamp(min=UNSUPPORTED_CEILING))
        return torch.where(asked.is_denied, denials, scores)

    def free_scores(self, terms: Terms, built_in: Tensor, asked: PropertyList, is_people: Tensor | None) -> Tensor:
        model, network = self.model, self.model.properties
        assert network and model.facts and asked.free  # noqa: PT018
        inputs = TermSigns(
            terms.vectors, model.attribute_layer.units(terms.vectors), built_in, term_words(model.facts, terms)
        )
        signs = network.signs(inputs, asked.free, asked.words)
        scores: Tensor = network(signs).sigmoid()
        if is_people is None:
            return scores
        # No list can hold every offensive property, so a word for people scores high only for what its norms state.
        is_stored = signs.in_norms > FULLY_COVERED
        return scores.minimum(allowance(is_people * ~is_stored).clamp(min=UNSUPPORTED_CEILING))
