"""Train the default pair network on labelled pairs."""

import copy
import random
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

import torch

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.bundle import Record
from lexsem.models.engine import LexSem
from lexsem.models.entailment.judgement import HYPERNYM, HYPONYM, RELATIONS
from lexsem.models.entailment.model import EntailmentConfig, EntailmentModel
from lexsem.models.papers.word2attr import LayerConfig
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key
from lexsem.training.data import pairs, wordnet
from lexsem.training.data.exclusions import Exclusions, held_out_from_pairs
from lexsem.training.data.labels import table
from lexsem.training.entailment import (
    degree,
    joint,
    memberships,
    near_misses,
    pair_sources,
    people,
    unlisted_negatives,
    wordnet_pairs,
)
from lexsem.training.entailment.fine_tuning import coarsen, fine_tune
from lexsem.training.entailment.labelled_pairs import LabelledPair, hypernyms_by_term, rated
from lexsem.training.entailment.training_set import (
    MIN_RATE,
    HardExampleSampler,
    TrainingSet,
    featurise,
    ignore_contradicted,
)
from lexsem.training.evaluation.entailment import ablated, hyperlex_scores
from lexsem.training.recipe import Run, Score, Trained, fit

DATA = ["wordnet", "labels", "hyperlex", "semeval2018_task9", "gajbhiye", "tratz2011", "brysbaert", "wordfreq",
        "shopify", "mesh", "mondo", "onet"]  # fmt: skip
EPOCHS = 9
HYPERLEX_WEIGHT = 50
LAST_STEPS, REPLAYED, CERTAIN_REPEATS, DRIFT_WEIGHT = 1200, 60_000, 2, 1.0  # in `recalibrated`
NEAR_MISS_WEIGHT = 0.3  # after the first stage. A tree files by topic too, and at full weight blurs everyday kinds
HYPERNYM_BIAS = 0.5  # most sampled pairs are negative, and far fewer of those that people ask about


def gather(lexicon: Lexicon, excluded: Exclusions, seed: int) -> list[LabelledPair]:
    """Every labelled pair. Where several sources label one pair, the most trusted one stands."""
    rng = random.Random(seed)

    @cache
    def spelled(term: str) -> str:
        return lexicon.aliases.get(key(term), (key(term),))[0]

    @cache
    def is_test_compound(term: str) -> bool:
        return " " in term and not lexicon.find(term)[0] and not excluded.allows_compound(*term.rsplit(" ", 1))

    barred = excluded | Exclusions(
        frozenset((spelled(a), spelled(b)) for a, b in excluded.pairs),
        terms=frozenset(map(spelled, excluded.terms)),
        queries=frozenset(map(spelled, excluded.queries)),
    )

    def allowed(source: Iterable[LabelledPair]) -> list[LabelledPair]:
        """Applied before pairs are derived from others too, or a test pair would return as (red dog, pet)."""
        return [
            pair
            for pair in source
            if barred.allows_pair(spelled(pair.word1), spelled(pair.word2))
            if not (is_test_compound(pair.word1) or is_test_compound(pair.word2))
        ]

    listed = allowed(pair_sources.from_lists(rng))
    graded = allowed(memberships.stated())
    hypernyms = hypernyms_by_term(listed + graded)
    from_wordnet = allowed(wordnet_pairs.sample(lexicon, rng))
    most_trusted_first = [
        [*pair_sources.from_ratings(), *listed, *graded],
        list(pair_sources.from_judged_pairs()),
        [
            *pair_sources.from_compounds(hypernyms),
            *pair_sources.from_generated_phrases(hypernyms, rng),
            *unlisted_negatives.misleading_heads(lexicon, hypernyms),
        ],
        [*from_wordnet, *unlisted_negatives.read_as_unlisted(lexicon, from_wordnet, hypernyms, rng)],
        list(memberships.omitted()),
        list(pair_sources.from_public_sets(lexicon)),
        [*pair_sources.inferred(hypernyms, rng), *memberships.distant_categories(hypernyms, rng)],
    ]
    gathered: list[LabelledPair] = []
    already_labelled: set[tuple[str, str]] = set()
    for source in most_trusted_first:
        for pair in allowed(source):
            if pair.words not in already_labelled and spelled(pair.word1) != spelled(pair.word2):
                gathered.append(pair)
        already_labelled.update(pair.words for pair in source)
    return gathered


def untrained(lexicon: Lexicon) -> EntailmentModel:
    synsets = wordnet.read().synsets
    antonyms = [
        (sense, other)
        for sense, synset in enumerate(synsets)
        for other in synset.links.get(wordnet_pairs.ANTONYM_LINK, [])
    ]
    opposites = lexicon.taxonomy.link_keys(*torch.tensor(antonyms).T).unique()
    config = EntailmentConfig(
        attribute_layer=LayerConfig(dimensions=lexicon.dimensions, hidden=1024, outputs=192, dropout=0.1),
        inputs="z",
        hidden=192,
        relations=list(RELATIONS),
        extra=64,
        overlap=128,
        graded=True,
        opposites=len(opposites),
    )
    model = EntailmentModel(config)
    model.opposites.copy_(opposites)
    return model


class Pairs(NamedTuple):
    labelled: list[LabelledPair]
    near_misses_from: int  # the index in `labelled` of the first near miss. All after it are near misses too
    ratings: list[LabelledPair]  # HyperLex's, which only `degree` learns from
    excluded: Exclusions


