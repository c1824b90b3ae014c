"""What the pair network is told of a pair besides its vectors. Each feature is scaled to about unit size.

The order of the classes and of their fields is the order of a trained network's inputs.
"""

from typing import NamedTuple

from lexsem.models.runtime.arrays import Array, among, array, integers, library, picked, swapped
from lexsem.models.terms.space import Terms
from lexsem.models.terms.taxonomy import Taxonomy

STEPS_SCALE = 5
PART_LEVELS, WHOLE_LEVELS = 3, 6  # how far up the taxonomy a link from a part to its whole is looked for
# In `with_heads_refitted`. They make the right sense likeliest, in listed phrases that are read as if unlisted.
HEAD_POWER, AGREEMENT_WEIGHT = 0.35, 60


class TermFeatures(NamedTuple):
    """Of the sense that the pair chose for a term."""

    weight: Array
    log_weight: Array
    log_rank: Array
    is_verb: Array
    sense_cosine: Array  # with the other term's chosen sense
    mean_cosine: Array  # over both terms' usual senses


class TermTraits(NamedTuple):
    """Of a term by itself."""

    is_unlisted: Array
    ambiguity: Array
    log_senses: Array
    encoder_doubt: Array
    drift_from_head: Array


class PathFeatures(NamedTuple):
    """Of the paths up from any sense of a term to any of the other. These and the next are 0 without the taxonomy."""

    has_taxonomy: Array
    path_chance: Array  # that the senses which people mean have a path
    has_path: Array
    start_log_weight: Array  # of the likeliest path, as are the next two
    end_log_weight: Array
    path_steps: Array
    mean_breadth: Array


class SenseFeatures(NamedTuple):
    """Of the two chosen senses' places in the taxonomy."""

    other_nearness: Array
    common_ancestor_nearness: Array
    depth: Array
    breadth: Array
    is_part: Array
    is_part_of_ancestor: Array
    is_antonym: Array


NAMES = [*TermFeatures._fields, *TermTraits._fields, *PathFeatures._fields, *SenseFeatures._fields]
FEATURES = len(NAMES)  # for each direction


class Paths(NamedTuple):
    """For each word, and each sense of the other word, the likeliest path up to that sense. (2, pairs, senses)"""

    found: Array
    slots: Array  # of the sense that it starts from
    steps: Array


def feature(features: Array, name: str) -> Array:
    """One feature of (..., FEATURES)."""
    return features[..., NAMES.index(name)]


def log(chances: Array, least: float) -> Array:
    xp = library(chances)
    return xp.log(xp.where(chances > least, chances, least))


def scaled_log(chances: Array) -> Array:
    return log(chances, 1e-5) / 5


def with_heads_refitted(weights: Array, terms: Terms) -> Array:
    """The senses of each unlisted phrase's head, weighed again by how each agrees with what the encoder read.

    Their first weights trust the head's usual sense too far: a `wireless mouse` would be a rodent.
    """
    rows = [row for row, each in enumerate(terms.readings) if not each.listed and each.entry and not each.guided]
    if not (rows and terms.adjustment):
        return weights
    xp, at, refitted = library(weights), integers(rows, weights), 1 * weights
    agreement = (array(terms.sense_vectors)[at] @ array(terms.adjustment.shifts)[at, :, None])[..., 0]
    odds = array(terms.weights)[at] ** HEAD_POWER * xp.exp(AGREEMENT_WEIGHT * (agreement - agreement[:, :1]))
    refitted[at, : odds.shape[1]] = odds / odds.sum(1)[:, None]
    return refitted


def path_features(paths: Paths, starts: Array, ends: Array, breadth: Array) -> PathFeatures:
    """`starts` and `ends` are the weights of each path's two senses."""
    chances = starts * ends * paths.found
    likeliest = chances.argmax(2)
    found, start, end, steps = (picked(each, likeliest) for each in (paths.found, starts, ends, paths.steps))
    return PathFeatures(
        has_taxonomy=1,
        path_chance=chances.sum(2),
        has_path=found,
        start_log_weight=found * scaled_log(start),
        end_log_weight=found * scaled_log(end),
        path_steps=found * steps / STEPS_SCALE,
        mean_breadth=breadth,
    )


def sense_features(taxonomy: Taxonomy, senses: Array, opposites: Array) -> SenseFeatures:
    """`senses` is (2, pairs), and `opposites` the sorted keys of antonyms."""
    xp, above, others = library(senses), array(taxonomy.above)[senses], swapped(senses)
    real, parts = above >= 0, array(taxonomy.part_keys)
    nearness = real / (1 + array(taxonomy.heights)[senses])
    is_shared = among(above, swapped(above))
    wholes = swapped(above)[..., 1:WHOLE_LEVELS]
    return SenseFeatures(
        other_nearness=xp.amax(nearness * (above == others[..., None]), 2),
        common_ancestor_nearness=xp.amax(nearness * is_shared, 2),
        depth=real.sum(2) / 10,
        breadth=array(taxonomy.breadth)[senses],
        is_part=taxonomy.lists(parts, above[..., :PART_LEVELS], others[..., None]).any(2),
        is_part_of_ancestor=taxonomy.lists(parts, senses[..., None], wholes * (wholes > 0)).any(2),
        is_antonym=taxonomy.lists(opposites, senses, others),
    )
