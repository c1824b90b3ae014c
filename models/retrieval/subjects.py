"""What a free text names: `cabinet`, in "Tall Narrow Bathroom Cabinet With 3 Drawers"."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from torch import Tensor

from lexsem.models.runtime.devices import upload
from lexsem.models.terms.context import Words
from lexsem.models.terms.encoder import EncodedTexts, Encoder, text_words
from lexsem.models.terms.items import ItemReader
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS, Reading
from lexsem.models.terms.space import Terms

LONGEST_NAME = 4  # words
NON_NOUN_PENALTY = 3.0  # in log odds


class Texts(NamedTuple):
    """A batch of texts, as far as they can be read without knowing the labels."""

    words: list[Words]
    vectors: Tensor  # (texts, width)
    names: list[range]  # the places of the words that name each text's subject
    subjects: Terms
    lineages: Tensor  # (texts, senses, depth): each sense of the subject and its ancestors, padded with -1


def naming_words(logits: list[float]) -> range:
    """The likeliest word, with those beside it that are likely too."""
    if not logits:
        return range(0)
    start = logits.index(max(logits))
    stop = start + 1
    while stop < len(logits) and logits[stop] > 0 and stop - start < LONGEST_NAME:
        stop += 1
    while start > 0 and logits[start - 1] > 0 and stop - start < LONGEST_NAME:
        start -= 1
    return range(start, stop)


class TextReader:
    def __init__(self, items: ItemReader) -> None:
        assert isinstance(items.space, Lexicon)
        assert items.space.encoder is not None
        self.items, self.lexicon = items, items.space
        self.encoder: Encoder = items.space.encoder

    def read(self, texts: Sequence[str]) -> Texts:
        words = list(map(text_words, texts))
        encoded = self.encoder.read_texts(words)
        logits, states = encoded.naming_logits.tolist(), encoded.states
        names = [
            self.name(own, [logits[start + first_piece] for first_piece in tokens.word_starts[:-1]])
            for own, start, tokens in zip(words, states.starts, states.tokens, strict=True)
        ]
        subjects = self.subjects(texts, words, names, encoded)
        return Texts(words, self.vectors(words, encoded), names, subjects, self.lexicon.taxonomy.above[subjects.rows])

    def vectors(self, words: list[Words], encoded: EncodedTexts) -> Tensor:
        """The encoder does not know a glossary's terms, so a text that has one is read again with its kind instead."""
        if not self.lexicon.stand_ins:
            return encoded.vectors
        typed = [" ".join(own) for own in words]
        plain = [self.lexicon.with_stand_ins(Reading(text, text, 0, False)).form for text in typed]
        rows = [row for row, text in enumerate(typed) if text != plain[row]]
        if not rows:
            return encoded.vectors
        reread = self.encoder.text_vectors([plain[row] for row in rows])
        return encoded.vectors.index_copy(0, upload(rows, reread.device), reread)

    def name(self, words: Words, logits: list[float]) -> range:
        """A name that ends in no noun gives way to one that is nearly as likely: `garlic`, in "garlic, minced"."""
        name = naming_words(logits)
        if name and not self.is_noun(words[name[-1]]):
            pairs = zip(words, logits, strict=False)  # the encoder reads only the first words of a long text
            name = naming_words([logit if self.is_noun(word) else logit - NON_NOUN_PENALTY for word, logit in pairs])
        return self.widened(words, name)

    def is_noun(self, text: str) -> bool:
        return bool(self.lexicon.find(text.lower(), POS_BITS["n"])[0])

    def widened(self, words: Words, name: range) -> range:
        """With the word before or after it, if the dictionary lists them together: `ice` and `cream`."""
        for wider in range(name.start - 1, name.stop), range(name.start, name.stop + 1):
            is_within = wider.start >= 0 and wider.stop <= len(words)
            if is_within and self.is_noun(" ".join(words[wider.start : wider.stop])):
                return wider
        return name

    def subjects(self, texts: Sequence[str], words: list[Words], names: list[range], encoded: EncodedTexts) -> Terms:
        """Each name's sense is picked from the states that its words have in their text."""
        spelled = (" ".join(own[name.start : name.stop]) for own, name in zip(words, names, strict=True))
        read = cache(lambda name: self.items.read(name, "", "noun"))  # a catalogue names the same things often
        readings = [read(name.lower())._replace(text=text) for name, text in zip(spelled, texts, strict=True)]
        alone = self.lexicon.encode(readings)
        in_text = self.encoder.sense_evidence(encoded.states.word_means(range(len(names)), names))
        return self.lexicon.combine(readings, alone._replace(evidence=alone.evidence + in_text))
