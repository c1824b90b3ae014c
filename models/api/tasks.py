"""Each task, declared once: its items, options and result. Every interface derives from these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Field

from lexsem.models.api import results
from lexsem.models.config import Strict

R = TypeVar("R")
Pos = Literal["noun", "verb"]
Outward = Literal["similar", "synonym", "antonym", "hyponym", "meronym", "holonym"]
USUAL_ENTRIES, MOST_ENTRIES = 10, 1000  # in a result's list
TERM_BYTES, SCORE_BYTES, EXPLANATION_BYTES = 200, 25, 1000  # roughly, as JSON; a score's are without its name
MOST_EXAMPLES = 100  # of one label
ENCODED_CHARACTERS = 160  # about as much of a term and its context as the encoder reads


class InContext(Strict):
    """A term, with a sentence that picks its sense."""

    text: str
    context: str | None = None


class Category(Strict):
    """A label to sort texts into. `>` in its name separates the levels of a path."""

    name: str
    description: str | None = None
    examples: tuple[str, ...] = Field((), max_length=MOST_EXAMPLES)

    @classmethod
    def of(cls, label: "str | Category") -> "Category":
        return cls.model_construct(name=label) if isinstance(label, str) else label


Text = str | InContext
Two = tuple[Text, Text]
LabelText = str | Category


def texts_in(choice: Text | Category) -> int:
    """How many texts the encoder reads for a candidate or a label."""
    return 1 + bool(choice.description) + len(choice.examples) if isinstance(choice, Category) else 1


def name_of(choice: Text | Category) -> str:
    """As a result gives it back."""
    return choice if isinstance(choice, str) else choice.name if isinstance(choice, Category) else choice.text


class Limits(Strict):
    max_term_chars: int = Field(200, ge=1)
    max_text_chars: int = Field(1000, ge=1)
    max_context_chars: int = Field(2000, ge=1)


class Options(Strict):
    """Requests with equal options can share a batch."""


class TermOptions(Options):
    pos: Pos | None = Field(None, description="Consider only noun senses, or only verb senses.")


class ListOptions(Options):
    """With neither option, a list is cut at the bundle's tuned default."""

    top_k: Annotated[int, Field(ge=1, le=MOST_ENTRIES)] | None = Field(None, description="The most entries to list.")
    threshold: Annotated[float, Field(ge=0, le=1)] | None = Field(None, description="The lowest score to list.")

    def likely_entries(self, available: int) -> float:
        """About how long a list will be, if there are so many entries to choose from."""
        most = min(available, self.top_k or available)
        if self.threshold is None:
            return most if self.top_k else min(most, USUAL_ENTRIES)
        return min(most, USUAL_ENTRIES / self.threshold) if self.threshold else most


class AttributeQuery(ListOptions, TermOptions):
    type: str | None = Field(None, description="List only attributes of this type. /info has the types.")


class MatrixOptions(TermOptions):
    candidates: tuple[str, ...] | None = Field(None, description="Properties in your own words, to score.")


class AttributeOptions(AttributeQuery, MatrixOptions):
    def likely_entries(self, available: int) -> float:
        """By default, every candidate is listed."""
        return min(available, self.top_k or available) if self.candidates else super().likely_entries(available)


class PairOptions(TermOptions):
    explain: bool = Field(False, description="Add glosses, and the attributes that the two share and do not.")


class ParaphraseOptions(ListOptions):
    w_l: float = Field(0.5, ge=0, le=1, description="1 gives general paraphrases, 0 specific ones.")
    relation: str | None = Field(None, description="Paraphrase this reading. /info has the relations.")


class HypernymQuery(ListOptions, TermOptions):
    pass


class HypernymOptions(HypernymQuery):
    candidates: tuple[Text, ...] | None = Field(None, description="Your own categories, to choose among.")


class ClassifyQuery(ListOptions):
    """With neither option, the list is the best label, or empty if none is likely."""


class ClassifyOptions(ClassifyQuery):
    labels: tuple[LabelText, ...] = Field(min_length=1, description="Your own categories, to choose among.")


class RelatedQuery(ListOptions, TermOptions):
    relation: Outward = Field("similar", description="What the results are to the word.")


class RelatedOptions(RelatedQuery):
    candidates: tuple[Text, ...] | None = Field(None, description="Your own vocabulary, to look in.")


class SearchOptions(ListOptions):
    candidates: tuple[Text, ...] | None = Field(None, description="Your own vocabulary, to look in.")


@dataclass(frozen=True)
class ChoiceOption:
    """The option by which a caller gives a list of their own, which every item is compared with."""

    example: tuple[str, ...]
    field: str = "candidates"
    in_get: bool = False  # whether a GET takes it too, as a repeated parameter
    per_pair: int = 1  # how many comparisons cost as much as one pair through a pair network


