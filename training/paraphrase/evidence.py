"""What the default paraphraser learns from: people, our own lists, a corpus and WordNet's glosses."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from itertools import product
from types import MappingProxyType
from typing import NamedTuple

from wordfreq import zipf_frequency

from lexsem.models.paraphrase.english import Form
from lexsem.models.terms.text import stems
from lexsem.training.data import compounds, wordnet
from lexsem.training.data.compounds import Compound
from lexsem.training.data.exclusions import held_out
from lexsem.training.data.labels import table
from lexsem.training.paraphrase import templates
from lexsem.training.paraphrase.fillers import middle, template_name

DICTIONARY_COMPOUNDS, GLOSSED_COMPOUNDS = 4500, 8000
LATER_PATTERN_SHARE = 0.55  # of a row's second pattern beside its first, and of the rest beside the second
NOUN_PAIR = re.compile(r"\b(?:an?|the|of|for|in|with) ([a-z]+) ([a-z]+)(?=$|[;,)]| (?:of|for|in|with|that|to|is|was) )")
WITH_RELATIONS = "compound_relations"  # a table of paraphrases, many of whose rows also have a relation
ARTICLES = {"a": Form.INDEFINITE, "an": Form.INDEFINITE, "the": Form.DEFINITE}


class Example(NamedTuple):
    compound: Compound
    shares: dict[str, float]  # of its templates, summing to 1
    weight: float = 1
    forms: Mapping[str, Form] = MappingProxyType({})  # the modifier's in each template, where it is known
    wrong: tuple[str, ...] = ()  # templates that are tempting, and false


def example(
    compound: Compound, fillers: Iterable[tuple[str, float]], weight: float = 1, form: Form | None = None
) -> Example:
    counts: dict[str, float] = {}
    for filler, count in fillers:
        if name := template_name(filler):
            counts[name] = counts.get(name, 0) + count
    total = sum(counts.values())
    shares = {name: count / total for name, count in counts.items() if count}
    return Example(compound, shares, weight, {} if form is None else dict.fromkeys(shares, form))


def allowed(examples: Iterable[Example]) -> list[Example]:
    return [found for found in examples if found.shares and held_out().allows_compound(*found.compound)]


def free_paraphrases() -> list[Example]:
    return allowed(
        example(compound, [(middle(templates.from_paraphrase(text, *compound)), n) for text, n in written.items()])
        for compound, written in compounds.semeval2013("train").items()
    )


def spellings() -> Counter[str]:
    """For how many compounds people wrote each template, in just those words."""
    return Counter(
        name
        for compound, written in compounds.semeval2013("train").items()
        if held_out().allows_compound(*compound)
        for name in {templates.from_paraphrase(text, *compound) for text in written}
        if name
    )


def from_corpus() -> list[Example]:
    return allowed(
        example(compound, [(middle(templates.from_paraphrase(phrase, *compound)), 1) for phrase in phrases])
        for compound, phrases in compounds.corpus_phrases().items()
    )


def verbs(*, counted: bool) -> list[Example]:
    return allowed(
        example(compound, [(f"that {verb}", count) for verb, count in written.items()])
        for compound, written in compounds.semeval2010("train" if counted else "test").items()
    )


def noun_and_form(modifier: str) -> tuple[str, Form]:
    article, _, rest = modifier.partition(" ")
    if rest and article in ARTICLES:
        return rest, ARTICLES[article]
    return modifier.removesuffix("+"), Form.PLURAL if modifier.endswith("+") else Form.BARE


def labelled_rows(name: str = "compound_paraphrases") -> list[list[Example]]:
    """The model-labelled compounds, row by row. A long row has looser pairs, so each of them weighs less."""
    rows = []
    for row in table(name):
        modifiers, heads, patterns = (cell.split(", ") for cell in row[:3])
        ranked = [(pattern, LATER_PATTERN_SHARE ** min(at, 2)) for at, pattern in enumerate(patterns)]
        weight = min(1, (len(modifiers) * len(heads) / 6) ** -0.5)
        pairs = product(map(noun_and_form, modifiers), heads)
        rows.append(allowed(example((modifier, head), ranked, weight, form) for (modifier, form), head in pairs))
    return rows


def labelled() -> list[Example]:
    return [found for row in labelled_rows() + labelled_rows(WITH_RELATIONS) for found in row]


def is_mostly_noun(word: str) -> bool:
    net = wordnet.read()
    uses = {pos: sum(1 + net.counts.get((word, s), 0) for s in net.senses.get((word, pos), [])) for pos in "na"}
    return len(word) > 2 and uses["n"] > uses["a"]


def glossed_compounds() -> list[Compound]:
    """Pairs of nouns that stand alone in WordNet's glosses and examples, as in `of a car engine;`, commonest first."""
    texts = (text for synset in wordnet.read().synsets for text in (synset.gloss, *synset.examples))
    found = Counter(pair for text in texts for pair in NOUN_PAIR.findall(text))
    nouns = (pair for pair, _ in found.most_common() if all(map(is_mostly_noun, pair)))
    return [pair for pair in nouns if min(zipf_frequency(word, "en") for word in pair) > 3]


