"""The entries that Wiktionary gives: words that WordNet lacks, and senses of its words that it may lack."""

import re
from collections.abc import Iterator

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.text import key
from lexsem.training.data import wiktionary
from lexsem.training.data.wiktionary import Definition
from lexsem.training.dictionary.entries import Entry, frequency, shortened

POS = {"n": "n", "pn": "n", "v": "v", "adj": "a"}
DICTIONARIES = 10  # the bilingual ones that the extract is made from
OUTDATED = re.compile(r"obsolete|archaic|dated|rare|dialect|nonstandard|proscribed|poetic|translation hub|uncommon")
OFFENSIVE = re.compile(r"offensive|slur|derogat|pejorat|vulgar|disparag|contempt|racist|insulting|term of abuse", re.I)
NO_DEFINITION = re.compile(
    r"(?:\w+ ){0,3}(?:plural|participle|tense|misspelling|comparative|superlative|gerund|inflection) (?:form )?of |"
    r"used |see |only used|.*(?:\{\{|\[\[|#|translation hub|this term needs|other than figuratively)",
    re.IGNORECASE,
)
SYNONYM_OF = re.compile(
    r"(?:an? )?(?:(?:\w+ ){0,3}(?:spelling|letter-case form)|synonym|alternative (?:form|name|term)|abbreviation|"
    r"initialism|acronym|clipping|ellipsis|contraction|short|short form|former name) (?:of|for) (?:the )?([^,;:.]+)",
    re.IGNORECASE,
)
PERSONAL_NAME = re.compile(r"(?:an? |diminutive |transliteration )[^,;]*?\b(given name|surname)", re.IGNORECASE)
MODERN = re.compile(
    r"comput|internet|software|programming|video game|gaming|social media|online|website|\bweb\b|smartphone|digital|"
    r"user interface|database|networking|e-?mail|mobile phone|cryptocurrenc|machine learning|music genre",
    re.IGNORECASE,
)
USAGE_LABEL = re.compile("slang|historical|informal|colloquial|countable|figurative|extension|plural|chiefly|idiom")
# Least Zipf frequencies: of a new word, by its part of speech; of a person's name; and of a word that gains a sense.
LEAST_FREQUENCY = {"pn": 1.0}
PERSONAL_NAME_FREQUENCY, NEW_SENSE_FREQUENCY = 2.5, 2.8
FEW_SENSES = 3  # WordNet seldom lacks an old sense of a word to which it gives more
MOST_WORDS = {"n": 4, "pn": 4, "v": 2, "adj": 2}


def is_offensive(definition: Definition) -> bool:
    return any(map(OFFENSIVE.search, (*definition.labels, definition.text)))


def is_modern(definition: Definition) -> bool:
    return any(map(MODERN.search, (*definition.labels, definition.text)))


def is_usable(definition: Definition) -> bool:
    return (
        len(key(definition.term).split()) <= MOST_WORDS[definition.pos]
        and not any(map(OUTDATED.search, definition.labels))
        and not NO_DEFINITION.match(definition.text)
        and len(shortened(definition.text)) > 3
    )


def may_be_missing(lexicon: Lexicon, definition: Definition) -> bool:
    """Whether a sense of a listed word is worth comparing with WordNet's."""
    form = key(definition.term)
    entry = lexicon.index.get(form, 0)
    if not entry or frequency(form) < NEW_SENSE_FREQUENCY:
        return False
    if definition.pos == "adj" or PERSONAL_NAME.match(definition.text):
        return False
    if is_modern(definition):
        return True
    parts = lexicon.on_host.pos[lexicon.on_host.starts[entry] : lexicon.on_host.starts[entry + 1]]
    senses = int((parts == POS_BITS["n"]).sum())
    has_subject = bool(definition.labels) and not any(map(USAGE_LABEL.search, definition.labels))
    return definition.pos == "n" and has_subject and 0 < senses <= FEW_SENSES and definition.dictionaries > 2


def is_common(definition: Definition) -> bool:
    """Whether an unlisted term is frequent enough to list. Many of the names are of villages."""
    form = key(definition.term)
    if PERSONAL_NAME.match(definition.text):
        return frequency(form) >= PERSONAL_NAME_FREQUENCY
    if " " in form:
        return definition.pos == "n" or definition.dictionaries > 1
    return frequency(form) >= LEAST_FREQUENCY.get(definition.pos, 0)


def as_entry(definition: Definition) -> Entry:
    text, kinds = shortened(definition.text), tuple[str, ...]()
    if name := PERSONAL_NAME.match(text):
        text, kinds = f"a {name[1].lower()}", (name[1].lower(),)
    other = SYNONYM_OF.match(text)
    return Entry(
        (definition.term,),
        text,
        "wiktionary",
        POS[definition.pos],
        kinds,
        same_as=other[1].strip() if other else "",
        is_modern=is_modern(definition),
        usage=definition.dictionaries / DICTIONARIES,
    )


def entries(lexicon: Lexicon) -> Iterator[Entry]:
    """A word with any offensive sense is left out whole. So is one that is also an adverb, a pronoun or the like."""
    definitions = wiktionary.definitions()
    offensive = {key(each.term) for each in definitions if is_offensive(each)}
    grammatical = {key(each.term) for each in definitions if each.pos not in POS}
    for definition in definitions:
        form = key(definition.term)
        if definition.pos not in POS or is_offensive(definition):
            continue
        if lexicon.find(form)[0]:
            is_wanted = may_be_missing(lexicon, definition)
        else:
            is_wanted = form not in offensive and form not in grammatical and is_common(definition)
        if is_wanted and is_usable(definition):
            yield as_entry(definition)