@dataclass(frozen=True, eq=False)
class Task(Generic[R]):
    name: str
    summary: str
    example: dict[str, str]  # one item, under the names that a GET gives its parts
    field: str  # the name of the list in a POST
    item: Any
    options: type[Options]
    result: type[R]
    query: type[Options] | None = None  # the options in a query string, where a POST's body has the rest
    choices: ChoiceOption | None = None
    part: str | None = None  # of a bundle, that only this task needs and that older bundles lack
    free_text: bool = False  # whether an item is a whole text, which is not looked up as a term
    uses_gpu: bool = True  # not if each item makes its own small lookups, which a GPU would only wait for
    compound: bool = False  # whether an item is a modifier and a head, which may come as one string
    proposals: int = 0  # about how many candidates the task finds for itself, when it is given none
    entry_bytes: int = 45  # roughly, for each entry of a result's list, as JSON

    @property
    def terms(self) -> int:
        """How many terms an item has, and so a result."""
        return 2 if self.compound else len(self.example)

    @property
    def required_options(self) -> dict[str, Any]:
        """Examples of the options that have no default."""
        if self.choices and self.options.model_fields[self.choices.field].is_required():
            return {self.choices.field: self.choices.example}
        return {}

    def candidates(self, options: Options) -> Sequence[Text | Category]:
        """The caller's own list, if there is one."""
        return (self.choices and getattr(options, self.choices.field, None)) or ()

    def pairs(self, options: Options) -> int:
        """About how many pairs of terms are judged for one item, or the like in other work."""
        compared = len(self.candidates(options)) // self.choices.per_pair if self.choices else 0
        if self.choices and self.choices.per_pair == 1 and compared:  # every candidate is judged, and nothing proposed
            return compared
        proposed = self.proposals and self.proposals + (getattr(options, "top_k", None) or 0)
        return max(1, compared + proposed)

    def result_bytes(self, options: Options) -> float:
        """About how long one result will be, as JSON."""
        size = self.terms * TERM_BYTES + EXPLANATION_BYTES * getattr(options, "explain", False)
        if not isinstance(options, ListOptions):
            return size
        if candidates := self.candidates(options):
            names = "".join(map(name_of, candidates))
            entry_bytes = SCORE_BYTES + len(names.encode()) / len(candidates)
            return size + entry_bytes * options.likely_entries(len(candidates))
        available = self.pairs(options) if self.proposals else MOST_ENTRIES
        return size + self.entry_bytes * options.likely_entries(available)

    def characters(self, items: Iterable[Any]) -> int:
        """How much text the encoder may have to read for these items."""
        total = 0
        for item in items:
            for term in item if isinstance(item, tuple) else (item,):
                length = len(term) if isinstance(term, str) else len(term.text) + len(term.context or "")
                total += min(length, ENCODED_CHARACTERS)
        return total


ATTRIBUTES = Task(
    name="attributes",
    summary="What a thing is like",
    example={"word": "poodle"},
    field="words",
    item=Text,
    options=AttributeOptions,
    result=results.Attributes,
    query=AttributeQuery,
    choices=ChoiceOption(("has curly fur", "can be peeled"), in_get=True, per_pair=30),
)
ENTAILMENT = Task(
    name="entailment",
    summary="Whether one thing is a kind of another",
    example={"word1": "poodle", "word2": "dog"},
    field="pairs",
    item=Two,
    options=PairOptions,
    result=results.Entailment,
)
PARAPHRASE = Task(
    name="paraphrase",
    summary="What a noun compound says",
    example={"compound": "office desk"},
    field="compounds",
    item=Text | Two,
    options=ParaphraseOptions,
    result=results.Paraphrases,
    compound=True,
    entry_bytes=90,
)
HYPERNYMS = Task(
    name="hypernyms",
    summary="What a thing is a kind of",
    example={"word": "poodle"},
    field="words",
    item=Text,
    options=HypernymOptions,
    result=results.Hypernyms,
    query=HypernymQuery,
    choices=ChoiceOption(("dog", "cat", "pet")),
    proposals=26,
)
SIMILARITY = Task(
    name="similarity",
    summary="How alike two things are",
    example={"word1": "horse", "word2": "zebra"},
    field="pairs",
    item=Two,
    options=PairOptions,
    result=results.Similarity,
)
CLASSIFY = Task(
    name="classify",
    summary="Which of your labels a text belongs under",
    example={"text": "Cordless stick vacuum with pet brush"},
    field="texts",
    item=str,
    options=ClassifyOptions,
    result=results.Classification,
    query=ClassifyQuery,
    choices=ChoiceOption(("Home Appliances", "Pet Supplies", "Garden Tools"), "labels", in_get=True, per_pair=100),
    part="classifier",
    free_text=True,
)
RELATED = Task(
    name="related",
    summary="Words that are like a word, opposed to it, or its kinds, parts or wholes",
    example={"word": "violin"},
    field="words",
    item=Text,
    options=RelatedOptions,
    result=results.Related,
    query=RelatedQuery,
    choices=ChoiceOption(("cello", "fiddle", "ladder"), per_pair=1000),
    part="thesaurus",
    uses_gpu=False,
    proposals=40,
)
SEARCH = Task(
    name="search",
    summary="Things that have all the given properties",
    example={"query": "red, edible"},
    field="queries",
    item=str,
    options=SearchOptions,
    result=results.Matches,
    query=ListOptions,
    choices=ChoiceOption(("cherry", "brick", "lettuce"), per_pair=1000),
    part="thesaurus",
    uses_gpu=False,
    free_text=True,
    proposals=100,
)
TASKS: list[Task[Any]] = [ATTRIBUTES, ENTAILMENT, PARAPHRASE, HYPERNYMS, SIMILARITY, CLASSIFY, RELATED, SEARCH]
MATRIX = Task(  # how a client's `attribute_matrix` travels
    name="matrix",
    summary="Every attribute's score, or each of your candidates': packed in JSON, and a column each in CSV",
    example={"word": "poodle"},
    field="words",
    item=Text,
    options=MatrixOptions,
    result=results.MatrixRow,
    query=TermOptions,
    choices=ATTRIBUTES.choices,
)
VECTORS = Task(
    name="vectors",
    summary="Each term's vector: packed in JSON, and a column for each number in CSV",
    example={"word": "poodle"},
    field="words",
    item=Text,
    options=TermOptions,
    result=results.VectorRow,
)
PACKED: list[Task[Any]] = [MATRIX, VECTORS]  # their methods give a NumPy matrix
