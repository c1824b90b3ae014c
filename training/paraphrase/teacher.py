"""A kernel ridge regression that spreads our labels to many more compounds, for the served network to learn from.

It knows more of each noun than that network is given: all of its senses' dimensions, and its attributes. Its
answers are blended with those of the paraphraser that the bundle already has, if any. That one knows more of
people's wordings than our labels do.
"""

import random
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.paraphrase.model import COPULA, ParaphraseModel
from lexsem.models.paraphrase.nouns import flattened
from lexsem.models.runtime.network import chunks
from lexsem.training.algebra import principal_axes
from lexsem.training.data.compounds import Compound
from lexsem.training.data.exclusions import held_out
from lexsem.training.paraphrase.evidence import Example
from lexsem.training.paraphrase.fillers import is_preposition, middle, template_name
from lexsem.training.paraphrase.templates import network_inputs
from lexsem.training.recipe import Run

INPUT_WEIGHT, SENSE_WEIGHT, ATTRIBUTE_WEIGHT = 0.8, 0.3, 0.3  # of each cosine, in the likeness of two nouns
ATTRIBUTE_AXES = 128
PENALTY = 0.5
WRONG_TARGET = -0.1
BATCH = 512
KEPT = 24  # templates for each compound
NEIGHBOURS = 20
EARLIER_SHARE = 0.4  # of the specific templates' probability
PEOPLES_WEIGHT, UNWRITTEN_CHANCE = 0.7, 0.02  # in `in_peoples_words`
LEAST_COPULA = 0.08  # plain adjectives are many, and lend a little `H that is M` to every compound
REFUTED = -0.003  # a prediction below this overrules the earlier network


def kernel_ridge(
    nouns: tuple[Tensor, Tensor], known: Tensor, targets: Tensor, asked: Tensor, penalty: Tensor | float
) -> Iterator[Tensor]:
    """Predictions for `asked`, in batches. It and `known` have rows of (a modifier's row, a head's row) of `nouns`."""
    distinct = [rows.unique(return_inverse=True) for rows in known.T]
    seen = [(vectors[rows].T, places) for vectors, (rows, places) in zip(nouns, distinct, strict=True)]
    grams = [((vectors @ others - 1).exp_(), places) for vectors, (others, places) in zip(nouns, seen, strict=True)]

    def kernel(pairs: Tensor) -> Tensor:
        by_modifier, by_head = (
            gram[rows].gather(1, places.expand(len(rows), -1))
            for (gram, places), rows in zip(grams, pairs.T, strict=True)
        )
        return by_head.mul_(by_modifier)

    gram = torch.cat([kernel(pairs) for pairs in known.split(BATCH)])
    gram.diagonal().add_(penalty)
    weights = torch.cholesky_solve(targets, torch.linalg.cholesky(gram))
    return (kernel(pairs) @ weights for pairs in asked.split(BATCH))


