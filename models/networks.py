"""A bundle's lexicon and networks on one device, and which of them answers each task."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from lexsem.models.api import tasks
from lexsem.models.api.tasks import Limits, Options, Pos, R, Task, Text
from lexsem.models.attributes import answers as attribute_answers
from lexsem.models.attributes import similarity
from lexsem.models.attributes.candidates import PropertyScorer
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.opposites import Opposites
from lexsem.models.bundle import Bundle
from lexsem.models.entailment.hypernyms import HypernymModel
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.entailment.stored_kinds import deciding_parts
from lexsem.models.glossary.extension import add_glossary
from lexsem.models.glossary.table import Glossary
from lexsem.models.paraphrase.model import ParaphraseModel
from lexsem.models.retrieval.classifier import Classifier
from lexsem.models.retrieval.related import Finder
from lexsem.models.retrieval.search import Searcher
from lexsem.models.retrieval.sorting import Sorter
from lexsem.models.retrieval.subjects import TextReader
from lexsem.models.retrieval.thesaurus import Thesaurus
from lexsem.models.retrieval.vocabulary import Vocabulary, dictionary_vocabulary, embed_own, own_vocabulary
from lexsem.models.runtime.choices import ChoiceCache, Choices
from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.isolation import SkipRandomInit
from lexsem.models.terms import packed_vectors
from lexsem.models.terms.candidates import candidate_terms
from lexsem.models.terms.extension import Extension
from lexsem.models.terms.items import ItemReader, Row
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Terms
from lexsem.models.terms.spelling import Speller


class Networks:
    """What only some tasks need is built on its first use."""

    def __init__(
        self,
        bundle: Bundle,
        limits: Limits,
        glossary: Glossary | None,
        extension: Extension | None,
        device: torch.device,
    ) -> None:
        self.space = bundle.space(extension).to_serve(device)
        self.attributes = bundle.network("attributes", AttributeModel).to_serve(device)
        common = self.attributes.usage.entries.tolist() if self.attributes.usage else []
        self.reader = ItemReader(self.space, limits, Speller.of(self.space, common))
        self.properties = PropertyScorer(self.attributes, self.reader)
        self.entailment = bundle.network("entailment", EntailmentModel).to_serve(device)
        with SkipRandomInit():  # its LSTMs are rebuilt from new layers
            self.paraphrase = bundle.network("paraphrase", ParaphraseModel).to_serve(device)
        self.hypernyms = bundle.network("hypernyms", HypernymModel).to_serve(device)
        if (stored := self.hypernyms.stored) and stored.config.made_with != deciding_parts(bundle):
            self.hypernyms.stored = None  # its lists are no longer what the networks would answer
        self.bundle, self.limits, self.device, self.choice_cache = bundle, limits, device, ChoiceCache()
        self.glossary = glossary
        self.answerers: dict[Task[Any], Callable[..., list[Any]]] = {
            tasks.ATTRIBUTES: partial(attribute_answers.answer, self.properties),
            tasks.MATRIX: partial(attribute_answers.packed_rows, self.properties),
            tasks.SIMILARITY: lambda *inputs: similarity.answer(
                self.attributes, self.entailment.chosen_senses, self.opposites, *inputs
            ),
            tasks.ENTAILMENT: partial(self.entailment.answer, self.attributes),
            tasks.HYPERNYMS: partial(self.hypernyms.answer, self.entailment),
            tasks.PARAPHRASE: self.paraphrase.answer,
            tasks.CLASSIFY: lambda *inputs: self.sorter.answer(*inputs),
            tasks.RELATED: lambda terms, own, options: self.finder.answer(own or self.vocabulary, terms, options),
            tasks.SEARCH: lambda texts, own, options: self.searcher.answer(own or self.vocabulary, texts, options),
            tasks.VECTORS: packed_vectors.answer,
        }
        # For each task that takes a caller's own list: how it is prepared, given the list and a part of speech.
        self.preparers: dict[Task[Any], Callable[[Any, Pos | None], Choices[Any]]] = {
            tasks.ATTRIBUTES: lambda names, _: self.properties.prepare(names),
            tasks.MATRIX: lambda names, _: self.properties.prepare(names),
            tasks.HYPERNYMS: partial(candidate_terms, self.reader),
            tasks.CLASSIFY: lambda labels, _: self.sorter.prepare(labels),
            tasks.RELATED: self.prepare_vocabulary,
            tasks.SEARCH: self.prepare_vocabulary,
        }

    def serving(self, task: Task[Any]) -> "Networks":
        """A bundle that lacks a task's part, as one of format 1 does, leaves that task to the shipped one."""
        return self if task.part is None or task.part in self.bundle.records else self.shipped

    @cached_property
    def shipped(self) -> "Networks":
        bundle = Bundle.read()
        extension = add_glossary(bundle.space().to_serve(CPU), self.glossary) if self.glossary else None
        return Networks(bundle, self.limits, self.glossary, extension, self.device)

    @cached_property
    def sorter(self) -> Sorter:
        return Sorter(TextReader(self.reader), self.bundle.network("classifier", Classifier).to_serve(self.device))

    @cached_property
    def thesaurus(self) -> Thesaurus:
        return Thesaurus(self.bundle.checked("thesaurus"))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.attributes, self.entailment, self.searcher)

    @cached_property
    def opposites(self) -> Opposites | None:
        if "thesaurus" not in self.bundle.records:
            return None
        assert isinstance(self.space, Lexicon)
        senses = self.thesaurus.lines["antonym"]
        linked = [(one, link.sense(self.space)) for one in senses for link in self.thesaurus.links("antonym", one)]
        return Opposites(linked, self.device)

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.properties, self.entailment)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        assert isinstance(self.space, Lexicon)
        return dictionary_vocabulary(self.space, self.thesaurus, self.glossary)

    def prepare_vocabulary(self, texts: Sequence[Text], pos: Pos | None) -> Choices[Vocabulary]:
        assert isinstance(self.space, Lexicon)
        read, embed = partial(self.reader.term, pos=pos), partial(embed_own, self.space)
        return Choices("candidates", texts, read=read, embed=embed, join=partial(own_vocabulary, self.thesaurus))

    def choices(self, task: Task[Any], options: Options) -> Choices[Any] | None:
        """The caller's own list, if the options have one, as far as it is prepared."""
        given = task.choices and getattr(options, task.choices.field)
        if given is None:
            return None
        pos = getattr(options, "pos", None)
        prepare = self.preparers[task]  # /related and /search have the same, and so share their lists
        return self.choice_cache.get(options, (prepare, given, pos), partial(prepare, given, pos))

    def embed(self, rows: Sequence[Row], *, apart: bool = True) -> list[Terms]:
        """The first terms, and the second if there are any, in one pass of the encoder."""
        terms = self.space.embed([reading for column in zip(*rows, strict=True) for reading in column])
        if len(rows[0]) == 1 or not apart:
            return [terms]
        return [terms.take(slice(len(rows))), terms.take(slice(len(rows), None))]

    def answer(self, rows: Sequence[Row], task: Task[R], options: Options) -> list[R]:
        """A task's answerer takes its texts or terms, the prepared list or None if it may have one, and the options."""
        apart = task is not tasks.PARAPHRASE
        inputs: list[Any] = [[row[0].text for row in rows]] if task.free_text else [*self.embed(rows, apart=apart)]
        if task.choices:
            choices = self.choices(task, options)
            inputs.append(choices and choices.whole)
        return self.answerers[task](*inputs, options)

    def matrix_rows(self, rows: Sequence[Row], task: Task[Any], options: Options) -> list[NDArray[np.float32]]:
        """What a packed task would answer, as plain numbers."""
        [terms], choices = self.embed(rows), self.choices(task, options)
        if task is tasks.VECTORS:
            return list(packed_vectors.unpacked(terms, terms.vectors))
        scores = attribute_answers.every_score(self.properties, terms, choices.whole if choices else None)
        return list(packed_vectors.unpacked(terms, scores))
