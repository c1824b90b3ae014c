"""Which article or number a modifier takes, learned from the project's lists and from WordNet's glosses."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional as F
from wordfreq import zipf_frequency

from lexsem.models.paraphrase import english
from lexsem.models.paraphrase.english import Form
from lexsem.models.paraphrase.model import ParaphraseModel
from lexsem.models.paraphrase.nouns import NounFeatures
from lexsem.training.data.compounds import Compound
from lexsem.training.data.labels import table
from lexsem.training.device import current_device
from lexsem.training.paraphrase.evidence import Example, common_nouns
from lexsem.training.paraphrase.templates import served_nouns
from lexsem.training.recipe import Run, fit, shuffled

MIN_FREQUENCY = 2.2  # the least Zipf frequency of a noun whose countability is stored
SURELY_MASS, SURELY_COUNT = 0.25, 0.7  # a noun whose chance of being countable lies between these is not stored
BARE_NOUN_PENALTY = 0.4  # against a bare count noun, which the glosses' lists and terse style make look usual


def attested(examples: list[Example]) -> dict[str, bool]:
    """Whether a noun is counted, for those that we list and those that the examples nearly always use one way."""
    uses = defaultdict[str, Counter[bool]](Counter)
    for found in examples:
        for form in set(found.forms.values()) - {Form.DEFINITE}:
            uses[found.compound[0]][form != Form.BARE] += 1
    counted = {
        noun: n[True] > n[False] for noun, n in uses.items() if max(n.values()) >= 3 + 4 * min(n[True], n[False])
    }
    return counted | {noun: kind == "count" for noun, kind in table("countability")}


def countability(run: Run, featurise: NounFeatures, examples: list[Example]) -> tuple[list[str], list[str]]:
    """The common count nouns and mass nouns. A noun's meaning and how often its plural is written tell them apart."""
    counted = attested([found for found in examples if found.compound[0].isalpha() and found.compound[0].islower()])
    nouns = sorted({*counted, *common_nouns(MIN_FREQUENCY)})
    plurals = [[min(zipf_frequency(english.plural(noun), "en") - zipf_frequency(noun, "en"), 0)] for noun in nouns]
    features = torch.cat([featurise(run.space.terms(nouns)), torch.tensor(plurals)], dim=1)
    fitted = LogisticRegression(C=3, max_iter=500).fit(
        features[[noun in counted for noun in nouns]], [counted[noun] for noun in nouns if noun in counted]
    )
    probabilities = dict(zip(nouns, fitted.predict_proba(features)[:, 1], strict=True)) | counted
    count_nouns = [noun for noun in nouns if probabilities[noun] > SURELY_COUNT]
    mass_nouns = [noun for noun in nouns if probabilities[noun] < SURELY_MASS]
    return count_nouns, mass_nouns


@torch.no_grad()
def form_features(run: Run, model: ParaphraseModel, listed: Sequence[Compound]) -> Tensor:
    modifiers, *vectors = served_nouns(run, model, listed)
    return model.noun_features(modifiers, vectors)


def fit_forms(run: Run, model: ParaphraseModel, examples: list[Example]) -> None:
    known = model.known_nouns
    vectors = model.nouns(run.space.terms(known))
    fitted = LogisticRegression(C=10, max_iter=500).fit(vectors, [odds > 0 for odds in known.values()])
    model.countable.load_state_dict({"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)})

    features = form_features(run, model, [found.compound for found in examples])
    column = {template.name: at for at, template in enumerate(model.config.templates)}
    uses = [(row, column[name], found.forms[name]) for row, found in enumerate(examples) for name in found.shares]
    rows, columns, forms = torch.tensor(uses).T

    device = current_device()

    def loss(batch: Tensor) -> Tensor:
        logits = features[rows[batch]].to(device) @ model.noun_forms + model.template_forms[columns[batch]]
        penalty = 2e-5 * model.noun_forms.square().sum() + 1e-4 * model.template_forms.square().sum()
        return F.cross_entropy(logits, forms[batch].to(device)) + penalty

    fit(
        nn.ParameterList([model.noun_forms, model.template_forms]),
        "articles and plurals",
        batches=lambda: shuffled(len(uses), 512),
        loss=loss,
        epochs=10,
        rate=0.05,
        anneal=True,
    )
    model.noun_forms.data[0, Form.BARE] -= BARE_NOUN_PENALTY
    model.template_forms.data[:, Form.BARE] -= 2 * BARE_NOUN_PENALTY  # in doubt, an article is the smaller fault
