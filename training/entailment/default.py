"""Train the default pair network on claims."""

import random
from collections.abc import Iterable
from functools import cache
from typing import Literal

import torch

from lexsem.models.entailment.model import HYPERNYM, HYPONYM, RELATIONS, EntailmentConfig, EntailmentModel
from lexsem.models.papers.word2attr import LayerConfig
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key
from lexsem.training.data import pairs, wordnet
from lexsem.training.data.exclusions import Exclusions, held_out_from_pairs
from lexsem.training.data.labels import table
from lexsem.training.entailment import claims, degree, doubts, memberships
from lexsem.training.entailment.claims import Claim
from lexsem.training.entailment.examples import Syllabus, examples, without_contradictions
from lexsem.training.evaluation.entailment import hyperlex_scores
from lexsem.training.recipe import Run, Score, Trained, fit

EPOCHS = 11
HYPERLEX_WEIGHT = 50
KIND_BIAS = 0.75  # most sampled pairs are negative, and far fewer of those that people ask about


def gather(lexicon: Lexicon, excluded: Exclusions, seed: int) -> list[Claim]:
    """All claims. Where sources speak of one pair, the more trusted one stands."""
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

    def allowed(source: Iterable[Claim]) -> list[Claim]:
        """Applied before claims are derived from others too, or a test pair would return as (red dog, pet)."""
        return [
            claim
            for claim in source
            if barred.allows_pair(spelled(claim.word1), spelled(claim.word2))
            if not (is_test_compound(claim.word1) or is_test_compound(claim.word2))
        ]

    listed, graded = allowed(claims.from_lists(rng)), allowed(memberships.stated())
    kinds = claims.closure(listed + graded)
    dictionary = allowed(claims.from_wordnet(lexicon, rng))
    sources = [
        [*claims.from_ratings(), *listed, *graded],
        list(claims.from_verdicts()),
        [*claims.from_phrases(kinds, rng), *doubts.misleading_heads(lexicon, kinds)],
        dictionary + list(doubts.as_new_words(lexicon, dictionary, kinds, rng)),
        list(memberships.omitted()),
        list(claims.from_public_sets(lexicon)),
        [*claims.inferred(kinds, rng), *memberships.far_fetched(kinds, rng)],
    ]
    gathered: list[Claim] = []
    spoken: set[tuple[str, str]] = set()
    for source in sources:
        gathered += [c for c in allowed(source) if c[:2] not in spoken and spelled(c.word1) != spelled(c.word2)]
        spoken.update(claim[:2] for claim in source)
    return gathered


def untrained(lexicon: Lexicon) -> EntailmentModel:
    synsets = wordnet.read().synsets
    antonyms = [(sense, other) for sense, synset in enumerate(synsets) for other in synset.links.get("!", [])]
    opposites = lexicon.taxonomy.link_keys(*torch.tensor(antonyms).T).unique()
    config = EntailmentConfig(
        attribute_layer=LayerConfig(dimensions=lexicon.dimensions, hidden=1024, outputs=192, dropout=0.1),
        inputs="z",
        hidden=192,
        relations=list(RELATIONS),
        extra=64,
        graded=True,
        opposites=len(opposites),
    )
    model = EntailmentModel(config)
    model.opposites.copy_(opposites)
    return model


def learn(run: Run, split: Literal["random", "lexical"], excluded: Exclusions) -> EntailmentModel:
    """HyperLex is kept for the second stage, and the development pairs from both."""
    lexicon = run.space
    assert isinstance(lexicon, Lexicon)
    hyperlex = [pair for pair in pairs.hyperlex(split, "train") if excluded.allows_pair(*pair[:2])]
    ratings = [claims.rated(pair.word1, pair.word2, pair.score or 0, pair.pos, HYPERLEX_WEIGHT) for pair in hyperlex]
    tuning = [pair for pair, _ in pairs.checked_pairs(part="dev", filtered=False)] + pairs.hyperlex(split, "dev")
    excluded |= Exclusions.of(
        pairs=[pair[:2] for pair in tuning + hyperlex], terms=[row[0] for row in table("modern_dev")]
    )
    listed = gather(lexicon, excluded, run.seed)
    model = untrained(lexicon)
    syllabus = Syllabus(model, without_contradictions(examples(model, lexicon, listed)))
    fit(
        model,
        "entailment",
        batches=syllabus.batches,
        loss=syllabus.loss,
        epochs=EPOCHS,
        rate=2.5e-3,
        decay=0.07,
        anneal=True,
    )
    model.network.semantic_layer.output.bias.data[[HYPERNYM, HYPONYM]] += KIND_BIAS
    degree.teach(model, lexicon, listed, ratings)
    return model


def cross_validated(run: Run) -> list[Score]:
    """No pair from any source may hold a word of the lexical test split."""
    words = Exclusions.of(terms=[word for pair in pairs.hyperlex("lexical", "test") for word in pair[:2]])
    return hyperlex_scores(learn(run, "lexical", held_out_from_pairs() | words), run.space, "lexical")


def train(run: Run) -> Trained:
    scores = cross_validated(run) if run.cross_validate else []
    torch.manual_seed(run.seed)
    data = ["wordnet", "labels", "hyperlex", "semeval2018_task9", "gajbhiye", "tratz2011", "brysbaert", "wordfreq"]
    return Trained(learn(run, "random", held_out_from_pairs()), data, scores)
