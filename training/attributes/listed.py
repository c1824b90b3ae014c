"""Our feature norms on the lexicon's senses: the facts that are stored, and what they suggest of every other term.

People list what is distinctive, and not all that is true. So an attribute that a list lacks is only weak evidence.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.attributes.facts import PLACES, Facts, FactsConfig
from lexsem.models.attributes.properties import content_stems
from lexsem.models.attributes.wording import read_property
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.packing import pack_strings
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.roles import ROLES
from lexsem.models.terms.space import SAME_MEANING
from lexsem.training.attributes.inventory import ALWAYS, columns, inventory
from lexsem.training.attributes.rules import column_of, implied
from lexsem.training.data.features import FeatureList

SHARPNESS, PENALTY = 2.0, 0.3  # of the kernel ridge regression
DENIED_TARGET = -0.5
LEAST_RECALL, MOST_RECALL = 0.35, 0.8
MOST_DENIED = 6  # of a sense's stored places
HINT_REPEATS, HINT_FEATURES = 3, 8  # a list's sense is picked by its own hint, repeated, and by its first features
FIRST_CLAUSE = re.compile(
    r"^(?:\([^)]*\) )?(.*?)(?: (?:with|having|of|that|which|in|on|from|used|for|by|and)\b|[;:(]|$)"
)


class Concepts(NamedTuple):
    lists: list[FeatureList]
    vectors: Tensor
    senses: list[set[int]]  # that each list describes. Empty if the dictionary lacks the word
    places: Tensor  # the sense whose place in the taxonomy each takes

    def take(self, rows: list[int]) -> "Concepts":
        lists, senses = [self.lists[row] for row in rows], [self.senses[row] for row in rows]
        return Concepts(lists, self.vectors[rows], senses, self.places[rows])


def sense_hint(features: FeatureList) -> str:
    last_words = [text.split()[-1] for text in features.true[:HINT_FEATURES]]
    return " ".join([features.hint] * HINT_REPEATS + last_words)


@torch.no_grad()
def concepts(lexicon: Lexicon, lists: Sequence[FeatureList]) -> Concepts:
    """A list describes the sense that its hint and first features point to, and the usual sense if that is near."""
    found, vectors, senses, places = [], [], [], []
    for batch in chunks(lists, 1024):
        plain = [lexicon.read(each.sense or each.word, pos=each.pos) for each in batch]
        hinted = [reading._replace(hint=sense_hint(each)) for reading, each in zip(plain, batch, strict=True)]
        usual, picked = lexicon.embed(plain), lexicon.embed(hinted)
        is_near = F.cosine_similarity(usual.sense_vectors[:, 0], picked.sense_vectors[:, 0]) > SAME_MEANING
        for row, each in enumerate(batch):
            if picked.known[row]:
                picked_sense, usual_sense = int(picked.rows[row, 0]), int(usual.rows[row, 0])
                own = {picked_sense, usual_sense} if is_near[row] else {picked_sense}
                found.append(each)
                vectors.append((usual if is_near[row] else picked).vectors[row])
                senses.append(own if plain[row].listed else set())
                places.append(picked_sense)
    return Concepts(found, torch.stack(vectors), senses, torch.tensor(places))


def stated_attributes(features: FeatureList) -> dict[int, bool]:
    """For each attribute that a list speaks of, in its order, whether the concept has it."""
    found: dict[int, bool] = {}
    for texts, is_true in (features.true, True), (features.false, False):
        for column, is_denied in map(column_of, texts):
            if column is not None:
                found.setdefault(column, is_true != is_denied)
    return found


def listed_matrix(lists: Sequence[FeatureList]) -> Tensor:
    """(concepts, attributes): 1 for what is listed or implied by that, -1 for what is denied, and otherwise 0."""
    matrix = torch.zeros(len(lists), len(inventory()))
    for row, found in enumerate(map(stated_attributes, lists)):
        true = [column for column, has in found.items() if has]
        matrix[row, [column for column, has in found.items() if not has]] = -1
        matrix[row, true + [columns()[name] for at in true for name in implied().get(inventory()[at].name, ())]] = 1
    return matrix


class NormsTeacher:
    """Kernel ridge regression says how likely people are to list an attribute.

    That is divided by how often they list it where it plainly holds, to give the chance that it is true.
    """

    def __init__(self, vectors: Tensor, listed: Tensor) -> None:
        self.centres, targets = F.normalize(vectors), listed.clamp(min=DENIED_TARGET)
        inverse = torch.linalg.inv(self.kernel(vectors) + PENALTY * torch.eye(len(vectors)))
        self.weights = inverse @ targets
        left_out = targets - self.weights / inverse.diag()[:, None]
        among_listed = left_out.masked_fill(listed <= 0, torch.nan).nanquantile(0.75, dim=0)
        self.recall = among_listed.nan_to_num(MOST_RECALL).clamp(LEAST_RECALL, MOST_RECALL)
        self.left_out, self.counts = self.as_chances(left_out), (listed > 0).sum(0)

    def kernel(self, vectors: Tensor) -> Tensor:
        return (SHARPNESS * (F.normalize(vectors) @ self.centres.T - 1)).exp()

    def as_chances(self, estimates: Tensor) -> Tensor:
        """Small estimates are mostly the regression's noise, so the curve starts flat."""
        shares = (estimates / self.recall).clamp(0, 1)
        chances: Tensor = ALWAYS * shares**2 * (3 - 2 * shares)
        return chances

    def __call__(self, vectors: Tensor) -> Tensor:
        return torch.cat([self.as_chances(self.kernel(some) @ self.weights) for some in vectors.split(2048)])


