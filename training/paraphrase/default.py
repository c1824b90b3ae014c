"""The default preset of the compound models: the paper's networks, taught by far more than its 422 compounds."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize
from torch.nn.utils.rnn import pad_sequence

from lexsem.models.papers.compounds import SequenceConfig
from lexsem.models.paraphrase.model import ParaphraseConfig, ParaphraseModel
from lexsem.training.device import current_device, device_of, mixed_precision
from lexsem.training.paraphrase import evidence, relations, wording
from lexsem.training.paraphrase.evidence import Example
from lexsem.training.paraphrase.fillers import PREPOSITIONS, middle, template_name, well_formed, written
from lexsem.training.paraphrase.literalness import fit_literalness
from lexsem.training.paraphrase.nouns import build_nouns
from lexsem.training.paraphrase.templates import compound_vectors
from lexsem.training.recipe import Run, Trained, fit

VAGUE = re.compile(r"relat|associat|connected (?:to|with)|concern|regarding|pertain|involves|linked|refers|to do with")
COPULA = "H that is M"
EPOCHS, EPOCH_SIZE = 48, 25_600
# Each source's share of an epoch.
MIXTURE = {"counted": 0.05, "uncounted": 0.02, "labelled": 0.32, "teacher": 0.46, "corpus": 0.09, "glosses": 0.06}
# How much of each source's bias over the templates the served model keeps.
SOURCE_WEIGHTS = {"labelled": 0.3, "teacher": 0.3}
SOURCE_BIAS_SCALE = 3  # so that those biases are learned faster than the network's weights
FREQUENCY_WEIGHT, PREPOSITION_FREQUENCY_WEIGHT, SURPRISE_WEIGHT = 0.4, 0.6, 0.7  # in `calibrate_to_people`
INVERSE_TEMPERATURE = 0.7  # people's paraphrases are more varied than the network's


class Targets(NamedTuple):
    """Examples as tensors. Each has a padded row of templates and their shares."""

    modifiers: Tensor
    labels: Tensor
    heads: Tensor
    columns: Tensor
    shares: Tensor

    @classmethod
    def of(cls, run: Run, model: ParaphraseModel, examples: Sequence[Example]) -> "Targets":
        column = {template.name: at for at, template in enumerate(model.config.templates)}
        modifiers, heads = compound_vectors(run, [found.compound for found in examples], model.nouns)
        with torch.no_grad():
            logits = torch.cat(list(map(model.classifier, modifiers.split(1024), heads.split(1024))))
        labels = model.relations.choose(logits).labels
        columns = pad_sequence([torch.tensor([column[name] for name in e.shares]) for e in examples], True)
        shares = pad_sequence([torch.tensor(list(e.shares.values())).float() for e in examples], True)
        return cls(modifiers, labels, heads, columns, F.normalize(shares, p=1))

    def loss(self, model: ParaphraseModel, rows: Tensor, bias: Tensor | float = 0) -> Tensor:
        """At a random w_l, a compound's own shares (NC-wise), shifted by each template's generality (overall)."""
        device = device_of(model)
        modifiers, labels, heads, columns, shares = (tensor[rows].to(device) for tensor in self)
        w_l = torch.rand(len(rows)).to(device)
        w_l_bias = model.w_l_bias(w_l)
        with mixed_precision(lstm=True):
            logits = model.paraphraser(modifiers, model.label_vectors[labels], heads, w_l)
        wanted = (shares.log() + w_l_bias.gather(1, columns) / 2).softmax(1)
        predicted = F.log_softmax(logits.float() + w_l_bias / 2 + bias, dim=1).gather(1, columns)
        return -(wanted * predicted).sum(1).mean()


class SharedWords(nn.Module):
    """Adds to each template's output weights those of its words, so that a rare template learns from similar ones."""

    def __init__(self, model: ParaphraseModel) -> None:
        super().__init__()
        index: dict[str, int] = {}
        parts = [[f"={t.family}", f"^{t.family.split(' ')[0]}", *t.name.split()] for t in model.config.templates]
        numbers = [index.setdefault(part, len(index)) for row in parts for part in row if part not in "HM"]
        lengths = [len(row) - 2 for row in parts]  # without H and M
        self.parts = nn.Buffer(torch.tensor(numbers))
        self.offsets = nn.Buffer(torch.tensor([0, *lengths[:-1]]).cumsum(0))
        self.words = nn.Parameter(torch.zeros(len(index), model.config.paraphraser.hidden))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + 0.5 * F.embedding_bag(self.parts, self.words, self.offsets, mode="sum")


def is_preposition(name: str) -> bool:
    return middle(name) in PREPOSITIONS and not VAGUE.search(name)


def choose_templates(sources: dict[str, list[Example]]) -> list[str]:
    """All of our own, and the well-formed ones that several people frequency or the teacher often did."""
    people = Counter(name for key in ("free", "counted") for found in sources[key] for name in found.shares)
    teacher = Counter(name for found in sources["teacher"] for name, share in found.shares.items() if share > 0.03)
    common = {name for name in people | teacher if people[name] >= 3 or teacher[name] >= 8}
    own = {name for found in sources["labelled"] for name in found.shares}
    return sorted(own | {name for name in common if middle(name) and well_formed(middle(name))})


def restricted(examples: list[Example], names: set[str]) -> list[Example]:
    kept = (found._replace(shares={t: s for t, s in found.shares.items() if t in names}) for found in examples)
    return [found for found in kept if found.shares]


