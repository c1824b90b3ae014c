"""What the encoder is trained to do. Each objective draws its own examples, and gives their loss."""

import random
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.runtime.devices import upload
from lexsem.models.terms.encoder import EncodedTexts, Encoder, text_words
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data.categories import LEVELS, MARK, Category, unmarked
from lexsem.training.data.sense_examples import SenseExample
from lexsem.training.terms.training_set import TermTargets, teacher_vectors

NOISE_WEIGHT, NAMING_WEIGHT = 0.1, 1.0
DISTILLATION_WEIGHT = 5.0  # without it, the encoder forgets the trades that no example comes from
LEVEL_SCALES = (20.0, 16.0, 12.0)  # from cosines to logits. Broader levels' labels are less sure
LEVEL_WEIGHTS = (1.0, 0.5, 0.5)
SAME_LABEL = 0.8  # the teacher's cosine above which another category's name is no wrong answer
TEXTS_OF_EACH, NEIGHBOURS = 3, 8  # in a batch: texts of each category, and categories that are listed together
T = TypeVar("T")


def shuffled_cycle(items: Sequence[T], rng: random.Random) -> Iterator[T]:
    """Every item once, in a new order each time round."""
    return chain.from_iterable(rng.sample(items, len(items)) for _ in count())


def term_loss(lexicon: Lexicon, terms: TermTargets, size: int) -> Tensor:
    """Place terms as if the dictionary lacked them, and tell noise from words."""
    rows = terms.rates.multinomial(size)
    readings = [lexicon.unlisted(terms.texts[row]) for row in rows.tolist()]
    encoded = lexicon.encode(readings)
    targets = terms.targets[rows].to(encoded.vectors.device).float()
    vector_loss = (lexicon.combine(readings, encoded).blends - targets).square().sum(1).mean()
    return vector_loss + NOISE_WEIGHT * F.binary_cross_entropy_with_logits(encoded.word_logits, targets.any(1).float())


def sense_loss(lexicon: Lexicon, examples: Sequence[SenseExample]) -> Tensor:
    """Pick each word's sense in its sentence."""
    readings = [lexicon.read(example.form, example.sentence, example.pos) for example in examples]
    candidates, logits = lexicon.weigh(readings, lexicon.encode(readings).evidence)
    is_meant = lexicon.sense[candidates] == upload([example.sense for example in examples], logits.device)[:, None]
    return -((logits.softmax(1) * is_meant).sum(1) + 1e-5).log().mean()


def distillation_loss(vectors: Tensor, teacher: Tensor) -> Tensor:
    loss: Tensor = DISTILLATION_WEIGHT * (1 - torch.linalg.vecdot(vectors, teacher)).mean()
    return loss


def text_loss(encoder: Encoder, texts: Sequence[str]) -> Tensor:
    """Put any text where the sentence model does."""
    vectors = encoder.text_vectors(texts)
    return distillation_loss(vectors, teacher_vectors(texts, vectors.device))


def naming_loss(encoded: EncodedTexts, texts: Sequence[str]) -> Tensor:
    """Find the words that are marked as naming a text's subject."""
    rows, targets = list[int](), list[bool]()
    for at, text in enumerate(texts):
        if text.count(MARK) == 2:
            words, named = text_words(unmarked(text)), text_words(text.split(MARK)[1])
            first = next((place for place in range(len(words)) if words[place : place + len(named)] == named), None)
            if first is not None:
                starts = encoded.states.tokens[at].word_starts[:-1]
                rows += [encoded.states.starts[at] + start for start in starts]
                targets += [first <= place < first + len(named) for place in range(len(starts))]
    logits = encoded.naming_logits[upload(rows, encoded.vectors.device)]
    total = F.binary_cross_entropy_with_logits(logits, upload(targets, logits.device).float(), reduction="sum")
    return NAMING_WEIGHT * total / max(1, len(rows))


class Sorting:
    """Put a text nearest its own category, its section and its department, among those of a batch."""

    def __init__(self, categories: Sequence[Category], rng: random.Random, most_texts: int = 12) -> None:
        self.rng = rng
        self.categories = [
            each._replace(texts=rng.sample(each.texts, len(each.texts))[:most_texts]) for each in categories
        ]
        self.texts = [shuffled_cycle(category.texts, rng) for category in self.categories]
        names = (name for category in self.categories for name in chain(*category.names))
        texts = (unmarked(text) for category in self.categories for text in category.texts)
        teacher_vectors([*names, *texts])  # all at once is much faster than a batch at a time, and they are cached
        self.groups = shuffled_cycle(range(0, len(categories), NEIGHBOURS), rng)

    def loss(self, encoder: Encoder, groups: int) -> Tensor:
        starts = islice(self.groups, groups)
        rows = [row for start in starts for row in range(start, min(start + NEIGHBOURS, len(self.categories)))]
        batch = [self.categories[row] for row in rows]
        texts = [text for row in rows for text in islice(self.texts[row], TEXTS_OF_EACH)]
        labels = [self.labels(batch, level) for level in range(LEVELS)]
        read = [*map(unmarked, texts), *chain(*labels)]
        encoded = encoder.read_texts(list(map(text_words, read)))
        teacher = teacher_vectors(read, encoded.vectors.device)
        sizes = [len(texts), *map(len, labels)]
        text_vectors, *label_vectors = encoded.vectors.split(sizes)
        total = distillation_loss(encoded.vectors, teacher) + naming_loss(encoded, texts)
        for level, taught in enumerate(teacher.split(sizes)[1:]):
            if labels[level]:
                own = [[label in category.names[level] for label in labels[level]] for category in batch]
                is_right = upload(own, taught.device).repeat_interleave(TEXTS_OF_EACH, 0).float()
                logits = LEVEL_SCALES[level] * text_vectors @ label_vectors[level].T
                total = total + LEVEL_WEIGHTS[level] * choice_loss(logits, is_right, taught)
        return total

    def labels(self, batch: Sequence[Category], level: int) -> list[str]:
        """One name of each category at a level, unless an earlier one serves it too."""
        chosen: list[str] = []
        for category in batch:
            if category.names[level] and not set(category.names[level]).intersection(chosen):
                chosen.append(self.rng.choice(category.names[level]))
        return chosen


def choice_loss(logits: Tensor, is_right: Tensor, teacher_labels: Tensor) -> Tensor:
    """Cross-entropy over (texts, labels), where a label that means the same as a right one is right too."""
    is_right = is_right @ (teacher_labels @ teacher_labels.T > SAME_LABEL).float() > 0
    losses = -logits.float().log_softmax(1).masked_fill(~is_right, -1e4).logsumexp(1)
    return (losses * is_right.any(1)).mean()
