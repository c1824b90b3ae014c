"""The hypernyms task: propose what a term may be a kind of, let the pair network judge the promising, and rank."""

from collections.abc import Iterable, Iterator
from functools import cache
from math import ceil
from typing import NamedTuple, Self

import torch
from torch import Tensor

from lexsem.models.api.results import Hypernyms, Scored
from lexsem.models.api.tasks import HypernymOptions, ListOptions
from lexsem.models.config import Strict
from lexsem.models.entailment.features import FEATURES, STEPS_SCALE, feature, log
from lexsem.models.entailment.judgement import RELATIONS, SYNONYM
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.entailment.stored_kinds import StoredConfig, StoredKinds
from lexsem.models.papers.word2attr import LayerConfig, WordLayer
from lexsem.models.runtime.arrays import Array, array, counting, integers, library, side_by_side, tensor
from lexsem.models.runtime.network import Network, chunks, perceptron
from lexsem.models.runtime.precision import use_sixteen_bits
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
USUAL_STEPS = 3  # the distance assumed for a kind that the taxonomy has no path to
SYNONYM_CUT = 0.6  # a proposal this likely to be a synonym is no hypernym
VERB_ODDS, ADJECTIVE_ODDS = 0.3, 0.02  # against a noun sense that is as usual
GROUP_ODDS = 20  # for a people, against the language or the drink that its adjective also names
MIN_HEAD_WEIGHT = 0.4  # the ranker keeps at least this share of the score of a phrase's own head noun
LEAST_SHARE = 0.1  # of a term's uses, for a sense's ancestors to be proposed
LEAST_LOG_CHANCE = -12  # which is also that of a name that the proposer lacks
HINTS, RANKER_HINTS = 8, 3  # a proposal's features. The screen reads them all, and the ranker the first few
RANKER_INPUTS = RANKER_HINTS + 1 + len(RELATIONS) + 2 * FEATURES


class HypernymConfig(Strict):
    proposer: LayerConfig
    categories: list[str]  # the proposer's outputs
    top_k: int = 10
    threshold: float = 0.3
    screen_cut: float | None = None  # the screen's logit below which a proposal is not judged, if there is a screen
    stored: StoredConfig | None = None


class Proposals(NamedTuple):
    terms: Terms  # each held to the sense that the answer shows
    names: list[list[str]]  # equally many for each term
    hints: Array  # (terms, names, HINTS): what is known of each before the pair network is asked


class Judged(NamedTuple):
    """Each has a row for each proposal that was judged."""

    entails: Tensor
    inputs: Tensor  # (proposals, RANKER_INPUTS)
    steps: Tensor  # up the taxonomy
    valid: Tensor


def among_candidates(
    judge: EntailmentModel, terms: Terms, candidates: Terms, options: ListOptions
) -> Iterator[list[Scored]]:
    """The score is `entails` itself. The grid is judged a few rows at a time, to bound the memory."""
    judged, device, count = judge.judge(terms, candidates), terms.weights.device, len(candidates.known)
    rows, columns = torch.arange(len(terms.known), device=device)[:, None], torch.arange(count, device=device)[None]
    slices = rows.split(ceil(GRID_FACTOR * PAIRS_AT_ONCE[device.type] / count))
    scores = torch.cat([judged(some, columns).entails for some in slices]).view(-1, count)
    for best in ranked(scores * scores.new_tensor(candidates.known), options, threshold=0.5):
        yield [Scored(candidates.readings[at].text, score) for at, score in best]


def nouns_preferred(terms: Terms) -> Terms:
    """Kinds are mostly asked of nouns, and an adjective that names no quality has none: `Irish` is then the people."""
    if not isinstance(terms.space, Lexicon):
        return terms
    pos, senses = array(terms.space.pos)[array(terms.candidates)], array(terms.rows)
    xp = library(pos)
    adjective_odds = xp.where(array(terms.space.has_quality)[senses[:, :1]], 1, ADJECTIVE_ODDS)
    odds = xp.where(pos == POS_BITS["a"], adjective_odds, xp.where(pos == POS_BITS["v"], VERB_ODDS, 1))
    if roles := terms.space.roles:
        is_group = array(roles.of_sense)[senses] == ROLES.index("group")
        odds = odds * xp.where(is_group & is_group[:, :1], GROUP_ODDS, 1)
    return terms.reweighted(terms.weights * tensor(odds).float())


