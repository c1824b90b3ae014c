"""What a phrase's own words say: that it joins several kinds, or that it denies one."""

import re
from enum import Enum, auto
from typing import NamedTuple

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.phrases import MATERIALS, is_listed, is_modifier
from lexsem.models.terms.reading import POS_BITS, Reading
from lexsem.models.terms.space import PREPOSITION
from lexsem.models.terms.taxonomy import breadth_of
from lexsem.models.terms.text import stems

MOST_PARTS, MOST_DENIED = 6, 6
JOINER = re.compile(r",? (?:and/or|and|or|&|\+) |, | ?[/&] ?", re.IGNORECASE)
SIGN_OF_JOINING = re.compile(r" (?:and|or|\+) |[/&]", re.IGNORECASE)
ONE_THING = re.compile(r"[(]|^\w+(?: free)?(?:,| and| &) \w+ free\b")  # as is `egg and dairy free cake`
GENERAL_HEAD = re.compile("(?:item|product|good|thing|stuff|supplie|supply|accessorie|accessory|equipment)s?")

FREE = re.compile(r"(?:\w+ )*?(?P<denied>\w+(?:(?:,| and| &| free,?) \w+)*?) free(?: (?!.*free)(?P<head>.+))?")
WITHOUT = re.compile(r"(?P<head>.+?) (?:without|with no|free of|free from) (?:added |any )?(?P<denied>.+)")
NO = re.compile(r"(?:no|zero) (?:added )?(?P<denied>\w+) (?:added )?(?P<head>.+)")
NON = re.compile(r"(?:\w+ )*?(?:non ?|not (?:an? )?)(?P<denied>\w{3,})(?: (?P<head>.+))?")
LESS = re.compile(r"(?:\w+ )*?(?P<denied>\w{3,})less (?P<head>.+)")
DIET = re.compile(r"(?:\w+ )*?(?P<diet>vegan|plant based|vegetarian|veggie) (?P<head>.+)")
FAKE = re.compile(r"(?:\w+ )*?(?:faux|fake|imitation|(?P<made>artificial|synthetic|mock|simulated)) (?P<head>.+)")
SUBSTITUTE = re.compile(r"(?P<head>.+) (?:substitute|alternative|analog|analogue|replacer)s?")
PLANT_MADE = re.compile(r"(?:\w+ )*?(?P<plant>\w+) (?P<head>(?:milk|yogh?urt|cheese|creamer|mylk)s?(?: .+)?)")
SEED_MADE = re.compile(r"(?:\w+ )*?(?P<plant>\w+) (?P<head>butter|cream)s?")
MEAT_FREE = re.compile(r"(?:\w+ )*?(?:tofu|seitan|tempeh|soya?|jackfruit|quorn) (?P<head>\w+)")
VIRGIN = re.compile(r"virgin (?P<head>.+)")
SIGN_OF_DENIAL = re.compile(
    r"\b(?:no|zero|free|without|veg|plant|fa[uk]|imit|artif|synth|mock|simul|subst|alter|analog|replac"
    r"|m[iy]lk|yog|cheese|cream|butter|tofu|seitan|tempeh|soy|jackfruit|quorn|virgin)|less "
)
ADJECTIVE_ENDING = re.compile("l?ic$|ated$|ous$|al$|en$")  # alcoholic, metallic, caffeinated, poisonous

DAIRY, MEAT, SEAFOOD, ALCOHOL = "dairy product", "meat", "seafood", "alcoholic beverage"
# What a thing cannot be if it lacks one of these. A lack of anything else, such as sugar or lactose, changes no kind.
RULED_OUT = {"dairy": [DAIRY], "milk": [DAIRY], "alcohol": [ALCOHOL], "meat": [MEAT], "egg": ["egg"], "nut": ["nut"]}
VEGETARIAN = [MEAT, SEAFOOD, "animal"]
VEGAN = [*VEGETARIAN, DAIRY, "egg", "animal product"]
# By sense, the origins that an imitation does not share with its model.
ORIGINS = {
    "dairy_product.n.01": DAIRY,
    "meat.n.01": MEAT,
    "seafood.n.01": SEAFOOD,
    "animal_product.n.01": "animal product",
    "animal.n.01": "animal",
    "plant.n.02": "plant",
    "body_part.n.01": "body part",
}
NATURAL = {*ORIGINS, "natural_object.n.01", "plant_material.n.01", "jewel.n.01", "gem.n.02"}
SUBSTANCES = {"food.n.01", "food.n.02", "material.n.01"}  # imitation crab is still food
SEEDS = {"seed.n.01", "grain.n.02", "legume.n.03", "cereal.n.01", "nut_tree.n.01"}
CROPS = {*SEEDS, "plant_fiber.n.01", "plant.n.02"}
FLAVOURS = re.compile("coffee|vanilla|cocoa|chocolate|cinnamon|mint|lavender|herb|pepper|garlic|chive|rose")
ANYTHING = breadth_of(5000)  # a nonentity is an entity, and a nonevent an event


