"""Articles, plurals and agreement, by rule: inflect takes seconds to import, and reads `gas` and `news` as plurals."""

import re
from collections.abc import Container
from enum import IntEnum

from lexsem.models.terms.text import normalise, stems

VOWEL_SOUND = re.compile(
    r"(?i:hour|hon[eo]st|honou?r|heir|x\b|(?!e[uw]|onc?e\b|uni(?![dmn])|u[bkrstv]?\b|u[bkrst][aeiou])[aeiou])"
    r"|8|1[18](?!\d)|[FHLMNRSX](?![a-z])(?![A-Z]{3})"
)
SPELLED_U = re.compile(r"U[A-Z]{1,3}\b")  # a USB port
IRREGULAR = {
    "child": "children", "person": "people", "foot": "feet", "tooth": "teeth", "goose": "geese", "mouse": "mice",
    "louse": "lice", "ox": "oxen", "life": "lives", "quiz": "quizzes", "bacterium": "bacteria", "datum": "data",
    "criterion": "criteria", "phenomenon": "phenomena", "fungus": "fungi", "cactus": "cacti", "nucleus": "nuclei",
    "stimulus": "stimuli", "alga": "algae", "larva": "larvae", "vertebra": "vertebrae", "matrix": "matrices",
    "vertex": "vertices", "genus": "genera", "corpus": "corpora",
}  # fmt: skip
PLURALS = {*IRREGULAR.values(), "cattle", "police", "clothes", "scissors", "pliers", "tongs", "tweezers"} - {"data"}
UNCHANGED = re.compile(
    r"(?:[hlmnu]ese|sheep|deer|fish|craft|moose|bison|salmon|trout|cod|shrimp|series|species|offspring|"
    r"less|\b(?:elderly|poor|rich|blind|deaf|disabled|unemployed|sick|young))$"
)
SINGULAR_IN_S = re.compile(r"(?:ss|us|is|ics|\b(?:gas|news|lens|series|species|means|measles|mumps|billiards))$")
PLURAL_IN_MEN = re.compile(r"(?<!abdo)(?<!speci)(?<!regi)(?<!\b[ao])(?<!\bra)(?<!\b[ls][eu])(?<!sta)(?<!\bye)men$")
PLURAL_ENDINGS = [
    (re.compile(ending), plural)
    for ending, plural in [
        (r"(?<!hu)(?<!ger)(?<!ro)(?<!sha)(?<!talis)man$", "men"),
        (r"(kni|wi)fe$", r"\1ves"),
        (r"(lea|loa|thie|[^u]al|el|wol|scar|hoo)f$", r"\1ves"),
        (r"sis$", "ses"),
        (r"([^aeiou])y$", r"\1ies"),
        (
            r"(s|x|z|sh|(?<!stoma)(?<!monar)(?<!epo)(?<!te)ch|potato|tomato|hero|echo|volcano|mosquito|torpedo)$",
            r"\1es",
        ),
        (r"$", "s"),
    ]
]


class Form(IntEnum):
    """How a modifier reads in a paraphrase: `bread`, `a kitchen`, `carrots`, `the sun`."""

    BARE = 0
    INDEFINITE = 1
    PLURAL = 2
    DEFINITE = 3


def last_word(noun: str) -> str:
    return normalise(noun).rpartition(" ")[2]


def indefinite_article(noun: str) -> str:
    text = normalise(noun)
    return "an" if VOWEL_SOUND.match(text) and not SPELLED_U.match(text) else "a"


def is_plural(noun: str, dictionary: Container[str]) -> bool:
    """Of its last word. The dictionary tells `menus` from `status`, and `glasses` from `canvas`."""
    written = last_word(noun)
    word = written.lower()
    if not word.endswith("s"):
        return word in PLURALS or (word.endswith("men") and bool(PLURAL_IN_MEN.search(word)))
    if len(word) < 4 and written.endswith("S"):  # GPS and iOS
        return False
    inflected = any(stem in dictionary for stem in stems(word))
    if SINGULAR_IN_S.search(word):
        return inflected and word not in dictionary
    return inflected or word in PLURALS or word not in dictionary


def plural(noun: str) -> str:
    """Of its last word, keeping the user's capitals."""
    written = re.split(r"\W", noun)[-1]
    word = written.lower()
    if UNCHANGED.search(word):
        return noun
    if written.isupper() and len(word) < 4 and word not in IRREGULAR:  # DVDs
        return f"{noun}s"
    changed = IRREGULAR.get(word) or next(end.sub(new, word) for end, new in PLURAL_ENDINGS if end.search(word))
    if written == word:
        return noun.removesuffix(written) + changed
    kept = "".join(old if old.lower() == new else new for old, new in zip(written, changed, strict=False))
    cased = kept + changed[len(kept) :]
    return noun.removesuffix(written) + (cased.upper() if written.isupper() else cased)


def inflected(noun: str, form: int, *, is_plural: bool) -> dict[str, str]:
    """The slots of a template that depend on its modifier: the article, the noun, and `is` or `are`."""
    if form == Form.PLURAL and not is_plural:
        noun, is_plural = plural(noun), True
    indefinite = form == Form.INDEFINITE and not is_plural
    article = f"{indefinite_article(noun)} " if indefinite else "the " if form == Form.DEFINITE else ""
    return {"a": article, "m": noun, "be": "are" if is_plural else "is"}
