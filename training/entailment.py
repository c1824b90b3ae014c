"""Train the default pair network on claims."""

import random
from collections.abc import Iterable
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment import HYPERNYM, HYPONYM, RELATIONS, SYNONYM, EntailmentConfig, EntailmentModel
from lexsem.models.lexicon import Lexicon
from lexsem.models.network import chunks
from lexsem.models.pairing import OF_TERMS, Side, pair, sense_inputs
from lexsem.models.space import Terms
from lexsem.models.text import key
from lexsem.models.word2attr import LayerConfig
from lexsem.training import claims, doubts
from lexsem.training.claims import Claim
from lexsem.training.data import pairs
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.labels import table
from lexsem.training.evaluation.entailment import hyperlex_scores
from lexsem.training.recipe import Run, Score, Trained, fit, mixed_precision, shuffled

HIDDEN_SHARE = 0.25  # of examples, shown without the taxonomy
EPOCHS = 6
KIND_BIAS = 0.8  # most sampled pairs are negative, and far fewer of those that people ask about


class Examples(NamedTuple):
    """Claims as tensors. `slots` and `features` have the pairing with the taxonomy, and then without."""

    vectors: Tensor
    slots: Tensor  # (claims, 2, 2), into `vectors`
    features: Tensor  # (claims, 2, 2, FEATURES)
    relations: Tensor  # (claims, relations), true for those claimed
    numbers: Tensor  # (claims, 4): chance, weight, degree and its weight


@torch.no_grad()
def examples(lexicon: Lexicon, listed: list[Claim]) -> Examples:
    words = [((c.word1, c.pos, c.unlisted), (c.word2, c.pos, False)) for c in listed]
    row = {word: at for at, word in enumerate(dict.fromkeys(word for both in words for word in both))}
    readings = [lexicon.unlisted(word) if unlisted else lexicon.read(word, pos=pos) for word, pos, unlisted in row]
    terms = Terms.joined([lexicon.embed(batch) for batch in chunks(readings, 2048)])
    side, rows = Side.of(terms), torch.tensor([[row[word] for word in both] for both in words])
    slots, features = [], []
    for chunk in rows.split(1024):
        views = [pair(lexicon, side, side, *chunk.T, taxonomy=taxonomy) for taxonomy in (True, False)]
        slots.append(torch.stack([torch.stack(view[:2], dim=1) for view in views], dim=1))
        features.append(torch.stack([view.features for view in views], dim=1))
    used, slots_in_used = torch.cat(slots).unique(return_inverse=True)
    numbers = torch.tensor([claim[3:7] for claim in listed])
    numbers[:, 1::2] *= torch.tensor(terms.known)[rows].all(1, keepdim=True)
    relations = torch.tensor([[name in claim.relations for name in RELATIONS] for claim in listed])
    return Examples(sense_inputs(terms, used), slots_in_used, torch.cat(features), relations, numbers)


def predict(model: EntailmentModel, data: Examples, rows: Tensor) -> tuple[Tensor, Tensor]:
    view = (torch.rand(len(rows)) < HIDDEN_SHARE * model.training).long()
    with mixed_precision():
        x1, x2 = model.network.features(data.vectors[data.slots[rows, view].T])[0]
        logits, evidence = model(x1, x2, data.features[rows, view])
        return logits, model.grade(evidence)


def loss(model: EntailmentModel, data: Examples, rows: Tensor) -> Tensor:
    logits, degrees = predict(model, data, rows)
    chance, weight, degree, degree_weight = data.numbers[rows].T
    claimed, other = (
        logits.log_softmax(1).masked_fill(out, -1e4).logsumexp(1)
        for out in (~data.relations[rows], data.relations[rows])
    )
    relation_loss = -(chance * claimed + (1 - chance) * other)
    return torch.mean(weight * relation_loss + 20 * degree_weight * (degrees - degree).square())


def without_contradictions(data: Examples) -> Examples:
    """Sampled negatives are guesses. Drop those that the taxonomy contradicts in the words' usual senses."""
    linked = (data.features[:, 0, :, OF_TERMS + 5] > 0.15).any(1)
    guessed = ~data.relations[:, HYPERNYM] & ~data.relations[:, SYNONYM]
    guessed |= data.numbers[:, 0] < 0.15
    data.numbers[linked & guessed & (data.numbers[:, 1] < 1), 1::2] = 0
    return data


