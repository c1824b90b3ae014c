"""The engine: it loads a bundle, cuts a list into batches, and gives each to its task's network."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from lexsem.models.api import tasks
from lexsem.models.api.methods import Blocking, Word, listed
from lexsem.models.api.results import AttributeMatrix, Failure
from lexsem.models.api.tasks import Limits, MatrixOptions, Options, Pos, R, Task
from lexsem.models.api.validation import validated, validated_items
from lexsem.models.bundle import Bundle
from lexsem.models.errors import BundleError
from lexsem.models.glossary.extension import add_glossary
from lexsem.models.glossary.table import Glossary
from lexsem.models.networks import Networks
from lexsem.models.runtime.devices import CPU, choose_device
from lexsem.models.runtime.gpu import LEAST_TERMS, Gpu
from lexsem.models.runtime.isolation import standard_settings, survive_forks
from lexsem.models.runtime.memory import return_freed_memory
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.precision import FULL_BATCH
from lexsem.models.terms.items import Row

GPU_BATCH = 4096
A = TypeVar("A")
logger = logging.getLogger("lexsem")


class LexSem(Blocking):
    """Each method takes a list and answers in order. An item that cannot be answered gets a `Failure` in its place."""

    def __init__(
        self, bundle: Bundle, *, device: str = "auto", limits: Limits | None = None, glossary: Glossary | None = None
    ) -> None:
        survive_forks()
        self.bundle, self.limits, self.device_name, self.glossary = bundle, limits or Limits(), device, glossary
        chosen, load = choose_device(device), partial(Networks, bundle, self.limits, glossary)
        with standard_settings():
            self.networks = load(None, CPU)
            extension = add_glossary(self.networks.space, glossary) if glossary else None
        return_freed_memory()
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
        """Pay the first-use costs that tasks share now.

        This starts the GPU, so a process that forks leaves it to its children.
        """
        for task in (task for task in tasks.TASKS if task.part is None):
            plain = tuple(task.example.values())
            unlisted = tuple(f"wireless {part}" for part in plain)  # these go through the encoder
            for parts in plain, unlisted:
                for count in (1, LEAST_TERMS) if self.gpu else (1,):
                    item = parts if len(parts) > 1 else parts[0]
                    self.run(task, [item] * count, task.options(**task.required_options))

    def info(self) -> dict[str, Any]:
        """What is loaded, and the values that options accept."""
        return {
            "device": str(self.device),
            "parts": {name: record.model_dump(exclude={"config"}) for name, record in self.bundle.records.items()},
            "glossary_rows": len(self.glossary.rows) if self.glossary else 0,
            "dimensions": self.networks.space.dimensions,
            **self.networks.attributes.info(),
            "compound_relations": self.networks.paraphrase.relations.names,
        }

    def senses(self, word: str) -> dict[str, str]:
        """The id and the gloss of each sense that the dictionary has for a word, likeliest first."""
        with standard_settings():
            return self.networks.space.senses(self.networks.reader.term(word))

    def attribute_matrix(
        self, words: Iterable[Word], *, candidates: Iterable[str] | None = None, pos: Pos | None = None
    ) -> AttributeMatrix:
        """Every attribute's score for each word, or each of `candidates`', to use as features."""
        options = validated(MatrixOptions, {"candidates": listed(candidates), "pos": pos})
        names = list(options.candidates or self.networks.attributes.served_names)
        return AttributeMatrix(self._matrix(tasks.MATRIX, words, options, len(names)), names)

    def vectors(self, words: Iterable[Word], *, pos: Pos | None = None) -> NDArray[np.float32]:
        """A row for each word, of about unit length. A word without an answer has a row of NaN."""
        options = validated(tasks.VECTORS.options, {"pos": pos})
        return self._matrix(tasks.VECTORS, words, options, self.networks.space.dimensions)

    def _matrix(self, task: Task[Any], words: Iterable[Word], options: Options, width: int) -> NDArray[np.float32]:
        items, work = validated_items(task, words), partial(Networks.matrix_rows, task=task, options=options)
        values = np.empty((len(items), width), np.float32)
        for start in range(0, len(items), GPU_BATCH):
            for at, row in enumerate(self._in_batches(work, task, items[start : start + GPU_BATCH], options), start):
                values[at] = np.nan if isinstance(row, Failure) else row
        return values

    def ask(self, task: Task[R], items: Iterable[Any], **options: Any) -> list[R | Failure]:
        """Validate a caller's items and options, and run them."""
        return self.run(task, validated_items(task, items), validated(task.options, options))

    def prepare(self, task: Task[Any], options: Options) -> bool:
        """Do one short step of the work that `options` need before any item, and say whether that work is done.

        A service calls this until it is, and answers others in between. `run` does whatever is left.
        """
        with standard_settings(), torch.inference_mode():
            choices = (self._gpu_networks(task, 1, options) or self.networks).serving(task).choices(task, options)
            return choices is None or choices.advance()

    def run(self, task: Task[R], items: Sequence[Any], options: Options) -> list[R | Failure]:
        """Answer items that are already validated."""
        return self._in_batches(partial(Networks.answer, task=task, options=options), task, items, options)

    def _gpu_networks(self, task: Task[Any], items: int, options: Options) -> Networks | None:
        terms = max(items, 1) * task.terms * max(len(task.candidates(options)), 1)
        return self.gpu.networks(terms) if self.gpu and task.uses_gpu else None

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
            networks = self.networks.serving(task)
            answer: Callable[[Sequence[Row]], list[A]] = partial(work, networks)
            size = FULL_BATCH // task.terms
            if self.gpu and (on_gpu := self._gpu_networks(task, len(items), options)):
                answer = partial(self.gpu.run, on_gpu=partial(work, on_gpu.serving(task)), on_cpu=answer)
                size = GPU_BATCH
            for batch in chunks(items, size):
                rows = [networks.reader.item(task, item, options) for item in batch]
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
