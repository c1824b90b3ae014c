"""The default preset of the compound models: the paper's networks, taught by far more than its 422 compounds."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from lexsem.models.papers.compounds import SequenceConfig, label_weight
from lexsem.models.paraphrase.model import COPULA, ParaphraseConfig, ParaphraseModel
from lexsem.models.paraphrase.modifiers import Kind
from lexsem.models.paraphrase.nouns import Nouns
from lexsem.models.paraphrase.relations import PairClassifier
from lexsem.training.device import current_device, device_of, mixed_precision
from lexsem.training.paraphrase import evidence, relations, single_compounds, teacher, wording
from lexsem.training.paraphrase.evidence import Example
from lexsem.training.paraphrase.fillers import VAGUE, is_preposition, middle, template_name, well_formed, written
from lexsem.training.paraphrase.literalness import fit_literalness
from lexsem.training.paraphrase.nouns import build_nouns
from lexsem.training.paraphrase.templates import network_inputs, served_nouns
from lexsem.training.recipe import Run, Trained, fit

EPOCHS, EPOCH_SIZE = 28, 25_600
# Each source's share of an epoch.
MIXTURE = {
    "single": 0.35, "teacher": 0.43, "crossed": 0.1, "counted": 0.03, "uncounted": 0.01, "corpus": 0.02, "glosses": 0.06
}  # fmt: skip
STYLES = {"teacher": "single"}  # a source that words things as another does
SOURCE_BIAS_SCALE = 3  # so that those biases are learned faster than the network's weights
# The paper's three values of r: for the most general templates, for the middling ones, and for all the rest.
PREPOSITION_RANK, VAGUE_RANK, SPECIFIC_RANK = 0.0, 5.0, 10.0
RANK_SPREAD = 3.5  # the deviation of r about those values, so that training covers every w_L
DRAWS = 2  # values of r for each example, which share one pass of the LSTM
WRONG_WEIGHT = 2.0  # of the loss on the templates that a label marks as false
MOST_TEMPLATES = 24  # of one example
CROSSED_WEIGHT, CROSSED_PER_ROW = 0.5, 3  # of the tables whose rows cross lists of nouns, in the teacher
RARE_NOUN_FREQUENCY = 2.0  # the least Zipf frequency of a noun in the teacher's variations
FREQUENCY_WEIGHT, SURPRISE_WEIGHT = 0.15, 0.4  # in `calibrate_to_people`
INVERSE_TEMPERATURE = 0.7  # people's paraphrases are more varied than the network's


def rank(name: str) -> float:
    return PREPOSITION_RANK if is_preposition(name) else VAGUE_RANK if VAGUE.search(name) else SPECIFIC_RANK


def wrong_templates(found: Example) -> tuple[str, ...]:
    """`H that is M` suits few compounds of two nouns, and is then the first that anyone would write."""
    return found.wrong if COPULA in (*found.shares, *found.wrong) else (*found.wrong, COPULA)


def padded(rows: Sequence[Sequence[float]], width: int, value: int = 0) -> Tensor:
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows])


class Targets(NamedTuple):
    """Examples as tensors. Each has a padded row of templates, with their shares and ranks, and one of wrong ones."""

    modifiers: Tensor
    kinds: Tensor
    labels: Tensor
    heads: Tensor
    columns: Tensor
    shares: Tensor
    ranks: Tensor
    wrong: Tensor  # padded with -1

    @classmethod
    def of(cls, run: Run, model: ParaphraseModel, examples: Sequence[Example]) -> "Targets":
        column = {template.name: at for at, template in enumerate(model.config.templates)}
        kept = [Counter(found.shares).most_common(MOST_TEMPLATES) for found in examples]
        columns = padded([[column[name] for name, _ in row] for row in kept], MOST_TEMPLATES)
        shares = F.normalize(padded([[share for _, share in row] for row in kept], MOST_TEMPLATES).float(), p=1)
        ranks = torch.tensor([rank(name) for name in column])[columns]
        ranks[[list(found.shares) == [COPULA] for found in examples]] = VAGUE_RANK  # an adjective's, at every w_L
        wrong = [[column[name] for name in wrong_templates(found) if name in column] for found in examples]
        inputs = network_inputs(run, model, [found.compound for found in examples])
        return cls(*inputs, columns, shares, ranks, padded(wrong, 1 + max(map(len, wrong)), -1))

    def logits(self, model: ParaphraseModel, rows: Tensor | slice, w_l: Tensor) -> Tensor:
        inputs = self.modifiers[rows], self.kinds[rows], self.labels[rows], self.heads[rows], w_l
        return model.template_logits(*(tensor.to(device_of(model)) for tensor in inputs))

    def draw_ranks(self, rows: Tensor) -> Tensor:
        """(DRAWS, rows): for each draw, the r of one of the example's templates."""
        drawn = self.ranks[rows].gather(1, self.shares[rows].multinomial(DRAWS, replacement=True)).T
        return drawn + RANK_SPREAD * torch.randn(drawn.shape)

    def loss(self, model: ParaphraseModel, rows: Tensor, r: Tensor, bias: Tensor | float = 0) -> Tensor:
        """At the w_L that equation 1 gives for `r`, each template is wanted as far as it is likely to have that r."""
        device = device_of(model)
        with mixed_precision(lstm=True):
            logits = self.logits(model, rows, label_weight(r))
        predicted = F.log_softmax(logits.float() + bias, dim=2)
        distances = (r[..., None] - self.ranks[rows]) / RANK_SPREAD
        wanted = (self.shares[rows].log() - distances.square() / 2).softmax(2).to(device)
        columns, wrong = (tensor[rows].to(device).expand(len(r), -1, -1) for tensor in (self.columns, self.wrong))
        right_loss = -(wanted * predicted.gather(2, columns)).sum(2)
        chance_wrong = (predicted.gather(2, wrong.clamp(min=0)).exp() * (wrong >= 0)).sum(2)
        return (right_loss - WRONG_WEIGHT * (1.001 - chance_wrong).log()).mean()  # 1.001 keeps the log finite