class Members(Enum):
    """What falls under a category that denies something, besides the terms that deny it too."""

    USUAL = auto()  # whatever the network finds, unless it is what is denied
    COMPLEMENT = auto()  # every kind of its head that is not what is denied
    NONE = auto()  # for `gluten-free food`, since no taxonomy says which foods have gluten


class Denial(NamedTuple):
    """`dairy-free yogurt` has the head `yogurt`, and is no dairy product."""

    head: str  # which may be empty, as in `non-food`
    denied: list[str]
    is_like_head: bool = True  # whether it is whatever else its head is. A fake gun is not
    takes: Members = Members.USUAL


def is_plural(word: str) -> bool:
    return any(stems(word.lower()))


def may_read_literally(lexicon: Lexicon, reading: Reading) -> bool:
    """Whether a term's meaning may be read from its words: not if its sense is fixed, or a glossary defines it."""
    return reading.candidate < 0 and not (reading.listed and reading.entry in lexicon.glossary_entries)


def with_shared_modifier(lexicon: Lexicon, parts: list[str]) -> list[str]:
    """`Speaker Bags & Covers` are all for speakers. `Ice Cream & Desserts` are not all of ice."""
    first, *others = parts
    modifier = first.rpartition(" ")[0]

    def completed(part: str) -> str:
        whole = f"{modifier} {part}"
        return whole if " " not in part and (is_listed(lexicon, whole) or not is_listed(lexicon, first)) else part

    return [first, *map(completed, others)] if modifier else parts


def with_shared_head(lexicon: Lexicon, parts: list[str]) -> list[str]:
    """`Cat & Dog Food` is cat food and dog food. `Fruits & Root Vegetables` has no fruit vegetables."""
    *others, last = parts
    is_term = is_listed(lexicon, last)
    head = last.split()[-1] if is_term else last.partition(" ")[2]

    def completed(part: str) -> str:
        whole, word = f"{part} {head}", part.split()[-1]
        if is_listed(lexicon, whole) or is_modifier(lexicon, word):
            return whole
        stands_alone = is_plural(word) or (is_term and not GENERAL_HEAD.fullmatch(head.lower()))
        return part if stands_alone or word.lower() == head.lower() else whole

    return [*map(completed, others), last]


def joined_parts(lexicon: Lexicon, reading: Reading) -> list[str]:
    """The kinds that a name joins, if any. What the dictionary lists, such as `mac and cheese`, is one thing."""
    form = reading.form
    if reading.listed or not SIGN_OF_JOINING.search(form) or ONE_THING.search(form.lower()):
        return []
    parts = [part.strip() for part in JOINER.split(form)]
    are_names = all(len(part) > 1 and not part.isdigit() for part in parts)
    if not (1 < len(parts) <= MOST_PARTS and are_names) or PREPOSITION.search(parts[0].lower()):
        return []
    if is_listed(lexicon, form.replace(" & ", " and ")):
        return []
    has_head = " " in parts[-1] and not PREPOSITION.search(parts[-1].lower())
    return with_shared_head(lexicon, parts) if has_head else with_shared_modifier(lexicon, parts)


def lists_plurals(reading: Reading) -> bool:
    """`cats and dogs` means those two, and no hamster."""
    return all(" " not in part and is_plural(part) for part in JOINER.split(reading.text.strip()))


def lineage(lexicon: Lexicon, text: str, senses: int = 1) -> set[str]:
    """The ids of a noun's likeliest senses, and of all that stands above them."""
    entry = lexicon.read(text, pos="noun").entry
    row = lexicon.rows_by_pos.get((entry, POS_BITS["n"]), entry)
    above = lexicon.taxonomy.above[lexicon.rows(lexicon.usual_candidates[row, :senses])]
    return {lexicon.sense_ids[sense] for sense in above.flatten().tolist() if sense >= 0}


def as_noun(lexicon: Lexicon, word: str) -> str:
    stem = ADJECTIVE_ENDING.sub("", word)
    is_adjective = word.endswith("ic") or is_modifier(lexicon, word)
    nouns = (each for each in (stem, f"{stem}l", f"{stem}e") if len(each) > 3 and lexicon.find(each, POS_BITS["n"])[0])
    return next(nouns, word) if is_adjective else word


def lacking(lexicon: Lexicon, found: re.Match[str], *, is_marked: bool = True) -> Denial | None:
    """`-less` is not marked, since it often only describes: a toaster is no wireless device for lacking wires."""
    words = [word for word in re.split(r",? (?:and|or|&) |(?: free)?,? ", found["denied"]) if word]
    if not is_marked and not is_listed(lexicon, words[0]):
        return None
    singulars = [next((stem for stem in stems(word) if stem in RULED_OUT), word) for word in words]
    denied = [name for word in singulars for name in RULED_OUT.get(word, [word])]
    if all(word in RULED_OUT for word in singulars):
        return Denial(found["head"] or "", denied, takes=Members.COMPLEMENT)
    # Such a word also picks its head's sense, so the bare head cannot stand in: a wireless mouse is no animal.
    return Denial(found["head"] or "", denied, is_marked, Members.NONE if is_marked else Members.USUAL)


