"""Origins and faiths that exclude each other. Their vectors are so alike that a network takes one for another."""

from collections.abc import Mapping

import numpy as np

from lexsem.models.runtime.arrays import Array
from lexsem.models.terms.dictionary import Dictionary
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.taxonomy import Taxonomy

# Each group is given by the senses at its top, and has one bit.
CONTINENTS = [
    ("african.n.01", "african_country.n.01"),
    ("asian.n.01", "asian_country.n.01"),
    ("australian.n.01",),
    ("european.n.01", "european_country.n.01"),
    ("north_american.n.01", "north_american_country.n.01"),
    ("south_american.n.01", "south_american_country.n.01"),
]
FAITHS = [
    ("buddhist.n.01", "buddhism.n.01", "buddhism.n.02"),
    ("christian.n.01", "christianity.n.01"),
    ("hindu.n.02", "hinduism.n.01", "hinduism.n.02"),
    ("muslim.n.01", "islam.n.02"),
    ("jew.n.01", "judaism.n.02"),
    ("sikh.n.01", "sikhism.n.01"),
]
ANY_CONTINENT = (1 << len(CONTINENTS)) - 1
ANY_FAITH = ((1 << len(FAITHS)) - 1) << len(CONTINENTS)


def groups_by_entry(dictionary: Dictionary, taxonomy: Taxonomy) -> dict[int, int]:
    """The bits of the groups that any of an entry's senses falls under, for the entries that have some."""
    bit_of = {name: 1 << at for at, tops in enumerate([*CONTINENTS, *FAITHS]) for name in tops}
    tops = np.array([*(bit_of.get(name, 0) for name in dictionary.sense_ids), 0], np.int16)  # the last is for padding
    of_sense = np.bitwise_or.reduce(tops[taxonomy.above.cpu().numpy()], 1)
    of_entry = np.bitwise_or.reduceat(of_sense[dictionary.on_host.sense], dictionary.on_host.starts[1:-1])
    return {int(at) + 1: int(of_entry[at]) for at in np.flatnonzero(of_entry)}


def groups_of(reading: Reading, index: Mapping[str, int], by_entry: Mapping[int, int]) -> int:
    """An unlisted phrase has those of its words: a Kenyan farmer is African."""
    groups = by_entry.get(reading.entry, 0)
    if not reading.listed:
        for word in reading.form.lower().split():
            groups |= by_entry.get(index.get(word, 0), 0)
    return groups


def are_rivals(first: Array, second: Array) -> Array:
    """Whether two terms each have a continent, or each a faith, and share none."""
    by_continent, by_faith = (
        (first & bits > 0) & (second & bits > 0) & (first & second & bits == 0) for bits in (ANY_CONTINENT, ANY_FAITH)
    )
    return by_continent | by_faith
