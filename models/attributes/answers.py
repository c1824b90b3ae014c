"""The attributes task: each term's list of attributes, or its whole row of scores."""

from base64 import b64encode

import numpy as np
from numpy.typing import NDArray

from lexsem.models.api.results import DECIMALS, Attributes, Label, MatrixRow, Scored
from lexsem.models.api.tasks import AttributeOptions, TermOptions
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.errors import unknown_choice
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.ranking import ranked, rounded
from lexsem.models.terms.space import Terms


def lists(model: AttributeModel, terms: Terms, options: AttributeOptions) -> list[list[Scored]]:
    scores, config, names = model.scores(terms), model.config, model.served_names
    if options.type is not None:
        if options.type not in model.types:
            raise unknown_choice("type", options.type, model.types)
        scores = scores.where(model.of_type[model.types.index(options.type)], -1)
    if config.rarities and not config.norms and options.top_k is None and options.threshold is None:
        return model.shortlists.forward(scores, varied=options.type is None)
    best = ranked(scores, options, threshold=(config.norms or config).threshold)
    return [[Scored(names[column], score) for column, score in row] for row in best]


def answer(model: AttributeModel, terms: Terms, options: AttributeOptions) -> list[Attributes]:
    likeliest = model.category_layer(terms.vectors).softmax(1).max(1)
    listed, labels = lists(model, terms, options), model.config.categories
    confidences, categories, *senses = download(*likeliest, terms.candidates[:, 0], terms.confidences())
    rows = zip(terms.describe_as(*senses), terms.known, categories.tolist(), rounded(confidences), listed, strict=True)
    return [
        Attributes([term], Label(labels[category], confidence), best) if known else Attributes([term], None, [])
        for term, known, category, confidence, best in rows
    ]


def matrix(model: AttributeModel, terms: Terms) -> NDArray[np.float32]:
    """(terms, attributes). An unknown term has a row of NaN."""
    scores = model.scores(terms).cpu().numpy()
    scores[np.logical_not(terms.known)] = np.nan
    return scores


def packed_rows(model: AttributeModel, terms: Terms, options: TermOptions) -> list[MatrixRow]:
    thousandths = model.scores(terms).mul_(10**DECIMALS).round_().short().cpu().numpy()
    rows = zip(terms.describe(), terms.known, np.ascontiguousarray(thousandths, "<i2"), strict=True)
    return [MatrixRow([term], b64encode(row.data).decode() if known else None) for term, known, row in rows]