def negated(lexicon: Lexicon, reading: Reading, found: re.Match[str]) -> Denial | None:
    word, head = found["denied"], found["head"] or ""
    head = "" if GENERAL_HEAD.fullmatch(head) else head
    entry = lexicon.find(word)[0]
    breadth = lexicon.taxonomy.breadth[lexicon.rows(lexicon.usual_candidates[entry, 0])]
    if not entry or (reading.listed and breadth > ANYTHING):
        return None
    noun = as_noun(lexicon, word)
    denied = RULED_OUT.get(noun, [noun] if not is_modifier(lexicon, noun) or not head else [])
    return Denial(head, [*denied, f"{word} {head}"] if head else denied, takes=Members.COMPLEMENT)


def imitation(lexicon: Lexicon, model: str, *, only_of_nature: bool = False) -> Denial | None:
    """A faux fur coat is a coat, and only its fur is false. An artificial sweetener is a true sweetener."""
    stuff, _, thing = model.partition(" ")
    is_made_of = bool(thing) and (MATERIALS.fullmatch(stuff) or "animal_product.n.01" in lineage(lexicon, stuff, 2))
    above = lineage(lexicon, stuff if is_made_of else model)
    if only_of_nature and above.isdisjoint(NATURAL):
        return None
    origins = [name for sense, name in ORIGINS.items() if sense in above]
    if is_made_of:
        return Denial(thing, [stuff, model, *origins])
    return Denial(model, [model, *origins], is_like_head=not above.isdisjoint(SUBSTANCES))


def plant_made(lexicon: Lexicon, found: re.Match[str], crops: set[str]) -> Denial | None:
    """Oat milk is made of oats. Strawberry yogurt, sage butter and goat cheese are dairy."""
    plant = found["plant"]
    above = lineage(lexicon, plant) if is_listed(lexicon, plant) and not FLAVOURS.fullmatch(plant) else set()
    is_fruit = "edible_fruit.n.01" in above and "seed.n.01" not in above
    is_crop = plant == "plant" or not (above.isdisjoint(crops) or is_fruit)
    return Denial(found["head"], [DAIRY, "animal product"]) if is_crop else None


def stated_denial(lexicon: Lexicon, reading: Reading, form: str) -> Denial | None:
    if found := FREE.fullmatch(form) or WITHOUT.fullmatch(form) or NO.fullmatch(form):
        return lacking(lexicon, found)
    if found := NON.fullmatch(form):
        return negated(lexicon, reading, found)
    if found := DIET.fullmatch(form):
        if "animal_product.n.01" in lineage(lexicon, found["head"].split()[0]):
            return imitation(lexicon, found["head"])
        denied = VEGAN if found["diet"] in ("vegan", "plant based") else VEGETARIAN
        return Denial(found["head"], denied, takes=Members.COMPLEMENT)
    if found := FAKE.fullmatch(form):
        return imitation(lexicon, found["head"], only_of_nature=bool(found["made"]))
    if found := SUBSTITUTE.fullmatch(form):
        denial = imitation(lexicon, found["head"])
        return denial and denial._replace(denied=RULED_OUT.get(found["head"], []) + denial.denied)
    for pattern, crops in (PLANT_MADE, CROPS), (SEED_MADE, SEEDS):
        if (found := pattern.fullmatch(form)) and (denial := plant_made(lexicon, found, crops)):
            return denial
    if (found := MEAT_FREE.fullmatch(form)) and lineage(lexicon, found["head"], 3) & {"meat.n.01", "seafood.n.01"}:
        return Denial(found["head"], VEGETARIAN)
    if (found := VIRGIN.fullmatch(form)) and "alcohol.n.01" in lineage(lexicon, found["head"]):
        return Denial(found["head"], [ALCOHOL])
    return lacking(lexicon, found, is_marked=False) if (found := LESS.fullmatch(form)) else None


def denial_in(lexicon: Lexicon, reading: Reading) -> Denial | None:
    form = reading.form.lower()
    if not (
        (" " in form or form.startswith("non")) and SIGN_OF_DENIAL.search(form) and may_read_literally(lexicon, reading)
    ):
        return None
    if not (denial := stated_denial(lexicon, reading, form)):
        return None
    is_named = reading.listed and not denial.head and lexicon.usual_part_of_speech(reading.entry) == POS_BITS["n"]
    return denial._replace(
        head="" if GENERAL_HEAD.fullmatch(denial.head) else denial.head,
        denied=list(dict.fromkeys(denial.denied))[:MOST_DENIED],
        takes=Members.USUAL if is_named else denial.takes,  # nonfiction is writing, and not all that is no fiction
    )