def gather(lexicon: Lexicon, excluded: Exclusions, seed: int) -> list[Claim]:
    """All claims. Where sources speak of one pair, the more trusted one stands."""
    rng = random.Random(seed)

    def spelled(term: str) -> str:
        return lexicon.aliases.get(key(term), (term,))[0]

    def is_test_compound(term: str) -> bool:
        return " " in term and not lexicon.find(term)[0] and not excluded.allows_compound(*term.rsplit(" ", 1))

    respelled = Exclusions.of([(spelled(a), spelled(b)) for a, b in excluded.pairs], terms=map(spelled, excluded.terms))

    def allowed(source: Iterable[Claim]) -> list[Claim]:
        """Applied before claims are derived from others too, or a test pair would return as (red dog, pet)."""
        return [
            claim
            for claim in source
            if excluded.allows_pair(*claim[:2]) and respelled.allows_pair(*map(spelled, claim[:2]))
            if not any(map(is_test_compound, claim[:2]))
        ]

    listed = allowed(claims.from_lists(rng))
    kinds = claims.closure(listed)
    dictionary = allowed(claims.from_wordnet(lexicon, rng))
    sources = [
        [*claims.from_ratings(), *listed],
        list(claims.from_verdicts()),
        [*claims.from_phrases(kinds, rng), *doubts.misleading_heads(lexicon, kinds)],
        dictionary + list(doubts.as_new_words(lexicon, dictionary, kinds, rng)),
        list(claims.from_public_sets(lexicon)),
        list(claims.inferred(kinds, rng)),
    ]
    gathered: list[Claim] = []
    for source in sources:
        spoken = {claim[:2] for claim in gathered}
        gathered += [c for c in allowed(source) if c[:2] not in spoken and key(c.word1) != key(c.word2)]
    return gathered


def regrade(model: EntailmentModel, data: Examples) -> None:
    """Refit `degree`'s last step on pairs that are new to the network, to learn how far to trust it there."""
    assert model.grader is not None
    grader, (degree, weight) = model.grader, data.numbers[:, 2:].T
    with torch.no_grad():
        x1, x2 = model.network.features(data.vectors[data.slots[:, 0].T])[0]
        _, inputs = model(x1, x2, data.features[:, 0])
    fit(
        grader,
        "degree",
        batches=lambda: weight.multinomial(128 * 100, replacement=True).split(128),
        loss=lambda rows: F.mse_loss(model.grade(inputs[rows]), degree[rows]),
        epochs=2,
        rate=5e-3,
        decay=0.1,
        anneal=True,
    )


def learn(run: Run, split: Literal["random", "lexical"], excluded: Exclusions) -> EntailmentModel:
    """HyperLex is kept for the second stage, and the development pairs from both."""
    lexicon = run.space
    assert isinstance(lexicon, Lexicon)
    hyperlex = [pair for pair in pairs.hyperlex(split, "train") if excluded.allows_pair(*pair[:2])]
    ratings = [claims.rated(pair.word1, pair.word2, pair.score or 0, pair.pos, 4) for pair in hyperlex]
    tuning = [pair for pair, _ in pairs.checked_pairs(part="dev", filtered=False)] + pairs.hyperlex(split, "dev")
    excluded |= Exclusions.of(
        pairs=[pair[:2] for pair in tuning + hyperlex], terms=[row[0] for row in table("modern_dev")]
    )
    listed = gather(lexicon, excluded, run.seed)
    held = torch.tensor([claims.is_development(claim.word1) for claim in listed])
    data = without_contradictions(examples(lexicon, listed))
    train, development = (~held & (data.numbers[:, 1] > 0)).nonzero()[:, 0], held.nonzero()[:, 0]
    layer = LayerConfig(dimensions=lexicon.dimensions, hidden=1024, outputs=192, dropout=0.1)
    config = EntailmentConfig(
        attribute_layer=layer, inputs="z", hidden=192, relations=list(RELATIONS), extra=64, graded=True
    )
    model = EntailmentModel(config)
    fit(
        model,
        "entailment",
        batches=lambda: shuffled(len(train), 512),
        loss=lambda rows: loss(model, data, train[rows]),
        quality=lambda: -loss(model, data, development).item(),
        epochs=EPOCHS,
        rate=2e-3,
        decay=0.05,
        anneal=True,
    )
    model.network.semantic_layer.output.bias.data[[HYPERNYM, HYPONYM]] += KIND_BIAS
    typicality = [
        claim for claim in listed if claims.is_development(claim.word1) and claim.degree_weight and not claim.pos
    ]
    regrade(model, examples(lexicon, ratings + typicality))
    return model


def cross_validated(run: Run) -> list[Score]:
    """No pair from any source may hold a word of the lexical test split."""
    words = Exclusions.of(terms=[word for pair in pairs.hyperlex("lexical", "test") for word in pair[:2]])
    return hyperlex_scores(learn(run, "lexical", held_out() | words), run.space, "lexical")


def train(run: Run) -> Trained:
    scores = cross_validated(run) if run.cross_validate else []
    torch.manual_seed(run.seed)
    data = ["wordnet", "labels", "hyperlex", "semeval2018_task9", "gajbhiye", "tratz2011", "brysbaert", "wordfreq"]
    return Trained(learn(run, "random", held_out()), data, scores)
