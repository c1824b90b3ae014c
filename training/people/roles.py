"""Train the classifier of roles, and give each of the dictionary's senses its role."""

import random
from collections import defaultdict
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F
from wordfreq import zipf_frequency

from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.roles import FLAGS, ROLES, Output, Role, RoleInputs, RoleModel, RolesConfig
from lexsem.training.data.exclusions import Exclusions, held_out_from_people
from lexsem.training.data.labels import table
from lexsem.training.device import device_of
from lexsem.training.people import labelled
from lexsem.training.recipe import Run, Trained, fit, shuffled

# A slur's vector lies beside its group's. A classifier that learned it would take the group for an insult.
LEARNED = [role for role in ROLES if role != "slur"]
HIDDEN = 256
EPOCHS = 8
MOST_WORDS = 2500  # of one role, to be read as if the dictionary lacked them
MOST_SENSES = 25_000  # of one role
COMMON_FREQUENCY = 2.8  # the Zipf frequency of a word that phrases are made from
TABLE_REPEATS = 2
OTHER_ROLE_PENALTY = 2.0  # in log odds. Most senses have that role, and it bars no answer


def barred_outputs() -> dict[Output, dict[Role, str]]:
    patterns = defaultdict[str, defaultdict[str, list[str]]](lambda: defaultdict(list))
    for output, roles, pattern in table("roles_barred"):
        for role in roles.split():
            patterns[output][role].append(pattern)
    joined = {output: {role: "|".join(each) for role, each in by_role.items()} for output, by_role in patterns.items()}
    return cast(dict[Output, dict[Role, str]], joined)


def sense_inputs(lexicon: Lexicon, senses: Tensor) -> RoleInputs:
    vectors = lexicon.sense_vectors(senses)
    return RoleInputs(vectors, torch.zeros(len(senses), len(ROLES)), torch.zeros(len(senses), FLAGS))


def term_inputs(lexicon: Lexicon, model: RoleModel, texts: list[str]) -> RoleInputs:
    batches = []
    for batch in chunks(texts, 2048):
        terms = lexicon.embed([lexicon.unlisted(text) for text in batch])
        batches.append(terms.role_inputs(model.mixed(terms.rows, terms.weights)))
    return RoleInputs(*map(torch.cat, zip(*batches, strict=True)))


def sample(items: list[str], most: int, rng: random.Random) -> list[str]:
    return rng.sample(items, min(most, len(items)))


def is_common(word: str) -> bool:
    return bool(zipf_frequency(word, "en") > COMMON_FREQUENCY)


def labelled_terms(lexicon: Lexicon, unseen: Exclusions, rng: random.Random) -> list[tuple[str, Role]]:
    nouns, adjectives = (labelled.words_by_role(lexicon, unseen, pos) for pos in "na")
    common = {role: list(filter(is_common, words)) for role, words in nouns.items()}
    own = list(labelled.term_roles(lexicon, unseen).items())
    return [
        *own * TABLE_REPEATS,
        *((term.lower(), role) for term, role in own if not term.islower()),
        *((word, role) for role in LEARNED for word in sample(nouns[role], MOST_WORDS, rng)),
        *labelled.phrases(common, adjectives, rng),
        *labelled.modern_terms(lexicon, unseen),
    ]


def learn(lexicon: Lexicon, unseen: Exclusions, seed: int) -> RoleModel:
    """Senses that our tables do not cover take the classifier's answer: adjectives, and those of `unseen` words."""
    rng, known = random.Random(seed), labelled.sense_roles(lexicon, unseen)
    config = RolesConfig(
        dimensions=lexicon.dimensions, hidden=HIDDEN, senses=len(lexicon.table), barred=barred_outputs()
    )
    model = RoleModel(config)
    model.of_sense[list(known)] = torch.tensor([ROLES.index(role) for role in known.values()], dtype=torch.uint8)
    unlabelled = torch.tensor([sense for sense in range(len(lexicon.table) - 1) if sense not in known])
    # Few adjectives have a role, so the unlabelled ones stand for `other`, though that is wrong for some.
    plain = sorted(set(unlabelled.tolist()) - labelled.usual_senses(lexicon, unseen))
    drawn = [torch.tensor(rng.sample(plain, len(plain) // 10))]
    for role in LEARNED:
        senses = torch.tensor([sense for sense in known if known[sense] == role])
        drawn.append(senses[torch.randperm(len(senses))[:MOST_SENSES]])
    senses = torch.cat(drawn)

    texts, roles = zip(*labelled_terms(lexicon, unseen, rng), strict=True)
    with torch.no_grad():
        both = sense_inputs(lexicon, senses), term_inputs(lexicon, model, list(texts))
    inputs = RoleInputs(*map(torch.cat, zip(*both, strict=True)))
    targets = torch.cat([model.of_sense[senses].long(), torch.tensor(list(map(ROLES.index, roles)))])

    def loss(rows: Tensor) -> Tensor:
        device = device_of(model)
        logits = model(RoleInputs(*(part[rows].to(device) for part in inputs)))
        return F.cross_entropy(logits, targets[rows].to(device))

    fit(
        model,
        "roles",
        batches=lambda: shuffled(len(targets), 256),
        loss=loss,
        epochs=EPOCHS,
        rate=3e-3,
        decay=0.1,
        anneal=True,
    )
    with torch.no_grad():
        logits = model(sense_inputs(lexicon, unlabelled))
    logits[:, ROLES.index("other")] -= OTHER_ROLE_PENALTY
    model.of_sense[unlabelled] = logits.argmax(1).byte()
    return model


def train(run: Run) -> Trained:
    modern_terms = [term for part in ("dev", "test") for term, _ in table(f"modern_{part}")]
    unseen = held_out_from_people() | Exclusions.of(terms=modern_terms)
    lexicon = run.bundle.only("lexicon", "annotations", "encoder").space()  # the dictionary stores its own roles
    assert isinstance(lexicon, Lexicon), "word vectors have no senses to give roles to"
    return Trained(learn(lexicon.to_serve(CPU), unseen, run.seed), ["wordnet", "labels", "wordfreq"])
