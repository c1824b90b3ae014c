"""What a request will cost, in units of one pair of terms judged."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

from lexsem.models.engine import LexSem
from lexsem.models.hypernyms import PROPOSALS
from lexsem.models.results import Failure
from lexsem.models.tasks import HypernymOptions, ListOptions, Options, Task

SAMPLE = 64
ITEM = 5
EXPLANATION = 20
ENTRIES_PER_UNIT = 5
USUAL_ENTRIES, MOST_ENTRIES = 10, 1000
ENCODER_LEAST, ENCODER_MOST = 10, 160  # and one for each character in between: the encoder reads only so many


class Estimate(NamedTuple):
    each: float
    total: int
    listed: bool  # whether every term was looked up, and none needs the encoder


def entries(options: Options) -> float:
    """How long each answer's list may be."""
    if not isinstance(options, ListOptions):
        return 0
    if options.top_k or options.threshold is None:
        return options.top_k or USUAL_ENTRIES
    return USUAL_ENTRIES / max(options.threshold, USUAL_ENTRIES / MOST_ENTRIES)


def encoding(engine: LexSem, task: Task[Any], items: Sequence[Any], options: Options) -> float:
    """The encoder's work on the average item, judged from evenly spaced ones."""
    sample, work = items[:: ceil(len(items) / SAMPLE)], 0
    for item in sample:
        if not isinstance(row := engine.read(task, item, options), Failure):
            for reading in row:
                if reading.needs_encoder:
                    work += min(ENCODER_MOST, ENCODER_LEAST + len(reading.text) + len(reading.context))
    return work / len(sample)


def estimate(engine: LexSem, task: Task[Any], items: Sequence[Any], options: Options) -> Estimate:
    encoded = encoding(engine, task, items, options)
    listed = not encoded and len(items) <= SAMPLE
    each, once, length = ITEM + encoded + EXPLANATION * getattr(options, "explain", False), 0.0, entries(options)
    if isinstance(options, HypernymOptions):
        pairs = len(options.candidates) if options.candidates else PROPOSALS + (options.top_k or 0)
        each, length = each + pairs, min(length, pairs)
        if options.candidates:
            encoded = encoding(engine, task, options.candidates, options)
            once, listed = pairs * (ITEM + encoded), listed and not encoded and pairs <= SAMPLE
    each += length / ENTRIES_PER_UNIT
    return Estimate(each, ceil(once + each * len(items)), listed)
