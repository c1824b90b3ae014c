"""Whether misspellings are read as meant, and real words that the dictionary lacks are left alone."""

from collections.abc import Iterator

from lexsem.models.engine import LexSem
from lexsem.models.terms.space import Space
from lexsem.models.terms.text import key
from lexsem.training.data import glossary, sources, wiktionary
from lexsem.training.data.splits import bucket
from lexsem.training.evaluation.metrics import share
from lexsem.training.evaluation.terms import Part
from lexsem.training.recipe import Score

MISSPELLINGS = "extracts/misspellings.tsv"


def is_in(part: Part, word: str) -> bool:
    return bucket(word.lower(), 2) == (1 if part == "test" else 0)


def misspellings(space: Space, part: Part) -> list[tuple[str, int]]:
    """Half of those whose word is listed, each with that word's entry."""
    pairs = [(wrong, space.read(right)) for wrong, right in sources.rows(MISSPELLINGS)[1:] if is_in(part, wrong)]
    return [(wrong, right.entry) for wrong, right in pairs if right.listed]


def real_words(space: Space, part: Part) -> list[str]:
    """Half of Wiktionary's unlisted single words, less those in our glossaries, which the speller is told of."""
    ours = {word for entry in glossary.entries() for word in key(entry.term).split()}
    half = {each.term for each in wiktionary.definitions() if key(each.term) not in ours and is_in(part, each.term)}
    return sorted(word for word in half if word.isalpha() and not space.read(word).listed)


def scores(engine: LexSem) -> Iterator[Score]:
    space, reader = engine.networks.space, engine.networks.reader
    if reader.speller is None or not (sources.folder() / MISSPELLINGS).exists():
        return
    listed = misspellings(space, "test")
    corrected, as_typed = (
        share([(reading := read(wrong)).listed and reading.entry == entry for wrong, entry in listed])
        for read in (reader.read, space.read)
    )
    yield Score("Misspellings of listed words that are read as meant", corrected, "no correction", as_typed)
    if not (sources.folder() / wiktionary.EXTRACT).exists():
        return
    kept = share([not reader.read(word).correction for word in real_words(space, "test")])
    yield Score("Real unlisted words that are not corrected", kept, "no correction", 1.0)
