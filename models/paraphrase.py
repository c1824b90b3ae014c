"""The paraphrase task: classify a compound's relation, choose templates, and write them out."""

from collections.abc import Iterator
from itertools import islice

import torch
from pydantic import Field
from torch import Tensor, nn

from lexsem.models import english
from lexsem.models.compounds import Paraphraser, RelationClassifier, SequenceConfig
from lexsem.models.english import Form
from lexsem.models.idioms import Literalness
from lexsem.models.network import Network, ranked
from lexsem.models.relations import Relations
from lexsem.models.results import Paraphrase, Paraphrases, Term
from lexsem.models.space import HINT, Reading, Terms
from lexsem.models.tasks import ParaphraseOptions, Strict
from lexsem.models.text import ARTICLE

SURE = 4.0  # the log odds of a listed count noun, and the most that a predicted one gets
INSISTENCE = 4.0  # how hard a fixed relation pulls toward its own templates


class Template(Strict):
    """`H for M`, and format strings that write it for a singular and for a plural head."""

    name: str
    singular: str
    plural: str
    family: str = ""  # near-duplicates share one, and a list shows only the best of them


class ParaphraseConfig(Strict):
    classifier: SequenceConfig
    paraphraser: SequenceConfig
    relations: list[str]
    templates: list[Template]
    count_nouns: list[str] = Field([])
    mass_nouns: list[str] = Field([])
    top_k: int = 5


def as_written(reading: Reading, term: Term) -> str:
    """The user's own spelling, without a hint or a sense's number."""
    if reading.candidate >= 0:
        return term.lemma
    hinted = HINT.fullmatch(reading.text.strip()) if reading.hint else None
    return " ".join((hinted[1] if hinted else reading.text).replace("_", " ").split())


def stays_bare(modifier: str, term: Term, head: str) -> bool:
    """A name, a letter, a number, an adjective, or a noun that came with its article."""
    last = english.last_word(modifier)
    name = term.source != "lexicon" and last.istitle() and head.islower()
    return (
        name or len(last) < 2 or not last[-1].isalpha() or ".a." in (term.sense or "") or bool(ARTICLE.match(modifier))
    )


class ParaphraseModel(Network[ParaphraseConfig]):
    """The paper's two networks. All that stands beside them starts out neutral, and only the default preset sets it."""

    config_type = ParaphraseConfig

    def __init__(self, config: ParaphraseConfig) -> None:
        super().__init__(config)
        dimensions, templates = config.classifier.dimensions, len(config.templates)
        self.classifier = RelationClassifier(config.classifier)
        self.paraphraser = Paraphraser(config.paraphraser)
        self.label_vectors = nn.Buffer(torch.zeros(len(config.relations), dimensions))
        self.relations = Relations(config.relations)
        self.literalness = Literalness(dimensions)
        self.dial = nn.Buffer(torch.zeros(templates, 2))  # added to a template's logit at w_l = 0 and at w_l = 1
        self.implied = nn.Buffer(torch.ones(templates, len(config.relations)))  # P(relation | template)
        self.countable = nn.Linear(dimensions, 1)
        self.noun_forms = nn.Parameter(torch.zeros(1 + 2 * dimensions, len(Form)))
        self.noun_forms.data[0, Form.INDEFINITE] = 1
        self.template_forms = nn.Parameter(torch.zeros(templates, len(Form)))
        self.known_nouns = dict.fromkeys(config.count_nouns, SURE) | dict.fromkeys(config.mass_nouns, -SURE)
        first: dict[str, int] = {}
        families = [first.setdefault(t.family or t.name, at) for at, t in enumerate(config.templates)]
        self.families = nn.Buffer(torch.tensor(families), persistent=False)

    def tilt(self, w_l: Tensor) -> Tensor:
        return torch.stack([1 - w_l, w_l], dim=1) @ self.dial.T

    def template_logits(self, modifiers: Tensor, labels: Tensor, heads: Tensor, w_l: Tensor) -> Tensor:
        logits: Tensor = self.paraphraser(modifiers, self.label_vectors[labels], heads, w_l)
        return logits + self.tilt(w_l)

    def distinct(self, scores: Tensor) -> Tensor:
        """The best template of each family takes the family's whole score, and the others drop out."""
        families = self.families.expand_as(scores)
        best = torch.zeros_like(scores).scatter_reduce_(1, families, scores, "amax").gather(1, families)
        totals = torch.zeros_like(scores).scatter_add_(1, families, scores).gather(1, families)
        return totals.masked_fill_(scores < best, -1)

    def noun_features(self, modifiers: Terms, heads: Terms) -> Tensor:
        """What decides the modifier's form besides the template: whether it is a count noun, and both vectors."""
        predicted = self.countable(modifiers.vectors).clamp(-SURE, SURE)
        words = (reading.form.lower().rpartition(" ")[2] for reading in modifiers.readings)
        known = predicted.new_tensor([[self.known_nouns.get(word, 0)] for word in words])
        return torch.cat([known.where(known != 0, predicted), modifiers.blends, heads.blends], dim=1)

    def forms(self, modifiers: Terms, heads: Terms, chosen: list[list[tuple[int, float]]]) -> Iterator[int]:
        """The modifier's form in each chosen template, row after row."""
        rows = [row for row, best in enumerate(chosen) for _ in best]
        columns = [column for best in chosen for column, _ in best]
        logits = (self.noun_features(modifiers, heads) @ self.noun_forms)[rows] + self.template_forms[columns]
        return iter(logits.argmax(1).tolist())

    def answer(self, modifiers: Terms, heads: Terms, options: ParaphraseOptions) -> list[Paraphrases]:
        allowed = self.relations.allowed(options.relation)
        relations = self.classifier(modifiers.blends, heads.blends)
        _, labels = self.relations.choose(relations, allowed)
        w_l = relations.new_full(labels.shape, options.w_l)
        logits = self.template_logits(modifiers.blends, labels, heads.blends, w_l)
        if options.relation is not None:
            logits += INSISTENCE * (self.implied @ allowed + 0.01).log()
        scores = self.distinct(logits.softmax(1))
        chosen = [list(best) for best in ranked(scores, options, threshold=0, top_k=self.config.top_k, decimals=5)]
        forms = self.forms(modifiers, heads, chosen)
        rows = zip(
            zip(modifiers.readings, heads.readings, strict=True),
            zip(modifiers.describe(), heads.describe(), strict=True),
            self.relations.describe(relations, allowed),
            self.literalness(modifiers, heads),
            chosen,
            strict=True,
        )
        answers, dictionary, templates = [], heads.space.index, self.config.templates
        for readings, terms, (relation, fine), (literal, definition), best in rows:
            wanted = list(islice(forms, len(best)))
            if "unknown" in (terms[0].source, terms[1].source):
                answers.append(Paraphrases(list(terms), None, options.w_l, None, None, []))
                continue
            modifier, head = map(as_written, readings, terms)
            bare, several = stays_bare(modifier, terms[0], head), english.is_plural(modifier, dictionary)
            slots = {
                form: {"h": head, **english.inflected(modifier, Form.BARE if bare else form, is_plural=several)}
                for form in set(wanted)
            }
            plural = english.is_plural(head, dictionary)
            paraphrases = [
                Paraphrase((template.plural if plural else template.singular).format_map(slots[form]), template.name, p)
                for (column, p), form in zip(best, wanted, strict=True)
                for template in [templates[column]]
            ]
            answers.append(Paraphrases(list(terms), relation, options.w_l, literal, definition, paraphrases, fine))
        return answers