def training_pairs(run: Run, split: Literal["random", "lexical"], excluded: Exclusions) -> Pairs:
    """No stage sees the development pairs."""
    lexicon = lexicon_of(run)
    hyperlex = [pair for pair in pairs.hyperlex(split, "train") if excluded.allows_pair(*pair.words)]
    ratings = [
        rated(pair.word1, pair.word2, rating=pair.score or 0, pos=pair.pos, degree_weight=HYPERLEX_WEIGHT)
        for pair in hyperlex
    ]
    tuning = [pair for pair, _ in pairs.checked_pairs(part="dev", filtered=False)] + pairs.hyperlex(split, "dev")
    excluded |= Exclusions.of(
        pairs=[pair.words for pair in tuning + hyperlex], terms=[row[0] for row in table("modern_dev")]
    )
    labelled = gather(lexicon, excluded, run.seed)
    return Pairs(labelled + near_misses.gather(lexicon, labelled, excluded, run.seed), len(labelled), ratings, excluded)


def lexicon_of(run: Run) -> Lexicon:
    assert isinstance(run.space, Lexicon)
    return run.space


def with_lighter_near_misses(sampler: HardExampleSampler, start: int) -> HardExampleSampler:
    """Those that are certain, since our own tables state them, keep their weight."""
    factors = torch.where(sampler.data.probability[start:] < 1, NEAR_MISS_WEIGHT, 1)
    sampler.data.weight[start:] *= factors
    sampler.next_rates[start:] = (sampler.next_rates[start:] * factors).clamp(min=MIN_RATE)
    return sampler


def first_stage(run: Run, taught: Pairs) -> HardExampleSampler:
    """The sampler holds the trained network, which reads no attributes as yet."""
    model = untrained(lexicon_of(run))
    data = featurise(model, lexicon_of(run), taught.labelled)
    ignore_contradicted(data)
    sampler = HardExampleSampler(model, data)
    fit(
        model,
        "entailment",
        batches=sampler.batches,
        loss=sampler.loss,
        epochs=EPOCHS,
        rate=2.5e-3,
        decay=0.07,
        anneal=True,
    )
    return with_lighter_near_misses(sampler, taught.near_misses_from)


def calibrated(model: EntailmentModel) -> EntailmentModel:
    model.network.semantic_layer.output.bias.data[[HYPERNYM, HYPONYM]] += HYPERNYM_BIAS
    return model


def recalibrated(model: EntailmentModel, data: TrainingSet, near_misses_from: int) -> EntailmentModel:
    """HYPERNYM_BIAS makes near misses pass as kinds, so train on those again, and keep the other answers."""
    replayed = data.weight[:near_misses_from].square().multinomial(REPLAYED, replacement=True)
    rows = torch.arange(near_misses_from, len(data))
    rows = rows.repeat_interleave(torch.where(data.probability[rows] < 1, 1, CERTAIN_REPEATS))
    return fine_tune(
        model,
        data,
        rows,
        data.take(replayed),
        steps=LAST_STEPS,
        batch_size=256,
        drift_weight=DRIFT_WEIGHT,
        replay_share=1,
    )


def finished(run: Run, model: EntailmentModel, taught: Pairs, data: TrainingSet) -> EntailmentModel:
    """The stages after joint training."""
    degree.fit_grader(calibrated(model), lexicon_of(run), taught.labelled, taught.ratings)
    model = recalibrated(model, data, taught.near_misses_from)
    model = people.teach(model, lexicon_of(run), taught.labelled, taught.excluded, run.seed)
    coarsen(model.network.attribute_layer)
    return model


def learn(run: Run, split: Literal["random", "lexical"], excluded: Exclusions) -> EntailmentModel:
    """For a separate run, which leaves the bundle's attribute layer as it is."""
    taught, attributes = training_pairs(run, split, excluded), run.bundle.network("attributes", AttributeModel)
    base = first_stage(run, taught)
    return finished(run, joint.learn(base, attributes), taught, base.data)


def ablations(run: Run, base: HardExampleSampler, whole: EntailmentModel) -> Iterator[Score]:
    """Straight after the second stage: as it is, without attributes, and with their layer left as pre-trained."""
    attributes, bundle = run.bundle.network("attributes", AttributeModel), run.bundle.only(*run.bundle.records)
    for name, model in (
        ("With joint training", copy.deepcopy(whole)),
        ("Without joint training", joint.learn(base, attributes, frozen=True)),
        ("Without attributes", joint.learn_without_attributes(base)),
    ):
        bundle.put("entailment", calibrated(model), Record())
        yield from (
            score._replace(measure=f"{name}: {score.measure}") for score in ablated(LexSem(bundle, device="cpu"))
        )


def cross_validated(run: Run) -> list[Score]:
    """No pair from any source may hold a word of the lexical test split."""
    words = Exclusions.of(terms=[word for pair in pairs.hyperlex("lexical", "test") for word in pair.words])
    return hyperlex_scores(learn(run, "lexical", held_out_from_pairs() | words), run.space, "lexical")


def train(run: Run) -> Trained:
    """Joint training moves the attribute layer a little, so this replaces the bundle's `attributes` part too."""
    scores = cross_validated(run) if run.cross_validate else []
    torch.manual_seed(run.seed)
    taught = training_pairs(run, "random", held_out_from_pairs())
    attributes = run.bundle.network("attributes", AttributeModel)
    base = first_stage(run, taught)
    model = joint.learn(base, attributes)
    if run.cross_validate:
        scores += ablations(run, base, model)
    model = finished(run, model, taught, base.data)
    run.bundle.put("attributes", attributes, run.bundle.records["attributes"])
    return Trained(model, DATA, scores)
