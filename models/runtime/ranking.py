"""From a tensor of scores to the rounded, sorted lists of a result."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from lexsem.models.api.results import DECIMALS
from lexsem.models.api.tasks import ListOptions
from lexsem.models.runtime.devices import download


def rounded(scores: Tensor, decimals: int = DECIMALS) -> list[Any]:
    values: list[Any] = scores.detach().cpu().numpy().astype(float).round(decimals).tolist()
    return values


def ranked(
    scores: Tensor, options: ListOptions, *, threshold: float, top_k: int | None = None, decimals: int = DECIMALS
) -> Iterator[Iterator[tuple[int, float]]]:
    """Each row's best (column, score) pairs. The defaults cut it if `options` does not. Negative scores are out."""
    if options.top_k is not None or options.threshold is not None:
        threshold, top_k = options.threshold or 0, options.top_k
    most = min(top_k, scores.shape[1]) if top_k else int((scores >= threshold).sum(1).max())
    best, columns = download(*scores.topk(most))
    counts = (best.numpy() >= threshold).sum(1)
    for count, row, values in zip(counts.tolist(), columns.tolist(), rounded(best, decimals), strict=True):
        yield zip(row[:count], values, strict=False)
