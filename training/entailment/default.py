"""Train the default pair network on labelled pairs."""

import random
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

import torch

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.bundle import Record
from lexsem.models.engine import LexSem
from lexsem.models.entailment.judgement import HYPERNYM, RELATIONS, SYNONYM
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
from lexsem.training.entailment.fine_tuning import coarsen, fine_tune, repeats_by_error
from lexsem.training.entailment.labelled_pairs import LabelledPair, hypernyms_by_term, rated, telling_sample
from lexsem.training.entailment.training_set import (
    HardExampleSampler,
    featurise,
    hidden_matrices,
    ignore_contradicted,
)
from lexsem.training.evaluation.entailment import ablated, hyperlex_scores
from lexsem.training.recipe import Run, Score, Trained, fit

DATA = ["wordnet", "labels", "hyperlex", "semeval2018_task9", "gajbhiye", "tratz2011", "brysbaert", "wordfreq",
        "shopify", "mesh", "mondo", "onet"]  # fmt: skip
EPOCHS = 6
HYPERLEX_WEIGHT = 50
# Added to the logits. Most sampled pairs are negative, and far fewer of those that people ask about.
ASKED_ODDS = {"hypernym": 1.2, "hyponym": 1.2, "unrelated": -0.7}
LAST_STEPS, REPLAYED, DRIFT_WEIGHT = 1200, 150_000, 10  # in `rehearsed`
STATED_WEIGHT = 0.8  # a negative of this weight was listed as a tempting mistake, and not sampled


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
    public = allowed(pair_sources.from_public_sets(lexicon))
    most_trusted_first = [
        [*pair_sources.from_ratings(), *listed, *graded],
        list(pair_sources.from_judged_pairs()),
        [
            *pair_sources.from_compounds(hypernyms, rng),
            *pair_sources.from_generated_phrases(hypernyms, rng),
            *unlisted_negatives.misleading_heads(lexicon, hypernyms),
        ],
        [*from_wordnet, *unlisted_negatives.read_as_unlisted(lexicon, from_wordnet, hypernyms, rng)],
        list(memberships.omitted()),
        public,
        [*pair_sources.inferred(hypernyms, rng), *memberships.distant_categories(hypernyms, rng)],
        [*wordnet_pairs.from_definitions(lexicon), *wordnet_pairs.at_random(lexicon, rng)],
        list(pair_sources.against_other_lists(public, rng)),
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
        refits_heads=True,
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


def raise_odds(sampler: HardExampleSampler, near_misses_from: int) -> None:
    """Of a kind, from here on. Near misses are already what people ask about, so training brings theirs down again."""
    offsets = torch.tensor([ASKED_ODDS.get(name, 0) for name in RELATIONS])
    sampler.model.network.semantic_layer.output.bias.data[: len(RELATIONS)] += offsets
    data = sampler.data
    is_negative = ~data.relations[:, [HYPERNYM, SYNONYM]].any(1) & (data.probability == 1)
    is_near_miss = is_negative & (data.weight >= STATED_WEIGHT)
    is_near_miss[near_misses_from:] = True
    sampler.offsets[~is_near_miss] = offsets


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
        rate=4e-3,
        decay=0.07,
        anneal=True,
        by_muon=hidden_matrices(model),
    )
    raise_odds(sampler, taught.near_misses_from)
    return sampler


def rehearsed(run: Run, model: EntailmentModel, taught: Pairs) -> EntailmentModel:
    """Our tables' near misses are certain, and few beside the trees'. So teach those that are still wrong again."""
    lexicon, rng = lexicon_of(run), random.Random(run.seed)
    stated = [pair for pair in taught.labelled[taught.near_misses_from :] if pair.probability == 1]
    kept = telling_sample(taught.labelled, REPLAYED, rng)
    data, replay = (featurise(model, lexicon, each) for each in (stated, kept))
    rows = torch.repeat_interleave(repeats_by_error(model, data))
    return fine_tune(model, data, rows, replay, steps=LAST_STEPS, batch_size=128, drift_weight=DRIFT_WEIGHT)


def finished(run: Run, model: EntailmentModel, taught: Pairs) -> EntailmentModel:
    """The stages after joint training."""
    degree.fit_grader(model, lexicon_of(run), taught.labelled, taught.ratings)
    model = people.teach(rehearsed(run, model, taught), lexicon_of(run), taught.labelled, taught.excluded, run.seed)
    coarsen(model.network.attribute_layer)
    return model


def learn(run: Run, split: Literal["random", "lexical"], excluded: Exclusions) -> EntailmentModel:
    """For a separate run, which leaves the bundle's attribute layer as it is."""
    taught, attributes = training_pairs(run, split, excluded), run.bundle.network("attributes", AttributeModel)
    return finished(run, joint.learn(first_stage(run, taught), attributes), taught)


def ablations(run: Run, base: HardExampleSampler, whole: EntailmentModel) -> Iterator[Score]:
    """Straight after the second stage: as it is, without attributes, and with their layer left as pre-trained."""
    attributes, bundle = run.bundle.network("attributes", AttributeModel), run.bundle.only(*run.bundle.records)
    for name, model in (
        ("With joint training", whole),
        ("Without joint training", joint.learn(base, attributes, frozen=True)),
        ("Without attributes", joint.learn_without_attributes(base)),
    ):
        bundle.put("entailment", model, Record())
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
    model = finished(run, model, taught)
    run.bundle.put("attributes", attributes, run.bundle.records["attributes"])
    return Trained(model, DATA, scores)
