"""The paraphrase task: split a compound, choose templates, and write them out."""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.compounds import Paraphraser, RelationClassifier, SequenceConfig
from lexsem.models.errors import InputError
from lexsem.models.network import Network, ranked, rounded
from lexsem.models.results import Label, Paraphrase, Paraphrases, Term
from lexsem.models.space import POS_BITS, Space, Terms
from lexsem.models.tasks import ParaphraseOptions, Strict, unknown_choice
from lexsem.models.text import ARTICLE, SEPARATORS, key, normalise

VOWEL_SOUND = re.compile(
    r"(?i:hour|hon[eo]|heir|(?!e[uw]|onc?e\b|uni(?![dmn])|u[bkrst][aeiou])[aeiou8])|[FHLMNRSX](?![a-z])(?![A-Z]{3})"
)


class Template(Strict):
    """`H for M`, and format strings that write it for a singular and for a plural head."""

    name: str
    singular: str
    plural: str


class ParaphraseConfig(Strict):
    classifier: SequenceConfig
    paraphraser: SequenceConfig
    relations: list[str]
    templates: list[Template]
    top_k: int = 5


def split(space: Space, compound: str) -> tuple[str, str]:
    """The modifier and the head. Of several cuts, the best leaves parts that are listed, then the shortest head."""
    text = " ".join(compound.split())
    bare = ARTICLE.sub("", text)
    words = (bare if " " in bare or text[0:1].islower() else text).split(" ")
    if len(words) == 1:
        words = [word for word in SEPARATORS.split(words[0]) if word]
    if len(words) < 2:
        raise InputError(
            f"A compound is a modifier and then a head noun, such as 'office desk'. Got {compound!r}.", "not_a_compound"
        )
    cuts = [(" ".join(words[:at]), " ".join(words[at:])) for at in range(len(words) - 1, 0, -1)]
    return max(cuts[:3], key=lambda cut: sum(" " not in part or space.find(normalise(part))[0] > 0 for part in cut))


def is_plural(space: Space, term: Term) -> bool:
    """Whether the last word is an inflection of a listed noun."""
    last = key(term.text).rpartition(" ")[2]
    if term.source == "lexicon" and not key(term.text).replace(" ", "").endswith(term.lemma.replace(" ", "")[-3:]):
        return last.endswith(("s", "ren", "men", "ice", "eese", "eet", "eeth", "a", "i"))
    return last.endswith("s") and not last.endswith(("ss", "us", "is", "ics")) and last[:-1] in space.index


class ParaphraseModel(Network[ParaphraseConfig]):
    config_type = ParaphraseConfig

    def __init__(self, config: ParaphraseConfig) -> None:
        super().__init__(config)
        dimensions = config.classifier.dimensions
        self.classifier = RelationClassifier(config.classifier)
        self.paraphraser = Paraphraser(config.paraphraser)
        self.label_vectors = nn.Buffer(torch.zeros(len(config.relations), dimensions))
        self.countable = nn.Linear(dimensions, 1)

    def relations(self, modifiers: Terms, heads: Terms, fixed: str | None) -> tuple[Tensor, Tensor]:
        """Each compound's relation and its probability."""
        probabilities = self.classifier(modifiers.blends, heads.blends).softmax(1)
        labels = probabilities.argmax(1)
        if fixed is not None:
            if fixed not in self.config.relations:
                raise unknown_choice("relation", fixed, self.config.relations)
            labels.fill_(self.config.relations.index(fixed))
        return labels, probabilities.gather(1, labels[:, None])[:, 0]

    def answer(self, modifiers: Terms, heads: Terms, options: ParaphraseOptions) -> list[Paraphrases]:
        labels, confidences = self.relations(modifiers, heads, options.relation)
        w_l = torch.full_like(confidences, options.w_l)
        scores = self.paraphraser(modifiers.blends, self.label_vectors[labels], heads.blends, w_l).softmax(1)
        rows = zip(
            zip(modifiers.describe(), heads.describe(), strict=True),
            zip(labels.tolist(), rounded(confidences), strict=True),
            idioms(modifiers, heads),
            (self.countable(modifiers.vectors)[:, 0] > 0).tolist(),
            ranked(scores, options, threshold=0, top_k=self.config.top_k, decimals=5),
            strict=True,
        )
        answers = []
        for (modifier, head), (label, confidence), (literal, definition), countable, best in rows:
            if "unknown" in (modifier.source, head.source):
                answers.append(Paraphrases([modifier, head], None, options.w_l, None, None, []))
                continue
            words = {"h": head.text, "m": modifier.text, "a": article(heads.space, modifier) if countable else ""}
            plural = is_plural(heads.space, head)
            paraphrases = [
                Paraphrase((template.plural if plural else template.singular).format_map(words), template.name, score)
                for column, score in best
                for template in [self.config.templates[column]]
            ]
            relation = Label(self.config.relations[label], confidence)
            answers.append(Paraphrases([modifier, head], relation, options.w_l, literal, definition, paraphrases))
        return answers


def article(space: Space, noun: Term) -> str:
    if is_plural(space, noun) or ARTICLE.match(noun.text):
        return ""
    return "an " if VOWEL_SOUND.match(normalise(noun.text)) else "a "


def idioms(modifiers: Terms, heads: Terms) -> list[tuple[float, str | None]]:
    """How literal each compound is, and its definition. One that the dictionary does not list is taken literally.

    A listed compound is literal as far as its meaning lies near some sense of its head, and of its modifier.
    """
    space = heads.space
    wholes = [f"{m.form} {h.form}" for m, h in zip(modifiers.readings, heads.readings, strict=True)]
    rows = [row for row, whole in enumerate(wholes) if space.find(whole, POS_BITS["n"])[0]]
    found: list[tuple[float, str | None]] = [(1.0, None)] * len(wholes)
    if rows:
        listed = space.terms((wholes[row] for row in rows), "noun")
        modifier, head = (
            (
                F.cosine_similarity(part.sense_vectors[rows], listed.vectors[:, None], dim=2)
                * (part.weights[rows] > 0.02)
            ).amax(1)
            for part in (modifiers, heads)
        )
        literal = rounded(torch.sigmoid(8 * (modifier + head - 0.9)))
        for row, score, gloss in zip(rows, literal, space.glosses(listed.candidates[:, 0]), strict=True):
            found[row] = score, gloss
    return found
