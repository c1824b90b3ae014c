"""en_core_web_sm, and the lexsem component on what it has parsed."""

from typing import Any

import spacy
from spacy.tokens import Doc

from lexsem.spacy import DEFAULTS, Annotator


class Pipeline:
    def __init__(self) -> None:
        self.nlp, self.annotator = spacy.load("en_core_web_sm"), Annotator(**DEFAULTS)

    def prepared(self, method: str, texts: list[str]) -> list[Any]:
        """A method's input. Making it is not timed."""
        return self.parse(texts) if method == "annotate" else texts

    def parse(self, texts: list[str]) -> list[Doc]:
        return list(self.nlp.pipe(texts))

    def annotate(self, docs: list[Doc]) -> list[Doc]:
        return list(self.annotator.pipe(docs))