class SharedWords(nn.Module):
    """Adds to each template's output weights those of its words, so that a rare template learns from similar ones."""

    def __init__(self, model: ParaphraseModel) -> None:
        super().__init__()
        index: dict[str, int] = {}
        parts = [[f"={t.family}", f"^{t.family.split(' ')[0]}", *t.name.split()] for t in model.config.templates]
        numbers = [index.setdefault(part, len(index)) for row in parts for part in row if part not in ("H", "M")]
        lengths = [len(row) - 2 for row in parts]  # without H and M
        self.parts = nn.Buffer(torch.tensor(numbers))
        self.offsets = nn.Buffer(torch.tensor([0, *lengths[:-1]]).cumsum(0))
        self.words = nn.Parameter(torch.zeros(len(index), model.config.paraphraser.hidden))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + 0.5 * F.embedding_bag(self.parts, self.words, self.offsets, mode="sum")


def choose_templates(sources: dict[str, list[Example]]) -> list[str]:
    """Those that recur in our own labels, and the well-formed ones that several people wrote."""
    people = Counter(name for key in ("free", "counted") for found in sources[key] for name in found.shares)
    own = Counter(name for key in ("single", "crossed") for found in sources[key] for name in found.shares)
    freely = Counter(name for found in sources["free"] for name in found.shares)
    common = {name for name, uses in people.items() if uses >= 8 or freely[name] >= 2 or (uses >= 3 and own[name])}
    common = {name for name in common if middle(name) and well_formed(middle(name))}
    return sorted({COPULA, *common, *(name for name, uses in own.items() if uses >= 3)})


def restricted(examples: list[Example], names: set[str]) -> list[Example]:
    kept = (found._replace(shares={t: s for t, s in found.shares.items() if t in names}) for found in examples)
    return [found for found in kept if found.shares]


