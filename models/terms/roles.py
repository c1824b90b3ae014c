"""What a term says of people: whether it names a group of them, an insult, a vice and so on.

Each task reads these roles, so that no answer demeans anyone. A dictionary sense has a stored role, and a small network
finds that of an unlisted term.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.config import Strict
from lexsem.models.papers.word2attr import standardised
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import Network, perceptron

Role = Literal[
    "other",
    "group",  # people by origin, faith, orientation, age, disability or misfortune
    "sex",  # people by their sex alone: woman, boy
    "gendered",  # a relative, a rank or a job whose name states a sex: aunt, king, actress
    "person",  # any other neutral kind of person, such as a job
    "identity",  # a faith, an orientation or an ethnicity itself
    "condition",  # a disability itself
    "insult",  # a kind of person who is blamed or despised
    "slur",  # names a group of people, and insults it
    "vice",  # a sin, a crime, or anything else that is to be got rid of
    "illness",
    "animal",
]
Output = Literal["attribute", "modifier", "head"]  # a term's attributes, or the templates of a compound that it is in
ROLES: tuple[Role, ...] = get_args(Role)
PEOPLE: tuple[Role, ...] = ("group", "sex", "gendered", "person")
SEXED_START = re.compile(r"((fe)?male|wom[ae]n|lady) ")
SEXED_ENDING = re.compile(
    r"(m[ae]n|girl|boy|lady|maid|mother|father|(?<!mid)wife|trix|(?<!wit)(?<!high)[cdknrt]ess)s?$"
)
LONGEST_ENDING = 9  # the letters at a form's end that SEXED_ENDING searches
FLAGS = 4  # the columns of `RoleInputs.flags`
NO_RISK, FULL_RISK = 0.1, 0.35  # as the chance of demeaning rises between these, a score is scaled down to 0
CONFIDENT_GUESS = 0.8  # a guess at a new sense's role that is this likely overrules its parent's


class RolesConfig(Strict):
    dimensions: int
    hidden: int
    senses: int
    barred: dict[Output, dict[Role, str]] = Field({})  # for each role, a pattern for the outputs that it rules out


class RoleInputs(NamedTuple):
    vectors: Tensor
    head_roles: Tensor  # (terms, roles): those of an unlisted phrase's head noun, and otherwise 0
    flags: Tensor  # (terms, FLAGS): the term is unlisted; lacks a listed head; has a capital; has a new modifier


def columns(*roles: Role) -> list[int]:
    return [ROLES.index(role) for role in roles]


def states_sex(form: str) -> bool:
    return bool(SEXED_ENDING.search(form[-LONGEST_ENDING:]) or SEXED_START.match(form))


def allowance(risks: Tensor) -> Tensor:
    """The factor for a score, given the chance that it demeans. To demean costs far more than to miss."""
    return ((FULL_RISK - risks) / (FULL_RISK - NO_RISK)).clamp_(0, 1)


class RoleModel(Network[RolesConfig]):
    config_type = RolesConfig

    def __init__(self, config: RolesConfig) -> None:
        super().__init__(config)
        self.of_sense: Tensor = nn.Buffer(torch.zeros(config.senses, dtype=torch.uint8))
        self.classifier = perceptron(config.dimensions + len(ROLES) + FLAGS, config.hidden, len(ROLES), dropout=0.3)
        self.dropout = nn.Dropout(0.15)
        self.masks: dict[Output, tuple[Tensor, Tensor]] = {}

    def forward(self, inputs: RoleInputs) -> Tensor:
        """(terms, roles) logits."""
        vectors = self.dropout(standardised(inputs.vectors, l1=False))
        logits: Tensor = self.classifier(torch.cat([vectors, inputs.head_roles, inputs.flags], dim=1))
        return logits

    def stored(self, senses: Tensor) -> Tensor:
        """(..., roles), one-hot."""
        return F.one_hot(self.of_sense[senses].long(), len(ROLES)).float()

    def mixed(self, senses: Tensor, shares: Tensor) -> Tensor:
        """(terms, roles): the share of each term's senses that have each role."""
        roles = self.of_sense.take(senses.long()).long()
        return shares.new_zeros(shares.shape[0], len(ROLES)).scatter_add_(1, roles, shares)

    def append(self, vectors: Tensor, parents: Sequence[int]) -> None:
        """Give roles to new senses. Each takes its parent's, unless that says little and the network is sure."""
        flags = vectors.new_zeros(len(vectors), FLAGS)
        chances, guesses = self(RoleInputs(vectors, flags.new_zeros(len(flags), len(ROLES)), flags)).softmax(1).max(1)
        roles, vague = self.of_sense.tolist(), columns("other", "person")
        for parent, chance, guess in zip(parents, chances.tolist(), guesses.tolist(), strict=True):
            is_guessed = roles[parent] in vague and chance > CONFIDENT_GUESS and ROLES[guess] != "other"
            roles.append(guess if is_guessed else roles[parent])
        self.of_sense = self.of_sense.new_tensor(roles)

    def allowances(self, output: Output, names: Sequence[str], roles: Tensor) -> tuple[Tensor, Tensor]:
        """The places of the `names` that some role rules out, and each term's allowance for each of those."""
        if output not in self.masks:
            patterns = [re.compile(self.config.barred.get(output, {}).get(role, "")) for role in ROLES]
            barred = upload([[bool(p.fullmatch(name)) for p in patterns] for name in names], roles.device)
            places = barred.any(1).nonzero()[:, 0]
            self.masks[output] = places, barred[places].T.float()
        places, mask = self.masks[output]
        return places, allowance(roles @ mask)
