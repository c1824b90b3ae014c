"""The paraphrase task: classify a compound's relation, choose templates, and write them out."""

from collections.abc import Iterable
from typing import Self

import torch
from pydantic import Field
from torch import Tensor, nn

from lexsem.models.api.results import Paraphrase, Paraphrases, Term
from lexsem.models.api.tasks import ParaphraseOptions
from lexsem.models.config import Strict
from lexsem.models.papers.compounds import Paraphraser, RelationClassifier, SequenceConfig
from lexsem.models.paraphrase import english
from lexsem.models.paraphrase.english import Form
from lexsem.models.paraphrase.idioms import Literalness
from lexsem.models.paraphrase.nouns import NounFeatures, Nouns, NounsConfig, blends
from lexsem.models.paraphrase.relations import Relations
from lexsem.models.runtime.devices import download, upload
from lexsem.models.runtime.network import Network
from lexsem.models.runtime.precision import reduce_precision
from lexsem.models.runtime.ranking import ranked
from lexsem.models.terms.reading import POS_BITS, Reading
from lexsem.models.terms.roles import Output
from lexsem.models.terms.space import HINT, Space, Terms
from lexsem.models.terms.text import ARTICLE

COUNTABLE_LOGIT = 4  # the log odds of a listed count noun, and the most that a predicted one gets
REPEATED_VERB_PENALTY = 3.0  # against a verb that repeats the head
HEAD_IS_NO_VERB, TEMPLATE_WITHOUT_VERB = -1, -2  # verb numbers that match nothing
FIXED_RELATION_WEIGHT = 4.0  # how hard a fixed relation pulls toward its own templates


class Template(Strict):
    """`H for M`, and format strings that write it for a singular and for a plural head."""

    name: str
    singular: str
    plural: str
    family: str = ""  # near-duplicates share one, and a list shows only the best of them


Chosen = tuple[Template, int, float]  # with the modifier's form, and its score


class ParaphraseConfig(Strict):
    classifier: SequenceConfig
    paraphraser: SequenceConfig
    relations: list[str]
    templates: list[Template]
    nouns: NounsConfig | None = None
    count_nouns: list[str] = Field([])
    mass_nouns: list[str] = Field([])
    top_k: int = 5


def as_written(reading: Reading, term: Term) -> str:
    """The user's own spelling, without a hint or a sense's number, unless it was corrected."""
    if reading.candidate >= 0:
        return term.lemma
    if reading.correction:
        return reading.form
    if reading.text.isalpha():
        return reading.text
    hinted = HINT.fullmatch(reading.text.strip()) if reading.hint else None
    return " ".join((hinted[1] if hinted else reading.text).replace("_", " ").split())


def stays_bare(modifier: str, term: Term, head: str) -> bool:
    """A name, a letter, a number, an adjective, or a noun that came with its article."""
    last = english.last_word(modifier)
    is_name = term.sense is None and term.source != "lexicon" and last.istitle() and head.islower()
    is_letter_or_number = len(last) < 2 or not last[-1].isalpha()
    is_adjective = ".a." in (term.sense or "")
    return is_name or is_letter_or_number or is_adjective or bool(ARTICLE.match(modifier))


def write(
    readings: tuple[Reading, Reading],
    terms: list[Term],
    chosen: Iterable[Chosen],
    space: Space,
) -> list[Paraphrase]:
    """Fill each chosen template with the user's own words."""
    modifier, head = map(as_written, readings, terms)
    bare = stays_bare(modifier, terms[0], head)
    is_proper_adjective = modifier.istitle() and space.parts_of_speech(readings[0].entry) & POS_BITS["a"]
    plural_modifier = english.is_plural(modifier, space.index)
    plural_head = english.is_plural(head, space.index)
    slots: dict[int, dict[str, str]] = {}
    written = []
    for template, form, score in chosen:
        if is_proper_adjective and template.family == "be":  # food that is Mexican, and not "a Mexican"
            form = Form.BARE
        if form not in slots:
            modifier_slots = english.inflected(modifier, Form.BARE if bare else form, is_plural=plural_modifier)
            slots[form] = {"h": head, **modifier_slots}
        text = (template.plural if plural_head else template.singular).format_map(slots[form])
        written.append(Paraphrase(text, template.name, score))
    return written