def w_l_biases(names: list[str], overall: Tensor) -> Tensor:
    """Each template's w_l_bias at w_l = 0 and at w_l = 1, from similar onesd and its share of all paraphrases."""
    commonness = (overall / 1e-3).clamp(min=1).log()
    biases = commonness[:, None] * torch.tensor([-0.1, 0.2])
    biases[[bool(VAGUE.search(name)) for name in names]] = torch.tensor([-3.0, 1.0])
    biases[[name == COPULA for name in names]] = torch.tensor([-1.5, 1.5])
    biases[list(map(is_preposition, names))] = torch.tensor([-6.0, 3.0])
    return biases


def train_paraphraser(run: Run, model: ParaphraseModel, sources: dict[str, list[Example]]) -> None:
    """Each source has its own bias over the templates, which absorbs its style: SemEval-2010 has no prepositions."""
    examples = [found for listed in sources.values() for found in listed]
    targets = Targets.of(run, model, examples)
    source = torch.tensor([at for at, listed in enumerate(sources.values()) for _ in listed])
    weights = torch.cat([
        MIXTURE[key] * F.normalize(torch.tensor([float(found.weight) for found in listed]), p=1, dim=0)
        for key, listed in sources.items()
    ])  # fmt: skip
    joint = torch.zeros_like(model.implied).index_put_(
        (targets.columns, targets.labels[:, None]), weights[:, None] * targets.shares, accumulate=True
    )
    model.implied[:] = F.normalize(joint, p=1)
    model.dial[:] = w_l_biases([template.name for template in model.config.templates], joint.sum(1))

    output = model.paraphraser.perceptron[-1]
    assert isinstance(output, nn.Linear)
    parametrize.register_parametrization(output, "weight", SharedWords(model))
    output.bias.data = (joint.sum(1) + 1e-5).log()
    source_biases = nn.Embedding.from_pretrained(torch.zeros(len(sources), len(joint)), freeze=False)

    def loss(rows: Tensor) -> Tensor:
        biases = source_biases(source[rows].to(current_device()))
        return targets.loss(model, rows, SOURCE_BIAS_SCALE * biases)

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
    kept = torch.tensor([SOURCE_WEIGHTS.get(key, 0.0) for key in sources])
    output.bias.data += SOURCE_BIAS_SCALE * kept @ source_biases.weight.data


@torch.no_grad()
def calibrate_to_people(run: Run, model: ParaphraseModel, free: list[Example]) -> None:
    """Favour what people write often, and more often than the network expects on these compounds, which are new to it.

    A template also takes their spelling: `consisting of`, not `that consists of`.
    """
    uses, names = evidence.spellings(), [template.name for template in model.config.templates]
    participles = {
        template_name(middle(name)): name for name, n in uses.items() if n > 3 and re.match(r"H \w+ing ", name)
    }
    names = [max(name, participles.get(name, name), key=uses.__getitem__) for name in names]
    frequency = torch.tensor([float(uses[name]) for name in names])
    specific = torch.tensor([not is_preposition(name) for name in names])
    asked = Targets.of(run, model, free)
    logits = model.template_logits(asked.modifiers, asked.labels, asked.heads, torch.zeros(1))
    expected = (INVERSE_TEMPERATURE * logits + specific.log()).softmax(1).mean(0) * frequency[specific].sum()
    bonus = FREQUENCY_WEIGHT * frequency.log1p() + SURPRISE_WEIGHT * ((frequency + 3) / (expected + 3)).log()
    bonus[names.index(COPULA)] = 0  # people use it for anything: `bus that is London`
    bias = model.paraphraser.perceptron[-1].get_parameter("bias")
    bias.add_(bonus.where(specific, PREPOSITION_FREQUENCY_WEIGHT * frequency.log1p()))
    model.configure(templates=list(map(written, names)))


def train(run: Run) -> Trained:
    sources = {
        "free": evidence.free_paraphrases(),
        "counted": evidence.verbs(counted=True),
        "uncounted": evidence.verbs(counted=False),
        "labelled": evidence.labelled(),
        "teacher": evidence.from_teacher(),
        "corpus": evidence.from_corpus(),
    }
    names = choose_templates(sources)
    glossed = evidence.from_glosses(set(names))
    sources = {key: restricted(examples, set(names)) for key, examples in sources.items()}
    sources["glosses"] = restricted(glossed, {name for name in names if not is_preposition(name)})
    free = sources.pop("free")

    rows = relations.training_rows()
    nouns = build_nouns(run.space)
    classifier, labels = relations.train_classifier(run, nouns, rows + relations.everyday_rows(rows))
    count_nouns, mass_nouns = wording.countability(run, nouns, glossed)
    model = ParaphraseModel(
        ParaphraseConfig(
            classifier=relations.sizes(nouns, len(labels)),
            paraphraser=SequenceConfig(
                dimensions=nouns.dimensions,
                outputs=len(names),
                lstm=384,
                hidden=320,
                input_dropout=0.3,
                dropout=0.15,
            ),
            relations=labels,
            templates=list(map(written, names)),
            nouns=nouns.config,
            count_nouns=count_nouns,
            mass_nouns=mass_nouns,
        )
    ).eval()
    model.nouns, model.classifier = nouns, classifier
    model.label_vectors[:] = F.normalize(torch.randn_like(model.label_vectors)) / 2
    train_paraphraser(run, model, sources)
    wording.fit_forms(run, model, sources["labelled"], glossed)
    calibrate_to_people(run, model, free)
    fit_literalness(run, model, [found.compound for found in sources["labelled"]], rows)
    scores = list(relations.lexical_scores(run, nouns)) if run.cross_validate else []
    data = ["tratz2011", "semeval2013", "semeval2010", "shwartz2019_paraphrases", "wordnet", "labels"]
    return Trained(model, data, scores)
