"""How text becomes a dictionary key: normalisation and the regular inflections, for every caller."""

import re
import unicodedata
from enum import IntEnum

ARTICLE = re.compile(r"^(?:a|an|the) (?=\S)", re.IGNORECASE)
SEPARATORS = re.compile(r"[\s_\-\u2010-\u2015]+")
LATIN_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
MARKS = re.compile("[®™©]")
GREEK_LETTER = re.compile(r"(?<!\w)[\u03b1-\u03c9](?!\w)")  # on its own, as in a beta blocker
ENDINGS = {
    "n": [("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("ies", "y"),
          ("oes", "o"), ("men", "man"), ("ves", "f"), ("ves", "fe")],
    "v": [("s", ""), ("ies", "y"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")],
}  # fmt: skip
INFLECTED = {pos: tuple(ending for ending, _ in rules) for pos, rules in ENDINGS.items()}

# Words with no meaning to describe. The dictionary has some by accident, as Oregon, a greeting or an agency.
FUNCTION_WORDS = frozenset(
    spelling
    for word in re.findall(
        r"\S+",
        """a an the this that these those each every either neither any some such
        me my myself you your yours yourself he him his himself she her hers herself it its itself
        we us our ours ourselves they them their theirs themselves who whom whose which what when where why how
        anybody anyone anything everybody everyone everything something
        and or nor but if because although though unless whether whereas than as so not then there here
        of in on at by to for from with without into onto upon about among between during until since via per
        against toward towards within am is are was were been has shall should would could
        it's i'm i've he's she's that's you're we're they're don't doesn't didn't isn't aren't wasn't can't won't
        ive youre theyre thats dont doesnt didnt isnt arent wasnt""",
    )
    for spelling in (word, word.capitalize())
    if not spelling.isupper()
)


class Case(IntEnum):
    LOWER = 0
    MIXED = 1
    UPPER = 2

    @classmethod
    def of(cls, text: str) -> "Case":
        return cls.LOWER if text == text.lower() else cls.UPPER if text.isupper() else cls.MIXED


def normalise(text: str) -> str:
    """Fold width, accents, invisible characters and separators. Case stays: it is evidence about the sense."""
    if text.isascii():
        if text.isalnum():
            return text
    else:
        parts = unicodedata.normalize("NFKD", MARKS.sub("", text))
        visible = "".join(c for c in parts if unicodedata.category(c) != "Cf")
        visible = GREEK_LETTER.sub(lambda letter: unicodedata.name(letter[0]).split()[-1].lower(), visible)
        text = unicodedata.normalize("NFC", LATIN_ACCENTS.sub("", visible)).replace("\u2019", "'")
    return SEPARATORS.sub(" ", text).strip()


def key(text: str) -> str:
    return normalise(text).lower()


def stems(form: str, pos: str = "n") -> list[str]:
    """What `form` would be a regular inflection of. Only a dictionary can tell which of these are words."""
    if not form.endswith(INFLECTED[pos]) or form.endswith("ss"):
        return []
    if form[-1] == "s" and form[-2:] != "es":  # most plurals, which only the first rule fits
        return [form[:-1]] if len(form) > 2 else []
    found = [form[: -len(ending)] + base for ending, base in ENDINGS[pos] if form.endswith(ending)]
    return [stem for stem in found if len(stem) > 1]


def inflections(word: str, pos: str) -> list[str]:
    """The regular plural of a noun, or the regular forms of a verb."""
    stem = word[:-1] + "i" if word[-1] == "y" and word[-2:-1] not in "aeiou" else word
    with_s = stem + ("es" if stem != word or word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    if pos == "n":
        return [with_s]
    return [with_s, stem.removesuffix("e") + "ed", (word if word.endswith("ee") else word.removesuffix("e")) + "ing"]
