"""What the thesaurus knows of single words: how common they are, how they are spelt, and which are obscene."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from wordfreq import zipf_frequency

from lexsem.models.retrieval.vocabulary import CASINGS
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.text import Case, key
from lexsem.training.data import wordnet
from lexsem.training.data.labels import table
from lexsem.training.dictionary import from_labels

SYMBOL = 2.0  # Zipf, as are the next four. The most for a form that is mostly met as a symbol or an abbreviation
COMMONEST_IN_PHRASE = 4.6
PHRASE_PENALTY, LOST_PER_WORD = 1.4, 0.25  # a phrase is far rarer than its rarest word
LEAST_SPELT = 2.0  # a rarer word of WordNet's is seldom offered, and takes the spelling that its case gives
COMPARATIVE = re.compile(r"(.{3,}?)(?:er|est)")
SAME_QUALITY = 0.45  # the cosine of a comparative with its adjective, which `modest` lacks with `mod`


@cache
def frequency(form: str) -> float:
    words = form.split()
    rarest: float = min((zipf_frequency(word, "en") for word in words), default=0)
    if len(form) < 3 or not form.replace(" ", "").replace("'", "").isalpha():
        return min(rarest, SYMBOL)
    if len(words) == 1:
        return rarest
    return max(0, min(rarest, COMMONEST_IN_PHRASE) - PHRASE_PENALTY - LOST_PER_WORD * len(words))


def is_comparative(lexicon: Lexicon, form: str) -> bool:
    """WordNet lists `larger` and `biggest` as adjectives of their own."""

    def is_adjective(text: str) -> bool:
        return text in lexicon.index and lexicon.usual_part_of_speech(lexicon.index[text]) == POS_BITS["a"]

    if not ((found := COMPARATIVE.fullmatch(form)) and is_adjective(form)):
        return False
    bases = list(filter(is_adjective, [found[1], found[1] + "e", found[1][:-1], found[1][:-1] + "y"]))
    vectors = lexicon.terms([form, *bases]).vectors
    return bool((vectors[1:] @ vectors[0] > SAME_QUALITY).any())


def frequencies(lexicon: Lexicon) -> NDArray[np.float64]:
    return np.array([0 if is_comparative(lexicon, form) else frequency(form) for form in lexicon.forms])


def spellings(lexicon: Lexicon) -> list[str]:
    """Those that a form and its case do not give. A form that is ever written plainly is left so."""
    entries = chain(from_labels.written(), from_labels.defined(), from_labels.undefined())
    ours = [lemma for entry in entries for lemma in entry.lemmas]
    lemmas = (lemma for synset in wordnet.read().synsets for lemma in synset.lemmas)
    texts = [*(lemma for lemma in lemmas if frequency(key(lemma)) >= LEAST_SPELT), *ours]
    by_form = {(key(text), Case.of(text)): text for text in texts if key(text) in lexicon.index}
    plain = set(texts)
    return [text for (form, case), text in by_form.items() if CASINGS[case](form) not in plain]


def obscene_candidates(lexicon: Lexicon) -> Iterator[int]:
    """Those in a sense that WordNet marks as obscene, and all of a form that our table lists."""
    net = wordnet.read()
    usages = set(net.senses["obscenity", "n"])
    senses = [sense for sense, synset in enumerate(net.synsets) if usages.intersection(synset.links.get(";u", ()))]
    yield from np.flatnonzero(np.isin(lexicon.on_host.sense, senses)).tolist()
    pattern = re.compile("|".join(row[0] for row in table("obscenities")))
    for form, entry in lexicon.index.items():
        if pattern.fullmatch(form):
            yield from lexicon.candidates_of(entry)
