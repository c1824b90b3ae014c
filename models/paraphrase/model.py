"""The paraphrase task: classify a compound's relation, choose templates, and write them out."""

from collections.abc import Sequence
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
from lexsem.models.paraphrase.modifiers import Kind, Modifier, as_written, resolve, with_names
from lexsem.models.paraphrase.nouns import NounFeatures, Nouns, NounsConfig, blends, halves
from lexsem.models.paraphrase.relations import PairClassifier, PairConfig, Relations
from lexsem.models.runtime.devices import download, upload
from lexsem.models.runtime.network import Network
from lexsem.models.runtime.precision import use_eight_bits
from lexsem.models.runtime.ranking import ranked
from lexsem.models.terms.reading import POS_BITS, Reading
from lexsem.models.terms.roles import ROLES, Output
from lexsem.models.terms.space import Space, Terms

COPULA = "H that is M"
SIDES: tuple[Output, Output] = ("modifier", "head")
COUNTABLE_LOGIT = 4  # the log odds of a listed count noun, and the most that a predicted one gets
RARE_GROUP_SENSE = 0.005  # the least chance at which an adjective counts as naming a people
REPEATED_VERB_PENALTY = 3.0  # against a verb that repeats the head
HEAD_IS_NO_VERB, TEMPLATE_WITHOUT_VERB = -1, -2  # verb numbers that match nothing
FIXED_RELATION_WEIGHT = 4.0  # how hard a fixed relation pulls toward its own templates
IMPLIED_SMOOTHING = 0.01  # so that a fixed relation rules out no template altogether


class Template(Strict):
    """`H for M`, and format strings that write it for a singular and for a plural head."""

    name: str
    singular: str
    plural: str
    family: str = ""  # near-duplicates share one, and a list shows only the best of them


Chosen = tuple[Template, int, float]  # with the modifier's form, and its score


class ParaphraseConfig(Strict):
    classifier: SequenceConfig | PairConfig
    paraphraser: SequenceConfig
    relations: list[str]
    templates: list[Template]
    nouns: NounsConfig | None = None
    count_nouns: list[str] = Field([])
    mass_nouns: list[str] = Field([])
    # The noun that each adjective stands for. A word that stands for itself is never taken for a plain adjective.
    modifier_nouns: dict[str, str] | None = None
    top_k: int = 5


def write(modifier: Modifier, head: str, chosen: Sequence[Chosen], space: Space) -> list[Paraphrase]:
    """Fill each chosen template with the user's own words."""
    may_be_adjective = modifier.kind == Kind.NAME or space.parts_of_speech(modifier.reading.entry) & POS_BITS["a"]
    plural_modifier = english.is_plural(modifier.text, space.index)
    plural_head = english.is_plural(head, space.index)
    slots: dict[int, dict[str, str]] = {}
    written = []
    for template, form, score in chosen[:1] if modifier.kind == Kind.PLAIN_ADJECTIVE else chosen:
        if template.name == COPULA and form in (Form.INDEFINITE, Form.PLURAL):  # it agrees with the head
            form = Form.PLURAL if plural_head else Form.INDEFINITE
        if modifier.bare or (template.name == COPULA and may_be_adjective):  # food that is Mexican, not "a Mexican"
            form = Form.BARE
        if form not in slots:
            slots[form] = {"h": head, **english.inflected(modifier.text, form, is_plural=plural_modifier)}
        text = (template.plural if plural_head else template.singular).format_map(slots[form])
        written.append(Paraphrase(text, template.name, score))
    return written


def chance_understood(reading: Reading, term: Term) -> float:
    """Low for a made-up word. An unlisted phrase with a listed head is understood through that."""
    return (term.confidence or 0) if reading.correction or not reading.entry else 1