@torch.no_grad()
def noun_vectors(run: Run, model: ParaphraseModel, nouns: Sequence[str], pos: str | None) -> Tensor:
    """Vectors whose product is the likeness of two nouns."""
    attributes = run.bundle.network("attributes", AttributeModel)
    batches = (run.space.terms(batch, pos) for batch in chunks(nouns, 2048))
    parts = [(model.nouns(terms), flattened(terms), attributes.built_in_scores(terms).sqrt()) for terms in batches]
    inputs, senses, scores = map(torch.cat, zip(*parts, strict=True))
    scores = (scores - scores.mean(0)) @ principal_axes(scores[:: 1 + len(scores) // 4096], ATTRIBUTE_AXES)
    weighted = (inputs, INPUT_WEIGHT), (senses - senses.mean(0), SENSE_WEIGHT), (scores, ATTRIBUTE_WEIGHT)
    return torch.cat([F.normalize(vectors) * weight**0.5 for vectors, weight in weighted], dim=1)


def variations(run: Run, model: ParaphraseModel, compounds: list[Compound], nouns: list[str]) -> list[Compound]:
    """Each compound with its modifier, and then its head, replaced by one of the `nouns` that are most like it."""
    words = sorted({word for compound in compounds for word in compound})
    with torch.no_grad():
        vectors, others = (model.nouns(run.space.terms(listed)) for listed in (words, nouns))
    nearest = torch.cat([(batch @ others.T).topk(NEIGHBOURS).indices for batch in vectors.split(1024)])
    neighbours = {word: [nouns[at] for at in row] for word, row in zip(words, nearest.tolist(), strict=True)}
    rng = random.Random(run.seed)
    varied = [(rng.choice(neighbours[modifier]), head) for modifier, head in compounds]
    varied += [(modifier, rng.choice(neighbours[head])) for modifier, head in compounds]
    return [compound for compound in varied if held_out().allows_compound(*compound)]


def earlier_network(run: Run) -> ParaphraseModel | None:
    """The default paraphraser that this run replaces, if it was trained on the same lexicon."""
    records = run.bundle.records
    record = records.get("paraphrase")
    is_usable = record and record.preset == "default" and record.space == records[run.bundle.space_name].sha256
    return run.bundle.network("paraphrase", ParaphraseModel) if is_usable else None


@torch.no_grad()
def with_earlier(
    run: Run, earlier: ParaphraseModel, asked: list[Compound], names: list[str], batches: Iterator[Tensor]
) -> Iterator[Tensor]:
    """Give a share of each prediction's specific templates to the earlier network's answer at w_l = 0."""
    column = {name: at for at, name in enumerate(names)}
    spellings = (template_name(middle(template.name)) or template.name for template in earlier.config.templates)
    columns = torch.tensor([column.get(name, len(names)) for name in spellings])
    specific = torch.tensor([not is_preposition(name) for name in names])
    for compounds, predicted in zip(chunks(asked, BATCH), batches, strict=True):
        answers = earlier.template_logits(*network_inputs(run, earlier, compounds), torch.zeros(1)).softmax(1)
        answers = answers.new_zeros(len(answers), len(names) + 1).index_add_(1, columns, answers)[:, :-1]
        answers *= specific & (predicted > REFUTED)
        own = likeliest(predicted) * specific
        yield predicted + EARLIER_SHARE * (own.sum(1, keepdim=True) * answers - own)


def likeliest(predicted: Tensor) -> Tensor:
    """Without the many small predictions, which are noise."""
    least = predicted.topk(min(KEPT, predicted.shape[1])).values[:, -1:].clamp(min=0)
    return predicted * (predicted >= least)


def in_peoples_words(
    run: Run, model: ParaphraseModel, examples: list[Example], free: list[Example], names: list[str]
) -> list[Example]:
    """Among each example's specific templates, favour those that people wrote for similar compounds in `free`."""
    column = {name: at for at, name in enumerate(names)}
    written = torch.tensor([[float(name in found.shares) for name in names] for found in free])
    nouns, pairs = indexed(run, model, [found.compound for found in free + examples])
    usual = written.mean(0)
    batches = kernel_ridge(nouns, pairs[: len(free)], written - usual, pairs[len(free) :], PENALTY)
    chances = (row for batch in batches for row in (batch + usual).clamp_(min=0).numpy())
    reworded = []
    for found, chance in zip(examples, chances, strict=True):
        specific = {name: share for name, share in found.shares.items() if name != COPULA and not is_preposition(name)}
        weights = {
            name: share * (float(chance[column[name]]) + UNWRITTEN_CHANCE) ** PEOPLES_WEIGHT
            for name, share in specific.items()
        }
        scale = sum(specific.values()) / (sum(weights.values()) or 1)
        reworded.append(found._replace(shares=found.shares | {name: scale * w for name, w in weights.items()}))
    return reworded


def indexed(run: Run, model: ParaphraseModel, compounds: list[Compound]) -> tuple[tuple[Tensor, Tensor], Tensor]:
    """The vectors of the distinct modifiers and heads, and each compound's rows in those."""
    modifiers, heads = (
        {noun: at for at, noun in enumerate(dict.fromkeys(side))} for side in zip(*compounds, strict=True)
    )
    nouns = noun_vectors(run, model, list(modifiers), None), noun_vectors(run, model, list(heads), "noun")
    return nouns, torch.tensor([(modifiers[modifier], heads[head]) for modifier, head in compounds])


def label(
    run: Run, model: ParaphraseModel, known: list[Example], asked: list[Compound], names: list[str]
) -> list[Example]:
    """The likeliest templates of the `asked` compounds. An example of less weight is fitted less closely."""
    column = {name: at for at, name in enumerate(names)}
    targets = torch.zeros(len(known), len(names))
    for row, found in zip(targets.numpy(), known, strict=True):
        row[[column[name] for name in found.wrong if name in column]] = WRONG_TARGET
        row[[column[name] for name in found.shares]] = list(found.shares.values())

    nouns, pairs = indexed(run, model, [found.compound for found in known] + asked)
    penalties = PENALTY / torch.tensor([float(found.weight) for found in known])
    batches = kernel_ridge(nouns, pairs[: len(known)], targets, pairs[len(known) :], penalties)
    if earlier := earlier_network(run):
        batches = with_earlier(run, earlier, asked, names, batches)
    best = []
    for batch in batches:
        batch[:, column[COPULA]] *= batch[:, column[COPULA]] > LEAST_COPULA
        best.append(batch.topk(min(KEPT, len(names))))
    shares, columns = (torch.cat(parts).tolist() for parts in zip(*best, strict=True))
    return [
        Example(compound, {names[at]: share for at, share in zip(places, row, strict=True) if share > 0})
        for compound, places, row in zip(asked, columns, shares, strict=True)
    ]
