"""lexsem in a spaCy pipeline: `nlp.add_pipe("lexsem")`. spaCy imports this module through an entry point."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from lexsem.models.api import tasks
from lexsem.models.api.results import Failure, Scored
from lexsem.models.errors import InputError

try:
    from spacy.language import Language
    from spacy.tokens import Doc, Span, Token
    from spacy.util import filter_spans, minibatch
except ModuleNotFoundError as error:
    message = "lexsem.spacy needs spaCy. In a clone, run: pip install '.[spacy]'"
    raise ModuleNotFoundError(message, name="spacy") from error

if TYPE_CHECKING:
    from lexsem.models.engine import LexSem
    from lexsem.models.glossary.table import Glossary

CONTEXT_TOKENS = 64  # the most of a sentence that is given as a term's context
CONTEXT_CHARS = 800  # on each side of a term
MOST_MODIFIERS = 5
CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
DEFAULTS: dict[str, Any] = {
    "attributes": {},
    "hypernyms": {},
    "paraphrase": {},
    "classify": None,
    "proper_nouns": False,
    "spans_key": "compounds",
    "artifacts": None,
    "glossary": None,
    "device": "cpu",
}
LABELLED = "labelled"  # the key in `doc.spans`
AS_NOUN: dict[str, Any] = {"pos": "noun"}
Item = dict[str, str]
Nouns = list[tuple[Span, Item]]

Token.set_extension("lexsem", default=None, force=True)
Span.set_extension("lexsem", default=None, force=True)


@cache
def load(artifacts: str | None, device: str, glossary: "Glossary | None") -> "LexSem":
    """One engine a process. A component holds only its settings and its glossary's rows, so it is small to pickle."""
    from lexsem.models.engine import LexSem

    return LexSem.load(artifacts, device=device, glossary=glossary)


@lru_cache(maxsize=4)
def hypernyms_of_senses(engine: "LexSem", options: str) -> dict[str, dict[str, float]]:
    """The lists found so far with these options. A sense always has the same, and a corpus uses few senses often."""
    return {}


def spelling(term: Span) -> str:
    """A capital on a common noun is the sentence's or the heading's, and would suggest a name."""
    parts = ((part.lower_ if part.is_title and part.pos_ != "PROPN" else part.text) + part.whitespace_ for part in term)
    return " ".join("".join(parts).split())


