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

from lexsem.models.compounds import SequenceConfig
from lexsem.models.paraphrase import ParaphraseConfig, ParaphraseModel
from lexsem.training import evidence, relations, wording
from lexsem.training.evidence import Example
from lexsem.training.fillers import PREPOSITIONS, middle, well_formed, written
from lexsem.training.literalness import fit_literalness
from lexsem.training.recipe import Run, Trained, fit, mixed_precision
from lexsem.training.templates import compound_vectors

VAGUE = re.compile(r"relat|associat|connected (?:to|with)|concern|regarding|pertain|involves|linked|refers|to do with")
EPOCHS, EPOCH_SIZE = 28, 25_600
MIXTURE = {"free": 0.05, "counted": 0.03, "uncounted": 0.01, "labelled": 0.41, "taught": 0.4, "glosses": 0.1}
VOICE = {"free": 0.5, "labelled": 0.5}  # the sources whose taste in templates the served model has
FAMILIARITY = 0.5  # favours the wording that people chose for many compounds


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
        modifiers, heads = compound_vectors(run, [found.compound for found in examples])
        with torch.no_grad():
            logits = torch.cat(list(map(model.classifier, modifiers.split(1024), heads.split(1024))))
        _, labels = model.relations.choose(logits, model.relations.allowed(None))
        columns = pad_sequence([torch.tensor([column[name] for name in e.shares]) for e in examples], True)
        shares = pad_sequence([torch.tensor(list(e.shares.values())).float() for e in examples], True)
        return cls(modifiers, labels, heads, columns, F.normalize(shares, p=1))

    def loss(self, model: ParaphraseModel, rows: Tensor, bias: Tensor | float = 0) -> Tensor:
        """At a random w_l, a compound's own shares (NC-wise), tilted by each template's generality (overall)."""
        modifiers, labels, heads, columns, shares = (tensor[rows] for tensor in self)
        w_l = torch.rand(len(rows))
        tilt = model.tilt(w_l)
        with mixed_precision():
            logits = model.paraphraser(modifiers, model.label_vectors[labels], heads, w_l)
        wanted = (shares.log() + tilt.gather(1, columns) / 2).softmax(1)
        predicted = F.log_softmax(logits.float() + tilt / 2 + bias, dim=1).gather(1, columns)
        return -(wanted * predicted).sum(1).mean()


class SharedWords(nn.Module):
    """Adds to each template's output weights those of its words, so that a rare template learns from its kin."""

    def __init__(self, model: ParaphraseModel) -> None:
        super().__init__()
        index: dict[str, int] = {}
        parts = [[f"={t.family}", f"^{t.family.split(' ')[0]}", *t.name.split()] for t in model.config.templates]
        self.parts = torch.tensor(
            [index.setdefault(part, len(index)) for row in parts for part in row if part not in "HM"]
        )
        self.offsets = torch.tensor([0] + [len(row) - 2 for row in parts[:-1]]).cumsum(0)
        self.words = nn.Parameter(torch.zeros(len(index), model.config.paraphraser.hidden))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + 0.5 * F.embedding_bag(self.parts, self.words, self.offsets, mode="sum")


def is_preposition(name: str) -> bool:
    return middle(name) in PREPOSITIONS and not VAGUE.search(name)


def choose_templates(sources: dict[str, list[Example]]) -> list[str]:
    """All of our own, and the well-formed ones that several people wrote or the teacher often did."""
    people = Counter(name for key in ("free", "counted") for found in sources[key] for name in found.shares)
    teacher = Counter(name for found in sources["taught"] for name, share in found.shares.items() if share > 0.03)
    common = {name for name in people | teacher if people[name] >= 3 or teacher[name] >= 8}
    own = {name for found in sources["labelled"] for name in found.shares}
    return sorted(own | {name for name in common if middle(name) and well_formed(middle(name))})


