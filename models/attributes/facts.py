"""What is known of particular senses: the attributes that norms or a definition list for them, or deny."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.config import Strict
from lexsem.models.runtime.packing import unpack_strings
from lexsem.models.terms.space import Terms

PLACES = 24  # the most facts of one sense
FIRST_FACT, LAST_FACT = 0.99, 0.9  # the least score of a listed attribute, by its place in the list
DENIED = 0.03  # the highest score of a denied one
KEPT_OF_HEAD = 0.3  # a phrase inherits its head's facts if the encoder keeps this much of the head
INHERITED_STRENGTH = 0.8  # multiplies the least score of an inherited fact
LEAST_TO_INHERIT = 0.3  # the score that the network must give an inherited fact for it to hold


class FactsConfig(Strict):
    senses: int
    word_bytes: int


class FactWords(NamedTuple):
    """The stems of all that the norms say of a sense, beyond the inventory too."""

    true: list[str]
    false: list[str]


class Found(NamedTuple):
    """Each is (terms, PLACES). An empty place has column 0, a floor of 0 and a ceiling of 1."""

    columns: Tensor
    floors: Tensor
    ceilings: Tensor

    def lift(self, scores: Tensor) -> Tensor:
        """Raise scores to their floors. An inherited fact needs the network's support: a toy car has no engine."""
        holds = (self.floors >= LAST_FACT) | (scores.gather(1, self.columns) > LEAST_TO_INHERIT)
        return scores.scatter_reduce_(1, self.columns, self.floors * holds, "amax")

    def lower(self, scores: Tensor) -> Tensor:
        return scores.scatter_reduce_(1, self.columns, self.ceilings, "amin")

    def impose(self, scores: Tensor) -> Tensor:
        """Apply the floors and then the ceilings. Like `lift` and `lower`, this changes `scores` in place."""
        return self.lower(self.lift(scores))


class Facts(nn.Module):
    def __init__(self, config: FactsConfig) -> None:
        super().__init__()
        self.config = config
        self.senses: Tensor = nn.Buffer(torch.zeros(config.senses, dtype=torch.int32))  # sorted
        # 1 + an attribute's column, in the order that people would list them. It is negative if the attribute is
        # denied.
        self.listed: Tensor = nn.Buffer(torch.zeros(config.senses, PLACES, dtype=torch.int16))
        self.packed_words: Tensor = nn.Buffer(torch.zeros(config.word_bytes, dtype=torch.uint8))
        self.floors: Tensor = nn.Buffer(torch.linspace(FIRST_FACT, LAST_FACT, PLACES + 1)[:-1], persistent=False)

    @cached_property
    def lines(self) -> dict[int, str]:
        return dict(zip(self.senses.tolist(), unpack_strings(self.packed_words), strict=True))

    def words(self, sense: int) -> FactWords:
        true, _, false = self.lines.get(sense, "").partition("\t")
        return FactWords(true.split(), false.split())

    def described_senses(self) -> list[int]:
        """The senses that have norms, and not only a definition's colour."""
        return [sense for sense, line in self.lines.items() if line]

    @cached_property
    def tables(self) -> tuple[Tensor, Found]:
        """Each sense's row, and the rows. The last of each stands for any sense that has no facts."""
        rows = self.senses.new_full((int(self.senses[-1]) + 2,), len(self.senses))
        rows[self.senses] = torch.arange(len(self.senses), dtype=rows.dtype, device=rows.device)
        listed = F.pad(self.listed, (0, 0, 0, 1))
        columns = (listed.abs().long() - 1).clamp(min=0)
        return rows, Found(columns, self.floors * (listed > 0), torch.where(listed < 0, DENIED, 1))

    def of_senses(self, senses: Tensor) -> Found:
        row_of_sense, found = self.tables
        rows = row_of_sense.take(senses.long().clamp(max=row_of_sense.shape[0] - 1))
        return Found(*(table.index_select(0, rows) for table in found))

    def forward(self, terms: Terms) -> Found:
        """The facts of each term's likeliest sense. A phrase may have what its head is denied."""
        found = self.of_senses(terms.rows[:, 0])
        if terms.adjustment is None:
            return found
        kept = terms.adjustment.kept
        is_whole = kept == 1
        strength = (INHERITED_STRENGTH * (kept > KEPT_OF_HEAD)).masked_fill_(is_whole, 1)
        return Found(found.columns, found.floors * strength, found.ceilings.masked_fill_(~is_whole, 1))
