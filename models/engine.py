"""The engine: it loads a bundle, cuts a list into batches, and gives each to its task's network."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from lexsem.models.api import tasks
from lexsem.models.api.methods import Blocking, Word
from lexsem.models.api.results import AttributeMatrix, Failure
from lexsem.models.api.tasks import Limits, Options, Pos, R, Task
from lexsem.models.api.validation import validated, validated_items
from lexsem.models.attributes import answers as attribute_answers
from lexsem.models.attributes import similarity
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.bundle import Bundle
from lexsem.models.entailment.hypernyms import HypernymModel
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.errors import BundleError
from lexsem.models.glossary.extension import add_glossary
from lexsem.models.glossary.table import Glossary
from lexsem.models.paraphrase.model import ParaphraseModel
from lexsem.models.retrieval.classifier import Classifier
from lexsem.models.runtime.choices import ChoiceCache, Choices
from lexsem.models.runtime.devices import CPU, choose_device
from lexsem.models.runtime.gpu import LEAST_TERMS, Gpu
from lexsem.models.runtime.isolation import SkipRandomInit, standard_settings, survive_forks
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.candidates import candidate_terms
from lexsem.models.terms.extension import Extension
from lexsem.models.terms.items import ItemReader, Row
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Terms
from lexsem.models.terms.spelling import Speller

CPU_TERMS = 512  # with more, the allocator gives each batch's memory back to the system, and faults it in again
GPU_BATCH = 4096
A = TypeVar("A")
logger = logging.getLogger("lexsem")


class Networks:
    """A bundle's lexicon and networks on one device."""

    def __init__(self, bundle: Bundle, limits: Limits, extension: Extension | None, device: torch.device) -> None:
        self.space = bundle.space(extension).to_serve(device)
        self.attributes = bundle.network("attributes", AttributeModel).to_serve(device)
        common = self.attributes.usage.entries.tolist() if self.attributes.usage else []
        self.reader = ItemReader(self.space, limits, Speller.of(self.space, common))
        self.entailment = bundle.network("entailment", EntailmentModel).to_serve(device)
        with SkipRandomInit():  # its LSTMs are rebuilt from new layers
            self.paraphrase = bundle.network("paraphrase", ParaphraseModel).to_serve(device)
        self.hypernyms = bundle.network("hypernyms", HypernymModel).to_serve(device)
        self.bundle, self.limits, self.device, self.choice_cache = bundle, limits, device, ChoiceCache()
        self.answerers: dict[Task[Any], Callable[..., list[Any]]] = {
            tasks.ATTRIBUTES: partial(attribute_answers.answer, self.attributes),
            tasks.MATRIX: partial(attribute_answers.packed_rows, self.attributes),
            tasks.SIMILARITY: partial(similarity.answer, self.attributes, self.entailment.chosen_senses),
            tasks.ENTAILMENT: partial(self.entailment.answer, self.attributes),
            tasks.HYPERNYMS: partial(self.hypernyms.answer, self.entailment),
            tasks.PARAPHRASE: self.paraphrase.answer,
            tasks.CLASSIFY: lambda *inputs: self.classifier.answer(*inputs),
        }
        # For each task that takes a caller's own list: how it is prepared, given the list and a part of speech.
        self.preparers: dict[Task[Any], Callable[[Any, Pos | None], Choices[Any]]] = {
            tasks.HYPERNYMS: partial(candidate_terms, self.reader),
            tasks.CLASSIFY: lambda labels, _: self.classifier.prepare(labels),
        }

    @cached_property
    def text_reader(self) -> ItemReader:
        """One whose lexicon has an encoder of free text. A bundle without such an encoder borrows the shipped one."""
        if isinstance(self.space, Lexicon) and self.space.encoder:
            return self.reader
        return ItemReader(Bundle.read().space().to_serve(self.device), self.limits)

    def text_vectors(self, texts: Sequence[str]) -> torch.Tensor:
        """(texts, 384), of unit length, near where all-MiniLM-L6-v2 puts them."""
        return self.classifier.encoder.text_vectors(texts)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.text_reader)

    def choices(self, task: Task[Any], options: Options) -> Choices[Any] | None:
        """The caller's own list, if the options have one, as far as it is prepared."""
        listed = task.choices and getattr(options, task.choices.field)
        if listed is None:
            return None
        pos = getattr(options, "pos", None)
        return self.choice_cache.get(options, (task, listed, pos), partial(self.preparers[task], listed, pos))

    def embed(self, rows: Sequence[Row]) -> list[Terms]:
        """The first terms, and the second if there are any, in one pass of the encoder."""
        terms = self.space.embed([reading for column in zip(*rows, strict=True) for reading in column])
        return [terms] if len(rows[0]) == 1 else [terms.take(slice(len(rows))), terms.take(slice(len(rows), None))]

    def answer(self, rows: Sequence[Row], task: Task[R], options: Options) -> list[R]:
        """A task's answerer takes its texts or terms, the prepared list or None if it may have one, and the options."""
        inputs: list[Any] = [[row[0].text for row in rows]] if task.free_text else [*self.embed(rows)]
        if task.choices:
            choices = self.choices(task, options)
            inputs.append(choices and choices.whole)
        return self.answerers[task](*inputs, options)

    def attribute_rows(self, rows: Sequence[Row]) -> list[Any]:
        [terms] = self.embed(rows)
        return list(attribute_answers.matrix(self.attributes, terms))


