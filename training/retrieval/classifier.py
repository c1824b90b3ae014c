"""Train the classifier's few weights, so that its scores are probabilities for any number and style of labels."""

import random
from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

import torch
from sklearn.cluster import MiniBatchKMeans
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.api.tasks import Limits
from lexsem.models.errors import InputError
from lexsem.models.retrieval.classifier import Classifier, ClassifierConfig, LabelVectors, Signs, TextSigns
from lexsem.models.retrieval.labels import read_label
from lexsem.models.retrieval.sorting import Embedded, embed_labels, label_vectors, text_signs, word_indexes
from lexsem.models.retrieval.subjects import TextReader
from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.encoder import Encoder
from lexsem.models.terms.items import ItemReader
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.overlap import WordIndex
from lexsem.training.data import categories
from lexsem.training.device import training_on
from lexsem.training.recipe import Run, Trained, fit
from lexsem.training.retrieval.kind_trials import draw_kind_trial, graded_members
from lexsem.training.retrieval.trials import Trial, draw_trial
from lexsem.training.terms import training_set

SOURCES: tuple[Literal["shops", "trades"], ...] = ("shops", "trades")
CATEGORY_STEP, GROUPS = 2, 512  # every other category is stored: its neighbour has the same department
TRIALS = {"shops": 350, "trades": 150, "jobs": 100}
KIND_TRIALS = 200
MANY_TITLES = 40  # the encoder trains on only some of the titles of an occupation with more
# How often a user's text fits none of the labels: more often where there are few.
NONE_SHARE, NONE_SHARE_OF_FEW = 0.1, 0.7  # the second is divided by the number of labels, and added
NEIGHBOUR_COSINE = 0.55  # to make a text that fits none, labels this near the right one are removed with it
INITIAL_WEIGHTS = dict.fromkeys(Signs._fields, 0.0) | {
    "leaf": 15,
    "examples": 5,
    "above": 3,
    "is_below": 1,
    "words": 1,
    "vote": 0.3,
    "bias": -5,
}


class TrialInputs(NamedTuple):
    """A trial as tensors, for the classifier."""

    texts: TextSigns
    labels: LabelVectors
    indexes: tuple[WordIndex, WordIndex]
    is_right: Tensor  # (texts, labels)
    is_near: Tensor  # the same, with the right labels' neighbours


class TrialReader:
    """Reads each text and label once, however many trials have it."""

    def __init__(self, reader: TextReader) -> None:
        self.reader, self.embedded, self.texts = reader, Embedded({}, {}), dict[str, tuple[object, ...]]()

    def signs(self, texts: Sequence[str]) -> TextSigns:
        for batch in chunks([text for text in dict.fromkeys(texts) if text not in self.texts], 256):
            self.texts.update(zip(batch, zip(*text_signs(batch, self.reader.read(batch)), strict=True), strict=True))
        *tensors, stems, naming_stems = zip(*map(self.texts.__getitem__, texts), strict=True)
        return TextSigns._make([*map(torch.stack, tensors), stems, naming_stems])

    def example(self, trial: Trial) -> TrialInputs:
        labels = [read_label(self.reader.items, label) for label in trial.labels]
        embed_labels(self.reader, labels, self.embedded)
        vectors, is_right = label_vectors(labels, self.embedded), torch.zeros(len(trial.texts), len(labels))
        for row, columns in enumerate(trial.right):
            is_right[row, columns] = 1
        is_near = F.normalize(is_right @ vectors.leaves) @ vectors.leaves.T > NEIGHBOUR_COSINE
        is_near |= is_right > 0
        return TrialInputs(self.signs(trial.texts), vectors, word_indexes(labels), is_right > 0, is_near)


