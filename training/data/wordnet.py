"""WordNet 3.0, read from its database files."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lexsem.models.errors import DataError

FILES = {"n": "noun", "v": "verb", "a": "adj"}
SENSE_KEY_POS = {"1": "n", "2": "v", "3": "a", "5": "a"}


@dataclass(frozen=True)
class Synset:
    """One sense. `links` maps a pointer symbol, such as `@` for hypernym, to rows of `WordNet.synsets`."""

    pos: str
    lemmas: list[str]
    gloss: str
    examples: list[str]
    lexicographer_file: int
    links: dict[str, list[int]]
    is_satellite: bool  # an adjective that is filed under a more central one

    @property
    def parents(self) -> list[int]:
        return self.links.get("@", []) + self.links.get("@i", [])

    @property
    def text(self) -> str:
        return f"{', '.join(self.lemmas)}: {self.gloss}"


@dataclass(frozen=True)
class WordNet:
    synsets: list[Synset]
    senses: dict[tuple[str, str], list[int]]  # (lower-case lemma, pos) to its synsets, by rank
    counts: dict[tuple[str, int], int]  # (lower-case lemma, synset) to its corpus count
    irregular: dict[tuple[str, str], list[str]]  # (inflected form, pos) to its lemmas


def folder() -> Path:
    return Path(os.environ.get("LEXSEM_WORDNET", "/usr/share/wordnet"))


def rows(name: str) -> list[str]:
    path = folder() / name
    if not path.is_file():
        raise DataError(
            f"WordNet 3.0 is needed, and {path} is missing. Install it (apt-get install wordnet-base "
            "wordnet-sense-index), or set LEXSEM_WORDNET to the dict folder of Princeton's release."
        )
    return [line for line in path.read_text("ascii").splitlines() if not line.startswith(" ")]


def spaced(lemma: str) -> str:
    """Drop an adjective's position marker, as in `galore(ip)`, and write the lemma with spaces."""
    return re.sub(r"\(\w+\)$", "", lemma).replace("_", " ")


def parse_synset(line: str, pos: str, row_of: dict[tuple[str, str], int]) -> Synset:
    record, text = line.split("|", 1)
    fields = record.split()
    end = 4 + 2 * int(fields[3], 16)
    links = defaultdict(list)
    for start in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
        symbol, offset, target = fields[start : start + 3]
        if (key := (target.replace("s", "a"), offset)) in row_of:
            links[symbol].append(row_of[key])
    return Synset(
        pos=pos,
        lemmas=[spaced(lemma) for lemma in fields[4:end:2]],
        gloss=re.split(r'[;:] +"', text)[0].strip(" ;"),
        examples=re.findall(r'[;:] +"([^"]+)"', text),
        lexicographer_file=int(fields[1]),
        links=dict(links),
        is_satellite=fields[2] == "s",
    )


@cache
def read() -> WordNet:
    lines = [(pos, line) for pos, name in FILES.items() for line in rows(f"data.{name}")]
    row_of = {(pos, line[:8]): row for row, (pos, line) in enumerate(lines)}
    senses, counts, irregular = {}, {}, defaultdict[tuple[str, str], list[str]](list)
    for pos, name in FILES.items():
        for fields in map(str.split, rows(f"index.{name}")):
            senses[spaced(fields[0]), pos] = [row_of[pos, at] for at in fields[-int(fields[2]) :]]
        for form, *lemmas in map(str.split, rows(f"{name}.exc")):
            irregular[spaced(form), pos] += map(spaced, lemmas)
    for key, offset, _, count in map(str.split, rows("index.sense")):
        lemma, kind = key.split("%")
        if kind[0] in SENSE_KEY_POS:
            counts[spaced(lemma), row_of[SENSE_KEY_POS[kind[0]], offset]] = int(count)
    synsets = [parse_synset(line, pos, row_of) for pos, line in lines]
    return WordNet(synsets, senses, counts, dict(irregular))


@cache
def sense_keys() -> dict[str, int]:
    """The synset of each key, such as `art%1:09:00::`, by which corpora name senses."""
    lines = [(pos, line[:8]) for pos, name in FILES.items() for line in rows(f"data.{name}")]
    row_of = {place: row for row, place in enumerate(lines)}
    keys = ((key, key.split("%")[1][0], offset) for key, offset, *_ in map(str.split, rows("index.sense")))
    return {key: row_of[SENSE_KEY_POS[kind], offset] for key, kind, offset in keys if kind in SENSE_KEY_POS}


@cache
def sense_ids() -> list[str]:
    """As NLTK writes them: the first lemma, the part of speech and the sense's rank."""
    net = read()
    return [
        f"{lemma.replace(' ', '_')}.{synset.pos}.{net.senses[lemma, synset.pos].index(sense) + 1:02}"
        for sense, synset in enumerate(net.synsets)
        for lemma in [synset.lemmas[0].lower()]
    ]


def climb(sense: int, parents_of: Callable[[int], list[int]]) -> dict[int, int]:
    """Every sense above this one, nearest first, with the fewest steps up to it."""
    steps: dict[int, int] = {}
    level, step = [sense], 0
    while level:
        step += 1
        parents = (parent for below in level for parent in parents_of(below))
        level = [parent for parent in dict.fromkeys(parents) if parent not in steps and parent != sense]
        steps |= dict.fromkeys(level, step)
    return steps


@cache
def ancestors(sense: int) -> dict[int, int]:
    return climb(sense, lambda below: read().synsets[below].parents)


def looked_up(word1: str, word2: str, pos: str = "n") -> bool:
    """Whether WordNet has a path up from any sense of the first word to any of the second, or they share one."""
    lower, upper = (read().senses.get((word.lower(), pos), []) for word in (word1, word2))
    return any(other == sense or other in ancestors(sense) for sense in lower for other in upper)