def in_context(term: Span, sentence: Span) -> Item:
    """The sentence, or a part of a long one. Parts begin at fixed places: the engine reads each distinct one once."""
    doc, step = term.doc, CONTEXT_TOKENS // 2
    centred = sentence.start + (term.start - sentence.start - step // 2) // step * step
    start = max(sentence.start, min(centred, sentence.end - CONTEXT_TOKENS))
    end = max(term.end, min(sentence.end, start + CONTEXT_TOKENS))
    before = doc[start : term.start].text_with_ws[-CONTEXT_CHARS:]
    after = doc[term.start : end].text[: len(term.text) + CONTEXT_CHARS]
    return {"text": spelling(term), "context": CONTROLS.sub(" ", before + after)}


def words(sentence: Span) -> Iterator[Span]:
    """spaCy cuts `t-shirt` into three tokens. Here it is one word, and no `t` is a metric ton."""
    start = sentence.start
    for token in sentence:
        last = token.i + 1 == sentence.end
        if last or token.whitespace_ or "-" not in (token.text, token.nbor().text):
            if not token.is_space:
                yield sentence.doc[start : token.i + 1]
            start = token.i + 1


def compound(noun: Span, before: list[Span]) -> Span:
    """The noun with the unbroken run of its compound modifiers, and of their adjectives: `high school teacher`."""
    start, ends = noun.start, {"compound": noun.end, "amod": noun.start}
    for word in reversed(before[-MOST_MODIFIERS:]):
        if not start <= word.root.head.i < ends.get(word.root.dep_, 0):
            break
        start = word.start
    return noun.doc[start : noun.end]


def outermost(nouns: Nouns) -> Nouns:
    """The compounds that lie in no longer one: `ice cream van`, but not its `ice cream`."""
    items = {term: item for term, item in nouns if " " in item["text"]}
    return [(term, items[term]) for term in filter_spans(items)]


def scores(entries: list[Scored]) -> dict[str, float]:
    """Not a list, which would come back from `doc.to_bytes()` as a tuple."""
    return {entry.name: entry.score for entry in entries}


@dataclass
class Annotator:
    """Sets `token._.lexsem` on nouns, and `span._.lexsem` on the compounds in `doc.spans[spans_key]`.

    With `classify`, `doc.spans["labelled"]` has the noun chunks that fit a label, each under its best.
    `attributes`, `hypernyms`, `paraphrase` and `classify` hold those tasks' options. None leaves a task out.
    """

    attributes: dict[str, Any] | None
    hypernyms: dict[str, Any] | None
    paraphrase: dict[str, Any] | None
    proper_nouns: bool
    spans_key: str
    artifacts: str | None
    device: str
    glossary: "Glossary | None" = None
    classify: dict[str, Any] | None = None

    @property
    def engine(self) -> "LexSem":
        return load(self.artifacts, self.device, self.glossary)

    def __call__(self, doc: Doc) -> Doc:
        self.annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            self.annotate(batch)
            yield from batch

    def annotate(self, docs: list[Doc]) -> None:
        from lexsem.models.terms.shared_reading import shared_reading

        found = [list(self.nouns(doc)) for doc in docs]
        with shared_reading():  # compounds go first, since only their sentences are wanted again
            if self.paraphrase is not None:
                for doc in docs:
                    doc.spans[self.spans_key] = []
                self.explain([noun for nouns in found for noun in outermost(nouns)])
            if self.attributes is not None or self.hypernyms is not None:
                self.describe([noun for nouns in found for noun in nouns])
        if self.classify is not None:
            self.label_chunks(docs, self.classify)

    def nouns(self, doc: Doc) -> Iterator[tuple[Span, Item]]:
        """Each noun, at the end of the term that it heads: a toy car is no vehicle."""
        if not doc.has_annotation("POS"):
            missing = "parts of speech, so it finds no nouns. Add it after a tagger and its attribute_ruler"
        elif not doc.has_annotation("DEP"):
            missing = "dependency parse, so it finds no compounds and reads each noun alone. Add it after a parser"
        else:
            missing = ""
        if missing:
            warnings.warn(f"lexsem got a text with no {missing}, as in en_core_web_sm.", stacklevel=1)
        for sentence in doc.sents if doc.has_annotation("SENT_START") else [doc[:]]:
            before: list[Span] = []
            for word in words(sentence):
                is_noun = word[-1].pos_ == "NOUN" or (self.proper_nouns and word[-1].pos_ == "PROPN")
                is_noun = is_noun or (self.glossary is not None and self.is_own_term(word, before))
                if is_noun and not (word[-1].like_url or word[-1].like_email):
                    term = compound(word, before)
                    yield term, in_context(term, sentence)
                before.append(word)

    def is_own_term(self, word: Span, before: list[Span]) -> bool:
        """Whether a glossary term ends here. A tagger takes those for names, and unknown ones for anything at all."""
        space, is_name = self.engine.networks.space, word[-1].pos_ == "PROPN"
        texts = (word.doc[first.start : word.end].text for first in (*before[-MOST_MODIFIERS:], word))
        return any(space.was_added(text, or_redefined=is_name) for text in texts)

    def describe(self, nouns: Nouns) -> None:
        """/attributes picks each noun's sense, and /hypernyms is then asked about that sense."""
        answers = self.engine.attributes([item for _, item in nouns], **AS_NOUN | (self.attributes or {}))
        senses = defaultdict(list)
        for (term, _), answer in zip(nouns, answers, strict=True):
            if isinstance(answer, Failure) or answer.category is None:
                term[-1]._.lexsem = None
                continue
            [read] = answer.terms
            term[-1]._.lexsem = entry = dict(vars(read))
            if self.attributes is not None:
                entry |= {"category": answer.category.label, "attributes": scores(answer.attributes)}
            senses[read.sense or read.text].append(entry)
        if self.hypernyms is not None:
            self.add_hypernyms(senses, self.hypernyms)

    def add_hypernyms(self, entries_of: dict[str, list[dict[str, Any]]], options: dict[str, Any]) -> None:
        """The keys are sense ids, or the texts of unlisted terms. Only a sense's list is kept for later texts."""
        kept = hypernyms_of_senses(self.engine, repr(options))
        missing = [name for name in entries_of if name not in kept]
        answers = zip(missing, self.engine.hypernyms(missing, **AS_NOUN | options), strict=True)
        new = {name: {} if isinstance(found, Failure) else scores(found.hypernyms) for name, found in answers}
        for name, entries in entries_of.items():
            kinds = new[name] if name in new else kept[name]
            for entry in entries:
                entry["hypernyms"] = dict(kinds)
            if entries[0]["sense"]:
                kept[name] = kinds

    def label_chunks(self, docs: list[Doc], options: dict[str, Any]) -> None:
        parsed = (doc for doc in docs if doc.has_annotation("DEP"))
        chunks = [chunk for doc in parsed for chunk in doc.noun_chunks if chunk.root.pos_ != "PRON"]
        answers = self.engine.classify([CONTROLS.sub(" ", chunk.text) for chunk in chunks], **options)
        for doc in docs:
            doc.spans[LABELLED] = []
        for chunk, answer in zip(chunks, answers, strict=True):
            if not isinstance(answer, Failure) and answer.labels:
                labelled = Span(chunk.doc, chunk.start, chunk.end, answer.labels[0].name)
                labelled._.lexsem = (labelled._.lexsem or {}) | {"labels": scores(answer.labels)}  # a compound has more
                chunk.doc.spans[LABELLED].append(labelled)

    def explain(self, compounds: Nouns) -> None:
        answers = self.engine.paraphrase([item for _, item in compounds], **self.paraphrase or {})
        for (term, _), answer in zip(compounds, answers, strict=True):
            if isinstance(answer, Failure) or answer.relation is None:
                continue
            term._.lexsem = {
                "modifier": answer.terms[0].text,
                "head": answer.terms[1].text,
                "relation": answer.relation.label,
                "literal": answer.literal,
                "definition": answer.definition,
                "paraphrases": {paraphrase.text: paraphrase.score for paraphrase in answer.paraphrases},
            }
            term.doc.spans[self.spans_key].append(term)


@Language.factory(
    "lexsem",
    default_config=DEFAULTS,
    requires=["token.pos", "token.dep", "token.head"],
    assigns=["token._.lexsem", "span._.lexsem", "doc.spans"],
)
def create(
    nlp: Language,
    name: str,
    attributes: dict[str, Any] | None,
    hypernyms: dict[str, Any] | None,
    paraphrase: dict[str, Any] | None,
    classify: dict[str, Any] | None,
    proper_nouns: bool,
    spans_key: str,
    artifacts: str | None,
    glossary: str | None,
    device: str,
) -> Annotator:
    """A bad bundle, glossary or option is refused here, and not in the middle of a corpus."""
    from lexsem.models.glossary.table import Glossary

    if nlp.lang not in ("en", "xx"):
        raise InputError(f"lexsem knows only English, and this pipeline's language is {nlp.lang!r}.")
    rows = None if glossary is None else Glossary.read(glossary)
    engine = load(artifacts, device, rows)
    engine.ask(tasks.ATTRIBUTES, ["poodle"], **attributes or {})
    engine.ask(tasks.HYPERNYMS, ["poodle"], **hypernyms or {})
    engine.ask(tasks.PARAPHRASE, ["office desk"], **paraphrase or {})
    if classify is not None:
        engine.ask(tasks.CLASSIFY, ["poodle"], **classify)
    return Annotator(attributes, hypernyms, paraphrase, proper_nouns, spans_key, artifacts, device, rows, classify)
