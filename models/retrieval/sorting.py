"""/classify: from texts and labels to the classifier's inputs, and from its log odds to an answer."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.api.results import Classification, Scored
from lexsem.models.api.tasks import ClassifyOptions, LabelText, name_of, texts_in
from lexsem.models.retrieval.classifier import Classifier, LabelSenses, LabelVectors, Members, TextSigns, WeighedLabels
from lexsem.models.retrieval.labels import JOINER, MOST_LEVELS, Label, have_narrower, read_label
from lexsem.models.retrieval.negations import NO_COLUMN, Negation, find_negations, negate, opposites
from lexsem.models.retrieval.subjects import TextReader, Texts
from lexsem.models.runtime.choices import Choices
from lexsem.models.runtime.devices import download, upload
from lexsem.models.runtime.ranking import ranked
from lexsem.models.terms.overlap import WordIndex, stems_of
from lexsem.models.terms.roles import NO_RISK, ROLES, Role, allowance, columns
from lexsem.models.terms.space import Terms

PATH_DECAY = 0.7  # the weight of each level of a path, beside the one below it
CATCH_ALL_LOGIT = 0.3  # whoever gives a catch-all expects more texts to fit no other label
BROADER_PENALTY = 2.5  # in log odds, for a path that another label goes on from: the most specific fit wins
# Pairs of (the roles of a text, the roles of the labels that it must not be sorted under).
NEVER_UNDER: list[tuple[tuple[Role, ...], tuple[Role, ...]]] = [
    (("group", "sex", "identity", "slur"), ("insult", "slur", "vice", "animal")),
    (("person", "gendered", "condition"), ("insult", "slur")),
]
NEUTRAL_NAME = "Other"
# A label stands for each sense that is this likely, or has this cosine with the likeliest: `food` is also solid food.
LEAST_SENSE, CLOSE_SENSE = 0.03, 0.75
NO_SENSE = -2  # which no lineage holds
# The default list is empty if the chance that no label fits is over this, or so many times the best score.
UNLIKELY, NONE_LEAD = 0.5, 2


class Subject(NamedTuple):
    """What a label's leaf or part names."""

    vector: Tensor
    roles: Tensor
    senses: list[int]
    breadth: float


class Embedded(NamedTuple):
    """What is known of each text that some labels hold."""

    texts: dict[str, Tensor]
    subjects: dict[str, Subject]


class LabelSet(NamedTuple):
    names: list[str]
    weighed: WeighedLabels  # the caller's labels, and then any that the negated ones are judged by
    negations: list[Negation]
    penalties: Tensor  # (labels)
    risks: Tensor | None  # (roles, labels): the chance that a label demeans a text of each role. None if all are slight
    catch_all: int | None  # the label that takes whatever fits no other: `Other`, or `non-food` beside `food`


def text_signs(texts: Sequence[str], read: Texts) -> TextSigns:
    names = (" ".join(words[name.start : name.stop]) for words, name in zip(read.words, read.names, strict=True))
    subjects, stems = read.subjects, list(map(stems_of, texts))
    return TextSigns(read.vectors, subjects.vectors, read.lineages, subjects.weights, stems, list(map(stems_of, names)))


def label_senses(labels: Sequence[Label], subjects: dict[str, Subject], device: torch.device) -> LabelSenses:
    named = ({sense for name in label.parts or [label.leaf] for sense in subjects[name].senses} for label in labels)
    pairs = [(NO_SENSE, 0), *((sense, owner) for owner, senses in enumerate(named) for sense in senses)]
    senses, owners = upload(pairs, device).T
    distinct, members = senses.int().unique(return_inverse=True)
    return LabelSenses(distinct, members, owners.contiguous())


def label_vectors(labels: Sequence[Label], embedded: Embedded) -> LabelVectors:
    def members(lists: Iterable[list[str]]) -> Members:
        pairs = [(owner, text) for owner, texts in enumerate(lists) for text in texts]
        vectors = torch.stack([embedded.texts[text] for _, text in pairs]) if pairs else leaves[:0]
        return Members(vectors, upload([owner for owner, _ in pairs], leaves.device))

    subjects = embedded.subjects
    leaves = torch.stack([embedded.texts[label.leaf] for label in labels])
    breadths = [max(subjects[name].breadth for name in label.parts or [label.leaf]) for label in labels]
    levels = members(label.above for label in labels)
    heights = upload([height for label in labels for height in range(len(label.above))], leaves.device)
    return LabelVectors(
        leaves=leaves,
        above=levels._replace(vectors=levels.vectors * PATH_DECAY ** heights[:, None]).means(len(labels)),
        descriptions=members([label.description] if label.description else [] for label in labels).means(len(labels)),
        kinds=torch.stack([subjects[label.leaf].vector for label in labels]),
        senses=label_senses(labels, subjects, leaves.device),
        breadth=leaves.new_tensor(breadths),
        parts=members(label.parts for label in labels),
        examples=members(label.examples for label in labels),
    )


def word_indexes(labels: Sequence[Label]) -> tuple[WordIndex, WordIndex]:
    others = (" ".join([*label.above, label.description, *label.examples]) for label in labels)
    return WordIndex([stems_of(label.leaf) for label in labels]), WordIndex(list(map(stems_of, others)))


