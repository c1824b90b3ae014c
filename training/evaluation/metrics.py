"""Measures that several parts share. Each tensor is (words, attributes)."""

from torch import Tensor


def share(hits: list[bool]) -> float:
    return sum(hits) / max(1, len(hits))


def word_f1(predicted: Tensor, gold: Tensor) -> float:
    """F1 for each word, averaged."""
    return (2 * (predicted * gold).sum(1) / (predicted.sum(1) + gold.sum(1)).clamp(min=1)).mean().item()


def best_threshold(scores: Tensor, gold: Tensor) -> float:
    """Word2Attr's section 5.2: a grid search by F1."""
    return max((step / 100 for step in range(5, 100)), key=lambda threshold: word_f1(scores >= threshold, gold))


def precision_at_k(scores: Tensor, gold: Tensor) -> float:
    """For a word with K attributes, the share of its top K that it has, averaged."""
    counts = gold.sum(1, keepdim=True)
    ranks = scores.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
    hits = ((ranks < counts) * gold).sum(1, keepdim=True)
    return float((hits / counts).nanmean())
