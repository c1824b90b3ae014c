"""Train the default pair network on claims."""

import random
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.degree import Evidence
from lexsem.models.entailment import HYPERNYM, HYPONYM, RELATIONS, SYNONYM, EntailmentConfig, EntailmentModel
from lexsem.models.lexicon import Lexicon
from lexsem.models.network import chunks
from lexsem.models.pairing import LINKED_SHARE
from lexsem.models.space import Terms
from lexsem.models.text import key
from lexsem.models.word2attr import LayerConfig
from lexsem.training import claims, degree, doubts, memberships
from lexsem.training.claims import Claim
from lexsem.training.data import pairs, wordnet
from lexsem.training.data.exclusions import Exclusions, held_out_from_pairs
from lexsem.training.data.labels import table
from lexsem.training.evaluation.entailment import hyperlex_scores
from lexsem.training.recipe import Run, Score, Trained, fit, mixed_precision

HIDDEN_SHARE = 0.25  # of examples, shown without the taxonomy
EPOCHS, BATCH, RUNS = 11, 768, 5
HARD = 0.5  # a claim that pulls this hard is shown once an epoch
RATES = 0.07, 4
HYPERLEX_WEIGHT = 50
KIND_BIAS = 0.75  # most sampled pairs are negative, and far fewer of those that people ask about


class Examples(NamedTuple):
    """Claims as tensors. `slots` and `features` have the pairing with the taxonomy, and then without."""

    vectors: Tensor
    slots: Tensor  # (claims, 2, 2), into `vectors`
    features: Tensor  # (claims, 2, 2, FEATURES)
    relations: Tensor  # (claims, relations), true for those claimed
    numbers: Tensor  # (claims, 4): chance, weight, degree and its weight


@torch.no_grad()
def examples(model: EntailmentModel, lexicon: Lexicon, listed: list[Claim]) -> Examples:
    words = [((c.word1, c.pos, c.unlisted), (c.word2, c.pos, False)) for c in listed]
    row = {word: at for at, word in enumerate(dict.fromkeys(word for both in words for word in both))}
    readings = [lexicon.unlisted(word) if unlisted else lexicon.read(word, pos=pos) for word, pos, unlisted in row]
    terms = Terms.joined([lexicon.embed(batch) for batch in chunks(readings, 2048)])
    senses, rows = model.senses(terms), torch.tensor([[row[word] for word in both] for both in words])
    slots, features = [], []
    for chunk in rows.split(1024):
        views = [senses.pair(*chunk.T, taxonomy=taxonomy) for taxonomy in (True, False)]
        slots.append(torch.stack([view.slots.T for view in views], dim=1))
        features.append(torch.stack([view.features.transpose(0, 1) for view in views], dim=1))
    used, slots_in_used = torch.cat(slots).unique(return_inverse=True)
    numbers = torch.tensor([claim[3:7] for claim in listed])
    numbers[:, 1::2] *= torch.tensor(terms.known)[rows].all(1, keepdim=True)
    relations = torch.tensor([[name in claim.relations for name in RELATIONS] for claim in listed])
    return Examples(senses.inputs(used), slots_in_used, torch.cat(features), relations, numbers)


def judged(model: EntailmentModel, data: Examples, rows: Tensor) -> tuple[Tensor, Evidence]:
    view = (torch.rand(len(rows)) < HIDDEN_SHARE * model.training).long()
    slots, features = data.slots[rows, view].T, data.features[rows, view].transpose(0, 1)
    with mixed_precision():
        return model.forward(lambda used: F.embedding(used, data.vectors), slots, features)


def predict(model: EntailmentModel, data: Examples, rows: Tensor) -> tuple[Tensor, Tensor]:
    logits, evidence = judged(model, data, rows)
    return logits, evidence.estimate.sigmoid()


def losses(model: EntailmentModel, data: Examples, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each claim's loss, and about how hard it pulls on the weights."""
    logits, degrees = predict(model, data, rows)
    chance, weight, wanted, degree_weight = data.numbers[rows].T
    claimed, other = (
        logits.log_softmax(1).masked_fill(out, -1e4).logsumexp(1)
        for out in (~data.relations[rows], data.relations[rows])
    )
    relation_loss, miss = -(chance * claimed + (1 - chance) * other), degrees - wanted
    pull = weight * (claimed.exp() - chance).abs() + 10 * degree_weight * miss.abs()
    return weight * relation_loss + 20 * degree_weight * miss.square(), pull.detach()


class Syllabus:
    """Shows each claim as often as it is hard. One that is shown less counts for more, so the loss stays the same."""

    def __init__(self, model: EntailmentModel, data: Examples) -> None:
        self.model, self.data = model, data
        self.rates = self.next_rates = (data.numbers[:, 1] / 0.7).clamp(max=1)

    def batches(self) -> list[Tensor]:
        """A first word's claims come in a few runs, and share one pass through the attribute layer."""
        self.rates = self.next_rates.clone()
        rows = torch.repeat_interleave((self.rates + torch.rand_like(self.rates)).long())
        runs = self.data.slots[rows, 0, 0] * RUNS + torch.randint(RUNS, rows.shape)
        return list(rows[torch.rand(len(self.data.vectors) * RUNS)[runs].argsort()].split(BATCH))

    def loss(self, rows: Tensor) -> Tensor:
        values, pulls = losses(self.model, self.data, rows)
        self.next_rates[rows] = (pulls / HARD).clamp(*RATES)
        return (values / self.rates[rows]).mean()


def without_contradictions(data: Examples) -> Examples:
    """Sampled negatives are guesses. Drop those that the taxonomy contradicts in the words' usual senses."""
    linked = (data.features[:, 0, :, LINKED_SHARE] > 0.15).any(1)
    guessed = ~data.relations[:, HYPERNYM] & ~data.relations[:, SYNONYM]
    guessed |= data.numbers[:, 0] < 0.15
    data.numbers[linked & guessed & (data.numbers[:, 1] < 1), 1::2] = 0
    return data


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


def teach_degree(model: EntailmentModel, lexicon: Lexicon, listed: list[Claim], ratings: list[Claim]) -> None:
    @torch.no_grad()
    def lesson(graded: list[Claim]) -> tuple[Evidence, Tensor, Tensor]:
        data = examples(model, lexicon, graded)
        return judged(model, data, torch.arange(len(graded)))[1], data.numbers[:, 2], data.numbers[:, 3]

    assert model.grader is not None
    degree.teach_typicality(model.grader, *lesson([claim for claim in listed if claim.degree_weight >= 0.5]))
    sample = [claim for claim in listed[::8] if claim.degree_weight and not claim.pos]
    degree.teach_correction(model.grader, *lesson(ratings + sample))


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
    teach_degree(model, lexicon, listed, ratings)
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
