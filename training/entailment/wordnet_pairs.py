"""Labelled pairs sampled from WordNet: words in their usual senses, with hard negatives."""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import torch
from wordfreq import top_n_list, zipf_frequency

from lexsem.models.glossary.genus import NOUN, GenusFinder, head_noun
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key
from lexsem.training.data import wordnet
from lexsem.training.data.people import ancestors, parents
from lexsem.training.entailment.labelled_pairs import ENTAILING, SIBLING_OR_UNRELATED, LabelledPair, negative, positive

USUAL_PRIOR = 0.05  # a form's sense is usual above this probability,
RARE_PRIOR = 0.004  # and rare below this
PHRASE_PENALTY = 1.5  # on the Zipf scale: a phrase is rarer than its rarest word
DEFINED_FREQUENCY = 2.0  # the least, of a word whose definition is read
GENUS_COSINE = 0.45  # a genus that is less like its term is mostly misread, as `branch` is in `a branch of physics`
COMMON_WORDS, RANDOM_PAIRS = 20_000, 80_000
HYPONYM_LINK, ANTONYM_LINK, HOLONYM_LINKS = "~", "!", ("#p", "#s")  # WordNet's pointer symbols


class SenseNames(NamedTuple):
    forms: dict[int, list[str]]  # for each sense, the forms of which it is a usual sense
    frequency: dict[tuple[str, int], float]  # of each such form and sense, on the Zipf scale
    rare_senses: dict[str, list[int]]  # of each form
    rare_forms: dict[int, list[str]]  # for each sense, the forms of which it is a rare sense


def rarest_word_frequency(form: str) -> float:
    return min(float(zipf_frequency(word, "en")) for word in form.split()) - PHRASE_PENALTY * (" " in form)


def sense_names(lexicon: Lexicon) -> SenseNames:
    synsets = wordnet.read().synsets
    names = SenseNames(
        forms=defaultdict(list), frequency={}, rare_senses=defaultdict(list), rare_forms=defaultdict(list)
    )
    entries = torch.arange(len(lexicon.forms)).repeat_interleave(lexicon.starts.diff().long())
    priors = lexicon.prior.float().exp()
    candidates = zip(entries.tolist(), lexicon.sense.tolist(), priors.tolist(), strict=True)
    next(candidates)  # the first stands for no entry
    for entry, sense, prior in candidates:
        form = lexicon.forms[entry]
        if sense >= len(synsets):  # WordNet lacks it
            continue
        if prior > USUAL_PRIOR and form in map(key, synsets[sense].lemmas):
            names.forms[sense].append(form)
            names.frequency[form, sense] = rarest_word_frequency(form)
        elif prior < RARE_PRIOR:
            names.rare_senses[form].append(sense)
            names.rare_forms[sense].append(form)
    return names


def hyponyms(sense: int) -> list[int]:
    return wordnet.read().synsets[sense].links.get(HYPONYM_LINK, [])


def sample(lexicon: Lexicon, rng: random.Random) -> Iterator[LabelledPair]:
    """Common words are the likelier to be drawn. No pair is reversed, since the network is symmetric."""
    synsets, names = wordnet.read().synsets, sense_names(lexicon)

    def draw(senses: list[int], count: int) -> list[str]:
        """Up to `count` names of these senses."""
        named = [(form, sense) for sense in senses for form in names.forms.get(sense, [])]
        if not named:
            return []
        drawn = rng.choices(named, [2 ** names.frequency[choice] for choice in named], k=count)
        return list(dict.fromkeys(form for form, _ in drawn))

    for (form, sense), zipf in names.frequency.items():
        synset, above = synsets[sense], list(ancestors(sense))
        if synset.pos == "a" or rng.random() > 0.04 + max(0, zipf - 1.5) / 4:
            continue
        siblings = [other for parent in parents(sense) for other in hyponyms(parent) if other != sense]
        uncles = [other for ancestor in above[1:5] for other in hyponyms(ancestor) if other not in above]
        wholes = [whole for symbol in HOLONYM_LINKS for whole in synset.links.get(symbol, [])]
        kinds_of_wholes = [kind for whole in wholes for child in hyponyms(whole) for kind in (child, *hyponyms(child))]
        antonyms = synset.links.get(ANTONYM_LINK, [])
        for name in draw(above[:2], 1) + draw(above, 2):
            yield positive(form, name, weight=1.3, degree=0.75, degree_weight=0.03)
        yield from (LabelledPair(form, name, ("synonym",), weight=1.5) for name in draw([sense], 1))
        yield from (negative(form, name, ("cohyponym",), weight=0.5) for name in draw(siblings, 1))
        yield from (negative(form, name, SIBLING_OR_UNRELATED, weight=0.4) for name in draw(uncles, 1))
        yield from (negative(form, name, ("holonym",), weight=2) for name in draw(wholes, 1) + draw(kinds_of_wholes, 2))
        yield from (negative(form, name, SIBLING_OR_UNRELATED, weight=3) for name in draw(antonyms, 2))
        for rare_sense in names.rare_senses.get(form, [])[:1]:
            only_above_rare = [ancestor for ancestor in ancestors(rare_sense) if ancestor not in above]
            yield from (positive(form, name, probability=0.2, weight=0.4) for name in draw(only_above_rare, 1))
        if rare_names := [name for ancestor in above for name in names.rare_forms.get(ancestor, [])]:
            yield LabelledPair(form, rng.choice(rare_names), ENTAILING, probability=0.14, weight=0.5)


def from_definitions(lexicon: Lexicon) -> Iterator[LabelledPair]:
    """A gloss may name a kind that the taxonomy lacks: a pumpkin is filed as a vegetable, and defined as a fruit."""
    finder, synsets = GenusFinder(lexicon), wordnet.read().synsets

    def cosine(form: str, name: str) -> float:
        one, other = lexicon.terms([form, name]).vectors
        return float(torch.cosine_similarity(one, other, dim=0))

    for entry, form in enumerate(lexicon.forms[1:], 1):
        candidate = int(lexicon.usual_on_host[entry, 0])
        sense = int(lexicon.on_host.sense[candidate])
        is_noun = sense < len(synsets) and synsets[sense].pos == "n"
        if not is_noun or lexicon.has_role[entry] or rarest_word_frequency(form) < DEFINED_FREQUENCY:
            continue
        for words in finder.phrases(lexicon.gloss(candidate))[:1]:
            genus = head_noun(lexicon, words)
            name = lexicon.forms[genus.entry]
            is_new = genus.listed and finder.usual_pos(name) == NOUN and not wordnet.looked_up(form, name)
            if is_new and cosine(form, name) > GENUS_COSINE:
                yield positive(form, name, probability=0.9)


def at_random(lexicon: Lexicon, rng: random.Random) -> Iterator[LabelledPair]:
    """Two common words are seldom related, though some rare sense of one may stand above the other."""
    words = [word for word in top_n_list("en", COMMON_WORDS) if word in lexicon.index and len(word) > 2]
    chances = [rank**-0.5 for rank in range(100, 100 + len(words))]
    for one, other in zip(*(rng.choices(words, chances, k=RANDOM_PAIRS) for _ in range(2)), strict=True):
        yield LabelledPair(one, other, ("unrelated",), probability=0.98, weight=0.6, degree=0.04, degree_weight=0.02)