class LexSem(Blocking):
    """Each method takes a list and answers in order. An item that cannot be answered gets a `Failure` in its place."""

    def __init__(
        self, bundle: Bundle, *, device: str = "auto", limits: Limits | None = None, glossary: Glossary | None = None
    ) -> None:
        survive_forks()
        self.bundle, self.limits, self.device_name, self.glossary = bundle, limits or Limits(), device, glossary
        chosen, load = choose_device(device), partial(Networks, bundle, self.limits)
        with standard_settings():
            self.networks = load(None, CPU)
            extension = add_glossary(self.networks.space, glossary) if glossary else None
        if bundle.space_name == "lexicon" and "roles" not in bundle.records:
            logger.warning(
                "This bundle has its own lexicon, and nothing that keeps its answers from demeaning people. "
                "To add that, run: lexsem train people --artifacts BUNDLE --out BUNDLE"
            )
        self.gpu = None if chosen == CPU else Gpu(chosen, partial(load, extension), optional=device == "auto")

    @classmethod
    def load(
        cls,
        path: Path | str | None = None,
        *,
        device: str = "auto",
        limits: Limits | None = None,
        glossary: Path | str | Glossary | None = None,
    ) -> "LexSem":
        """Open the bundle at `path`, or the shipped one. `glossary` is the path of a table of your own terms."""
        if glossary is not None and not isinstance(glossary, Glossary):
            glossary = Glossary.read(glossary)
        return cls(Bundle.read(path), device=device, limits=limits, glossary=glossary)

    def __reduce__(self) -> tuple[Any, ...]:
        """An engine is pickled as its bundle's path and its glossary's rows, and not as its weights."""
        return reopen, (self.bundle.folder, self.bundle.fingerprint, self.device_name, self.limits, self.glossary)

    @property
    def device(self) -> torch.device:
        """Where large batches run."""
        return CPU if self.gpu is None or self.gpu.failed else self.gpu.device

    @property
    def device_lost(self) -> bool:
        """Whether the GPU has stopped working. Only a new process can use it again."""
        return self.gpu is not None and self.gpu.lost

    def warm_up(self) -> None:
        """Pay every first-use cost now. This starts the GPU, so a process that forks leaves it to its children."""
        for task in tasks.TASKS:
            listed = tuple(task.example.values())
            for parts in listed, tuple(f"wireless {part}" for part in listed):
                for count in (1, LEAST_TERMS) if self.gpu else (1,):
                    self.run(task, [parts if parts[1:] else parts[0]] * count, task.options(**task.required_options))

    def info(self) -> dict[str, Any]:
        """What is loaded, and the values that options accept."""
        return {
            "device": str(self.device),
            "parts": {name: record.model_dump(exclude={"config"}) for name, record in self.bundle.records.items()},
            "glossary_rows": len(self.glossary.rows) if self.glossary else 0,
            **self.networks.attributes.info(),
            "compound_relations": self.networks.paraphrase.relations.names,
        }

    def senses(self, word: str) -> dict[str, str]:
        """The id and the gloss of each sense that the dictionary has for a word, likeliest first."""
        with standard_settings():
            return self.networks.space.senses(self.networks.reader.term(word))

    def attribute_matrix(self, words: Iterable[Word], *, pos: Pos | None = None) -> AttributeMatrix:
        """Every attribute's score for each word, to use as features."""
        items, options = validated_items(tasks.MATRIX, words), validated(tasks.MATRIX.options, {"pos": pos})
        names = self.networks.attributes.served_names
        values = np.empty((len(items), len(names)), np.float32)
        for start in range(0, len(items), GPU_BATCH):
            rows = self._in_batches(Networks.attribute_rows, tasks.MATRIX, items[start : start + GPU_BATCH], options)
            for at, row in enumerate(rows, start):
                values[at] = np.nan if isinstance(row, Failure) else row
        return AttributeMatrix(values, list(names))

    def ask(self, task: Task[R], items: Iterable[Any], **options: Any) -> list[R | Failure]:
        """Validate a caller's items and options, and run them."""
        return self.run(task, validated_items(task, items), validated(task.options, options))

    def prepare(self, task: Task[Any], options: Options) -> bool:
        """Do one short step of the work that `options` need before any item, and say whether that work is done.

        A service calls this until it is, and answers others in between. `run` does whatever is left.
        """
        with standard_settings(), torch.inference_mode():
            choices = (self._gpu_networks(task, 1, options) or self.networks).choices(task, options)
            return choices is None or choices.advance()

    def run(self, task: Task[R], items: Sequence[Any], options: Options) -> list[R | Failure]:
        """Answer items that are already validated."""
        return self._in_batches(partial(Networks.answer, task=task, options=options), task, items, options)

    def _gpu_networks(self, task: Task[Any], items: int, options: Options) -> Networks | None:
        terms = max(items, 1) * task.terms * max(len(task.candidates(options)), 1)
        return self.gpu.networks(terms) if self.gpu else None

    def _in_batches(
        self,
        work: Callable[[Networks, Sequence[Row]], list[A]],
        task: Task[Any],
        items: Sequence[Any],
        options: Options,
    ) -> list[A | Failure]:
        """Read the items a batch at a time, and do `work` on those that can be read, on the device that suits."""
        answers: list[A | Failure] = []
        with standard_settings(), torch.inference_mode():
            answer: Callable[[Sequence[Row]], list[A]] = partial(work, self.networks)
            size = CPU_TERMS // task.terms
            if self.gpu and (on_gpu := self._gpu_networks(task, len(items), options)):
                answer, size = partial(self.gpu.run, on_gpu=partial(work, on_gpu), on_cpu=answer), GPU_BATCH
            for batch in chunks(items, size):
                rows = [self.networks.reader.item(task, item, options) for item in batch]
                readable = [row for row in rows if not isinstance(row, Failure)]
                found = iter(answer(readable) if readable else [])
                answers += [row if isinstance(row, Failure) else next(found) for row in rows]
        return answers


@lru_cache(maxsize=1)
def reopen(
    folder: Path | None, fingerprint: str, device: str, limits: Limits, glossary: Glossary | None = None
) -> LexSem:
    """Unpickle an engine. A pool of workers sends it again with each chunk of work, so the last one is kept."""
    bundle = Bundle.read(folder)
    if bundle.fingerprint != fingerprint:
        raise BundleError(f"{folder or 'The shipped bundle'} has changed since this engine loaded it. Load it again.")
    return LexSem(bundle, device=device, limits=limits, glossary=glossary)
