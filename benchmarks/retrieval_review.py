"""The top five for everyday words and searches, from lexsem, MiniLM's nearest neighbours and a WordNet lookup.

`python -m benchmarks.retrieval_review` scores them by the model-labelled judgements in `retrieval_review.tsv.gz`, and
lists the answers that those lack.
"""

import gzip
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args

from wordfreq import top_n_list, zipf_frequency

from lexsem import LexSem
from lexsem.models.api.results import Failure
from lexsem.models.api.tasks import Outward
from lexsem.models.attributes.wording import read_property
from lexsem.models.retrieval.lists import spelling_key
from lexsem.models.terms.overlap import stems_of
from lexsem.models.terms.text import key
from lexsem.training.data import wordnet
from lexsem.training.data.sources import split
from lexsem.training.retrieval.grading import AS_ENTAILMENT
from lexsem.training.teachers import SMALL_EMBEDDER, embed

TOP, COMMON_WORDS = 5, 20_000
RELATIONS: tuple[str, ...] = get_args(Outward)
POINTERS = {"antonym": ["!"], "hyponym": ["~"], "meronym": ["%p"], "holonym": ["#p"], "similar": ["&", "$", "@", "~"]}
# A task, a query, and the answers that are right and wrong.
JUDGEMENTS = split(gzip.decompress(Path(__file__).with_suffix(".tsv.gz").read_bytes()).decode())
QUERIES = {task: [row[1] for row in JUDGEMENTS if row[0] == task] for task in (*RELATIONS, "search")}


@cache
def common_words() -> list[str]:
    """The commonest that WordNet lists, so that MiniLM is spared inflections and most names."""
    lemmas = {lemma for synset in wordnet.read().synsets for lemma in synset.lemmas}
    return [word for word in top_n_list("en", 3 * COMMON_WORDS) if word in lemmas and len(word) > 2][:COMMON_WORDS]


def usual_synset(word: str) -> wordnet.Synset:
    net = wordnet.read()
    senses = [sense for pos in "nva" for sense in net.senses.get((word, pos), [])]
    return net.synsets[max(senses, key=lambda sense: net.counts.get((word, sense), 0))]


def asked(engine: LexSem, task: str, texts: Sequence[str], **options: Any) -> list[list[str]]:
    if task == "search":
        lists = [[] if isinstance(each, Failure) else each.matches for each in engine.search(texts, **options)]
    else:
        options["relation"] = task
        lists = [[] if isinstance(each, Failure) else each.related for each in engine.related(texts, **options)]
    return [[entry.name for entry in entries] for entries in lists]


def nearest(texts: Sequence[str], candidates: Sequence[str], count: int) -> list[list[str]]:
    """By MiniLM's cosine, less the text itself."""
    best = (embed(texts, SMALL_EMBEDDER) @ embed(candidates, SMALL_EMBEDDER).T).topk(2 * count).indices.tolist()
    return [
        [candidates[at] for at in row if spelling_key(candidates[at]) != spelling_key(text)][:count]
        for text, row in zip(texts, best, strict=True)
    ]


@cache
def nouns_by_stem() -> dict[str, set[int]]:
    senses = defaultdict(set)
    for sense, synset in enumerate(wordnet.read().synsets):
        for stem in stems_of(synset.gloss) if synset.pos == "n" else ():
            senses[stem].add(sense)
    return senses


def looked_up(task: str, text: str) -> list[str]:
    """Pointers from the word's most-tagged sense, or the nouns whose glosses have a search's words. Commonest first."""
    net = wordnet.read()
    if task == "search":
        wanted = [stems_of(part)[-1] for part in text.split(", ") if not read_property(part).is_denied]
        names = [net.synsets[at].lemmas[0] for at in set.intersection(*(nouns_by_stem()[stem] for stem in wanted))]
    else:
        synset = usual_synset(text)
        names = [net.synsets[at].lemmas[0] for symbol in POINTERS.get(task, ()) for at in synset.links.get(symbol, ())]
        names += synset.lemmas if task in ("synonym", "similar") else []
    return sorted(set(names) - {text}, key=lambda name: (" " in name, -zipf_frequency(name, "en"), name))[:TOP]


def answers(engine: LexSem, task: str, texts: list[str]) -> dict[str, list[list[str]]]:
    return {
        "lexsem": [names[:TOP] for names in asked(engine, task, texts)],
        "MiniLM": nearest(texts, common_words(), TOP),
        "WordNet": [looked_up(task, text) for text in texts],
    }


def report(engine: LexSem) -> Iterator[str]:
    """For each system: the share of its answers that are right, and how many right ones a query gets."""
    yield "| Task | Queries | lexsem | MiniLM | WordNet |"
    for task in QUERIES:
        rows, cells = [row[1:] for row in JUDGEMENTS if row[0] == task], []
        for lists in answers(engine, task, [text for text, _, _ in rows]).values():
            verdicts = []
            for (text, right, wrong), names in zip(rows, lists, strict=True):
                verdicts += [key(name) in right.split(",") for name in names]
                if unjudged := set(map(key, names)) - {*right.split(","), *wrong.split(",")}:
                    yield f"Not judged, and counted as wrong: {task}, {text}: {', '.join(sorted(unjudged))}"
            cells.append(f"{sum(verdicts) / len(verdicts):.0%} ({sum(verdicts) / len(rows):.1f})")
        yield f"| {task} | {len(rows)} | {' | '.join(cells)} |"


def agreement(engine: LexSem) -> Iterator[str]:
    """How often /entailment names the same relation for an answer and its word."""
    for task, relation in AS_ENTAILMENT.items():
        lists = asked(engine, task, QUERIES[task])
        pairs = [(name, word) for word, names in zip(QUERIES[task], lists, strict=True) for name in names[:TOP]]
        agreed = sum(not isinstance(each, Failure) and each.relation == relation for each in engine.entailment(pairs))
        yield f"/entailment agrees with {agreed / len(pairs):.0%} of the answers for {task}."


if __name__ == "__main__":
    loaded = LexSem.load(device="cpu")
    print(*report(loaded), *agreement(loaded), sep="\n")
