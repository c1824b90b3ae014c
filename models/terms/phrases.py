"""The parts of a phrase: its head and modifiers, and the amounts and remarks around them."""

import re
import unicodedata

from lexsem.models.errors import InputError
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.space import HINT, PREPOSITION, Space
from lexsem.models.terms.text import ARTICLE, SEPARATORS, key, normalise, stems

WORD = re.compile(r"\S+(?:\s+\([^()]*\))?")  # with its hint, as in `bat (animal)`
MATERIALS = re.compile(
    "alumini?um|bamboo|brass|brick|bronze|canvas|cardboard|ceramic|concrete|copper|cotton|denim|glass|gold|granite|"
    "iron|leather|linen|marble|metal|nylon|oak|paper|plastic|porcelain|rubber|silicone|silk|silver|steel|stone|wool"
)
LONGEST_HEAD, LONGEST_LIST_ITEM = 3, 2  # in words

NUMBER = r"(?:(?:\d )?\d[/\u2044]\d{1,2}|\d{1,6}(?:[.,-]\d{1,3})?)"  # 2, 2.5, 1 1/2 or 2-3
NUMBER_WORD = "one|two|three|four|five|six|seven|eight|nine|ten|twelve|half(?: an?)?|several|some|(?:a )?few"
UNIT = (
    "(?:[mk]?g|mcg|(?:milli|kilo)?gram|kilo|lb|pound|(?:fl\\.? ?)?oz|ounce|[mcd]?l|(?:milli)?lit(?:er|re)|gal|gallon|"
    "qt|quart|pint|tsp|tbsp|teaspoon|tablespoon|[mc]m|(?:milli|centi)?met(?:er|re)|inch|inche|(?:sq\\.? ?)?ft|foot|"
    "feet|yd|yard|[mgt]b|mah|k?w|watt|volt|ct|count|pk|pack|pc|piece|dozen)s?"
)
SHORT_UNIT = "m|v|in|[\"'\u201d\u2019]|''"  # these are also words or marks, so they must touch their number
MEASURE = rf"{NUMBER}(?:[ -]?(?:{UNIT})\.?|{SHORT_UNIT}| (?:in|m)\.?$)"
CONTAINER = (
    "(?:bag|bar|basket|bottle|bowl|box|bunch|bundle|can|carton|clove|couple|crate|cup|dash|glass|handful|jar|jug|"
    "loaf|loave|mug|package|packet|pair|pinch|plate|punnet|roll|sachet|sack|scoop|set|sheet|slice|spoonful|sprig|"
    f"stalk|stick|tin|tray|tub|tube)(?:e?s)?|{UNIT}"
)
CODE_START = r"\d{5}|(?=[\d-]*[a-z])(?:[a-z-]{0,8}\d){5}|[a-z]{1,4}-?\d{3,4}[a-z-]\w|#\d{3}"  # not B12 or H1N1
AMOUNT_KINDS = (
    rf"m?(?:{MEASURE}|{NUMBER})(?: ?[x\u00d7] ?(?:{MEASURE}|{NUMBER})){{1,2}}",  # 5x6, 2 x 400g, M4x20
    rf"(?!(?-i:[2-6]G)|[2-6]g ){MEASURE}(?: of)?",  # 16 oz, but 5G is a network
    r"(?:pack|set|box|case|lot) of \d{1,4}(?= ?[,)\]]|$)|\d[ -]in[ -]1|(?:king|queen|twin|full|plus)[ -]size$",
    r"[x\u00d7]\d{1,3}|[x\u00d7] \d{1,3}$|\d{1,3} ?[x\u00d7]",
    rf"size:? (?:{NUMBER}|x{{0,3}}[sml])|x{{1,3}}l|[$\u00a3\u20ac]{NUMBER}|{NUMBER}%$",
    rf"(?:(?:sku|item|model|ref):? )?(?={CODE_START})[\w#-]{{4,30}}",
)
AMOUNT = re.compile(rf"(?<![^\s(\[,])(?:{'|'.join(AMOUNT_KINDS)})(?![^\s)\],;])", re.IGNORECASE)
PORTION = re.compile(
    rf"(?:(?:{NUMBER}|{NUMBER_WORD}|an?|the) )?(?:(?:small|large|big) )?(?:{CONTAINER}) of "  # a bunch of
    rf"|(?:{NUMBER}|{NUMBER_WORD}|an?) (?:(?:small|large|big) )?(?:head|ear)s? of "  # but not `head of sales`
    rf"|(?:{NUMBER}|{NUMBER_WORD}) (?=\w+s |(?<=\b1 )|(?<=[/\u2044]\d ))(?:{CONTAINER}) "  # 2 cups, 1 can
    rf"|(?:(?:half )?a|{NUMBER_WORD}) dozen ",
    re.IGNORECASE,
)
COUNT = re.compile(rf"(?:(?P<single>1|\d[/\u2044]\d|half an?|some)|\d{{1,3}}(?:-\d+)?|{NUMBER_WORD}) ", re.IGNORECASE)
DETERMINER = re.compile(r"(?:[Mm]y|[Yy]our|[Hh]is|[Hh]er|[Ii]ts|[Oo]ur|[Tt]heir|[Tt]h(?:is|at|ese|ose)) (?=[a-z])")
HASHTAG_OR_POSSESSIVE = re.compile(r"^#(?=[a-z]+$)|(?<=[a-z])['\u2019]s$")
EMPTY_BRACKETS = re.compile(r"[(\[][\s,]*[)\]]")
REMARK = re.compile(r"[,;] |,(?=[A-Za-z])| [-|\u2013\u2014] | (?=\[|to taste$|as needed$|[a-z]{3,}ly [a-z]+ed$)")
CONJUNCTION = re.compile(r" (?:and|or|&) ")
EMOJI = re.compile("[\u2600-\u27bf\u2b00-\u2bff\u231a-\u23ff\ufe0f\u200d\U0001f000-\U0001faff]+")
FRACTION = re.compile("[\u00bc-\u00be\u2150-\u215e]")
SIGN_OF_AMOUNT = re.compile(r"\d|xl|size", re.IGNORECASE)  # most phrases have none, and skip the slower search
NAMING_WORD = re.compile(r"[^\W\d_]{2,}")


