"""What the encoder learns from: terms with the vectors that they should get, and noise."""

import random
import re
import string
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from wordfreq import top_n_list, zipf_frequency

from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import ANCESTOR_DECAY, Lexicon
from lexsem.models.terms.text import key
from lexsem.training.algebra import ridge
from lexsem.training.data import glossary, norms, wordnet
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.data.labels import table
from lexsem.training.teachers import embed
from lexsem.training.terms.lexicon import reduce

KEYBOARD_ROWS = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]
LINEAGE_LENGTH = 2.2  # about the length of a sense's sum over its ancestors, before it is normalised


class TermTargets(NamedTuple):
    texts: list[str]
    targets: Tensor
    rates: Tensor  # how often each text is seen in an epoch


@torch.no_grad()
def dictionary_terms(lexicon: Lexicon) -> TermTargets:
    """Listed terms, favouring the nouns that people use: an encoder cannot guess a Latin genus anyway."""
    forms = lexicon.forms[1:]
    commonness = torch.tensor([min(zipf_frequency(word, "en") for word in form.split()) for form in forms])
    single_nouns = torch.tensor(
        [" " not in form and bool(pos & 1) for form, pos in zip(forms, lexicon.entry_pos[1:], strict=True)]
    )
    rates = torch.where(single_nouns, (commonness - 0.9).clamp(0.1, 2) * 0.65, (commonness - 1.5).clamp(0.05, 2) * 0.16)
    targets = torch.cat([lexicon.terms(batch).vectors.half() for batch in chunks(forms, 2048)])
    return TermTargets(forms, targets, rates)


def defined_terms(lexicon: Lexicon) -> TermTargets:
    """Modern terms, placed as a lexicographer would: by a gloss, under the fitting sense of their kind."""
    members = [
        glossary.Entry(member, category.name) for category in glossary.categories() for member in category.members
    ]
    entries = [entry for entry in glossary.entries() + members if not lexicon.read(entry.term).listed]
    texts = [f"{entry.term}: {entry.definition or f'a kind of {entry.kind}'}" for entry in entries]
    glosses = reduce(embed(texts), lexicon.tensors)
    kinds = lexicon.terms((entry.kind for entry in entries), "noun")
    agreement = (kinds.sense_vectors @ glosses.repeat(1, 2)[..., None])[..., 0]
    sense_weights = (kinds.weights.log() + 20 * agreement).softmax(1)
    _, above = kinds.mean(sense_weights).chunk(2, dim=1)
    lineages = F.normalize(glosses + ANCESTOR_DECAY * LINEAGE_LENGTH * F.normalize(above))
    rates = torch.tensor([2.0 if entry.definition else 1.3 for entry in entries])
    return TermTargets([entry.term for entry in entries], torch.cat([glosses, lineages], dim=1) * 0.5**0.5, rates)


def undefined_terms(lexicon: Lexicon, known: list[TermTargets]) -> TermTargets:
    """Other frequent words, which would be forgotten, as the teacher places them from the spelling alone."""
    targets = {text: row for source in known for text, row in zip(source.texts, source.targets, strict=True)}
    words = [word for word in top_n_list("en", 40000) if re.fullmatch("[a-z]{3,}", word)]
    concepts = (key(concept) for concept, _ in norms.gajbhiye())
    texts = [t for t in dict.fromkeys([*words, *concepts]) if t and t not in targets and not lexicon.read(t).listed]
    counts = lexicon.starts.diff().tolist()
    anchors = [form for form, count in zip(lexicon.forms, counts, strict=True) if count > 1]  # the teacher's are cached
    weights = ridge(embed(anchors), torch.stack([targets[form] for form in anchors]), 1)
    return TermTargets(texts, F.pad(embed(texts), (0, 1), value=1) @ weights, torch.full((len(texts),), 0.4))


def noise(lexicon: Lexicon, rng: random.Random, count: int = 30000) -> TermTargets:
    """Random letters, mashed keys and stuck keys, which should get no meaning."""
    words = top_n_list("en", 10000)

    def stuck() -> str:
        word: str = rng.choice(words) + rng.choice(["", "s"])
        at = rng.choice([len(word) - 1, rng.randrange(len(word))])
        return word[:at] + word[at] * rng.randint(3, 8) + word[at:]

    def drawn(letters: str) -> str:
        return "".join(rng.choices(letters, k=rng.randint(5, 11)))

    makers: list[Callable[[], str]] = [
        stuck,
        lambda: drawn(string.ascii_lowercase),
        lambda: drawn(string.ascii_lowercase)[:5],
        lambda: drawn(string.ascii_lowercase + string.digits),
        lambda: drawn(rng.choice(KEYBOARD_ROWS)),
        lambda: rng.choice(KEYBOARD_ROWS)[rng.randrange(2) :][: rng.randint(4, 9)] * rng.randint(1, 2),
        lambda: f"{rng.choice([rng.choice(words), drawn(string.ascii_lowercase)])} {drawn(string.ascii_lowercase)}",
    ]
    texts = [text for text in (rng.choice(makers)() for _ in range(count)) if not lexicon.find(text)[0]]
    return TermTargets(texts, torch.zeros(len(texts), lexicon.dimensions), torch.full((len(texts),), 0.3))


def joined(sources: list[TermTargets], excluded: Exclusions) -> TermTargets:
    """The sources together, less the terms and compounds of any test."""
    texts = [text for source in sources for text in source.texts]

    def is_allowed(text: str) -> bool:
        modifier, _, head = text.rpartition(" ")
        return excluded.allows_term(text) and (not modifier or excluded.allows_compound(modifier, head))

    rates = torch.cat([source.rates for source in sources]) * torch.tensor(list(map(is_allowed, texts)))
    return TermTargets(texts, torch.cat([source.targets.half() for source in sources]), rates)


def general_texts() -> list[str]:
    """Text of many kinds, on which the encoder learns to agree with the sentence model."""
    rng, synsets = random.Random(0), wordnet.read().synsets
    definitions = [f"{synset.lemmas[0]}: {synset.gloss}" for synset in rng.sample(synsets, 4000)]
    sentences = rng.sample([example for synset in synsets for example in synset.examples], 4000)
    properties = rng.sample(sorted({text for _, text in norms.gajbhiye()}), 4000)
    attributes = [name.replace("_", " ") for name, *_ in table("attribute_inventory")]
    return definitions + sentences + properties + attributes + top_n_list("en", 4000)[1000:]
