"""Make the tables in `extracts/` from their origins, which are too large or too scattered to fetch by checksum."""

import gzip
import json
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from lzma import LZMAError
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from lexsem.models.errors import DataError
from lexsem.training.data import sources

Rows = Iterator[Sequence[str]]
TEI = "{http://www.tei-c.org/ns/1.0}"


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def tei_definitions(file: IO[bytes]) -> Iterator[tuple[str, str, str]]:
    for _, element in ElementTree.iterparse(file):
        if element.tag == f"{TEI}entry":
            term, pos = (one_line(element.findtext(f".//{TEI}{name}")) for name in ("orth", "pos"))
            texts = (one_line("".join(definition.itertext())) for definition in element.iter(f"{TEI}def"))
            yield from ((term, pos, text) for text in texts if term and text)
            element.clear()


def wiktionary(origin: Path) -> Rows:
    """From the source archive of Debian's `freedict-wikdict`, whose English dictionaries each repeat definitions."""
    counts = Counter[tuple[str, str, str]]()
    with tarfile.open(origin) as archive:
        for member in archive:
            if fnmatch(f"/{member.name}", "*/eng-*/*.tei") and (file := archive.extractfile(member)):
                counts.update(dict.fromkeys(tei_definitions(file), 1))
    yield "term", "pos", "definition", "n_dictionaries"
    yield from ((*definition, str(counts[definition])) for definition in sorted(counts, key=lambda each: each[0]))


def mondo(origin: Path) -> Rows:
    """From the JSON of Mondo in `cellxgene-ontology-guide`."""
    yield "id", "term", "synonyms", "parent_ids", "definition"
    for code, disease in dict(json.loads(origin.read_bytes())).items():
        if not disease["deprecated"]:
            parents = (parent for parent, steps in disease["ancestors"].items() if steps == 1)
            synonyms = "|".join(disease.get("synonyms", []))
            yield code, *map(one_line, (disease["label"], synonyms, "|".join(parents), disease.get("description")))


def sense_tags(sentence: ElementTree.Element) -> Iterator[str]:
    for at, token in enumerate(sentence):
        if (lemma := token.get("lemma")) and (endings := token.get("lexsn")):
            keys = ";".join(f"{lemma}%{ending}" for ending in endings.split(";"))
            yield f"{at}={keys}{'=NE' if token.get('pn') else ''}"


def semcor(origin: Path) -> Rows:
    """From NLTK's semcor.zip. A sentence with no tag is left out."""
    yield "id", "tokens", "tags"
    with zipfile.ZipFile(origin) as archive:
        for name in sorted(name for name in archive.namelist() if fnmatch(name, "*/tagfiles/*.xml")):
            document = f"{Path(name).parts[-3]}/{Path(name).stem}"
            for sentence in ElementTree.fromstring(archive.read(name)).iter("s"):
                if tags := " ".join(sense_tags(sentence)):
                    tokens = (one_line(token.text).replace(" ", "_") for token in sentence)
                    yield f"{document}.{sentence.get('snum')}", " ".join(tokens), tags


READERS: dict[str, Callable[[Path], Rows]] = {"wiktionary": wiktionary, "mondo": mondo, "semcor": semcor}
UNREADABLE = (OSError, EOFError, ValueError, KeyError, TypeError, LZMAError, ElementTree.ParseError)


def extract(name: str, origin: Path) -> Path:
    """Write one table into the data folder, and give its path. A failure leaves any old table as it is."""
    try:
        lines = ["\t".join(row) for row in READERS[name](origin)]
    except (*UNREADABLE, tarfile.TarError, zipfile.BadZipFile) as error:
        raise DataError(f"{origin} cannot be read as the origin of {name}: {error}") from error
    if len(lines) < 2:
        raise DataError(f"{origin} holds nothing of {name}. docs/training.md says which file to give.")
    target = sources.folder() / "extracts" / f"{name}.tsv.gz"
    sources.write_whole(target, gzip.compress("".join(f"{line}\n" for line in lines).encode(), mtime=0))
    return target