def from_teacher(run: Run, model: ParaphraseModel, single: list[Example], names: set[str]) -> list[Example]:
    """Real compounds without labels, and variations on all, which bring in rare nouns and novel pairs."""
    rng = random.Random(run.seed)
    rows = evidence.labelled_rows() + evidence.labelled_rows(evidence.WITH_RELATIONS)
    crossed = [found for row in rows for found in rng.sample(row, min(len(row), CROSSED_PER_ROW))]
    known = single + [found._replace(weight=CROSSED_WEIGHT) for found in restricted(crossed, names)]
    modifiers, _, _ = served_nouns(run, model, [found.compound for found in known])
    known = [found for found, modifier in zip(known, modifiers, strict=True) if modifier.kind in (Kind.NOUN, Kind.NAME)]
    labelled = [found.compound for found in known]
    varied = teacher.variations(run, model, 2 * labelled, evidence.common_nouns(RARE_NOUN_FREQUENCY))
    asked = sorted({*evidence.unlabelled(), *varied} - {*labelled})
    return restricted(teacher.label(run, model, known, asked, sorted(names)), names)


def train_paraphraser(run: Run, model: ParaphraseModel, sources: dict[str, list[Example]]) -> None:
    """Each style of source has its own bias over the templates, which absorbs it: SemEval-2010 has no prepositions.

    The served network keeps that of the single compounds.
    """
    examples = [found for listed in sources.values() for found in listed]
    targets = Targets.of(run, model, examples)
    keys = list(sources)
    style = torch.tensor([keys.index(STYLES.get(key, key)) for key, listed in sources.items() for _ in listed])
    weights = torch.cat([
        MIXTURE[key] * F.normalize(torch.tensor([float(found.weight) for found in listed]), p=1, dim=0)
        for key, listed in sources.items()
    ])  # fmt: skip
    joint = torch.zeros_like(model.implied).index_put_(
        (targets.columns, targets.labels[:, None]), weights[:, None] * targets.shares, accumulate=True
    )
    model.implied[:] = F.normalize(joint, p=1)

    output = model.paraphraser.perceptron[-1]
    assert isinstance(output, nn.Linear)
    parametrize.register_parametrization(output, "weight", SharedWords(model))
    output.bias.data = (joint.sum(1) + 1e-5).log()
    source_biases = nn.Embedding.from_pretrained(torch.zeros(len(sources), len(joint)), freeze=False)

    def loss(rows: Tensor) -> Tensor:
        biases = source_biases(style[rows].to(current_device()))
        return targets.loss(model, rows, targets.draw_ranks(rows), SOURCE_BIAS_SCALE * biases)

    fit(
        nn.ModuleList([model, source_biases]),
        "paraphrases",
        batches=lambda: weights.multinomial(EPOCH_SIZE, replacement=True).split(256),
        loss=loss,
        epochs=EPOCHS,
        rate=4e-3,
        decay=0.05,
        anneal=True,
    )
    parametrize.remove_parametrizations(output, "weight")
    output.bias.data += SOURCE_BIAS_SCALE * source_biases.weight.data[keys.index("single")]