def loss(classifier: Classifier, example: TrialInputs) -> Tensor:
    """Each text counts once as it is, and once with its label and that label's neighbours taken away."""
    logits = classifier(example.texts, classifier.weigh(example.labels, *example.indexes))
    right = logits.masked_fill(~example.is_right, -1e4).logsumexp(1) * example.is_right.any(1)
    with_label = F.pad(logits, (0, 1)).logsumexp(1) - right
    without = F.pad(logits.masked_fill(example.is_near, -1e4), (0, 1)).logsumexp(1)
    share = NONE_SHARE + NONE_SHARE_OF_FEW / max(2, logits.shape[1])
    total: Tensor = ((1 - share) * with_label + share * without).mean()
    return total


def trials(reader: TextReader, rng: random.Random) -> list[Trial]:
    """Each has one text of noise, which fits no label."""
    jobs = [job for job in categories.occupations() if len(job.texts) > MANY_TITLES]
    sources = {
        "shops": (categories.model_labelled("shops", "dev"), categories.model_labelled("shops", "train")[::2]),
        "trades": (categories.model_labelled("trades", "dev"), categories.model_labelled("trades", "train")),
        "jobs": ([job._replace(texts=rng.sample(job.texts, 12)) for job in jobs], []),
    }
    noise = training_set.noise(reader.lexicon, rng, 1000).texts
    drawn = [draw_trial(*sources[name], rng) for name, count in TRIALS.items() for _ in range(count)]
    members = graded_members()
    drawn += [draw_kind_trial(members, rng) for _ in range(KIND_TRIALS)]
    return [each._replace(texts=[*each.texts, rng.choice(noise)], right=[*each.right, []]) for each in drawn]


def with_taxonomy(encoder: Encoder, seed: int) -> Classifier:
    """An untrained classifier that holds some of the encoder's training categories."""
    stored = [each for source in SOURCES for each in categories.model_labelled(source, "train")[::CATEGORY_STEP]]

    def means(lists: list[list[str]]) -> Tensor:
        texts = list(dict.fromkeys(chain(*lists)))
        vectors = dict(zip(texts, torch.cat([encoder.text_vectors(some) for some in chunks(texts, 1024)]), strict=True))
        return F.normalize(torch.stack([torch.stack([vectors[text] for text in own]).mean(0) for own in lists]))

    above = means([each.names[level] for each in stored for level in (1, 2)])
    groups = MiniBatchKMeans(GROUPS, random_state=seed, n_init=1).fit(above.numpy())
    classifier = Classifier(ClassifierConfig(width=above.shape[1], categories=len(stored), groups=GROUPS))
    classifier.categories.copy_(means([[each.names[0][0], *map(categories.unmarked, each.texts)] for each in stored]))
    classifier.groups.copy_(F.normalize(torch.from_numpy(groups.cluster_centers_)))
    classifier.groups_of.copy_(torch.from_numpy(groups.labels_).view(-1, 2))
    classifier.usual_weights.copy_(torch.tensor(list(INITIAL_WEIGHTS.values())))
    return classifier


@torch.no_grad()
def gather(run: Run) -> tuple[list[TrialInputs], Classifier]:
    reader = TrialReader(TextReader(ItemReader(run.space, Limits())))
    examples = [reader.example(trial) for trial in trials(reader.reader, random.Random(run.seed))]
    return examples, with_taxonomy(reader.reader.encoder, run.seed)


def fitted(examples: list[TrialInputs], classifier: Classifier) -> Classifier:
    fit(
        classifier,
        "classifier",
        batches=lambda: torch.randperm(len(examples)).split(4),
        loss=lambda rows: torch.stack([loss(classifier, examples[row]) for row in rows]).mean(),
        epochs=5,
        rate=0.02,
        decay=0.01,
        anneal=True,
    )
    return classifier


def train(run: Run) -> Trained:
    lexicon = run.space
    if not (isinstance(lexicon, Lexicon) and lexicon.encoder and lexicon.encoder.config.reads_free_text):
        raise InputError("This bundle's encoder reads no free text. Run `lexsem train encoder`, which trains this too.")
    with training_on(CPU):  # the network is too small to gain from a GPU
        return Trained(fitted(*gather(run)), ["labels", "shopify", "onet"])
