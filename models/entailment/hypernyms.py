"""The hypernyms task: propose what a term may be a kind of, let the pair network judge, and rank."""

from collections.abc import Iterable, Iterator
from itertools import chain
from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.api.results import Hypernyms, Scored
from lexsem.models.api.tasks import HypernymOptions
from lexsem.models.config import Strict
from lexsem.models.entailment.features import FEATURES, STEPS_SCALE, feature
from lexsem.models.entailment.model import RELATIONS, SYNONYM, EntailmentModel
from lexsem.models.papers.word2attr import LayerConfig, WordLayer
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import Network, chunks, perceptron
from lexsem.models.runtime.ranking import ranked
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.qualities import as_qualities
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.roles import ROLES
from lexsem.models.terms.space import Space, Terms

PAIRS_AT_ONCE = {"cpu": 512, "cuda": 32768}
GRID_FACTOR = 4  # a grid's pairs share their terms, and so take less memory
PROPOSALS = 26
SPARE_PROPOSALS = 11  # beyond `top_k`, since the term itself and its synonyms are then dropped
FROM_TAXONOMY = 10  # how many proposals may be the dictionary's own
KEPT_PER_STEP = 0.975  # what is left of a score at each step up the taxonomy
USUAL_STEPS = 3  # to a kind that has no path
SYNONYM_CUT = 0.6  # a proposal this likely to be a synonym is no hypernym
VERB_ODDS, ADJECTIVE_ODDS = 0.3, 0.02  # against a noun sense that is as usual
GROUP_ODDS = 20  # for a people, against the language or the drink that its adjective also names
HEAD_NAMEABLE = 0.4  # the least that the ranker may leave of a phrase's being a kind of its head noun
RANKER_INPUTS = 4 + len(RELATIONS) + 2 * FEATURES


class HypernymConfig(Strict):
    proposer: LayerConfig
    categories: list[str]  # the proposer's outputs
    top_k: int = 10
    threshold: float = 0.3


class Proposals(NamedTuple):
    names: list[list[str]]
    entails: Tensor  # (terms, proposals)
    inputs: Tensor  # (terms, proposals, RANKER_INPUTS)
    steps: Tensor  # up the taxonomy
    valid: Tensor


def row_slices(rows: int, pairs_each: float, device: torch.device) -> list[Tensor]:
    """Columns of row numbers, each few enough to judge at once in bounded memory."""
    return list(torch.arange(rows, device=device)[:, None].split(ceil(PAIRS_AT_ONCE[device.type] / pairs_each)))


def nouns_preferred(terms: Terms) -> Terms:
    """Kinds are mostly asked of nouns, and an adjective that names no quality has none: `Irish` is then the people."""
    if not isinstance(terms.space, Lexicon):
        return terms
    pos = terms.space.pos.take(terms.candidates)
    adjective_odds = torch.where(terms.space.has_quality[terms.rows[:, :1]], 1, ADJECTIVE_ODDS)
    odds = torch.where(pos == POS_BITS["a"], adjective_odds, torch.where(pos == POS_BITS["v"], VERB_ODDS, 1))
    if roles := terms.space.roles:
        is_group = roles.of_sense[terms.rows] == ROLES.index("group")
        odds = odds * torch.where(is_group & is_group[:, :1], GROUP_ODDS, 1)
    return terms.reweighted(terms.weights * odds)


def dictionary_kinds(terms: Terms) -> Iterator[list[str]]:
    """The names of what stands above each term's likely senses, nearest first. A phrase's head stands above it."""
    lexicon = terms.space
    if not isinstance(lexicon, Lexicon):
        yield from ([] for _ in terms.readings)
        return
    above, steps = (torch.embedding(table, terms.rows) for table in (lexicon.taxonomy.above, lexicon.taxonomy.heights))
    above = above.masked_fill(terms.weights[..., None] < 0.1, -1).flatten(1)
    order = (steps - terms.weights[..., None].log()).flatten(1).masked_fill(above < 0, torch.inf).argsort(stable=True)
    for reading, senses in zip(terms.readings, above.gather(1, order[:, :FROM_TAXONOMY]).tolist(), strict=True):
        named = (sense for sense in senses if sense >= 0 and sense not in lexicon.annotations.unnamed)
        names = list(map(lexicon.sense_name, named))
        yield [lexicon.forms[reading.entry], *names] if names else []


