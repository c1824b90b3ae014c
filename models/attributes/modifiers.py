"""What a phrase's own words state or deny: a `red sofa` is red, and `sugar free candy` has no sugar."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lexsem.models.attributes.config import AttributeConfig
from lexsem.models.terms.overlap import stem
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.space import PREPOSITION, Space

DENIAL = re.compile(
    r"\b(?:no|non|not|without|zero|faux|fake|imitation) (?:added )?(\w+)|"
    r"(\w+) free\b(?! (?:range|standing|flowing|weight))|(\w{3,})less\b"
)
COMPLEMENT = re.compile(r" (?:with|in|made of|made from) (?:an? )?(\w+)$")
PLANT_BASED = re.compile(
    r"\b(?:oat|soya?|almond|cashew|hemp|pea|rice|coconut|hazelnut|macadamia|flax|nut|plant(?: based)?) "
    r"(?:milk|cheese)s?$"
)
ACTS_ON_MODIFIER = re.compile(  # a `glass cleaner` is not made of glass
    r"(?:cleaner|cutter|shredder|polish|conditioner|stain|paint|glue|saw|drill|detector|remover|burner|stove|"
    r"smith|worker|maker|miner|mine|mill|factory|shop|store|industry|price|market|waste|recycling|allergy)s?$"
)
MAIN_MATERIALS = [  # a thing that is said to be of one is of no other
    f"made_of_{name}" for name in ("metal", "wood", "plastic", "glass", "ceramic", "stone", "leather", "fabric")
]


class Modifiers:
    def __init__(self, config: AttributeConfig) -> None:
        column = {name: at for at, name in enumerate(config.types)}

        def columns(table: dict[str, list[str]]) -> dict[str, list[int]]:
            return {word: [column[name] for name in names] for word, names in table.items()}

        self.stated, self.denied, self.cancelled = map(columns, (config.stated, config.denied, config.cancelled))
        self.kinds = list(config.types.values())
        self.materials = {word for word, found in self.stated.items() if self.kinds[found[0]] == "material"}
        self.colours = {at for at, kind in enumerate(self.kinds) if kind == "colour"}
        self.other_materials = {
            column[name]: {column[main] for main in MAIN_MATERIALS if main not in own}
            for name in column
            if (own := {name, *config.implied.get(name, ())}.intersection(MAIN_MATERIALS)) and config.stated
        }

    def names_material(self, reading: Reading) -> bool:
        return not reading.listed and not self.materials.isdisjoint(reading.form.lower().split())

    def describing_words(self, space: Space, reading: Reading, is_artefact: bool) -> Iterator[str]:
        """Of an unlisted phrase. A word that makes a listed name with the next describes nothing: `red wine glass`."""
        form = reading.form.lower()
        words = PREPOSITION.split(DENIAL.sub("-", form))[0].split()
        for word, following in pairwise(words):
            may_describe = word not in self.materials or (is_artefact and not ACTS_ON_MODIFIER.match(words[-1]))
            if word in self.stated and may_describe and not space.find(f"{word} {following}")[0]:
                yield word
        if (complement := COMPLEMENT.search(form)) and complement[1] in self.stated:
            yield complement[1]

    def sole_material(self, form: str) -> str:
        """A phrase's only material, if it stands just before the head. `steel toe boots` are not all of steel."""
        words = form.split()
        materials = [word for word in words if word in self.materials]
        return materials[0] if len(materials) == 1 and materials == words[-2:-1] else ""

    def read(self, space: Space, reading: Reading, is_artefact: bool) -> tuple[set[int], set[int]]:
        """The columns of the attributes that a phrase states, and of those that it rules out.

        Only an artefact is made of what its modifier names: a `walnut cake` is not of wood.
        """
        form = reading.form.lower()
        words = [] if reading.listed else list(self.describing_words(space, reading, is_artefact))
        stated = {column for word in words for column in self.stated[word]}
        denied_words = (stem(word) for groups in DENIAL.findall(form) for word in groups if word)
        denied = {column for word in denied_words for column in self.denied.get(word, ())}
        denied.update(column for word in form.split()[:-1] for column in self.cancelled.get(word, ()))
        if PLANT_BASED.search(form):
            denied.update(self.cancelled.get("vegan", ()))
        if (material := self.sole_material(form)) in words:
            denied |= self.other_materials.get(self.stated[material][0], set())
        if stated & self.colours:
            denied |= self.colours - stated
        return stated - denied, denied
