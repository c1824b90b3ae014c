"""The hypernyms task: propose what a term may be a kind of, let the pair network judge, and rank."""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment import RELATIONS, SYNONYM, EntailmentModel
from lexsem.models.errors import InputError
from lexsem.models.lexicon import Lexicon
from lexsem.models.network import Network, chunks, perceptron, ranked
from lexsem.models.pairing import FEATURES
from lexsem.models.results import Failure, Hypernyms, Scored
from lexsem.models.space import Reading, Terms
from lexsem.models.tasks import HypernymOptions, Options, Strict, Text
from lexsem.models.text import key
from lexsem.models.word2attr import LayerConfig, WordLayer

PAIRS_AT_ONCE = 1024
GRID_PAIRS_AT_ONCE = 4096  # these share their terms, and so take less memory
PROPOSALS = 40
FROM_TAXONOMY = 14
RANKER_INPUTS = 4 + len(RELATIONS) + 2 * FEATURES
Reader = Callable[[Text, Options], list[Reading] | Failure]


class HypernymConfig(Strict):
    proposer: LayerConfig
    categories: list[str]  # the proposer's outputs
    top_k: int = 10
    threshold: float = 0.3


class Proposals(NamedTuple):
    names: list[list[str]]
    entails: Tensor  # (terms, proposals)
    inputs: Tensor  # (terms, proposals, RANKER_INPUTS)
    valid: Tensor


def row_slices(rows: int, size: int, device: torch.device) -> list[Tensor]:
    """Columns of row numbers, each few enough to pair with everything at once in bounded memory."""
    return list(torch.arange(rows, device=device)[:, None].split(max(1, size)))


def dictionary_kinds(terms: Terms) -> Iterator[list[str]]:
    """The names of what stands above each term's likely senses, nearest first. A phrase's head stands above it."""
    lexicon = terms.space
    if not isinstance(lexicon, Lexicon):
        yield from ([] for _ in terms.readings)
        return
    above, steps = lexicon.taxonomy.above(lexicon.sense[terms.candidates])
    above = above.masked_fill(terms.weights[..., None] < 0.1, -1).flatten(1)
    order = (steps - terms.weights[..., None].log()).flatten(1).masked_fill(above < 0, torch.inf).argsort(stable=True)
    for reading, senses in zip(terms.readings, above.gather(1, order[:, :FROM_TAXONOMY]).tolist(), strict=True):
        names = [key(lexicon.sense_ids[sense].rsplit(".", 2)[0]) for sense in senses if sense >= 0]
        yield [lexicon.forms[reading.entry], *names] if names else []


class HypernymModel(Network[HypernymConfig]):
    config_type = HypernymConfig

    def __init__(self, config: HypernymConfig) -> None:
        super().__init__(config)
        self.proposer = WordLayer(config.proposer)
        self.ranker = perceptron(RANKER_INPUTS, 64, 1, 0.1)
        self.column = {name: at for at, name in enumerate(config.categories)}
        self.priors = torch.nn.Buffer(torch.zeros(len(config.categories) + 1))  # log counts; the last is for any other
        # A request's candidates: embedded once for all its slices, and dropped with it.
        self.embedded: WeakKeyDictionary[Options, Terms] = WeakKeyDictionary()

    def propose(self, judge: EntailmentModel, terms: Terms, count: int = PROPOSALS) -> Proposals:
        chances = self.proposer(terms.vectors).log_softmax(1)
        count = min(count, chances.shape[1])
        names = [
            list(dict.fromkeys([*listed, *(self.config.categories[at] for at in best)]))[:count]
            for listed, best in zip(dictionary_kinds(terms), chances.topk(count).indices.tolist(), strict=True)
        ]
        row = {name: at for at, name in enumerate(dict.fromkeys(name for listed in names for name in listed))}
        kinds, device = terms.space.terms(row), chances.device
        rows2 = torch.tensor([[row[name] for name in listed] for listed in names], device=device)
        columns = torch.tensor([self.column.get(name, len(self.column)) for name in row], device=device)[rows2]
        judged, inputs, entails = judge.judge(terms, kinds), [], []
        for rows in row_slices(len(names), PAIRS_AT_ONCE // count, device):
            found = judged(rows, rows2[rows[:, 0]])
            features = found.pairing.features.flatten(1)
            features = F.pad(features, (0, 2 * FEATURES - features.shape[1]))
            inputs.append(torch.cat([found.probabilities, found.degrees[:, None], features], dim=1))
            entails.append(found.entails)
        proposed = F.pad(chances, (0, 1), value=-12).clamp(min=-12).gather(1, columns)
        hints = torch.stack([proposed / 4, self.priors[columns] / 4, columns == len(self.column)], dim=2)
        judgements = torch.cat(inputs).unflatten(0, rows2.shape)
        own = [
            terms.space.forms[reading.entry] if reading.listed else reading.form.lower() for reading in terms.readings
        ]
        valid = torch.tensor(
            [[name != word for name in listed] for word, listed in zip(own, names, strict=True)], device=device
        )
        valid &= judgements[..., SYNONYM] < 0.6
        return Proposals(names, torch.cat(entails).view_as(rows2), torch.cat([hints, judgements], dim=2), valid)

    def rank(self, judge: EntailmentModel, read: Reader, terms: Terms, options: HypernymOptions) -> list[Hypernyms]:
        if options.candidates is None:
            return self.answer(judge, terms, None, options)
        if not options.candidates:
            raise InputError("candidates is empty. Leave it out to rank every category.")
        if (candidates := self.embedded.get(options)) is None:
            readings = []
            for at, candidate in enumerate(options.candidates):
                if isinstance(row := read(candidate, options), Failure):
                    raise InputError(f"candidates[{at}]: {row.error.message}", row.error.code)
                readings += row
            batches = [terms.space.embed(batch) for batch in chunks(list(dict.fromkeys(readings)), 256)]
            candidates = self.embedded[options] = Terms.joined(batches)
        return self.answer(judge, terms, candidates, options)

    def answer(
        self, judge: EntailmentModel, terms: Terms, candidates: Terms | None, options: HypernymOptions
    ) -> list[Hypernyms]:
        """Among a user's candidates the score is `entails`. Otherwise it is lowered for a name that few give."""
        if candidates is None:
            names, entails, inputs, valid = self.propose(judge, terms, max(PROPOSALS, (options.top_k or 0) + 15))
            scores = (entails * self.ranker(inputs)[..., 0].sigmoid() ** 0.3).masked_fill(~valid, -1)
            lists = ranked(scores, options, threshold=self.config.threshold, top_k=self.config.top_k)
        else:
            judged, device, count = judge.judge(terms, candidates), terms.weights.device, len(candidates.known)
            columns = torch.arange(count, device=device)[None]
            scores = torch.cat(
                [
                    judged(rows, columns).entails
                    for rows in row_slices(len(terms.known), GRID_PAIRS_AT_ONCE // count, device)
                ]
            )
            names = [[reading.text for reading in candidates.readings]] * len(terms.known)
            lists = ranked(scores.view(-1, count) * scores.new_tensor(candidates.known), options, threshold=0.5)
        return [
            Hypernyms([term], [Scored(listed[at], score) for at, score in best] if known else [])
            for term, known, listed, best in zip(terms.describe(), terms.known, names, lists, strict=True)
        ]