def dictionary_kinds(terms: Terms) -> Iterator[list[str]]:
    """The names of what stands above each term's likely senses, nearest first. A phrase's head stands above it."""
    lexicon = terms.space
    if not isinstance(lexicon, Lexicon):
        yield from ([] for _ in terms.readings)
        return
    weights, senses, count = array(terms.weights)[..., None], array(terms.rows), len(terms.known)
    xp, above, steps = library(weights), array(lexicon.taxonomy.above)[senses], array(lexicon.taxonomy.heights)[senses]
    above = xp.where(weights < LEAST_SHARE, -1, above)
    distances = xp.where(above < 0, xp.inf, steps - log(weights, LEAST_SHARE)).reshape(count, -1)
    order = xp.argsort(distances, stable=True)[:, :FROM_TAXONOMY]
    nearest = above.reshape(count, -1)[counting(count, order)[:, None], order].tolist()
    named = {sense for row in nearest for sense in row if sense >= 0 and sense not in lexicon.annotations.unnamed}
    name_of = {sense: lexicon.sense_name(sense) for sense in named}
    for reading, row in zip(terms.readings, nearest, strict=True):
        names = [name_of[sense] for sense in row if sense in name_of]
        yield list(dict.fromkeys([lexicon.forms[reading.entry], *names])) if names else []


