"""The attributes task: each term's list of attributes, or its whole row of scores."""

from collections.abc import Iterable, Sequence

from torch import Tensor

from lexsem.models.api.results import Attributes, Label, MatrixRow, Scored
from lexsem.models.api.tasks import AttributeOptions, MatrixOptions
from lexsem.models.attributes.candidates import PropertyList, PropertyScorer
from lexsem.models.errors import InputError, unknown_choice
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.ranking import ranked, rounded
from lexsem.models.terms.packed_vectors import packed
from lexsem.models.terms.space import Terms


def lists(
    scorer: PropertyScorer, terms: Terms, asked: PropertyList | None, options: AttributeOptions
) -> list[list[Scored]]:
    """By default, every property that was asked about is listed."""
    model = scorer.model
    if asked:
        if options.type is not None:
            raise InputError("type chooses among the bundle's attributes, and cannot go with candidates.")
        return named(ranked(scorer.scores(terms, asked), options, threshold=0), asked.names)
    facts = model.facts(terms) if model.facts else None
    scores, config = model.scores(terms, facts), model.config
    if options.type is not None:
        if options.type not in model.types:
            raise unknown_choice("type", options.type, model.types)
        scores = scores.where(model.of_type[model.types.index(options.type)], -1)
    if config.rarities and not config.norms and options.top_k is None and options.threshold is None:
        return model.shortlists.forward(scores, varied=options.type is None, facts=facts)
    return named(ranked(scores, options, threshold=(config.norms or config).threshold), model.served_names)


def named(rows: Iterable[Iterable[tuple[int, float]]], names: Sequence[str]) -> list[list[Scored]]:
    return [[Scored(names[column], score) for column, score in row] for row in rows]


def answer(
    scorer: PropertyScorer, terms: Terms, asked: PropertyList | None, options: AttributeOptions
) -> list[Attributes]:
    likeliest = scorer.model.category_layer(terms.vectors).softmax(1).max(1)
    listed, labels = lists(scorer, terms, asked, options), scorer.model.config.categories
    confidences, categories, *senses = download(*likeliest, terms.candidates[:, 0], terms.confidences())
    rows = zip(terms.describe_as(*senses), terms.known, categories.tolist(), rounded(confidences), listed, strict=True)
    return [
        Attributes([term], Label(labels[category], confidence), best) if known else Attributes([term], None, [])
        for term, known, category, confidence, best in rows
    ]


def every_score(scorer: PropertyScorer, terms: Terms, asked: PropertyList | None) -> Tensor:
    return scorer.scores(terms, asked) if asked else scorer.model.scores(terms)


def packed_rows(scorer: PropertyScorer, terms: Terms, asked: PropertyList | None, _: MatrixOptions) -> list[MatrixRow]:
    return [MatrixRow(*row) for row in packed(terms, every_score(scorer, terms, asked))]