def defined_colours(lexicon: Lexicon) -> Iterator[tuple[int, int]]:
    """Nouns' senses whose definitions open with one colour, `a small red fruit`, each with that colour's column."""
    colours = {a.name.removeprefix("is_"): at for at, a in enumerate(inventory()) if a.type == "colour"}
    colours["gray"] = colours["grey"]
    colourable = [ROLES.index("other"), ROLES.index("animal")]  # no colour is said of people
    roles = lexicon.roles.of_sense.tolist() if lexicon.roles else []
    for sense, (name, definition) in enumerate(zip(lexicon.sense_ids, lexicon.definitions, strict=True)):
        if ".n." in name and roles[sense] in colourable and (clause := FIRST_CLAUSE.match(definition)):
            named = {colours[word] for word in clause[1].split()[:-1] if word in colours}
            if len(named) == 1:
                yield sense, named.pop()


def stored_words(true: Sequence[str], false: Sequence[str]) -> tuple[list[str], list[str]]:
    """The stems of what a list affirms, and those that only its denials have."""
    properties = [(read_property(text), has) for texts, has in ((true, True), (false, False)) for text in texts]
    affirmed, denied = (
        {word for each, has in properties if (has != each.is_denied) == wanted for word in content_stems(each.text)}
        for wanted in (True, False)
    )
    return sorted(affirmed), sorted(denied - affirmed)


def stored_facts(lexicon: Lexicon, known: Concepts) -> Facts:
    """Of two lists that describe one sense, that of the word which names the sense is kept."""
    listed, words = {sense: {column: True} for sense, column in defined_colours(lexicon)}, dict[int, str]()
    names = [(sense, features) for features, senses in zip(known.lists, known.senses, strict=True) for sense in senses]
    for sense, features in sorted(names, key=lambda pair: lexicon.sense_name(pair[0]) == pair[1].word.lower()):
        listed[sense] = stated_attributes(features)
        words[sense] = "\t".join(map(" ".join, stored_words(features.true, features.false)))
    senses = sorted(listed)
    packed = pack_strings(words.get(sense, "") for sense in senses)
    facts = Facts(FactsConfig(senses=len(senses), word_bytes=len(packed)))
    facts.senses, facts.packed_words = torch.tensor(senses).int(), packed
    for row, sense in enumerate(senses):
        true = [column + 1 for column, has in listed[sense].items() if has][: PLACES - MOST_DENIED]
        false = [-column - 1 for column, has in listed[sense].items() if not has][:MOST_DENIED]
        facts.listed[row, : len(true + false)] = facts.listed.new_tensor(true + false)
    return facts
