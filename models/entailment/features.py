"""What the pair network is told of a pair besides its vectors. Each feature is scaled to about unit size.

The order of the classes and of their fields is the order of a trained network's inputs.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from lexsem.models.terms.taxonomy import Taxonomy

STEPS_SCALE = 5
PART_LEVELS, WHOLE_LEVELS = 3, 6  # how far up the taxonomy a link from a part to its whole is looked for


class TermFeatures(NamedTuple):
    """Of the sense that the pair chose for a term."""

    weight: Tensor
    log_weight: Tensor
    log_rank: Tensor
    is_verb: Tensor
    sense_cosine: Tensor  # with the other term's chosen sense
    mean_cosine: Tensor  # over both terms' usual senses


class TermTraits(NamedTuple):
    """Of a term by itself."""

    is_unlisted: Tensor
    ambiguity: Tensor
    log_senses: Tensor
    encoder_doubt: Tensor
    drift_from_head: Tensor


class PathFeatures(NamedTuple):
    """Of the paths up from any sense of a term to any of the other. These and the next are 0 without the taxonomy."""

    has_taxonomy: Tensor
    path_chance: Tensor  # that the senses which people mean have a path
    has_path: Tensor
    start_log_weight: Tensor  # of the likeliest path, as are the next two
    end_log_weight: Tensor
    path_steps: Tensor
    mean_breadth: Tensor


class SenseFeatures(NamedTuple):
    """Of the two chosen senses' places in the taxonomy."""

    other_nearness: Tensor
    common_ancestor_nearness: Tensor
    depth: Tensor
    breadth: Tensor
    is_part: Tensor
    is_part_of_ancestor: Tensor
    is_antonym: Tensor


NAMES = [*TermFeatures._fields, *TermTraits._fields, *PathFeatures._fields, *SenseFeatures._fields]
FEATURES = len(NAMES)  # for each direction


class Paths(NamedTuple):
    """For each word, and each sense of the other word, the likeliest path up to that sense. (2, pairs, senses)"""

    found: Tensor
    columns: Tensor  # of the sense that it starts from
    steps: Tensor


def feature(features: Tensor, name: str) -> Tensor:
    """One feature of (..., FEATURES)."""
    return features[..., NAMES.index(name)]


def scaled_log(chances: Tensor) -> Tensor:
    return chances.clamp(min=1e-5).log() / 5


def path_features(paths: Paths, weights: Tensor, breadth: Tensor) -> PathFeatures:
    starts, ends = weights.gather(2, paths.columns) * paths.found, weights.flip(0)
    chances = starts * ends
    likeliest = chances.argmax(2, keepdim=True)
    found, start, end, steps = (each.gather(2, likeliest)[..., 0] for each in (paths.found, starts, ends, paths.steps))
    return PathFeatures(
        has_taxonomy=torch.ones_like(start),
        path_chance=chances.sum(2),
        has_path=found,
        start_log_weight=found * scaled_log(start),
        end_log_weight=found * scaled_log(end),
        path_steps=found * steps / STEPS_SCALE,
        mean_breadth=breadth,
    )


def sense_features(taxonomy: Taxonomy, senses: Tensor, opposites: Tensor) -> SenseFeatures:
    """`senses` is (2, pairs), and `opposites` the sorted keys of antonyms."""
    above, others = torch.embedding(taxonomy.above, senses), senses.flip(0)
    real = above >= 0
    nearness = real / (1 + torch.embedding(taxonomy.heights, senses))
    shared = (above[0, :, :, None] == above[1, :, None]).view(torch.uint8)
    wholes = above.flip(0)[..., 1:WHOLE_LEVELS].clamp(min=0)
    return SenseFeatures(
        other_nearness=(nearness * (above == others[..., None])).amax(2),
        common_ancestor_nearness=(nearness * torch.stack([shared.amax(2), shared.amax(1)])).amax(2),
        depth=real.sum(2) / 10,
        breadth=taxonomy.breadth[senses],
        is_part=taxonomy.lists(taxonomy.part_keys, above[..., :PART_LEVELS], others[..., None]).any(2),
        is_part_of_ancestor=taxonomy.lists(taxonomy.part_keys, senses[..., None], wholes).any(2),
        is_antonym=taxonomy.lists(opposites, senses, others),
    )
