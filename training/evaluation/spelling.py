"""Whether misspellings are read as meant, and real words that the dictionary lacks are left alone."""

import gzip
import zlib
from collections.abc import Iterator

from lexsem.models.engine import LexSem
from lexsem.models.terms.space import Space
from lexsem.models.terms.text import key
from lexsem.training.data import glossary, sources
from lexsem.training.evaluation.terms import Part, share
from lexsem.training.recipe import Score

MISSPELLINGS, WIKTIONARY = "extracts/misspellings.tsv", "extracts/wiktionary.tsv.gz"


def real_words(space: Space, part: Part) -> list[str]:
    """Half of Wiktionary's unlisted single words, less those in our glossaries, which the speller is told of."""
    ours = {word for entry in glossary.entries() for word in key(entry.term).split()}
    rows = sources.split(gzip.decompress(sources.path(WIKTIONARY).read_bytes()).decode())
    words = {row[0] for row in rows[1:] if key(row[0]) not in ours}
    half = (word for word in words if zlib.crc32(word.lower().encode()) % 2 == (part == "test"))
    return sorted(word for word in half if word.isalpha() and not space.read(word).listed)


def scores(engine: LexSem) -> Iterator[Score]:
    space, reader = engine.networks.space, engine.networks.reader
    if reader.speller is None or not (sources.folder() / MISSPELLINGS).exists():
        return
    pairs = [(wrong, space.read(right)) for wrong, right in sources.rows(MISSPELLINGS)[1:]]
    listed = [(wrong, right.entry) for wrong, right in pairs if right.listed]
    corrected, as_typed = (
        share([(reading := read(wrong)).listed and reading.entry == entry for wrong, entry in listed])
        for read in (reader.read, space.read)
    )
    yield Score("Misspellings of listed words that are read as meant", corrected, "no correction", as_typed)
    if not (sources.folder() / WIKTIONARY).exists():
        return
    kept = share([not reader.read(word).correction for word in real_words(space, "test")])
    yield Score("Real unlisted words that are not corrected", kept, "no correction", 1.0)
