"""One spelling for each way of joining two nouns, so that `which is made of` and `made of` count together."""

import re
from functools import cache

from lexsem.models.paraphrase.model import Template
from lexsem.models.terms.text import stems
from lexsem.training.data import wordnet
from lexsem.training.paraphrase.templates import is_listed, plural_verb, third_person

PREPOSITIONS = frozenset(
    "about above across after against along among around as at before behind below beside between beyond by "  # noqa: SIM905
    "concerning during for from in inside into like near of off on onto out outside over per regarding through "
    "throughout to toward towards under up upon via with within without".split()
)
UNCHANGED_PARTICIPLES = {"broadcast", "cast", "cut", "hit", "put", "read", "run", "set", "shut", "split", "spread"}
PAST_ONLY = {"arose", "became", "began", "came", "did", "drew", "fell", "gave", "grew", "ran", "took", "went", "wore"}
NEVER_PASSIVE = {"occurred", "happened", "originated", "appeared", "existed"}
PURPOSE = re.compile(r"^(?:(?:used|designed|made|meant|intended) )?(?:to|for(?= \w+ing\b)) (?=\w)")
VAGUE = re.compile(r"relat|associat|connected (?:to|with)|concern|regarding|pertain|involves|linked|refers|to do with")
SAME_PREPOSITION = {"out of": "of", "up of": "of", "upon": "on", "within": "in", "inside": "in", "towards": "toward"}


@cache
def verb_of(word: str) -> str | None:
    """The verb that a word is a form of. `uses` is from `use`, and `making` from `make`."""
    irregular = wordnet.read().irregular.get((word, "v"), [])
    bases = [stem for stem in stems(word, "v") if not word.endswith("s") or third_person(stem) == word]
    return next((base for base in [*irregular, *bases, word] if is_listed(base, "v")), None)


@cache
def canonical(filler: str) -> str | None:
    """What stands between the head and the modifier, without articles. None if it cannot stand there."""
    text = re.sub(r"\b(?:an?|the) ", "", f"{filler} ")
    text, relative = re.subn(r"^(?:that|which|who) ", "", text)
    text, copula = re.subn(r"^(?:is|are|was|were|be) ", "", text)
    if not text.strip():
        return "that is" if copula else None
    first, *rest = words = text.split()
    if "'" in text or words[-1] in ("that", "which", "and", "or"):
        return None
    if words[:2] == ["used", "for"] and len(words) > 2 and words[2].endswith("ing") and verb_of(words[2]):
        return f"used to {' '.join([verb_of(words[2]) or '', *words[3:]])}"
    verb = verb_of(first)
    if first in PREPOSITIONS or first in ("where", "when"):
        return " ".join(words)
    is_past = first in PAST_ONLY or first in NEVER_PASSIVE
    if verb and (first.endswith("ing") or is_past or (not copula and (relative or first == third_person(verb)))):
        return " ".join(["that", third_person(verb), *rest])
    if not rest and first not in ("called", "named", "worth"):
        return None
    describes = (verb and first != verb) or first in UNCHANGED_PARTICIPLES or is_listed(first, "a")
    return " ".join(words if describes else ["that is", *words])


def well_formed(filler: str) -> bool:
    """Whether a canonical filler is a verb or an adjective with its prepositions, and nothing stranger."""
    aim = PURPOSE.sub("", filler)
    first, *rest = aim.removeprefix("that ").split()
    if aim != filler:
        verb = verb_of(first)
        starts_well = verb is not None and (first == verb) == filler.removesuffix(aim).endswith("to ")
    else:
        starts_well = first not in PAST_ONLY and not (rest and first in {"is", *PREPOSITIONS})
    return starts_well and PREPOSITIONS.issuperset(rest) and (len(rest) < 2 or " ".join(rest) in SAME_PREPOSITION)


def family(filler: str) -> str:
    """What near-duplicates share: `that cuts`, `used to cut` and `for cutting`; `made of` and `made out of`."""
    first, *rest = PURPOSE.sub("", filler.removeprefix("that ")).split()
    words = " ".join([first if first in PREPOSITIONS else verb_of(first) or first, *rest])
    return re.sub(rf"\b(?:{'|'.join(SAME_PREPOSITION)})$", lambda found: SAME_PREPOSITION[found[0]], words)


def written(name: str) -> Template:
    """The format strings of a template. Any text besides H and M is kept as it is."""
    escaped = name.replace("{", "{{").replace("}", "}}")
    slots = {"H": "{h}", "M": "{a}{m}", "M is": "{a}{m} {be}"}
    singular = re.sub(r"\b(?:M is|M|H)\b", lambda found: slots[found[0]], escaped)
    plural = re.sub(r"(\{h\} (?:that|which|who) )(\w+)", lambda found: found[1] + plural_verb(found[2]), singular)
    filler = middle(name)
    return Template(name=name, singular=singular, plural=plural, family=family(filler) if filler else "")


def middle(template: str | None) -> str:
    """The filler of a template that begins with its head and ends with its modifier. Of any other, nothing."""
    found = re.fullmatch("H (.+) M", template or "")
    return found[1] if found else ""


def is_preposition(name: str) -> bool:
    return middle(name) in PREPOSITIONS and not VAGUE.search(name)


def template_name(filler: str) -> str | None:
    """A filler may place the modifier itself, as in `where M is sold`."""
    found = canonical(filler)
    return found and (f"H {found}" if "M" in found.split() else f"H {found} M")
