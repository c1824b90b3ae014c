"""Properties in plain words. `is yellow`, `yellow` and `is_yellow` share one key, and `not yellow` denies it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lexsem.models.terms.overlap import WORD, stem
from lexsem.models.terms.text import key

SUBJECT = re.compile(r"^(?:(?:it|they|this|that|which|something|things?) )+")
# Each denial, with what is put in its place to leave the property that is denied.
DENIALS = [
    (re.compile(pattern), affirmed)
    for pattern, affirmed in [
        (r"^(?:(?:does|do|will|would) ?n[o']?t|won'?t|never) ", ""),
        (r"^(?:should|must) ?n[o']?t ", "can "),
        (r"^(?:is|are) ?n[o']?t ", "is "),
        (r"^(?:can ?not|can'?t|(?:is )?unable to) ", "can "),
        (r"^(?:is |are )?(?:usually |often |typically )?(?:not |never |non ?(?=\w{4}))", "is "),
        (r"^(?:(?:has|have|with) no|no|(?:is )?without|lacks?|(?:is )?free (?:of|from)) ", "has "),
        (r"^(\w+s) no ", r"\1 "),
        (r"^(?:is |are )?(?!is |are )(\w+) free$", r"has \1"),
    ]
]
RELATIONS = [
    (re.compile(rf"^(?:{pattern}) "), f"{relation} ")
    for pattern, relation in [
        (r"(?:used|designed|meant|made|good|useful) (?:for|to)|for", "for"),
        (r"(?:made|built|composed) (?:out of|of|from|with)", "of"),
        (r"(?:has|have) got|has|have|having|contains?|containing|with", "has"),
        (r"(?:found|lives?|living|located|kept|seen) (?:in|at|inside)", "in"),
    ]
]
COPULA = re.compile(
    r"^(?:(?:is|are|it's|can(?! be)|able to|(?:taste|feel|look)s?(?! (?:good|bad|great|nice|like|human))|"
    r"colou?red|usually|often|typically|very) )+"
)
KIND = re.compile(r"^(?:(?:an? )?(?:kind|type|sort) of (?:an? )?|an? )")
TRAILER = re.compile(
    r"(?<=\w)(?<!light) (?:in colou?r|colou?red|in shape|shaped|in size|to the touch|things|objects|stuff)$"
)
SKIPPED = {"a", "an", "the", "its", "their", "your", "some"}
NUMBERS = {"one": "1", "two": "2", "three": "3", "four": "4", "six": "6", "eight": "8"}
# Words that only link a thing to its property.
LINKS = frozenset(
    map(stem, ["has", "be", "can", "is", "used", "made", "found", "involves", "related", "lives", "comes"])
)


class Property(NamedTuple):
    text: str  # without any denial
    key: str
    is_denied: bool


def property_key(text: str) -> str:
    """A kind keeps its article and a participle its ending, or `is a train` would be `is trained`."""
    text, is_kind = KIND.subn("", TRAILER.sub("", COPULA.sub("", key(text))))
    for pattern, relation in RELATIONS:
        text = pattern.sub(relation, text)
    words = (NUMBERS.get(word, word) for word in WORD.findall(text) if word not in SKIPPED)
    return "a " * is_kind + " ".join(stem(word, of_verb=text.startswith("for ")) for word in words)


def column_by_key(columns: Mapping[str, int], wanted: str) -> int | None:
    """A bare noun is a kind, `mammal`, unless it could as well be a part or a material, as `metal` could."""
    is_ambiguous = f"has {wanted}" in columns or f"of {wanted}" in columns
    return columns.get(wanted, None if is_ambiguous else columns.get(f"a {wanted}"))


def read_property(text: str) -> Property:
    text = SUBJECT.sub("", key(text).strip(" .?!"))
    for pattern, affirmed in DENIALS:
        if pattern.match(text):
            text = pattern.sub(affirmed, text)
            return Property(text, property_key(text), True)
    return Property(text, property_key(text), False)