class ParaphraseModel(Network[ParaphraseConfig]):
    """The paper's two networks. Every other weight starts out neutral, and only the default preset trains it."""

    config_type = ParaphraseConfig

    def __init__(self, config: ParaphraseConfig) -> None:
        super().__init__(config)
        dimensions, templates = config.classifier.dimensions, len(config.templates)
        self.nouns: NounFeatures = Nouns(config.nouns) if config.nouns else blends
        sizes = config.classifier
        self.classifier = PairClassifier(sizes) if isinstance(sizes, PairConfig) else RelationClassifier(sizes)
        self.paraphraser = Paraphraser(config.paraphraser)
        self.label_vectors = nn.Buffer(torch.zeros(len(config.relations), dimensions))
        self.relations = Relations(config.relations)
        self.literalness = Literalness(dimensions)
        # Added to the logits at w_l = 0 and at 1. No recipe sets it, but an older bundle's network relies on it.
        self.dial = nn.Buffer(torch.zeros(templates, 2)) if config.modifier_nouns is None else None
        self.kind_vectors = nn.Parameter(torch.zeros(len(Kind), dimensions)) if self.dial is None else None
        self.implied = nn.Buffer(torch.ones(templates, len(config.relations)))  # P(relation | template)
        self.countable = nn.Linear(dimensions, 1)
        self.noun_forms = nn.Parameter(torch.zeros(1 + 2 * dimensions, len(Form)))
        self.noun_forms.data[0, Form.INDEFINITE] = 1
        self.template_forms = nn.Parameter(torch.zeros(templates, len(Form)))
        self.known_nouns = dict.fromkeys(config.count_nouns, COUNTABLE_LOGIT)
        self.known_nouns |= dict.fromkeys(config.mass_nouns, -COUNTABLE_LOGIT)
        is_copula = [template.name == COPULA for template in config.templates]
        self.is_copula = nn.Buffer(torch.tensor(is_copula), persistent=False)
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
        if isinstance(self.classifier, RelationClassifier):
            self.classifier.unroll()
        self.paraphraser.unroll()
        self.to(device)
        self.nouns.rows, self.nouns.usages  # noqa: B018 (built now, so that forked workers share them)
        for network in self.nouns, self.classifier, self.paraphraser:
            use_eight_bits(network, device)
        return self

    def resolve(self, terms: Terms, described: list[Term]) -> tuple[list[Modifier], Terms]:
        """What each modifier stands for, and the same terms with those nouns in the modifiers' places."""
        space, nouns = terms.space, self.config.modifier_nouns
        modifiers, heads = halves(terms.readings)
        rows = zip(modifiers, described, heads, strict=False)
        resolved = [resolve(space, reading, term, head, nouns) for reading, term, head in rows]
        if nouns is not None:
            resolved = with_names(space, resolved, heads)
        changed = [row for row, reading in enumerate(modifiers) if resolved[row].reading is not reading]
        if not changed:
            return resolved, terms
        places = {row: len(described) + at for at, row in enumerate(changed)}
        both = Terms.joined([terms, space.embed([resolved[row].reading for row in changed])])
        return resolved, both.take([places.get(row, row) for row in range(len(described))])

    def template_logits(self, modifiers: Tensor, kinds: Tensor, labels: Tensor, heads: Tensor, w_l: Tensor) -> Tensor:
        """`w_l` has a weight for each compound, or one for all. Several rows of weights give as many answers."""
        if self.kind_vectors is not None:
            modifiers = modifiers + torch.embedding(self.kind_vectors, kinds)
        logits: Tensor = self.paraphraser(modifiers, torch.embedding(self.label_vectors, labels), heads, w_l)
        return logits if self.dial is None else logits + torch.stack([1 - w_l, w_l], dim=-1) @ self.dial.T

    def penalise_repeated_verbs(self, logits: Tensor, heads: Sequence[Reading], space: Space) -> None:
        """In place. A verb that is the head over again explains nothing: `guard that guards a museum`."""
        numbers = [self.verb_numbers.get(space.forms[reading.entry], HEAD_IS_NO_VERB) for reading in heads]
        if max(numbers) != HEAD_IS_NO_VERB:
            logits.add_(self.verbs == upload(numbers, logits.device)[:, None], alpha=-REPEATED_VERB_PENALTY)

    def bar_demeaning(self, logits: Tensor, terms: Terms, nouns: Terms) -> None:
        """Rule out, in place, the templates that sell people, eat them or blame them: `market that sells Arabs`.

        A modifier counts both as it was typed and as the noun that it stands for. An adjective that can name a
        people at all is taken to do so: `black` is mostly a colour, but not in `black problem`.
        """
        roles, space = terms.space.roles, terms.space
        sides = zip(SIDES, halves(terms.readings), halves(nouns.readings), strict=True)
        concerned = [side for side, typed, meant in sides if space.concerns_people([*typed, *meant])]
        if roles is None or not concerned:
            return
        chances = terms.roles(terms.weights)
        if nouns is not terms:
            chances = chances.maximum(nouns.roles(nouns.weights))
        modifiers, heads = halves(terms.readings)
        adjectives = [r.listed and bool(space.parts_of_speech(r.entry) & POS_BITS["a"]) for r in modifiers]
        if any(adjectives):
            group = chances[:, ROLES.index("group")]
            group.masked_fill_(upload(adjectives + [False] * len(heads), group.device) * group > RARE_GROUP_SENSE, 1)
        for side, side_chances in zip(SIDES, chances.chunk(2), strict=True):
            if side in concerned:
                places, allowed = roles.allowances(side, self.family_names, side_chances)
                logits.index_add_(1, places, allowed.clamp_(min=1e-12).log_())

    def noun_features(self, modifiers: Sequence[Modifier], vectors: Sequence[Tensor]) -> Tensor:
        """What decides the modifier's form besides the template: whether it is a count noun, and both vectors."""
        words = (modifier.reading.form.lower().rpartition(" ")[2] for modifier in modifiers)
        logits = [self.known_nouns.get(word, 0) for word in words]
        countable = upload([[logit] for logit in logits], vectors[0].device)
        if not all(logits):
            predicted = self.countable(vectors[0]).clamp(-COUNTABLE_LOGIT, COUNTABLE_LOGIT)
            countable = predicted.where(countable == 0, countable)
        return torch.cat([countable, *vectors], dim=1)

    def choose(self, scores: Tensor, nouns: Tensor, options: ParaphraseOptions) -> list[list[Chosen]]:
        """The best families of templates, by their summed scores. Each is shown by its best member."""
        totals = scores.new_zeros(len(scores), len(self.members))
        totals.scatter_add_(1, self.families.expand_as(scores), scores)
        best = [list(row) for row in ranked(totals, options, threshold=0, top_k=self.config.top_k, decimals=5)]
        places = [(row, family) for row, found in enumerate(best) for family, _ in found]
        if not places:
            return [[] for _ in best]
        rows, families = upload(places, scores.device).unbind(1)
        members = torch.embedding(self.members, families)
        columns = members.gather(1, scores[rows[:, None], members].argmax(1, keepdim=True)).view(-1)
        form_logits = torch.embedding(nouns @ self.noun_forms, rows) + torch.embedding(self.template_forms, columns)
        columns, forms = download(columns, form_logits.argmax(1))
        shown = zip(columns.tolist(), forms.tolist(), strict=True)
        templates = self.config.templates
        return [
            [(templates[column], form, score) for (_, score), (column, form) in zip(found, shown, strict=False)]
            for found in best
        ]

    def answer(self, terms: Terms, options: ParaphraseOptions) -> list[Paraphrases]:
        """`terms` has the modifiers and then the heads. Each step takes both at once, which halves its operations."""
        allowed = None if options.relation is None else self.relations.allowed(options.relation)
        space, described, (_, heads) = terms.space, terms.describe(), halves(terms.readings)
        modifiers, nouns = self.resolve(terms, described)
        vectors = modifier_vectors, head_vectors = self.nouns(nouns).chunk(2)
        choice = self.relations.choose(self.classifier(modifier_vectors, head_vectors), allowed)

        kinds = upload([int(modifier.kind) for modifier in modifiers], head_vectors.device)
        weight = head_vectors.new_full((1,), options.w_l)
        logits = self.template_logits(modifier_vectors, kinds, choice.labels, head_vectors, weight)
        self.penalise_repeated_verbs(logits, heads, space)
        if allowed is not None:
            logits += FIXED_RELATION_WEIGHT * (self.implied @ allowed + IMPLIED_SMOOTHING).log()
        self.bar_demeaning(logits, terms, nouns)
        if any(modifier.kind == Kind.PLAIN_ADJECTIVE for modifier in modifiers):
            logits.masked_fill_((kinds == Kind.PLAIN_ADJECTIVE)[:, None] & ~self.is_copula, -torch.inf)

        scores = logits.softmax(1)
        understood = list(map(chance_understood, nouns.readings, described))
        if min(understood) < 1:
            scores *= scores.new_tensor(understood).view(2, -1, 1).prod(0)

        rows = zip(
            modifiers,
            map(as_written, heads, described[len(heads) :]),
            map(list, zip(*halves(described), strict=True)),
            self.relations.describe(choice),
            self.literalness(terms, vectors, self.nouns),
            self.choose(scores, self.noun_features(modifiers, vectors), options),
            strict=True,
        )
        w_l = options.w_l
        return [
            Paraphrases(pair, None, w_l, None, None, [])
            if "unknown" in (pair[0].source, pair[1].source)
            else Paraphrases(pair, relation, w_l, literal, definition, write(modifier, head, chosen, space), fine)
            for modifier, head, pair, (relation, fine), (literal, definition), chosen in rows
        ]