def is_listed(space: Space, text: str) -> bool:
    return space.read(text).listed


def is_adjective(space: Space, word: str) -> bool:
    """Whether the word is listed only as an adjective."""
    entry = space.find(normalise(word))[0]
    return entry > 0 and space.parts_of_speech(entry) == POS_BITS["a"]


def describes(space: Space, word: str) -> bool:
    return bool(MATERIALS.fullmatch(key(word))) or is_adjective(space, word)


def is_modifier(space: Space, word: str) -> bool:
    """Whether the word is seldom the name of a thing: `boneless`, `red`, `chopped`."""
    entry, allowed = space.find(normalise(word))
    return entry > 0 and space.usual_part_of_speech(entry) & allowed != POS_BITS["n"]


def without_emoji(space: Space, text: str) -> str:
    """This also writes out a fraction such as ½, so that it reads as a number."""
    return FRACTION.sub(lambda fraction: " " + unicodedata.normalize("NFKC", fraction[0]), EMOJI.sub(" ", text))


def without_portion(space: Space, text: str) -> str:
    """`a bunch of grapes`, `2 cups flour` and `3 apples`. The number in `3 ring binders` counts no binders."""
    if portion := PORTION.match(text):
        return text[portion.end() :]
    if not (count := COUNT.match(text)) or (text.istitle() and text[0].isalpha()):  # Five Guys
        return text
    rest = text[count.end() :]
    counted = PREPOSITION.split(REMARK.split(rest)[0])[0]
    agrees = count["single"] or any(stems(counted.lower()))
    is_whole = " " not in counted or is_listed(space, counted) or is_modifier(space, counted.split()[0])
    return rest if agrees and is_whole else text


