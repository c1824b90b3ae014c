"""Origins and faiths that exclude each other. Their vectors are so alike that a network takes one for another."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from weakref import WeakKeyDictionary

import numpy as np

from lexsem.models.runtime.arrays import Array
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.roles import ROLES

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
TABLES: WeakKeyDictionary[Lexicon, dict[int, int]] = WeakKeyDictionary()  # each is made on its first use


def groups_by_entry(lexicon: Lexicon) -> dict[int, int]:
    """The bits of the groups that any of an entry's senses falls under, for the entries that have some."""
    bit_of, tables = {name: 1 << at for at, tops in enumerate([*CONTINENTS, *FAITHS]) for name in tops}, lexicon.on_host
    tops = np.array([*(bit_of.get(name, 0) for name in lexicon.sense_ids), 0], np.int16)  # the last is for padding
    of_sense = np.bitwise_or.reduce(tops[lexicon.taxonomy.above.cpu().numpy()], 1)
    of_entry = np.pad(np.bitwise_or.reduceat(of_sense[tables.sense], tables.starts[1:-1]), (1, 0))
    entries = np.flatnonzero(of_entry).tolist()
    return {entry: int(of_entry[entry]) for entry in entries if entry not in lexicon.glossary_entries}


def groups_of(lexicon: Lexicon, readings: Sequence[Reading]) -> list[int]:
    """Each term's bits. An unlisted phrase for a person has those of its words: a Kenyan farmer is African."""
    if lexicon not in TABLES:
        TABLES[lexicon] = groups_by_entry(lexicon)
    by_entry = TABLES[lexicon]

    def of_word(entry: int, text: str) -> int:
        """Only as a name: `italian` and `Swede` are one, and `frog` and `swede` are not."""
        is_name = entry in by_entry and (text[:1].isupper() or lexicon.on_host.case[lexicon.usual_on_host[entry, 0]])
        return by_entry[entry] if is_name else 0

    def of_phrase(reading: Reading) -> int:
        is_person = lexicon.roles and ROLES[lexicon.usual_roles[reading.entry]] in ("sex", "gendered", "person")
        words = reading.form.split() if is_person or of_word(reading.entry, "") else []
        return reduce(or_, (of_word(lexicon.index.get(word.lower(), 0), word) for word in words), 0)

    return [of_word(reading.entry, reading.form) if reading.listed else of_phrase(reading) for reading in readings]


def are_rivals(first: Array, second: Array) -> Array:
    """Whether two terms each have a continent, or each a faith, and share none."""
    by_continent, by_faith = (
        (first & bits > 0) & (second & bits > 0) & (first & second & bits == 0) for bits in (ANY_CONTINENT, ANY_FAITH)
    )
    return by_continent | by_faith
