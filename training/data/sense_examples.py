"""Sentences, each labelled with the sense of one word in it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple
from xml.etree import ElementTree

import torch

from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import FUNCTION_WORDS, key, normalise
from lexsem.training.data import categories, sources, wordnet
from lexsem.training.data.labels import table
from lexsem.training.data.splits import bucket, is_drawn

RAGANATO_KEYS = "raganato/ALL.gold.key.txt"
QUOTE_TOKENS = ("``", "''")
SPACE_BEFORE_MARK = re.compile(r" (?=[.,;:!?)]|'s\b|n't\b)")
LEAST_PROBABILITY = 0.7  # at which a guessed sense is used
MOST_GLOSSES = 3  # of linked senses, that serve as examples of one noun
AUXILIARIES = ("be%", "have%", "do%")


class SenseExample(NamedTuple):
    form: str
    sentence: str
    sense: int
    pos: str | None = None  # if it is given to the encoder


class TaggedNoun(NamedTuple):
    lemma: str
    sentence: str
    senses: set[int]  # any of which is right


def detokenised(tokens: Iterable[str]) -> str:
    """A corpus's tokens as people write them."""
    return SPACE_BEFORE_MARK.sub("", normalise(" ".join(token for token in tokens if token not in QUOTE_TOKENS)))


def semcor(lexicon: Lexicon, part: Literal["train", "dev"]) -> list[list[SenseExample]]:
    """Each sentence's ambiguous words, as they are written there. One document in 25 is kept back."""
    keys, counts = wordnet.sense_keys(), lexicon.starts.diff().tolist()

    @cache
    def is_ambiguous(form: str) -> bool:
        reading = lexicon.read(form)
        return reading.listed and counts[reading.entry] > 1 and form not in FUNCTION_WORDS

    sentences = []
    for place, text, tags in sources.rows("extracts/semcor.tsv.gz")[1:]:
        document = place.split(".")[0]
        if is_drawn(document, one_in=25) != (part == "dev"):
            continue
        tokens = text.split(" ")
        sentence, examples = detokenised(tokens), dict[str, SenseExample]()
        for at, sense_key in (tag.split("=", 1) for tag in tags.split()):
            form, sense = key(tokens[int(at)]), keys.get(sense_key)
            if sense is not None and is_ambiguous(form) and not sense_key.startswith(AUXILIARIES):
                pos = {"1": "noun", "2": "verb"}.get(sense_key.split("%")[1][0])
                examples.setdefault(form, SenseExample(form, sentence, sense, pos))
        if examples:
            sentences.append(list(examples.values()))
    return sentences


def tagged_nouns(part: Literal["dev", "test"]) -> list[TaggedNoun]:
    """The nouns of Raganato's documents. SemEval-2007's are for development."""
    keys = wordnet.sense_keys()
    gold = {name: {keys[each] for each in meant if each in keys} for name, *meant in sources.rows(RAGANATO_KEYS, " ")}
    return [
        TaggedNoun(
            key(word.attrib["lemma"]), detokenised(token.text or "" for token in sentence), gold[word.attrib["id"]]
        )
        for sentence in ElementTree.parse(sources.path("raganato/ALL.data.xml")).iter("sentence")
        if sentence.attrib["id"].startswith("semeval2007") == (part == "dev")
        for word in sentence.iter("instance")
        if word.attrib["pos"] == "NOUN"
    ]


def from_wordnet(lexicon: Lexicon, part: Literal["train", "dev", "test"]) -> list[SenseExample]:
    """WordNet's example sentences for ambiguous forms, split 8:1:1 by sense.

    Concrete nouns seldom have examples, so training adds the glosses of linked senses that mention them.
    """
    synsets, counts = wordnet.read().synsets, lexicon.starts.diff().tolist()

    def found(sense: int, sentences: list[str]) -> Iterator[SenseExample]:
        for sentence in sentences:
            for form in map(key, synsets[sense].lemmas):
                is_ambiguous = counts[lexicon.index[form]] > 1
                if is_ambiguous and re.search(rf"\b{re.escape(form)}(e?s|e?d|ing)?\b", key(sentence)):
                    yield SenseExample(form, normalise(sentence), sense)
                    break

    listed: list[SenseExample] = []
    for sense, synset in enumerate(synsets):
        tenth = bucket(synset.text, 10)
        if {0: "test", 1: "dev"}.get(tenth, "train") == part:
            listed += found(sense, synset.examples)
            if part == "train" and synset.pos == "n":
                linked = [synsets[other].gloss for others in synset.links.values() for other in others]
                listed += list(found(sense, linked))[:MOST_GLOSSES]
    return listed


def model_labelled(part: Literal["train", "dev"]) -> list[SenseExample]:
    """These favour the senses that people use. One word in ten is kept back."""
    senses = wordnet.read().senses
    return [
        SenseExample(form, sentence, senses[form, label[0]][int(label[1:]) - 1])
        for form, *labelled in table("usages")
        if is_drawn(form, one_in=10) == (part == "dev")
        for label, sentence in (cell.split(" ", 1) for cell in labelled)
    ]


def as_written(form: str, sentence: str) -> str:
    """With the capitals that it has there, unless it opens the sentence."""
    found = re.search(rf"(?<=\s){form}", sentence, re.IGNORECASE)
    return found[0] if found else form


def modern(lexicon: Lexicon, part: Literal["train", "dev"]) -> list[SenseExample]:
    """Words that have a sense which WordNet lacks, in that sense and in an older one. One in six is kept back."""
    return [
        SenseExample(as_written(form, sentence), sentence, int(lexicon.sense[lexicon.read(sense).candidate]))
        for form, sense, *sentences in table("usages_modern")
        if is_drawn(form, one_in=6) == (part == "dev")
        for sentence in sentences
    ]


@torch.no_grad()
def from_titles(lexicon: Lexicon) -> list[SenseExample]:
    """Each title's subject, in the sense that its category's names suggest, if that sense is likely enough."""
    counts, titles, readings = lexicon.starts.diff().tolist(), [], []
    for category in categories.model_labelled("shops", "train") + categories.model_labelled("trades", "train"):
        hint = " ".join(name for names in category.names for name in names[:2])
        for text in category.texts:
            before, *rest = text.split(categories.MARK)
            if len(rest) == 2 and (before or rest[1]):
                reading = lexicon.read(rest[0].lower(), pos="noun")
                if reading.listed and counts[reading.entry] > 1:
                    titles.append(categories.unmarked(text))
                    readings.append(reading._replace(hint=hint))
    examples = []
    for some_titles, some in zip(chunks(titles, 1024), chunks(readings, 1024), strict=True):
        terms = lexicon.embed(some)
        found = zip(some, some_titles, terms.rows[:, 0].tolist(), terms.weights[:, 0].tolist(), strict=True)
        for reading, title, sense, probability in found:
            if probability > LEAST_PROBABILITY:
                examples.append(SenseExample(reading.form, title, sense, "noun"))
    return examples