def without_amounts(space: Space, text: str) -> str:
    """Sizes, counts, prices and codes, wherever they stand. A bare number stays: it may be a name's: iPhone 15."""
    if not SIGN_OF_AMOUNT.search(text):
        return text
    rest = EMPTY_BRACKETS.sub(" ", AMOUNT.sub(" ", text))
    names = NAMING_WORD.findall(rest)
    is_only_described = len(names) == 1 and is_adjective(space, names[0])
    return text if rest == text or is_only_described else rest.replace(" ,", ",").strip(" ,;-|")  # a used 4x4


def without_remarks(space: Space, text: str) -> str:
    """`onion, finely chopped`. A comma after an adjective, or in a list like `tea, coffee and cocoa`, starts none."""
    for mark in REMARK.finditer(text):
        before, after = text[: mark.start()], text[mark.end() :]
        if not (before.split() and after.split()):
            continue
        last, next_last = before.split()[-1], (REMARK.split(after)[0].split() or after.split())[-1]
        noun_follows = not is_modifier(space, next_last) and not PREPOSITION.match(f" {after}")
        is_list = "," in mark[0] and bool(CONJUNCTION.search(after)) and len(before.split()) <= LONGEST_LIST_ITEM
        if not is_adjective(space, last) and not (noun_follows and (is_list or is_modifier(space, last))):
            return before
    return text


def without_grammar(space: Space, text: str) -> str:
    """`my dog`, `dog's`, `#dog` and `half & half`. A name keeps its words: `My Little Pony`, `Trader Joe's`."""
    if determiner := DETERMINER.match(text):
        text = text[determiner.end() :]
    plain = (HASHTAG_OR_POSSESSIVE.sub("", text) if text.islower() else text).replace(" & ", " and ")
    return plain if plain != text and is_listed(space, plain) else text


def core(space: Space, text: str) -> str:
    """The head and its modifiers, with any hint. Nothing more is cut once the dictionary lists what is left."""
    if hinted := HINT.fullmatch(text.strip()):
        return f"{core(space, hinted[1])} ({hinted[2]})"
    text = " ".join(text.split())
    # A portion may hold another: `a pack of 6 socks`.
    for cut in without_emoji, without_amounts, without_portion, without_portion, without_remarks, without_grammar:
        rest = " ".join(cut(space, text).split())
        if rest != text and NAMING_WORD.search(rest):
            if is_listed(space, text):
                break
            text = rest
    return text


def without_complement(space: Space, text: str) -> str:
    """`bar stool with backrest`. The preposition in `bird of prey nest` is part of a listed term."""
    for preposition in re.finditer(PREPOSITION.pattern, text, re.IGNORECASE):  # lowering can change its length
        before, after = text[: preposition.start()].split(), text[preposition.end() :].split()
        spans = (before[-left:] + preposition[0].lower().split() + after[:right] for left in (1, 2) for right in (1, 2))
        if not any(is_listed(space, " ".join(span)) for span in spans):
            return " ".join(before)
    return text


def split_compound(space: Space, compound: str) -> tuple[str, str]:
    """The modifier and the head.

    The best cut leaves parts that the dictionary lists: (ice cream, van). Failing that, a material or an adjective
    describes all that follows it, (leather, office chair), and otherwise the head is the last word.
    """
    words = WORD.findall(compound)
    if len(words) > 2 or not compound.isascii():
        cut = WORD.findall(without_complement(space, core(space, compound)))
        is_measured = len(cut) == 1 and compound.lstrip()[:1].isdigit()  # in `2 litre bottle`, the amount modifies
        words = words if is_measured else cut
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

    def preference(cut: tuple[str, str]) -> tuple[int, bool]:
        listed = sum(" " not in part or space.find(normalise(part))[0] > 0 for part in cut)
        return listed, describes(space, cut[0])

    starts = range(len(words) - 1, 0, -1)[:LONGEST_HEAD]
    return max(((" ".join(words[:at]), " ".join(words[at:])) for at in starts), key=preference)
