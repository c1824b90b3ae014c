"""The noun for each adjective's quality, by WordNet's links."""

from collections.abc import Iterator

from lexsem.training.data import people, wordnet
from lexsem.training.data.labels import table
from lexsem.training.data.wordnet import ATTRIBUTE, DERIVED, SIMILAR

QUALITY_ROOTS = ("attribute.n.02", "sensation.n.01")


def linked_nouns(sense: int) -> Iterator[int]:
    """Its own derived nouns first: `tiny` has `tininess`. Then those of the adjective that it is filed under."""
    synsets = wordnet.read().synsets
    heads = synsets[sense].links.get(SIMILAR, []) if synsets[sense].is_satellite else []
    for adjective in sense, *heads:
        links = synsets[adjective].links
        yield from (noun for noun in links.get(DERIVED, []) + links.get(ATTRIBUTE, []) if synsets[noun].pos == "n")


def qualities() -> dict[int, int]:
    """No adjective has one that names a people, a faith or a fault: its kinds would judge whoever it is said of."""
    rows = people.sense_rows()
    roots = {rows[name] for name in QUALITY_ROOTS}
    of_people = {rows[name] for role, names in table("roles_senses") if role != "other" for name in names.split()}
    found = {}
    for sense, synset in enumerate(wordnet.read().synsets):
        lineages = ({noun: 0} | people.ancestors(noun) for noun in linked_nouns(sense) if synset.pos == "a")
        lineage = next((each for each in lineages if not roots.isdisjoint(each)), None)
        if lineage and of_people.isdisjoint([sense, *lineage]):
            found[sense] = next(iter(lineage))
    return found
