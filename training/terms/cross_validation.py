"""How well the encoder stands in for the lexicon, on words that were hidden from both."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data import compounds, norms
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.evaluation.metrics import best_threshold, word_f1
from lexsem.training.paper import paraphrase as paper
from lexsem.training.paper import word2attr
from lexsem.training.recipe import Run, Score


def hidden_words() -> Exclusions:
    constituents = [word for row in compounds.tratz("coarse", "random", "test") for word in row.compound]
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
        ours[test] = (kernel[test][:, ~test] @ weights + mean >= best_threshold(left_out, train)).float()
        constant[test] = (mean >= best_threshold(mean.expand_as(train), train)).float()
    return word_f1(ours, gold), word_f1(constant, gold)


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
    majority_f1 = commonest * 2 * commonest / (1 + commonest)  # that class's share, times its F1
    with torch.no_grad():
        tratz = paper.relation_f1(classifier, vectors, labels)
    return [
        Score("VisA F1, words hidden from the lexicon and the encoder", visa, "a constant list", constant),
        Score("Tratz coarse random F1, words hidden likewise", tratz, "the majority class", majority_f1),
    ]
