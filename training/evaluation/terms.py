"""How well terms are understood: modern terms, senses in context, noise, and words hidden from the lexicon."""

from collections.abc import Iterator
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.engine import LexSem
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data import compounds, norms, wordnet
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.data.labels import table
from lexsem.training.paper import paraphrase as paper
from lexsem.training.paper import word2attr
from lexsem.training.recipe import Run, Score
from lexsem.training.terms import lessons

Part = Literal["dev", "test"]


def share(hits: list[bool]) -> float:
    return sum(hits) / len(hits)


def modern_terms(lexicon: Lexicon, part: Part) -> Score:
    """By the cosine between a term's vector and each category's: the mean of the WordNet senses under it."""
    terms, gold = zip(*table(f"modern_{part}"), strict=True)
    categories = sorted(set(gold))
    above = lexicon.taxonomy.above
    tops = lexicon.sense[lexicon.terms(categories, "noun").candidates[:, 0]]
    centres = torch.stack([lexicon.sense_vectors((above == top).any(1).nonzero()[:, 0]).mean(0) for top in tops])

    def accuracy(vectors: Tensor) -> float:
        best, nearest = (vectors @ F.normalize(centres).T).max(1)
        return share(
            [
                score > 0 and categories[at] == right
                for score, at, right in zip(best.tolist(), nearest.tolist(), gold, strict=True)
            ]
        )

    heads = lexicon.combine([lexicon.read(term) for term in terms], None).vectors
    measure = "Modern terms nearest their broad category, of 18 (model-labelled)"
    return Score(measure, accuracy(lexicon.terms(terms).vectors), "the head noun's entry", accuracy(heads))


def senses_in_context(lexicon: Lexicon, part: Part) -> Score:
    """Among all the form's senses. The baseline is told the part of speech, and we are not."""
    usages = lessons.usages(lexicon, part)
    chosen = lexicon.embed([lexicon.read(usage.form, usage.sentence) for usage in usages]).candidates[:, 0]
    right = [sense == usage.sense for sense, usage in zip(lexicon.sense[chosen].tolist(), usages, strict=True)]
    net = wordnet.read()
    first = [net.senses.get((u.form, net.synsets[u.sense].pos), [None])[0] == u.sense for u in usages]
    return Score(
        "Sense in context, accuracy on WordNet's examples",
        share(right),
        "first sense, given the part of speech",
        share(first),
    )


@torch.no_grad()
def scores(engine: LexSem) -> Iterator[Score]:
    if isinstance(engine.networks.space, Lexicon):
        yield modern_terms(engine.networks.space, "test")
        yield senses_in_context(engine.networks.space, "test")


def hidden_words() -> Exclusions:
    constituents = [word for row in compounds.tratz("coarse", "random", "test") for word in row[:2]]
    return Exclusions.of(terms=[*constituents, *(concept.word for concept in norms.visa())])


def visa_f1(vectors: Tensor, gold: Tensor) -> tuple[float, float]:
    """Five folds of kernel ridge regression, and of a constant list. Each threshold is from the training folds."""
    kernel = (2 * (F.normalize(vectors) @ F.normalize(vectors).T - 1)).exp()
    ours, constant = torch.zeros_like(gold), torch.zeros_like(gold)
    for test in (torch.arange(len(gold)) % 5 == fold for fold in range(5)):
        mean, train = gold[~test].mean(0), gold[~test]
        inverse = torch.linalg.inv(kernel[~test][:, ~test] + 0.1 * torch.eye(len(train)))
        weights = inverse @ (train - mean)
        left_out = train - weights / inverse.diag()[:, None]
        ours[test] = (kernel[test][:, ~test] @ weights + mean >= word2attr.best_threshold(left_out, train)).float()
        constant[test] = (mean >= word2attr.best_threshold(mean.expand_as(train), train)).float()
    return word2attr.word_f1(ours, gold), word2attr.word_f1(constant, gold)


def hidden_word_scores(run: Run, lexicon: Lexicon) -> list[Score]:
    """`lexicon` lacks `hidden_words()`, and its encoder was trained without them."""
    run = Run(run.bundle, seed=run.seed)
    run.space = lexicon
    data = word2attr.visa(run)
    visa, constant = visa_f1(data.vectors, data.attributes)
    train, development, test = (compounds.tratz("coarse", "random", part) for part in ("train", "dev", "test"))
    classifier, relations = paper.train_classifier(run, train, development)
    vectors, labels = paper.labelled(run, test, relations)
    commonest = labels.bincount().max().item() / len(labels)
    with torch.no_grad():
        tratz = paper.relation_f1(classifier, vectors, labels)
    return [
        Score("VisA F1, words hidden from the lexicon and the encoder", visa, "a constant list", constant),
        Score(
            "Tratz coarse random F1, words hidden likewise",
            tratz,
            "the majority class",
            commonest * 2 * commonest / (1 + commonest),
        ),
    ]
