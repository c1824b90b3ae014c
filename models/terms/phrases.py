"""Where a compound's modifier ends and its head begins."""

import re

from lexsem.models.errors import InputError
from lexsem.models.terms.space import POS_BITS, Space
from lexsem.models.terms.text import ARTICLE, SEPARATORS, key, normalise

WORD = re.compile(r"\S+(?:\s+\([^()]*\))?")  # with its hint, as in `bat (animal)`
MATERIALS = re.compile(
    "alumini?um|bamboo|brass|brick|bronze|canvas|cardboard|ceramic|concrete|copper|cotton|denim|glass|gold|granite|"
    "iron|leather|linen|marble|metal|nylon|oak|paper|plastic|porcelain|rubber|silicone|silk|silver|steel|stone|wool"
)
LONGEST_HEAD = 3


def split_compound(space: Space, compound: str) -> tuple[str, str]:
    """The modifier and the head.

    The best cut leaves parts that the dictionary lists: (ice cream, van). Failing that, a material or an adjective
    describes all that follows it, (leather, office chair), and otherwise the head is the last word.
    """
    words = WORD.findall(compound)
    if len(words) > 1 and ARTICLE.match(" ".join(words)) and (len(words) > 2 or words[0] != "A"):  # as in `A frame`
        del words[0]
    if len(words) == 1 and "(" not in words[0]:
        words = [word for word in SEPARATORS.split(words[0]) if word]
    if len(words) < 2:
        raise InputError(
            f"A compound is a modifier and then a head noun, such as 'office desk'. Got {compound!r}.", "not_a_compound"
        )
    if len(words) == 2:
        return words[0], words[1]

    def merit(cut: tuple[str, str]) -> tuple[int, bool]:
        listed = sum(" " not in part or space.find(normalise(part))[0] > 0 for part in cut)
        return listed, describes(space, cut[0])

    starts = range(len(words) - 1, 0, -1)[:LONGEST_HEAD]
    return max(((" ".join(words[:at]), " ".join(words[at:])) for at in starts), key=merit)


def describes(space: Space, word: str) -> bool:
    entry = space.find(normalise(word))[0]
    return bool(MATERIALS.fullmatch(key(word))) or (entry > 0 and space.parts_of_speech(entry) == POS_BITS["a"])