class HypernymModel(Network[HypernymConfig]):
    config_type = HypernymConfig

    def __init__(self, config: HypernymConfig) -> None:
        super().__init__(config)
        self.proposer = WordLayer(config.proposer)
        self.ranker = perceptron(RANKER_INPUTS, 64, 1, 0.1)
        self.column = {name: at for at, name in enumerate(config.categories)}
        self.priors = torch.nn.Buffer(torch.zeros(len(config.categories) + 1))  # log counts; the last is for any other
        self.categories: Terms | None = None

    def kinds(self, space: Space, names: Iterable[str]) -> tuple[list[str], Terms]:
        """The names, with the proposer's own first, and their terms. Its own are embedded only once."""
        if self.categories is None:
            self.categories = Terms.joined([space.terms(batch) for batch in chunks(self.config.categories, 256)])
        usual, others = [n for n in names if n in self.column], [n for n in names if n not in self.column]
        terms = self.categories.take([self.column[name] for name in usual])
        return usual + others, Terms.joined([terms, space.terms(others)]) if others else terms

    def propose(self, judge: EntailmentModel, terms: Terms, count: int = PROPOSALS) -> Proposals:
        """Kinds of each term's likeliest sense alone: the one that the answer shows."""
        chances, terms = self.proposer(terms.vectors).log_softmax(1), terms.narrowed()
        count = min(count, chances.shape[1])
        names = [
            list(dict.fromkeys([*listed, *(self.config.categories[at] for at in best)]))[:count]
            for listed, best in zip(dictionary_kinds(terms), chances.topk(count).indices.tolist(), strict=True)
        ]
        ordered, kinds = self.kinds(terms.space, dict.fromkeys(chain(*names)))
        row, other, device = {name: at for at, name in enumerate(ordered)}, len(self.column), chances.device
        own = [terms.space.forms[r.entry] if r.listed else r.form.lower() for r in terms.readings]
        offered = {name: terms.space.may_offer(name) for name in ordered}
        cells = [
            [(row[name], self.column.get(name, other), name != word and offered[name]) for name in listed]
            for word, listed in zip(own, names, strict=True)
        ]
        rows2, columns, differs = upload(cells, device).unbind(2)
        judged, inputs, entails, steps = judge.judge(terms, kinds), [], [], []
        for rows in row_slices(len(names), count, device):
            found = judged(rows, rows2[rows[:, 0]])
            both_ways = found.pairing.features
            upward, features = both_ways[0], both_ways.transpose(0, 1).flatten(1)
            path_steps = STEPS_SCALE * feature(upward, "path_steps")
            steps.append(path_steps.where(feature(upward, "has_path") > 0, USUAL_STEPS))
            inputs.append(torch.cat([found.probabilities, found.evidence.estimate[:, None] / 2, features], dim=1))
            entails.append(found.entails)
        proposed = F.pad(chances, (0, 1), value=-12).clamp(min=-12).gather(1, columns)
        hints = torch.stack([proposed / 4, self.priors[columns] / 4, columns == other], dim=2)
        judgements = torch.cat(inputs).unflatten(0, rows2.shape)
        valid = (differs > 0) & (judgements[..., SYNONYM] < SYNONYM_CUT)
        ranker_inputs = torch.cat([hints, judgements], dim=2)
        return Proposals(
            names, torch.cat(entails).view_as(rows2), ranker_inputs, torch.cat(steps).view_as(rows2), valid
        )

    def answer(
        self, judge: EntailmentModel, terms: Terms, candidates: Terms | None, options: HypernymOptions
    ) -> list[Hypernyms]:
        """Among a user's candidates the score is `entails`. Otherwise it is lowered for a far or rare name."""
        if candidates is None:
            terms = nouns_preferred(terms)
            proposals = self.propose(judge, as_qualities(terms), max(PROPOSALS, (options.top_k or 0) + SPARE_PROPOSALS))
            nameable = self.ranker(proposals.inputs)[..., 0].sigmoid().sqrt()
            has_head = upload([r.entry > 0 and not r.listed for r in terms.readings], nameable.device)
            nameable[:, 0] = nameable[:, 0].maximum(HEAD_NAMEABLE * has_head)  # a phrase's first proposal is its head
            scores = (proposals.entails * nameable * KEPT_PER_STEP**proposals.steps).masked_fill(~proposals.valid, -1)
            names = proposals.names
            lists = ranked(scores, options, threshold=self.config.threshold, top_k=self.config.top_k)
        else:
            judged, device, count = judge.judge(terms, candidates), terms.weights.device, len(candidates.known)
            columns = torch.arange(count, device=device)[None]
            scores = torch.cat(
                [judged(rows, columns).entails for rows in row_slices(len(terms.known), count / GRID_FACTOR, device)]
            )
            names = [[reading.text for reading in candidates.readings]] * len(terms.known)
            lists = ranked(scores.view(-1, count) * scores.new_tensor(candidates.known), options, threshold=0.5)
        return [
            Hypernyms([term], [Scored(listed[at], score) for at, score in best] if known else [])
            for term, known, listed, best in zip(terms.describe(), terms.known, names, lists, strict=True)
        ]
