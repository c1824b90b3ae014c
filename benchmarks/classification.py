"""/classify beside all-MiniLM-L6-v2: accuracy on the same rows.

python -m benchmarks.classification
"""

from collections import defaultdict

import numpy as np
import torch
from torch.nn import functional as F

from lexsem import LexSem
from lexsem.models.api.results import Failure
from lexsem.training.evaluation import classification
from lexsem.training.evaluation.classification import SURE, Job, best_labels
from lexsem.training.evaluation.entailment import calibration_error
from lexsem.training.teachers import SMALL_EMBEDDER, embed

NEIGHBOURS = 10  # labels that are taken away with the right one, or a quarter of all if that is fewer


def peer_labels(job: Job) -> torch.Tensor:
    """Each label's vector is the mean of its name's and its examples'."""
    lists = [[label.name, *label.examples] for label in job.labels]
    vectors = embed([text for texts in lists for text in texts], SMALL_EMBEDDER).split(list(map(len, lists)))
    return F.normalize(torch.stack([each.mean(0) for each in vectors]))


def peer_accuracy(job: Job) -> float:
    chosen = (embed(job.texts, SMALL_EMBEDDER) @ peer_labels(job).T).argmax(1).tolist()
    return float(np.mean([job.labels[at].name == right for at, right in zip(chosen, job.right, strict=True)]))


def empty_share(engine: LexSem, job: Job) -> float:
    """How often the default list is empty without the right label and its neighbours, for every tenth label."""
    vectors, texts, empty = peer_labels(job), defaultdict(list), []
    for text, right in zip(job.texts, job.right, strict=True):
        texts[right].append(text)
    asked = [at for at, label in enumerate(job.labels) if texts[label.name]]
    for at in asked[:: max(1, len(asked) // 10)]:
        near = (vectors @ vectors[at]).topk(1 + min(NEIGHBOURS, len(vectors) // 4)).indices.tolist()
        answers = engine.classify(
            texts[job.labels[at].name], [each for n, each in enumerate(job.labels) if n not in near]
        )
        empty += [isinstance(answer, Failure) or not answer.labels for answer in answers]
    return float(np.mean(empty))


def accuracy(engine: LexSem) -> None:
    print(f"| Texts | Labels | lexsem | MiniLM | Score {SURE} or more | Of those, right | Calibration error | Empty |")
    for job in classification.tests():
        scores, is_right = (each.numpy() for each in best_labels(engine, job))
        sure = scores >= SURE
        figures = [is_right.mean(), peer_accuracy(job), sure.mean(), is_right[sure].mean()]
        figures += [calibration_error(scores, is_right), empty_share(engine, job)]
        print(f"| {job.name} | {len(job.labels)} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    accuracy(LexSem.load(device="cpu"))
