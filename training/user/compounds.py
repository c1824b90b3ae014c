"""`lexsem train paraphrase --compounds FILE`: teach a bundle a user's paraphrases without losing the rest."""

import random
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.errors import InputError
from lexsem.models.paraphrase import english
from lexsem.models.paraphrase.english import Form
from lexsem.models.paraphrase.model import ParaphraseModel, Template
from lexsem.models.paraphrase.modifiers import Kind
from lexsem.models.terms.phrases import split_compound
from lexsem.models.terms.space import Space
from lexsem.models.terms.text import ARTICLE, key, stems
from lexsem.training.data.compounds import Compound
from lexsem.training.data.labels import table
from lexsem.training.device import current_device
from lexsem.training.paraphrase import evidence, fillers
from lexsem.training.paraphrase.default import DRAWS, Targets
from lexsem.training.paraphrase.evidence import Example
from lexsem.training.paraphrase.templates import plural_verb, served_nouns, third_person
from lexsem.training.paraphrase.wording import form_features
from lexsem.training.recipe import Run, Score, Trained, fit
from lexsem.training.user.tables import read_table

BATCH, MIN_STEPS, PASSES = 32, 150, 20
REPLAYED_COMPOUNDS = 4000
DRIFT_WEIGHT = 3  # of the loss that keeps the earlier answers on those compounds
FORM_DRIFT_WEIGHT = 0.01  # of the squared change in the weights that choose articles and plurals
NEW_TEMPLATE_BIAS = -8  # a logit


class UserParaphrase(NamedTuple):
    compound: Compound
    template: str
    form: Form
    frequency: float
    as_typed: bool  # whether it keeps an adjective or a possessive, and not the noun that this stands for


def spellings(noun: str) -> str:
    forms = {key(noun), key(english.plural(noun)), *stems(key(noun))}
    return "|".join(re.escape(form).replace(r"\ ", "[ _-]") for form in sorted(forms, key=len, reverse=True))


def as_template(space: Space, paraphrase: str, compound: Compound) -> tuple[str, Form]:
    """`Knives that cut the bread.` becomes `H that cuts M`, with the modifier's form."""
    text, found = " ".join(paraphrase.lower().rstrip(".").split()), {}
    for slot, noun in sorted(zip("MH", compound, strict=True), key=lambda pair: -len(pair[1])):
        if not (match := re.search(rf"(?<!\w)(?:(an?|the) )?({spellings(noun)})(?!\w)", text)):
            raise InputError(f"the paraphrase {paraphrase[:80]!r} must hold both nouns, and lacks {noun!r}.")
        text, found[slot] = text[: match.start()] + slot + text[match.end() :], match
    if english.is_plural(found["H"][2], space.index):
        text = re.sub(r"(H (?:that|which|who) )(\w+)", lambda verb: verb[1] + singular_verb(verb[2]), text)
    article, noun = found["M"].groups()
    bare = Form.PLURAL if english.is_plural(noun, space.index) else Form.BARE
    return text, evidence.ARTICLES.get(article, bare)


def singular_verb(verb: str) -> str:
    forms = ("is", "was", *([third_person(verb)] if fillers.verb_of(verb) == verb else []))
    return next((form for form in forms if plural_verb(form) == verb), verb)


@torch.no_grad()
def read_paraphrase(run: Run, model: ParaphraseModel, compound: Compound, text: str, count: float) -> UserParaphrase:
    """`dental floss` may be paraphrased with `teeth`, or with `dental`."""
    [modifier], _, _ = served_nouns(run, model, [compound])
    if modifier.kind in (Kind.NOUN, Kind.NAME):
        return UserParaphrase(compound, *as_template(run.space, text, compound), count, as_typed=False)
    as_typed = bool(re.search(rf"(?<!\w){re.escape(compound[0])}(?!\w)", text, re.IGNORECASE))
    noun = compound[0] if as_typed else ARTICLE.sub("", modifier.text)
    return UserParaphrase(compound, *as_template(run.space, text, (noun, compound[1])), count, as_typed)


def read(run: Run, model: ParaphraseModel, path: Path, sheet: str | None, encoding: str) -> list[UserParaphrase]:
    found = read_table(
        path,
        columns={"compound": ["compound"], "paraphrase": ["paraphrase"]},
        optional={"count": ["count", "frequency"]},
        sheet=sheet,
        encoding=encoding,
    )
    rows = []
    for row in found.rows:
        count = found.number(row, "count") if "count" in found.columns else None
        if count is not None and count <= 0:
            raise found.fault(row, f"the count is {count:g}. It must be above 0, or empty.")
        try:
            compound = split_compound(run.space, found.text(row, "compound"))
            rows.append(read_paraphrase(run, model, compound, found.text(row, "paraphrase"), count or 1))
        except InputError as error:
            raise found.fault(row, str(error)) from error
        with torch.no_grad():
            if not all(run.space.terms(compound).known):
                raise found.fault(row, f"this bundle knows nothing of a noun in {' '.join(compound)!r}.")
    return rows