class ParaphraseModel(Network[ParaphraseConfig]):
    """The paper's two networks. All that stands beside them starts out neutral, and only the default preset sets it."""

    config_type = ParaphraseConfig

    def __init__(self, config: ParaphraseConfig) -> None:
        super().__init__(config)
        dimensions, templates = config.classifier.dimensions, len(config.templates)
        self.nouns: NounFeatures = Nouns(config.nouns) if config.nouns else blends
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
        self.known_nouns = dict.fromkeys(config.count_nouns, COUNTABLE_LOGIT)
        self.known_nouns |= dict.fromkeys(config.mass_nouns, -COUNTABLE_LOGIT)
        self.index_families()
        self.index_verbs()

    def index_families(self) -> None:
        """Each template's family, and each family's templates, repeated to fill rows of one length."""
        by_family: dict[str, list[int]] = {}
        self.family_names = [template.family or template.name for template in self.config.templates]
        for column, name in enumerate(self.family_names):
            by_family.setdefault(name, []).append(column)
        family_of = {column: family for family, columns in enumerate(by_family.values()) for column in columns}
        width = max(map(len, by_family.values()))
        families = [family_of[column] for column in sorted(family_of)]
        members = [(columns * width)[:width] for columns in by_family.values()]
        self.families = nn.Buffer(torch.tensor(families), persistent=False)
        self.members = nn.Buffer(torch.tensor(members), persistent=False)

    def index_verbs(self) -> None:
        verbs = [template.family.partition(" ")[0] for template in self.config.templates]
        self.verb_numbers = {verb: at for at, verb in enumerate(verbs) if verb}
        numbers = [self.verb_numbers.get(verb, TEMPLATE_WITHOUT_VERB) for verb in verbs]
        self.verbs = nn.Buffer(torch.tensor(numbers), persistent=False)

    def to_serve(self, device: torch.device) -> Self:
        if not isinstance(self.nouns, Nouns):  # the paper's preset keeps its arithmetic
            return self.to(device)
        self.classifier.unroll()
        self.paraphraser.unroll()
        self.to(device)
        self.nouns.rows, self.nouns.usages  # noqa: B018 (built now, so that forked workers share them)
        for network in self.nouns, self.classifier, self.paraphraser:
            reduce_precision(network, device)
        return self

    def w_l_bias(self, w_l: Tensor) -> Tensor:
        return torch.stack([1 - w_l, w_l], dim=1) @ self.dial.T

    def template_logits(self, modifiers: Tensor, labels: Tensor, heads: Tensor, w_l: Tensor) -> Tensor:
        """`w_l` has a weight for each compound, or one for all."""
        logits: Tensor = self.paraphraser(modifiers, torch.embedding(self.label_vectors, labels), heads, w_l)
        return logits.add_(self.w_l_bias(w_l))

    def repeated_verbs(self, heads: Terms) -> Tensor:
        """The templates whose verb is the head over again, and explains nothing: `guard that guards a museum`."""
        numbers = [
            self.verb_numbers.get(heads.space.forms[reading.entry], HEAD_IS_NO_VERB) for reading in heads.readings
        ]
        return self.verbs == upload(numbers, self.verbs.device)[:, None]

    def bar_demeaning(self, logits: Tensor, modifiers: Terms, heads: Terms) -> None:
        """Rule out, in place, the templates that sell people, eat them or blame them: `market that sells Arabs`."""
        if (roles := heads.space.roles) and heads.space.concerns_people([*modifiers.readings, *heads.readings]):
            nouns: dict[Output, Terms] = {"modifier": modifiers, "head": heads}
            for noun, terms in nouns.items():
                places, allowed = roles.allowances(noun, self.family_names, terms.roles(terms.weights))
                logits.index_add_(1, places, allowed.clamp(min=1e-12).log())

    def noun_features(self, modifiers: Terms, vectors: tuple[Tensor, Tensor]) -> Tensor:
        """What decides the modifier's form besides the template: whether it is a count noun, and both vectors."""
        predicted = self.countable(vectors[0]).clamp(-COUNTABLE_LOGIT, COUNTABLE_LOGIT)
        words = (reading.form.lower().rpartition(" ")[2] for reading in modifiers.readings)
        known = upload([self.known_nouns.get(word, 0) for word in words], predicted.device)[:, None]
        return torch.cat([predicted.where(known == 0, known), *vectors], dim=1)

    def choose(self, scores: Tensor, nouns: Tensor, options: ParaphraseOptions) -> list[list[Chosen]]:
        """The best families of templates, by their summed scores. Each is shown by its best member."""
        totals = scores.new_zeros(len(scores), len(self.members))
        totals.scatter_add_(1, self.families.expand_as(scores), scores)
        best = [list(row) for row in ranked(totals, options, threshold=0, top_k=self.config.top_k, decimals=5)]
        places = [number for row, found in enumerate(best) for family, _ in found for number in (row, family)]
        rows, families = upload(places, scores.device).view(-1, 2).T
        members = torch.embedding(self.members, families)
        best_member = scores[rows[:, None], members].argmax(1, keepdim=True)
        columns = members.gather(1, best_member)[:, 0]
        form_logits = torch.embedding(nouns @ self.noun_forms, rows) + torch.embedding(self.template_forms, columns)
        columns, forms = download(columns, form_logits.argmax(1))
        shown = zip(columns.tolist(), forms.tolist(), strict=True)
        templates = self.config.templates
        return [
            [(templates[column], form, score) for (_, score), (column, form) in zip(found, shown, strict=False)]
            for found in best
        ]

    def answer(self, modifiers: Terms, heads: Terms, options: ParaphraseOptions) -> list[Paraphrases]:
        allowed = None if options.relation is None else self.relations.allowed(options.relation)
        vectors = self.nouns(modifiers), self.nouns(heads)
        choice = self.relations.choose(self.classifier(*vectors), allowed)
        logits = self.template_logits(vectors[0], choice.labels, vectors[1], self.dial.new_full((1,), options.w_l))
        logits.add_(self.repeated_verbs(heads), alpha=-REPEATED_VERB_PENALTY)
        if allowed is not None:
            logits += FIXED_RELATION_WEIGHT * (self.implied @ allowed + 0.01).log()
        self.bar_demeaning(logits, modifiers, heads)
        rows = zip(
            zip(modifiers.readings, heads.readings, strict=True),
            map(list, zip(modifiers.describe(), heads.describe(), strict=True)),
            self.relations.describe(choice),
            self.literalness(modifiers, heads, vectors, self.nouns),
            self.choose(logits.softmax(1), self.noun_features(modifiers, vectors), options),
            strict=True,
        )
        w_l = options.w_l
        return [
            Paraphrases(terms, None, w_l, None, None, [])
            if "unknown" in (terms[0].source, terms[1].source)
            else Paraphrases(
                terms, relation, w_l, literal, definition, write(readings, terms, chosen, heads.space), fine
            )
            for readings, terms, (relation, fine), (literal, definition), chosen in rows
        ]
