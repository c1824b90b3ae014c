"""What the encoder learns from: terms with the vectors that they should get, and noise."""

import random
import re
import string
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from wordfreq import top_n_list, zipf_frequency

from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.packing import unpack_strings
from lexsem.models.terms.encoder import text_words
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.sense_table import ANCESTOR_DECAY
from lexsem.models.terms.text import key
from lexsem.training.algebra import ridge
from lexsem.training.data import glossary, norms, wordnet
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.data.labels import table
from lexsem.training.teachers import SMALL_EMBEDDER, embed

KEYBOARD_ROWS = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]
NEWER_RATE = 3  # of words that WordNet lacks, since unlisted terms are most like those
DEFINED_RATE, KIND_ONLY_RATE = 4.0, 2.0  # of our glossaries' terms
LOW_RATE = 0.3  # of noise, and of words that nothing defines
AGREEMENT_WEIGHT = 20  # of a kind's sense with a term's gloss, beside that sense's log odds
KINDS_PER_WHOLE = 6
COMMON_FREQUENCY = 3  # Zipf
LINEAGE_LENGTH = 2.2  # about the length of a sense's sum over its ancestors, before it is normalised


class TermTargets(NamedTuple):
    texts: list[str]
    targets: Tensor
    rates: Tensor  # how often each text is seen in an epoch


def teacher_vectors(texts: Sequence[str], device: torch.device = CPU) -> Tensor:
    """The sentence model's, of as much of each text as the encoder reads."""
    return embed([" ".join(text_words(text)) for text in texts], SMALL_EMBEDDER).to(device)


@torch.no_grad()
def dictionary_terms(lexicon: Lexicon) -> TermTargets:
    """Listed terms, favouring the nouns that people use: an encoder cannot guess a Latin genus anyway."""
    forms = lexicon.forms[1:]
    commonness = torch.tensor([min(zipf_frequency(word, "en") for word in form.split()) for form in forms])
    listed = zip(forms, lexicon.entry_pos[1:], strict=True)
    is_single_noun = torch.tensor([" " not in form and bool(pos & POS_BITS["n"]) for form, pos in listed])
    noun_rates = (commonness - 0.9).clamp(0.1, 2) * 0.65
    other_rates = (commonness - 1.5).clamp(0.05, 2) * 0.16
    rates = torch.where(is_single_noun, noun_rates, other_rates)
    rates[len(unpack_strings(lexicon.tensors["forms"])) - 1 :] *= NEWER_RATE
    targets = torch.cat([lexicon.terms(batch).vectors.half() for batch in chunks(forms, 2048)])
    return TermTargets(forms, targets, rates)


def sampled_definitions(rng: random.Random) -> dict[int, str]:
    """Some of WordNet's, by sense."""
    synsets = wordnet.read().synsets
    senses = rng.sample(range(len(synsets)), 4000)
    return {sense: f"{synsets[sense].lemmas[0]}: {synsets[sense].gloss}" for sense in senses}


def regressed(texts: list[str], anchors: list[str], targets: Tensor) -> Tensor:
    """The texts' targets, by a regression from the small sentence model that is fitted on the `anchors`."""
    weights = ridge(teacher_vectors(anchors), targets.float(), 1)
    return F.pad(teacher_vectors(texts), (0, 1), value=1) @ weights


def gloss_vectors(lexicon: Lexicon, texts: list[str]) -> Tensor:
    definitions = sampled_definitions(random.Random(0))
    targets = lexicon.gloss_vectors(torch.tensor([*definitions]))
    return F.normalize(regressed(texts, list(definitions.values()), targets))


def defined_terms(lexicon: Lexicon) -> TermTargets:
    """Modern phrases that the dictionary lacks, each placed by its gloss, under the fitting sense of its kind."""
    members = [
        glossary.Entry(member, category.name) for category in glossary.categories() for member in category.members
    ]
    entries = [entry for entry in glossary.entries() + members if not lexicon.read(entry.term).listed]
    texts = [f"{entry.term}: {entry.definition or f'a kind of {entry.kind}'}" for entry in entries]
    glosses = gloss_vectors(lexicon, texts)
    kinds = lexicon.terms((entry.kind for entry in entries), "noun")
    agreement = (kinds.sense_vectors @ glosses.repeat(1, 2)[..., None])[..., 0]
    sense_weights = (kinds.weights.log() + AGREEMENT_WEIGHT * agreement).softmax(1)
    _, above = kinds.mean(sense_weights).chunk(2, dim=1)
    lineages = F.normalize(glosses + ANCESTOR_DECAY * LINEAGE_LENGTH * F.normalize(above))
    rates = torch.tensor([DEFINED_RATE if entry.definition else KIND_ONLY_RATE for entry in entries])
    return TermTargets([entry.term for entry in entries], torch.cat([glosses, lineages], dim=1) * 0.5**0.5, rates)


def wholes_of(part: wordnet.Synset) -> list[str]:
    """The names of what a sense is part of, and of some of their kinds."""
    synsets, wholes = wordnet.read().synsets, part.links.get(wordnet.PART_OF, [])
    kinds = [kind for whole in wholes for kind in synsets[whole].links.get(wordnet.HYPONYM, [])[:KINDS_PER_WHOLE]]
    return [key(synsets[sense].lemmas[0]) for sense in wholes + kinds]


def part_terms(lexicon: Lexicon) -> TermTargets:
    """A whole before the name of its part, where that name has other senses: a `table leg` is no limb."""
    senses: dict[str, int] = {}
    for part, synset in enumerate(wordnet.read().synsets):
        name = key(synset.lemmas[0])
        if " " not in name and len(lexicon.candidates_of(lexicon.index[name])) > 1 and synset.lemmas[0].islower():
            for whole in wholes_of(synset):
                is_common_word = " " not in whole and zipf_frequency(whole, "en") > COMMON_FREQUENCY
                if is_common_word and f"{whole} {name}" not in lexicon.index:
                    senses[f"{whole} {name}"] = part
    return TermTargets(list(senses), lexicon.sense_vectors(torch.tensor([*senses.values()])), torch.ones(len(senses)))


def undefined_terms(lexicon: Lexicon, known: list[TermTargets]) -> TermTargets:
    """Other frequent words, which would be forgotten, as the teacher places them from the spelling alone."""
    targets = {text: row for source in known for text, row in zip(source.texts, source.targets, strict=True)}
    words = [word for word in top_n_list("en", 40000) if re.fullmatch("[a-z]{3,}", word)]
    concepts = (key(concept) for concept, _ in norms.gajbhiye())
    texts = [t for t in dict.fromkeys([*words, *concepts]) if t and t not in targets and not lexicon.read(t).listed]
    counts = lexicon.starts.diff().tolist()
    anchors = [form for form, count in zip(lexicon.forms, counts, strict=True) if count > 2]
    vectors = regressed(texts, anchors, torch.stack([targets[form] for form in anchors]))
    return TermTargets(texts, vectors, torch.full((len(texts),), LOW_RATE))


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
    return TermTargets(texts, torch.zeros(len(texts), lexicon.dimensions), torch.full((len(texts),), LOW_RATE))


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
    definitions = list(sampled_definitions(rng).values())
    sentences = rng.sample([example for synset in synsets for example in synset.examples], 4000)
    properties = rng.sample(sorted({text for _, text in norms.gajbhiye()}), 4000)
    attributes = [name.replace("_", " ") for name, *_ in table("attribute_inventory")]
    return [*definitions, *sentences, *properties, *attributes, *top_n_list("en", 4000)[1000:]]
