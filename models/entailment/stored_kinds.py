"""The default lists of /hypernyms for the dictionary's words, which training works out once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from lexsem.models.api.results import Scored
from lexsem.models.api.tasks import ListOptions
from lexsem.models.bundle import Bundle
from lexsem.models.config import Strict
from lexsem.models.runtime.arrays import array, integers
from lexsem.models.runtime.packing import pack_integers, pack_strings, unpack_integers, unpack_strings
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Terms

DECIDING_PARTS = ("lexicon", "dictionary", "annotations", "roles", "entailment")
SCORE_STEPS = 200
SAME_WEIGHT = 1e-3  # the most that a term's senses may differ from its word's usual ones


class StoredConfig(Strict):
    made_with: dict[str, str]  # the hashes of the parts that decided the lists
    sizes: dict[str, int]  # of the packed tables


def deciding_parts(bundle: Bundle) -> dict[str, str]:
    return {name: bundle.records[name].sha256 for name in DECIDING_PARTS if name in bundle.records}


class Tables(NamedTuple):
    """Views of whole numbers, which take a tenth of a list's memory and are read nearly as fast."""

    starts: memoryview  # (entries + 1): where each one's kinds begin in the next two
    numbers: memoryview  # of the kinds' names
    steps: memoryview  # of their scores
    names: list[str]


class StoredKinds(nn.Module):
    """For each entry of the dictionary, the best `top_k` kinds of those that reach `threshold`."""

    def __init__(self, config: StoredConfig, *, threshold: float, top_k: int) -> None:
        super().__init__()
        self.config, self.threshold, self.top_k = config, threshold, top_k
        for name, size in config.sizes.items():
            self.register_buffer(name, torch.zeros(size, dtype=torch.uint8))

    @classmethod
    def of(cls, lists: Sequence[list[Scored]], bundle: Bundle, *, threshold: float, top_k: int) -> Self:
        """`lists` are those of the entries from 1 on."""
        kinds = list(chain(*lists))
        commonest_first = Counter(kind.name for kind in kinds).most_common()  # small numbers pack better
        numbers = {name: at for at, (name, _) in enumerate(commonest_first)}
        columns = {
            "counts": [0, *map(len, lists)],
            "kinds": [numbers[kind.name] for kind in kinds],
            "scores": [round(kind.score * SCORE_STEPS) for kind in kinds],
        }
        tables = {name: pack_integers(torch.tensor(column)) for name, column in columns.items()}
        tables["names"] = pack_strings(numbers)
        sizes = {name: len(table) for name, table in tables.items()}
        stored = cls(StoredConfig(made_with=deciding_parts(bundle), sizes=sizes), threshold=threshold, top_k=top_k)
        stored.load_state_dict(tables)
        return stored

    def column(self, name: str) -> NDArray[np.int32]:
        return unpack_integers(self.get_buffer(name)).numpy()

    @cached_property
    def tables(self) -> Tables:
        starts = np.pad(self.column("counts").cumsum(), (1, 0))
        names = unpack_strings(self.get_buffer("names"))
        return Tables(starts.data, self.column("kinds").data, self.column("scores").data, names)

    def kinds_of(self, entry: int, options: ListOptions) -> list[Scored] | None:
        """None if the entry has no list, or if the options reach beyond it."""
        starts, numbers, steps, names = self.tables
        if not 0 < entry < len(starts) - 1:
            return None
        kinds = [Scored(names[numbers[at]], steps[at] / SCORE_STEPS) for at in range(starts[entry], starts[entry + 1])]
        if options.top_k is None and options.threshold is None:
            return kinds
        threshold = options.threshold or 0
        kept = [kind for kind in kinds if kind.score >= threshold][: options.top_k]
        has_all = threshold >= self.threshold and len(kinds) < self.top_k
        return kept if has_all or len(kept) < len(kinds) or len(kept) == options.top_k else None

    def look_up(self, terms: Terms, options: ListOptions) -> Iterator[list[Scored] | None]:
        """A list holds for a listed word whose case, part of speech and context leave its usual senses alone."""
        lexicon, weights = terms.space, array(terms.weights)
        assert isinstance(lexicon, Lexicon)
        entries = integers([reading.entry for reading in terms.readings], weights)
        is_moved = array(lexicon.usual_candidates)[entries] != array(terms.candidates)
        differs = (is_moved & (weights > 0)) | (abs(array(lexicon.usual_weights)[entries] - weights) > SAME_WEIGHT)
        redefined = lexicon.glossary_entries
        for reading, is_unusual in zip(terms.readings, differs.any(1).tolist(), strict=True):
            kinds = None if is_unusual or reading.needs_encoder else self.kinds_of(reading.entry, options)
            is_outdated = redefined and any(lexicon.index.get(kind.name) in redefined for kind in kinds or ())
            yield None if is_outdated else kinds