def noun_pairs(terms: Iterable[str]) -> list[Compound]:
    two_words = (words for words in map(str.split, terms) if len(words) == 2)
    return sorted({(first, second) for first, second in two_words if is_mostly_noun(first) and is_mostly_noun(second)})


def unlabelled() -> list[Compound]:
    """For the teacher: Tratz's compounds, the glossary's, and WordNet's commonest, listed or in its text."""
    rows = compounds.tratz("fine", "random", "train") + compounds.tratz("fine", "random", "dev")
    tratz = [row.compound for row in rows if not row.relation.startswith(("PERSONAL", "MEASURE", "LEXICALIZED"))]
    lemmas = [lemma for synset in wordnet.read().synsets if synset.pos == "n" for lemma in synset.lemmas]
    listed, modern = noun_pairs(lemmas), noun_pairs(row[0] for row in table("glossary_things"))
    listed.sort(key=lambda compound: -min(zipf_frequency(word, "en") for word in compound))
    wanted = dict.fromkeys([*tratz, *modern, *listed[:DICTIONARY_COMPOUNDS], *glossed_compounds()[:GLOSSED_COMPOUNDS]])
    return [compound for compound in wanted if held_out().allows_compound(*compound)]


def common_nouns(least_frequency: float) -> list[str]:
    """The words that are mostly nouns, down to a Zipf frequency."""
    listed = (lemma for lemma, pos in wordnet.read().senses if pos == "n" and lemma.isalpha())
    return sorted(noun for noun in listed if zipf_frequency(noun, "en") >= least_frequency and is_mostly_noun(noun))


def from_glosses(names: Container[str]) -> list[Example]:
    """`cleaver: a knife used to cut meat` is evidence about both `meat knife` and `meat cleaver`."""
    found = []
    for synset in wordnet.read().synsets:
        for clause in re.split(r";| \(| and | or ", synset.gloss) if synset.pos == "n" else ():
            if read := read_clause(clause.split(), names):
                genus, name, modifier, form = read
                defined = synset.lemmas[0].rpartition(" ")[2]
                heads = {genus, defined} if synset.gloss.startswith(clause) and defined.islower() else {genus}
                found += [Example((modifier, h), {name: 1}, forms={name: form}) for h in sorted(heads - {modifier})]
    return allowed(found)


def read_clause(words: list[str], names: Container[str]) -> tuple[str, str, str, Form] | None:
    """The noun before a known filler, the filler's template, and the noun that ends the clause, with its form."""
    if len(words) < 3:
        return None
    *words, noun = words
    form = ARTICLES[words.pop()] if words[-1] in ARTICLES else Form.BARE
    if singular := next((stem for stem in stems(noun) if is_mostly_noun(stem)), None):
        noun, form = singular, Form.PLURAL
    for length in range(min(4, len(words) - 1), 0, -1) if is_mostly_noun(noun) else ():
        genus, filler = words[-length - 1], words[-length:]
        if is_mostly_noun(genus) and (name := template_name(" ".join(filler))) and name in names:
            return genus, name, noun, form
    return None
