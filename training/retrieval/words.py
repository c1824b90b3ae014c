"""What the thesaurus knows of single words: how they are spelt, and which no list offers."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from lexsem.models.retrieval.vocabulary import CASINGS
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.text import FUNCTION_WORDS, Case, key
from lexsem.training.data import wordnet
from lexsem.training.data.labels import table
from lexsem.training.dictionary import from_labels

PEOPLE_FILE = 18  # WordNet's noun.person
COMPARATIVE = re.compile(r"(.{3,}?)(?:er|est)")
SAME_QUALITY = 0.45  # the cosine of a comparative with its adjective, which `modest` lacks with `mod`


def is_comparative(lexicon: Lexicon, form: str) -> bool:
    """WordNet lists `larger` and `biggest` as adjectives of their own."""

    def is_adjective(text: str) -> bool:
        return text in lexicon.index and lexicon.usual_part_of_speech(lexicon.index[text]) == POS_BITS["a"]

    if not ((found := COMPARATIVE.fullmatch(form)) and is_adjective(form)):
        return False
    bases = list(filter(is_adjective, [found[1], found[1] + "e", found[1][:-1], found[1][:-1] + "y"]))
    vectors = lexicon.terms([form, *bases]).vectors
    return bool((vectors[1:] @ vectors[0] > SAME_QUALITY).any())


def spellings(lexicon: Lexicon) -> list[str]:
    """Those that a form and its case do not give. A form that is ever written plainly is left so."""
    entries = chain(from_labels.written(), from_labels.defined(), from_labels.undefined())
    ours = [lemma for entry in entries for lemma in entry.lemmas]
    lemmas = (lemma for synset in wordnet.read().synsets for lemma in synset.lemmas)
    texts = [*lemmas, *ours]
    by_form = {(key(text), Case.of(text)): text for text in texts if key(text) in lexicon.index}
    plain = set(texts)
    return [text for (form, case), text in by_form.items() if CASINGS[case](form) not in plain]


def bare_surnames(lexicon: Lexicon) -> Iterator[int]:
    """The one-word names of people who have a fuller one. A list of terrorists must not say `Sanchez`."""
    for sense, synset in enumerate(wordnet.read().synsets):
        is_person = synset.lexicographer_file == PEOPLE_FILE and "@i" in synset.links
        if is_person and any(" " in lemma for lemma in synset.lemmas):
            entries = (lexicon.index.get(key(lemma), 0) for lemma in synset.lemmas if " " not in lemma)
            yield from (
                at for entry in entries for at in lexicon.candidates_of(entry) if lexicon.on_host.sense[at] == sense
            )


def never_offered(lexicon: Lexicon) -> Iterator[int]:
    """The candidates that are bare surnames, function words, comparatives, or obscene by WordNet or our table."""
    yield from bare_surnames(lexicon)
    net = wordnet.read()
    usages = set(net.senses["obscenity", "n"])
    senses = [sense for sense, synset in enumerate(net.synsets) if usages.intersection(synset.links.get(";u", ()))]
    yield from np.flatnonzero(np.isin(lexicon.on_host.sense, senses)).tolist()
    pattern = re.compile("|".join(row[0] for row in table("obscenities")))
    for form, entry in lexicon.index.items():
        if pattern.fullmatch(form) or form in FUNCTION_WORDS or is_comparative(lexicon, form):
            yield from lexicon.candidates_of(entry)