def widened(model: ParaphraseModel, added: list[Template]) -> ParaphraseModel:
    """A copy with more templates, which start out unlikely."""
    templates = [*model.config.templates, *added]
    sizes = model.config.paraphraser.model_copy(update={"outputs": len(templates)})
    wider = ParaphraseModel(model.config.model_copy(update={"templates": templates, "paraphraser": sizes}))
    state = wider.state_dict()
    state["paraphraser.perceptron.3.bias"].fill_(NEW_TEMPLATE_BIAS)
    wider.implied.div_(len(model.config.relations))
    for name, tensor in model.state_dict().items():
        state[name][: len(tensor)] = tensor
    return wider.eval()


def replay_set() -> list[Compound]:
    """Ordinary compounds, on which the adapted model is held to the answers that it gave before."""
    rows = [(modifiers.split(", "), heads.split(", ")) for modifiers, heads, _ in table("compound_paraphrases")]
    rng, compounds = random.Random(0), []
    for modifiers, heads in rng.choices(rows, k=REPLAYED_COMPOUNDS):
        modifier, _ = evidence.noun_and_form(rng.choice(modifiers))
        compounds.append((modifier, rng.choice(heads)))
    return compounds


def any_ranks(*shape: int) -> Tensor:
    """Values of r for which w_L is spread evenly, so that a user's paraphrases come first at any w_L."""
    return 5 - torch.rand(shape).logit(eps=1e-3)


def train(run: Run, path: Path, sheet: str | None = None, encoding: str = "auto") -> Trained:
    before = run.bundle.network("paraphrase", ParaphraseModel)
    rows = read(run, before, path, sheet, encoding)
    new = {row.template for row in rows} - {template.name for template in before.config.templates}
    model = widened(before, list(map(fillers.written, sorted(new))))
    if kept := {row.compound[0].lower() for row in rows if row.as_typed}:
        nouns = {word: noun for word, noun in (model.config.modifier_nouns or {}).items() if word.lower() not in kept}
        model.configure(modifier_nouns=nouns | {word: word for word in sorted(kept)})
    counts = defaultdict[Compound, dict[str, float]](lambda: defaultdict(float))
    for row in rows:
        counts[row.compound][row.template] += row.frequency
    own = Targets.of(run, model, [Example(*item) for item in counts.items()])
    any_template = {model.config.templates[0].name: 1.0}
    others = Targets.of(run, model, [Example(c, any_template) for c in replay_set() if c not in counts])

    def loss(batch: Tensor) -> Tensor:
        drawn = torch.randint(len(others.heads), (4 * BATCH,))
        w_l = torch.rand(len(drawn))
        earlier = F.pad(others.logits(before, drawn, w_l).softmax(1), (0, len(new)))
        own_loss = own.loss(model, batch, any_ranks(DRAWS, len(batch)))
        return own_loss + DRIFT_WEIGHT * F.cross_entropy(others.logits(model, drawn, w_l), earlier.to(current_device()))

    steps = max(MIN_STEPS, PASSES * len(counts) // BATCH)
    fit(
        model,
        "your paraphrases",
        batches=lambda: torch.randint(len(counts), (steps // 10, BATCH)),
        loss=loss,
        epochs=10,
        rate=1e-3,
        anneal=True,
    )
    adapt_forms(run, model, rows)
    scores = [share_first(candidate, own) for candidate in (model, before)]
    score = Score("Your compounds whose first template is one of yours (training data)", scores[0], "before", scores[1])
    return Trained(model, run.bundle.records["paraphrase"].data, [score])


def adapt_forms(run: Run, model: ParaphraseModel, rows: list[UserParaphrase]) -> None:
    """Follow the user's articles and plurals, by the smallest change that does it."""
    column = {template.name: at for at, template in enumerate(model.config.templates)}
    columns, forms = [column[row.template] for row in rows], torch.tensor([row.form for row in rows])
    features = form_features(run, model, [row.compound for row in rows])
    features, forms = features.to(current_device()), forms.to(current_device())
    weights = torch.nn.ParameterList([model.noun_forms, model.template_forms])
    starts = [weight.detach().to(current_device(), copy=True) for weight in weights]

    def loss(_: None) -> Tensor:
        logits = features @ model.noun_forms + model.template_forms[columns]
        moved = sum((weight - start).square().sum() for weight, start in zip(weights, starts, strict=True))
        return F.multi_margin_loss(logits, forms, reduction="sum") + FORM_DRIFT_WEIGHT * moved

    fit(weights, "your articles", batches=lambda: [None] * 200, loss=loss, epochs=1, rate=0.05, anneal=True)


@torch.no_grad()
def share_first(model: ParaphraseModel, own: Targets) -> float:
    logits = own.logits(model, slice(None), torch.tensor([0.5]))
    return ((own.columns == logits.argmax(1, keepdim=True)) & (own.shares > 0)).any(1).float().mean().item()