class HypernymModel(Network[HypernymConfig]):
    config_type = HypernymConfig

    def __init__(self, config: HypernymConfig) -> None:
        super().__init__(config)
        self.proposer = WordLayer(config.proposer)
        self.ranker = perceptron(RANKER_INPUTS, 64, 1, 0.1)
        self.screen = None if config.screen_cut is None else perceptron(HINTS, 32, 1)
        self.stored = (
            StoredKinds(config.stored, threshold=config.threshold, top_k=config.top_k) if config.stored else None
        )
        self.column = {name: at for at, name in enumerate(config.categories)}
        self.priors = torch.nn.Buffer(torch.zeros(len(config.categories) + 1))  # log counts; the last is for any other
        self.categories: Terms | None = None

    def to_serve(self, device: torch.device) -> Self:
        use_sixteen_bits(self.proposer, device)
        return self.to(device)

    def kinds(self, space: Space, names: Iterable[str]) -> tuple[list[str], Terms]:
        """The names, with the proposer's own first, and their terms. Its own are embedded only once."""
        if self.categories is None:
            self.categories = Terms.joined([space.terms(batch) for batch in chunks(self.config.categories, 256)])
        usual, others = [n for n in names if n in self.column], [n for n in names if n not in self.column]
        terms = self.categories.take([self.column[name] for name in usual])
        return usual + others, Terms.joined([terms, space.terms(others)]) if others else terms

    def propose(self, terms: Terms, count: int = PROPOSALS) -> Proposals:
        """Kinds of each term's likeliest sense alone: the dictionary's, and then the proposer's."""
        log_chances, terms = self.proposer(terms.vectors).log_softmax(1).clamp(min=LEAST_LOG_CHANCE), terms.narrowed()
        count, other = min(count, len(self.column)), len(self.column)
        best, listed = log_chances.topk(count), list(dictionary_kinds(terms))
        guessed = (map(self.config.categories.__getitem__, row) for row in best.indices.tolist())
        names = [list(dict.fromkeys([*own, *more]))[:count] for own, more in zip(listed, guessed, strict=True)]
        chances = array(log_chances)
        columns = integers([[self.column.get(name, other) for name in row] for row in names], chances)
        facts = [(len(own), reading.listed) for own, reading in zip(listed, terms.readings, strict=True)]
        from_dictionary, is_listed = integers(facts, chances).T[..., None]
        places, is_other = counting(count, chances), columns == other
        proposed = chances[counting(len(names), chances)[:, None], columns * ~is_other]
        hints = [
            library(chances).where(is_other, LEAST_LOG_CHANCE, proposed) / 4,
            array(self.priors)[columns] / 4,
            is_other,
            places < from_dictionary,
            places / 10,
            places == 0,
            is_listed,
            array(best.values)[:, :1] / 4,
        ]
        return Proposals(terms, names, side_by_side(hints))

    def wanted(self, proposals: Proposals, *, screened: bool) -> tuple[list[int], list[int]]:
        """The rows and the places of the proposals to judge. The term's own name and slurs are left out."""
        terms, hints = proposals.terms, proposals.hints
        xp, space = library(hints), terms.space
        is_promising = xp.ones_like(hints[..., 0], dtype=xp.bool)
        if screened and self.screen:
            is_promising = array(self.screen(tensor(hints)))[..., 0] > self.config.screen_cut
            is_promising[:, 0] = True  # which for a phrase is its head
        may_offer = cache(space.may_offer)
        own = [space.forms[reading.entry] if reading.listed else reading.form.lower() for reading in terms.readings]
        cells = [
            (row, place)
            for row, place in xp.argwhere(is_promising).tolist()
            if (name := proposals.names[row][place]) != own[row] and may_offer(name)
        ]
        return [row for row, _ in cells], [place for _, place in cells]

    def judged(self, judge: EntailmentModel, proposals: Proposals, rows: list[int], places: list[int]) -> Judged:
        terms, names = proposals.terms, [proposals.names[row][place] for row, place in zip(rows, places, strict=True)]
        ordered, kinds = self.kinds(terms.space, dict.fromkeys(names))
        row_of = {name: at for at, name in enumerate(ordered)}
        cells = integers([rows, places, [row_of[name] for name in names]], proposals.hints)
        ask, size, slices = judge.judge(terms, kinds), PAIRS_AT_ONCE[terms.weights.device.type], []
        for start in range(0, len(rows), size):
            rows1, some, rows2 = cells[:, start : start + size]
            found = ask(tensor(rows1), tensor(rows2))
            upward, probabilities = found.pairing.features[0], array(found.probabilities)
            xp, hints = library(upward), proposals.hints[rows1, some, :RANKER_HINTS]
            inputs = [hints, probabilities, array(found.evidence.estimate)[:, None] / 2, *found.pairing.features]
            steps = xp.where(feature(upward, "has_path") > 0, STEPS_SCALE * feature(upward, "path_steps"), USUAL_STEPS)
            is_valid = probabilities[:, SYNONYM] < SYNONYM_CUT
            slices.append((array(found.entails), xp.concatenate(inputs, 1), steps, is_valid))
        return Judged(*(tensor(xp.concatenate(column)) for column in zip(*slices, strict=True)))

    def scores(self, judge: EntailmentModel, proposals: Proposals, *, screened: bool) -> Tensor:
        """(terms, names): `entails`, lowered for a far or rare name. It is -1 for what must not be listed."""
        scores = library(proposals.hints).full_like(proposals.hints[..., 0], -1)
        rows, places = self.wanted(proposals, screened=screened)
        if rows:
            found, readings = self.judged(judge, proposals, rows, places), proposals.terms.readings
            xp, ranker_weights = library(scores), array(self.ranker(found.inputs).sigmoid_().sqrt_())[:, 0]
            at = integers([rows, places], scores)
            has_head = integers([reading.entry > 0 and not reading.listed for reading in readings], scores)
            is_head = (has_head[at[0]] > 0) & (at[1] == 0)
            ranker_weights = xp.where(is_head, ranker_weights.clip(MIN_HEAD_WEIGHT, None), ranker_weights)
            lowered = array(found.entails) * ranker_weights * KEPT_PER_STEP ** array(found.steps)
            scores[at[0], at[1]] = xp.where(array(found.valid), lowered, -1)
        return tensor(scores)

    def discover(self, judge: EntailmentModel, terms: Terms, options: ListOptions) -> list[list[Scored]]:
        """A list that may hold low scores is not screened."""
        proposals = self.propose(as_qualities(terms), max(PROPOSALS, (options.top_k or 0) + SPARE_PROPOSALS))
        is_default, threshold = options.top_k is None and options.threshold is None, self.config.threshold
        scores = self.scores(judge, proposals, screened=is_default or (options.threshold or 0) >= threshold)
        lists = zip(proposals.names, ranked(scores, options, threshold=threshold, top_k=self.config.top_k), strict=True)
        return [[Scored(names[at], score) for at, score in best] for names, best in lists]

    def answer(
        self, judge: EntailmentModel, terms: Terms, candidates: Terms | None, options: HypernymOptions
    ) -> list[Hypernyms]:
        lists: list[list[Scored] | None]
        if candidates is None:
            lists = list(self.stored.look_up(terms, options)) if self.stored else [None] * len(terms.known)
            terms = nouns_preferred(terms)
            if missing := [row for row, kinds in enumerate(lists) if kinds is None and terms.known[row]]:
                for row, kinds in zip(missing, self.discover(judge, terms.take(missing), options), strict=True):
                    lists[row] = kinds
        else:
            lists = list(among_candidates(judge, terms, candidates, options))
        return [
            Hypernyms([term], (known and kinds) or [])
            for term, known, kinds in zip(terms.describe(), terms.known, lists, strict=True)
        ]
