"""/classify beside all-MiniLM-L6-v2: accuracy on the same rows, and texts a second on one core.

OMP_NUM_THREADS=1 python -m benchmarks.classification [accuracy] [speed]
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch.nn import functional as F

from benchmarks.peers import rates
from lexsem import LexSem
from lexsem.models.api.results import Failure
from lexsem.models.runtime.network import chunks
from lexsem.training.evaluation import classification
from lexsem.training.evaluation.classification import SURE, Job, best_labels
from lexsem.training.evaluation.entailment import calibration_error
from lexsem.training.teachers import SMALL_EMBEDDER, embed

ONNX_PEER = "Xenova/all-MiniLM-L6-v2"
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


def onnx_encoder() -> Callable[[list[str]], NDArray[np.float32]]:
    """The peer in eight bits, on one thread, with texts batched by length."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_PEER, "onnx/model_quantized.onnx"), options)
    tokenizer = Tokenizer.from_pretrained(ONNX_PEER)
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)

    def encode(texts: list[str]) -> NDArray[np.float32]:
        vectors = []
        for batch in chunks(sorted(texts, key=len), 16):
            tokens = tokenizer.encode_batch(list(batch))
            ids, mask = np.array([each.ids for each in tokens]), np.array([each.attention_mask for each in tokens])
            [states] = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
            vectors.append((states * mask[..., None].astype(np.float32)).sum(1))
        joined: NDArray[np.float32] = np.concatenate(vectors)
        joined /= np.linalg.norm(joined, axis=1, keepdims=True)
        return joined

    return encode


def speed(engine: LexSem) -> None:
    """Both sides have their labels ready."""
    encode = onnx_encoder()
    print("| Texts | In a call | lexsem, a second | ONNX peer | Ratio |")
    for job in next(classification.shop_titles("test")), classification.shop_queries():
        names = [label.name for label in job.labels]
        labels, ours = encode(names), partial(engine.classify, labels=names)
        ours(job.texts[:1])
        for texts, size in (job.texts, len(job.texts)), (job.texts[:100], 1):
            calls = list(map(list, chunks(texts, size)))
            mine, theirs = rates(
                (len(texts), lambda: list(map(ours, calls))),  # noqa: B023
                (len(texts), lambda: [(encode(call) @ labels.T).argmax(1) for call in calls]),  # noqa: B023
                repeats=3,
            )
            print(f"| {job.name} | {size} | {mine:,.0f} | {theirs:,.0f} | {mine / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    for part in accuracy, speed:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part(LexSem.load(device="cpu"))
