"""Train the default pair network on claims."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from lexsem.models.entailment import HYPERNYM, HYPONYM, RELATIONS, EntailmentConfig, EntailmentModel
from lexsem.models.lexicon import Lexicon
from lexsem.models.pairing import OF_TERMS, Side, pair, sense_inputs
from lexsem.models.space import Terms
from lexsem.models.word2attr import LayerConfig
from lexsem.training import claims
from lexsem.training.claims import Claim
from lexsem.training.data import pairs
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.labels import table
from lexsem.training.evaluation.entailment import hyperlex_scores
from lexsem.training.recipe import Run, Score, Trained, chunks, fit, mixed_precision, shuffled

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
        logits, degrees = model(x1, x2, data.features[rows, view])
    return logits, degrees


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
    guessed = ~data.relations[:, RELATIONS.index("hypernym")] & ~data.relations[:, RELATIONS.index("synonym")]
    guessed |= data.numbers[:, 0] < 0.15
    data.numbers[linked & guessed & (data.numbers[:, 1] < 1), 1::2] = 0
    return data


def learn(run: Run, split: Literal["random", "lexical"], excluded: Exclusions) -> EntailmentModel:
    lexicon = run.space
    assert isinstance(lexicon, Lexicon)
    checks = [
        claims.rated(p.word1, p.word2, p.score or 0, p.pos, 1.5)
        for p in pairs.hyperlex(split, "dev")
        if excluded.allows_pair(*p[:2])
    ]
    tuning = [pair[:2] for pair, _ in pairs.checked_pairs(part="dev", filtered=False)] + [claim[:2] for claim in checks]
    excluded |= Exclusions.of(pairs=tuning, terms=[row[0] for row in table("modern_dev")])
    listed = [
        c for c in claims.gather(lexicon, pairs.hyperlex(split, "train"), run.seed) if excluded.allows_pair(*c[:2])
    ]
    held = torch.tensor([c.pos is None and claims.is_development(c.word1) for c in listed] + [True] * len(checks))
    data = without_contradictions(examples(lexicon, listed + checks))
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