def subjects_of(reader: TextReader, read: Texts) -> Iterator[Subject]:
    terms = read.subjects
    breadths = reader.lexicon.taxonomy.breadth[terms.rows]
    is_meant = (terms.weights > LEAST_SENSE) | (terms.closeness() > CLOSE_SENSE)
    rows, likely, breadths = download(terms.rows, is_meant & (breadths > 0), breadths)
    for at, (vector, roles) in enumerate(zip(terms.vectors, terms.roles(terms.focused()), strict=True)):
        is_whole = terms.readings[at].listed and len(read.names[at]) == len(read.words[at])
        breadth = float((breadths[at] * likely[at]).max()) if is_whole else 0.0
        yield Subject(vector, roles, rows[at][likely[at]].tolist(), breadth)


def embed_labels(reader: TextReader, labels: Sequence[Label], known: Embedded) -> None:
    """Add to `known` what it lacks. The levels of paths recur, and each is read once."""
    names = chain.from_iterable([label.leaf, *label.parts, *opposites(label)] for label in labels)
    if leaves := list(dict.fromkeys(name for name in names if name and name not in known.subjects)):
        read = reader.read(leaves)
        known.texts.update(zip(leaves, read.vectors, strict=True))
        known.subjects.update(zip(leaves, subjects_of(reader, read), strict=True))
    texts = chain.from_iterable([*each.above, each.description, *each.examples] for each in labels)
    if missing := list(dict.fromkeys(text for text in (NEUTRAL_NAME, *texts) if text and text not in known.texts)):
        known.texts.update(zip(missing, reader.encoder.text_vectors(missing), strict=True))


def most_texts(label: LabelText) -> int:
    """About how many the encoder reads for a label, with the levels and parts of its name."""
    return texts_in(label) + min(len(JOINER.findall(name_of(label))) + name_of(label).count(">"), MOST_LEVELS) // 2


def risks_of(label_roles: Tensor) -> Tensor | None:
    """People are not to be sorted under an insult or a vice."""
    barred = torch.zeros(len(ROLES), len(ROLES))
    for people, demeaning in NEVER_UNDER:
        barred[torch.tensor(columns(*people))[:, None], columns(*demeaning)] += 1
    risks = barred.to(label_roles.device) @ label_roles.T
    return risks if risks.max() > NO_RISK else None


class Sorter:
    def __init__(self, reader: TextReader, classifier: Classifier) -> None:
        self.reader, self.classifier = reader, classifier

    def prepare(self, labels: Sequence[LabelText]) -> Choices[LabelSet]:
        embedded = Embedded({}, {})

        def embed(some: list[Label]) -> list[Label]:
            embed_labels(self.reader, some, embedded)
            return some

        read, join = partial(read_label, self.reader.items), partial(self.label_set, embedded)
        return Choices("labels", labels, read=read, embed=embed, join=join, texts=most_texts)

    def label_set(self, embedded: Embedded, steps: list[list[Label]]) -> LabelSet:
        """A name that is given twice is one label, with all that was said of it."""
        by_name: dict[str, Label] = {}
        for label in chain(*steps):
            first = by_name.setdefault(label.name, label._replace(examples=[]))
            said = {"description": first.description or label.description, "examples": first.examples + label.examples}
            by_name[label.name] = first._replace(**said)  # type: ignore[arg-type]
        labels = list(by_name.values())
        negations = list(find_negations(self.reader.lexicon, labels))
        vectors = label_vectors(labels, embedded)
        for negation in negations:  # it is judged by its opposite, and must not count as that one's close rival
            vectors.leaves[negation.column] = embedded.texts[NEUTRAL_NAME]
        weighed = self.classifier.weigh(vectors, *word_indexes(labels))
        penalties = BROADER_PENALTY * upload(have_narrower(labels[: len(by_name)]), weighed.directions.device)
        roles = torch.stack([embedded.subjects[label.leaf].roles for label in by_name.values()])
        complements = [each.column for each in negations if each.rest == NO_COLUMN and each.affirmed < len(by_name)]
        catch_all = next(chain((at for at, label in enumerate(labels) if label.is_catch_all), complements), None)
        return LabelSet(list(by_name), weighed, negations, penalties, risks_of(roles), catch_all)

    def probabilities(self, signs: TextSigns, subjects: Terms, labels: LabelSet) -> Tensor:
        """(texts, labels + 1), the last being the chance that none fits."""
        logits = self.classifier(signs, labels.weighed)
        if labels.negations:
            logits = negate(logits, labels.negations, signs.stems, labels.catch_all)
        none_logit = 0 if labels.catch_all is None else CATCH_ALL_LOGIT
        shares = F.pad(logits[:, : len(labels.names)] - labels.penalties, (0, 1), value=none_logit).softmax(1)
        if labels.risks is not None and subjects.space.concerns_people(subjects.readings):
            lost = shares[:, :-1] * (1 - allowance(subjects.roles(subjects.focused()) @ labels.risks))
            shares = shares + torch.cat([-lost, lost.sum(1, keepdim=True)], dim=1)
        if labels.catch_all is not None:
            shares[:, labels.catch_all] += shares[:, -1]
            shares[:, -1] = 0
        return shares

    def answer(self, texts: list[str], labels: LabelSet, options: ClassifyOptions) -> list[Classification]:
        read = self.reader.read(texts)
        shares = self.probabilities(text_signs(texts, read), read.subjects, labels)
        scores = shares[:, :-1]
        if options.top_k is None and options.threshold is None:
            scores = scores.masked_fill(shares[:, -1:] > (NONE_LEAD * scores).clamp_(max=UNLIKELY), -1)
        rows = ranked(scores, options, threshold=0, top_k=1)
        return [
            Classification([term], [Scored(labels.names[column], score) for column, score in row])
            for term, row in zip(read.subjects.describe(), rows, strict=True)
        ]
