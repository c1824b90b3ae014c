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
POINTER_FIELDS = 4
# The pointer symbols that `Synset.links` are listed under.
HYPERNYM, INSTANCE_OF, HYPONYM = "@", "@i", "~"
PART_OF, SUBSTANCE_OF, MEMBER_OF = "#p", "#s", "#m"
TOPIC, REGION, USAGE = ";c", ";r", ";u"
DERIVED, ATTRIBUTE, SIMILAR, PERTAINS_TO = "+", "=", "&", "\\"


@dataclass(frozen=True)
class Synset:
    """One sense. `links` maps a pointer symbol to rows of `WordNet.synsets`."""

    pos: str
    lemmas: list[str]
    gloss: str
    examples: list[str]
    lexicographer_file: int
    links: dict[str, list[int]]
    is_satellite: bool  # an adjective that is filed under a more central one

    @property
    def parents(self) -> list[int]:
        return self.links.get(HYPERNYM, []) + self.links.get(INSTANCE_OF, [])

    @property
    def is_instance(self) -> bool:
        """Whether it is one city, person or the like, and not a kind."""
        return INSTANCE_OF in self.links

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
    """A line of a data file, which the manual page wndb(5) describes."""
    record, text = line.split("|", 1)
    _, lexicographer_file, synset_type, lemma_count, *fields = record.split()
    lemmas_end = 2 * int(lemma_count, 16)  # each lemma is followed by a number
    pointer_count, *pointers = fields[lemmas_end:]
    links = defaultdict(list)
    for start in range(0, POINTER_FIELDS * int(pointer_count), POINTER_FIELDS):
        symbol, offset, target = pointers[start : start + 3]
        if (key := (target.replace("s", "a"), offset)) in row_of:
            links[symbol].append(row_of[key])
    return Synset(
        pos=pos,
        lemmas=[spaced(lemma) for lemma in fields[:lemmas_end:2]],
        gloss=re.split(r'[;:] +"', text)[0].strip(" ;"),
        examples=re.findall(r'[;:] +"([^"]+)"', text),
        lexicographer_file=int(lexicographer_file),
        links=dict(links),
        is_satellite=synset_type == "s",
    )


def synset_lines() -> dict[tuple[str, str], str]:
    """By part of speech and offset, which is how the other files refer to a synset."""
    return {(pos, line.partition(" ")[0]): line for pos, name in FILES.items() for line in rows(f"data.{name}")}


@cache
def read() -> WordNet:
    lines = synset_lines()
    row_of = {place: row for row, place in enumerate(lines)}
    senses, counts, irregular = {}, {}, defaultdict[tuple[str, str], list[str]](list)
    for pos, name in FILES.items():
        for lemma, _, sense_count, *fields in map(str.split, rows(f"index.{name}")):
            offsets = fields[-int(sense_count) :]
            senses[spaced(lemma), pos] = [row_of[pos, offset] for offset in offsets]
        for form, *lemmas in map(str.split, rows(f"{name}.exc")):
            irregular[spaced(form), pos] += map(spaced, lemmas)
    for key, offset, _, count in map(str.split, rows("index.sense")):
        lemma, kind = key.split("%")
        if kind[0] in SENSE_KEY_POS:
            counts[spaced(lemma), row_of[SENSE_KEY_POS[kind[0]], offset]] = int(count)
    synsets = [parse_synset(line, pos, row_of) for (pos, _), line in lines.items()]
    return WordNet(synsets, senses, counts, dict(irregular))


@cache
def sense_keys() -> dict[str, int]:
    """The synset of each key, such as `art%1:09:00::`, by which corpora name senses."""
    row_of = {place: row for row, place in enumerate(synset_lines())}
    keys = ((key, key.split("%")[1][0], offset) for key, offset, *_ in map(str.split, rows("index.sense")))
    return {key: row_of[SENSE_KEY_POS[kind], offset] for key, kind, offset in keys if kind in SENSE_KEY_POS}


def sense_id(sense: int, lemma: str) -> str:
    """As NLTK writes it: one of the sense's lemmas, its part of speech, and its rank among that lemma's senses."""
    lemma, pos = lemma.lower(), read().synsets[sense].pos
    rank = read().senses[lemma, pos].index(sense) + 1
    return f"{lemma.replace(' ', '_')}.{pos}.{rank:02}"


@cache
def sense_ids() -> list[str]:
    return [sense_id(sense, synset.lemmas[0]) for sense, synset in enumerate(read().synsets)]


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
