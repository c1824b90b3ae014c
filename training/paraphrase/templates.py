"""People's paraphrases as templates, as in section 3.1.2 of the compound paper."""

import re
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.paraphrase.model import ParaphraseModel, Template
from lexsem.models.paraphrase.modifiers import Modifier
from lexsem.models.paraphrase.nouns import NounFeatures, blends
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.space import Terms
from lexsem.models.terms.text import stems
from lexsem.training.algebra import ridge
from lexsem.training.data import compounds, wordnet
from lexsem.training.data.compounds import Compound
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.evaluation.semeval import PREPOSITIONS
from lexsem.training.recipe import Run

BATCH = 1024
IRREGULAR = {"be": "is", "have": "has"}
Paraphrased = dict[Compound, Counter[str]]


def is_listed(lemma: str, pos: str) -> bool:
    return (lemma, pos) in wordnet.read().senses


def third_person(verb: str) -> str:
    regular = re.sub(r"(s|x|z|ch|sh|o)$", r"\1e", re.sub(r"(?<=[^aeiou])y$", "ie", verb)) + "s"
    return IRREGULAR.get(verb, regular)


def plural_verb(verb: str) -> str:
    irregular = {"is": "are", "has": "have", "was": "were"}
    lemmas = (stem for stem in stems(verb, "v") if is_listed(stem, "v") and third_person(stem) == verb)
    return irregular.get(verb) or next(lemmas, verb)


def from_paraphrase(paraphrase: str, modifier: str, head: str) -> str | None:
    """`a desk which is in the office` becomes `H that is in M`. None unless each noun stands there once."""
    slots = {
        form: slot
        for slot, noun in (("M", modifier.lower()), ("H", head.lower()))
        for form in (noun, *(stem for stem in stems(noun) if is_listed(stem, "n")))
    }
    words = [word for word in re.findall(r"[a-z'-]+", paraphrase.lower()) if word not in ("a", "an", "the")]
    words = [next((slots[form] for form in (word, *stems(word)) if form in slots), word) for word in words]
    template = " ".join({"which": "that", "are": "is"}.get(word, word) for word in words)
    return template if words.count("M") == words.count("H") == 1 else None


def from_verb(phrase: str) -> str:
    """SemEval-2010's `be made of` becomes `H made of M`, and `come from` becomes `H that comes from M`."""
    verb, *rest = phrase.lower().split()
    if verb == "be" and len(rest) > 1:
        return " ".join(["H", *rest, "M"])
    return " ".join(["H that", third_person(verb), *rest, "M"])


def compound_terms(run: Run, listed: Sequence[Compound]) -> Terms:
    """The modifiers and then the heads. A head is a noun, as it is when served."""
    read = run.space.read
    return run.space.embed([read(modifier) for modifier, _ in listed] + [read(head, pos="noun") for _, head in listed])


@torch.no_grad()
def compound_vectors(run: Run, listed: Sequence[Compound], featurise: NounFeatures = blends) -> tuple[Tensor, Tensor]:
    batches = (featurise(compound_terms(run, batch)).chunk(2) for batch in chunks(listed, BATCH))
    modifiers, heads = zip(*batches, strict=True)
    return torch.cat(modifiers), torch.cat(heads)


@torch.no_grad()
def served_nouns(run: Run, model: ParaphraseModel, listed: Sequence[Compound]) -> tuple[list[Modifier], Tensor, Tensor]:
    """What each modifier stands for, the vectors of those nouns, and the heads' vectors."""
    modifiers, vectors = [], []
    for batch in chunks(listed, BATCH):
        terms = compound_terms(run, batch)
        resolved, nouns = model.resolve(terms, terms.describe())
        modifiers += resolved
        vectors.append(model.nouns(nouns).view(2, len(batch), -1))
    modifier_vectors, head_vectors = torch.cat(vectors, dim=1)
    return modifiers, modifier_vectors, head_vectors


@torch.no_grad()
def network_inputs(
    run: Run, model: ParaphraseModel, listed: Sequence[Compound]
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The modifiers' vectors and kinds, the relations, and the heads' vectors."""
    resolved, modifiers, heads = served_nouns(run, model, listed)
    logits = torch.cat(list(map(model.classifier, modifiers.split(BATCH), heads.split(BATCH))))
    kinds = torch.tensor([int(modifier.kind) for modifier in resolved])
    return modifiers, kinds, model.relations.choose(logits).labels, heads


def top_prepositions(run: Run, wanted: list[Compound], people: Paraphrased) -> list[list[str]]:
    """Two templates for each compound. The paper asked Netspeak; we ask a ridge regression on the corpus phrases."""
    templates = [f"H {preposition} M" for preposition in PREPOSITIONS]
    examples = {compound: [float(counts[t]) for t in templates] for compound, counts in people.items()}
    for compound, phrases in compounds.corpus_phrases().items():
        if compound not in examples and held_out().allows_compound(*compound):
            place = {from_paraphrase(phrase, *compound): at for at, phrase in reversed(list(enumerate(phrases)))}
            examples[compound] = [1 / (1 + place[t]) if t in place else 0 for t in templates]
    examples = {compound: row for compound, row in examples.items() if any(row)}
    shares = F.normalize(torch.tensor(list(examples.values())), p=1)
    known, asked = (torch.cat(compound_vectors(run, listed), dim=1) for listed in (list(examples), wanted))
    predicted = F.pad(asked, (0, 1), value=1) @ ridge(known, shares, 1)
    return [[templates[at] for at in row] for row in predicted.topk(2).indices.tolist()]


def training_paraphrases(run: Run, excluded: Exclusions | None = None) -> Paraphrased:
    """Each training compound's templates with counts. SemEval-2013's training set stays whole whatever is excluded."""
    excluded = excluded or held_out()
    found: Paraphrased = {}
    for compound, paraphrases in compounds.semeval2013("train").items():
        found[compound] = Counter()
        for paraphrase, count in paraphrases.items():
            if template := from_paraphrase(paraphrase, *compound):
                found[compound][template] += count
    verbs = {c: v for c, v in compounds.semeval2010("train").items() if c not in found and excluded.allows_compound(*c)}
    for (compound, counts), prepositions in zip(verbs.items(), top_prepositions(run, list(verbs), found), strict=True):
        found[compound] = Counter({from_verb(verb): count for verb, count in counts.items()})
        found[compound].update({template: max(counts.values()) + 2 - at for at, template in enumerate(prepositions)})
    return recurring(found)


def recurring(found: Paraphrased) -> Paraphrased:
    """Keep the templates that "occur at least twice". Counting compounds, not people, gives the paper's sizes."""
    uses = Counter(template for counts in found.values() for template in counts)
    return {compound: Counter({t: n for t, n in counts.items() if uses[t] > 1}) for compound, counts in found.items()}


def totals(data: Paraphrased) -> Counter[str]:
    summed = Counter[str]()
    for counts in data.values():
        summed.update(counts)
    return summed


def written(name: str) -> Template:
    """Add the slots' braces, a place for the modifier's article, and the verb that agrees with a plural head."""
    words = name.split()
    before = words[-2] if words[-1] == "M" else ""
    takes_article = before in PREPOSITIONS or (
        before != "H" and not is_listed(before, "a") and before.endswith(("s", "ing"))
    )
    singular = " ".join({"H": "{h}", "M": "{a}{m}" if takes_article else "{m}"}.get(word, word) for word in words)
    plural = re.sub(r"(\{h\} (?:that |who )?)(\w+)", lambda match: match[1] + plural_verb(match[2]), singular)
    return Template(name=name, singular=singular, plural=plural)