@torch.no_grad()
def calibrate_to_people(run: Run, model: ParaphraseModel, free: list[Example]) -> None:
    """Favour what people write often, and more often than the network expects on these compounds, which are new to it.

    A template also takes their spelling: `consisting of`, not `that consists of`.
    """
    uses, names = evidence.spellings(), [template.name for template in model.config.templates]
    participles = {
        template_name(middle(name)): name for name, n in uses.items() if n > 3 and re.match(r"H \w+ing ", name)
    }
    for name in names:  # `H contains M` is a vote for `H that contains M`
        uses[name] += uses[name.replace("H that ", "H ")] if re.match(r"H that \w+s ", name) else 0
    names = [name if name == COPULA else max(name, participles.get(name, name), key=uses.__getitem__) for name in names]
    frequency = torch.tensor([float(uses[name]) for name in names])
    specific = torch.tensor([not is_preposition(name) for name in names])
    logits = Targets.of(run, model, free).logits(model, slice(None), torch.zeros(1))
    expected = (INVERSE_TEMPERATURE * logits + specific.log()).softmax(1).mean(0) * frequency[specific].sum()
    bonus = FREQUENCY_WEIGHT * frequency.log1p() + SURPRISE_WEIGHT * ((frequency + 3) / (expected + 3)).log()
    bonus[names.index(COPULA)] = 0  # people use it for anything: `bus that is London`
    bonus -= (logits.softmax(1).mean(0) * bonus.exp()).sum().log()  # the specific templates keep their total share
    model.paraphraser.perceptron[-1].get_parameter("bias").add_(bonus * specific)
    model.configure(templates=list(map(written, names)))


def gather_sources(nouns: dict[str, str]) -> tuple[dict[str, list[Example]], list[str]]:
    """Every source but the teacher, and the names of the templates."""
    sources = {
        "single": single_compounds.examples(single_compounds.read(), nouns),
        "crossed": [found for found in evidence.labelled() if nouns.get(m := found.compound[0], m) == m],
        "free": evidence.free_paraphrases(),
        "counted": evidence.verbs(counted=True),
        "uncounted": evidence.verbs(counted=False),
        "corpus": evidence.from_corpus(),
    }
    names = choose_templates(sources)
    sources["glosses"] = evidence.from_glosses(set(names))
    return {key: restricted(examples, set(names)) for key, examples in sources.items()}, names


def train_templates(run: Run, nouns: Nouns, classifier: PairClassifier, labels: list[str]) -> ParaphraseModel:
    """All that chooses and words a paraphrase, given the noun vectors and the relation classifier."""
    modifier_nouns = single_compounds.modifier_nouns(single_compounds.read())
    sources, names = gather_sources(modifier_nouns)
    free, worded = sources.pop("free"), sources["single"] + sources["crossed"] + sources["glosses"]
    count_nouns, mass_nouns = wording.countability(run, nouns, worded)
    model = ParaphraseModel(
        ParaphraseConfig(
            classifier=relations.sizes(nouns, len(labels)),
            paraphraser=SequenceConfig(
                dimensions=nouns.dimensions, outputs=len(names), lstm=384, hidden=320, input_dropout=0.2, dropout=0.1
            ),
            relations=labels,
            templates=list(map(written, names)),
            nouns=nouns.config,
            count_nouns=count_nouns,
            mass_nouns=mass_nouns,
            modifier_nouns=modifier_nouns,
        )
    ).eval()
    model.nouns, model.classifier = nouns, classifier
    model.label_vectors[:] = F.normalize(torch.randn_like(model.label_vectors)) / 2
    sources["teacher"] = from_teacher(run, model, sources["single"], set(names))
    sources["glosses"] = restricted(sources["glosses"], {name for name in names if not is_preposition(name)})
    reworded = iter(teacher.in_peoples_words(run, model, sources["single"] + sources["teacher"], free, names))
    sources |= {key: list(islice(reworded, len(sources[key]))) for key in ("single", "teacher")}
    train_paraphraser(run, model, sources)
    wording.fit_forms(run, model, worded)
    calibrate_to_people(run, model, free)
    return model


def train(run: Run) -> Trained:
    rows = relations.training_rows()
    nouns = build_nouns(run.space)
    classifier, labels = relations.train_classifier(run, nouns, rows + relations.everyday_rows(rows))
    model = train_templates(run, nouns, classifier, labels)
    fit_literalness(run, model, [found.compound for found in evidence.labelled()], rows)
    scores = list(relations.lexical_scores(run, nouns)) if run.cross_validate else []
    data = ["tratz2011", "semeval2013", "semeval2010", "shwartz2019_paraphrases", "wordnet", "labels"]
    return Trained(model, data, scores)