def restricted(examples: list[Example], names: set[str]) -> list[Example]:
    kept = (found._replace(shares={t: s for t, s in found.shares.items() if t in names}) for found in examples)
    return [found for found in kept if found.shares]


def dial(names: list[str], overall: Tensor) -> Tensor:
    """Each template's tilt at w_l = 0 and at w_l = 1, from its kind and its share of all paraphrases."""
    commonness = (overall / 1e-3).clamp(min=1).log()
    tilts = commonness[:, None] * torch.tensor([-0.1, 0.2])
    tilts[[bool(VAGUE.search(name)) for name in names]] = torch.tensor([-3.0, 1.0])
    tilts[[name == "H that is M" for name in names]] = torch.tensor([-1.5, 1.5])
    tilts[list(map(is_preposition, names))] = torch.tensor([-6.0, 3.0])
    return tilts


def train_paraphraser(run: Run, model: ParaphraseModel, sources: dict[str, list[Example]]) -> None:
    """Each source has its own bias over the templates, which absorbs its habits: SemEval-2010 has no prepositions."""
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
    model.dial[:] = dial([template.name for template in model.config.templates], joint.sum(1))

    output = model.paraphraser.perceptron[-1]
    assert isinstance(output, nn.Linear)
    parametrize.register_parametrization(output, "weight", SharedWords(model))
    output.bias.data = (joint.sum(1) + 1e-5).log()
    habits = nn.Embedding.from_pretrained(torch.zeros(len(sources), len(joint)), freeze=False)
    fit(
        nn.ModuleList([model.paraphraser, habits]),
        "paraphrases",
        batches=lambda: weights.multinomial(EPOCH_SIZE, replacement=True).split(256),
        loss=lambda rows: targets.loss(model, rows, 3 * habits(source[rows])),
        epochs=EPOCHS,
        rate=3e-3,
        decay=0.05,
        anneal=True,
    )
    parametrize.remove_parametrizations(output, "weight")
    output.bias.data += 3 * torch.tensor([VOICE.get(key, 0.0) for key in sources]) @ habits.weight.data
    people = Counter(name for found in sources["free"] for name in found.shares)
    output.bias.data += FAMILIARITY * torch.tensor([people[t.name] for t in model.config.templates]).log1p()


def train(run: Run) -> Trained:
    sources = {
        "free": evidence.free_paraphrases(),
        "counted": evidence.verbs(counted=True),
        "uncounted": evidence.verbs(counted=False),
        "labelled": evidence.labelled(),
        "taught": evidence.taught(),
    }
    names = choose_templates(sources)
    glossed = evidence.from_glosses(set(names))
    sources = {key: restricted(examples, set(names)) for key, examples in sources.items()}
    sources["glosses"] = restricted(glossed, {name for name in names if not is_preposition(name)})

    rows = relations.training_rows()
    classifier, labels = relations.train_classifier(run, rows + relations.everyday_rows(rows))
    count_nouns, mass_nouns = wording.countability(run, glossed)
    model = ParaphraseModel(
        ParaphraseConfig(
            classifier=relations.sizes(run, len(labels)),
            paraphraser=SequenceConfig(
                dimensions=run.space.dimensions,
                outputs=len(names),
                lstm=384,
                hidden=320,
                input_dropout=0.35,
                dropout=0.15,
            ),
            relations=labels,
            templates=list(map(written, names)),
            count_nouns=count_nouns,
            mass_nouns=mass_nouns,
        )
    ).eval()
    model.classifier = classifier
    model.label_vectors[:] = F.normalize(torch.randn_like(model.label_vectors)) / 2
    train_paraphraser(run, model, sources)
    wording.fit_forms(run, model, sources["labelled"], glossed)
    fit_literalness(run, model.literalness, [found.compound for found in sources["labelled"]], rows)
    scores = list(relations.lexical_scores(run)) if run.cross_validate else []
    return Trained(model, ["tratz2011", "semeval2013", "semeval2010", "wordnet", "labels"], scores)
