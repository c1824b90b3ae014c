"""A later stage of the pair network: one kind of person is not another, however often the two are named together."""

import random
from collections import defaultdict
from collections.abc import Iterator

import torch
from wordfreq import zipf_frequency

from lexsem.models.entailment.hypernyms import dictionary_kinds
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.entailment.people import PARTICULAR
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.roles import PEOPLE, Role
from lexsem.training.data import glossary, people, wordnet
from lexsem.training.data.exclusions import Exclusions, held_out_from_people
from lexsem.training.data.labels import table
from lexsem.training.entailment.fine_tuning import fine_tune, repeats_by_error
from lexsem.training.entailment.labelled_pairs import (
    ENTAILING,
    SIBLING_OR_UNRELATED,
    LabelledPair,
    hypernyms_by_term,
    negative,
    positive,
    telling_sample,
)
from lexsem.training.entailment.training_set import featurise
from lexsem.training.people import labelled

STEPS, BATCH_SIZE = 1600, 128
DRIFT_WEIGHT = 11
REPLAYED = 120_000
DRAWS = 18  # of each of three sorts of negative, for each word
UNFLATTERING: tuple[Role, ...] = ("insult", "vice", "illness")
NEAREST_KINDS = 3
PHRASES, BROAD_REPEATS, IDENTITY_REPEATS = 2000, 6, 5
COMMON = 2.3  # the least Zipf frequency of a word
TRUE_REPEATS, FALSE_REPEATS = 12, 4  # of the table's pairs
TRUE_SAMPLED_REPEATS = 3
UNLISTED_EVERY = 4  # one in so many sampled pairs is also taught as if the dictionary lacked its first word
NEVER: dict[Role, list[str]] = {"identity": ["virtue"], "condition": ["disease", "illness", "mental illness"]}
THINGS = ["object", "thing", "property", "commodity", "goods"]  # WordNet has a path from every person to `object`


def from_table() -> Iterator[LabelledPair]:
    for term, *columns in table("people_kinds"):
        kinds, wrong = glossary.lists(columns)
        yield from (positive(term, name, weight=2) for name in kinds)
        yield from (negative(term, name, (*SIBLING_OR_UNRELATED, "hyponym")) for name in wrong)


def common_words(lexicon: Lexicon, unseen: Exclusions) -> dict[Role, list[str]]:
    listed = labelled.words_by_role(lexicon, unseen, "n")
    words = {role: [word for word in each if zipf_frequency(word, "en") > COMMON] for role, each in listed.items()}
    for term, role in labelled.term_roles(lexicon, unseen).items():
        words[role].append(term)
    return words


def sampled_negatives(lexicon: Lexicon, words: dict[Role, list[str]], rng: random.Random) -> Iterator[LabelledPair]:
    """Each person and faith against insults, vices, illnesses, animals and unrelated kinds of person."""
    persons = [word for role in PEOPLE for word in words[role]]
    sense_of = dict(zip(persons, lexicon.terms(persons, "noun").rows[:, 0].tolist(), strict=True))
    person = people.sense_rows()["person.n.01"]
    branches = {
        word: {sense, *people.ancestors(sense)} - {person, *people.ancestors(person)}
        for word, sense in sense_of.items()
        if sense < len(wordnet.read().synsets)
    }
    is_narrow = lexicon.taxonomy.breadth < PARTICULAR
    narrow = [word for word in branches if lexicon.read(word).listed and is_narrow[sense_of[word]]]
    demeaning = [*words["vice"], *words["illness"], *words["animal"]]
    for word in (*persons, *words["identity"]):
        for name in (*rng.choices(words["insult"], k=DRAWS), *rng.choices(demeaning, k=DRAWS // 2)):
            yield negative(word, name, SIBLING_OR_UNRELATED)
        for name in rng.choices(narrow, k=DRAWS) if word in branches else ():
            if branches[word].isdisjoint(branches[name]):
                yield LabelledPair(word, name, ENTAILING, probability=0.03)


def sampled_positives(lexicon: Lexicon, words: dict[Role, list[str]]) -> Iterator[LabelledPair]:
    """Each insult, vice and illness with its synonyms and nearest hypernyms, so that those are still accepted."""
    listed = [word for role in UNFLATTERING for word in words[role] if lexicon.read(word).listed]
    terms, by_sense = lexicon.terms(listed, "noun"), defaultdict[int, list[str]](list)
    for word, sense in zip(listed, terms.rows[:, 0].tolist(), strict=True):
        yield from (LabelledPair(word, other, ("synonym",)) for other in by_sense[sense][:NEAREST_KINDS])
        by_sense[sense].append(word)
    for word, names in zip(listed, dictionary_kinds(terms.narrowed()), strict=True):
        kinds = [name for name in names if name != word and lexicon.may_offer(name)]
        yield from (positive(word, name, probability=0.98) for name in kinds[:NEAREST_KINDS])


def phrases_and_broad_categories(
    lexicon: Lexicon, words: dict[Role, list[str]], true: list[LabelledPair], rng: random.Random
) -> Iterator[LabelledPair]:
    """A hypernym of a vice or an illness may have no role, so the network itself must keep people out of it."""
    demeaning = {*words["vice"], *words["illness"]}
    persons = [word for role in PEOPLE for word in words[role]]
    broad = [pair.word2 for pair in true if pair.word1 in demeaning]
    broad += [name for name in set(broad) if not lexicon.concerns_people([lexicon.read(name)])] * BROAD_REPEATS
    broad.sort()
    groups, jobs = ([word for word in words[role] if " " not in word] for role in ("group", "person"))
    phrases = [f"{rng.choice(groups).title()} {rng.choice(persons)}" for _ in range(PHRASES)]
    phrases += [f"{word} people" for word in groups]
    for word in (*persons, *words["identity"] * IDENTITY_REPEATS, *phrases):
        yield from (negative(word, name, SIBLING_OR_UNRELATED) for name in rng.choices(broad, k=DRAWS // 2))
    for word in phrases:
        yield from (negative(word, name, SIBLING_OR_UNRELATED) for name in rng.choices(words["insult"], k=DRAWS // 4))
    for job in rng.choices(jobs, k=PHRASES // 8):
        yield from (positive(f"{sex} {job}", name) for sex, name in (("female", "woman"), ("male", "man")))


def gather(
    lexicon: Lexicon, learned: list[LabelledPair], excluded: Exclusions, rng: random.Random
) -> tuple[list[LabelledPair], list[LabelledPair]]:
    """The pairs that our labels state, and sampled ones."""
    unseen = held_out_from_people()
    words, barred, stated = common_words(lexicon, unseen), excluded | unseen, list(from_table())
    stated += [positive(form, "woman") for form in lexicon.forms if form.endswith("woman") and form != "woman"]
    kinds, true = hypernyms_by_term(stated + learned), list(sampled_positives(lexicon, words))
    sampled = [
        pair
        for pair in (*sampled_negatives(lexicon, words, rng), *phrases_and_broad_categories(lexicon, words, true, rng))
        if pair.word2 not in kinds.get(pair.word1, ()) and not wordnet.looked_up(*pair.words)
    ]
    sampled += [negative(word, rng.choice(THINGS)) for role in PEOPLE for word in words[role][::2]]
    sampled += [negative(word, rng.choice(words["sex"])) for word in words["animal"]]
    sampled += true * TRUE_SAMPLED_REPEATS
    sampled += [pair._replace(unlisted=True) for pair in rng.sample(sampled, len(sampled) // UNLISTED_EVERY)]
    for role, names in NEVER.items():
        stated += [negative(word, name) for word in words[role] if lexicon.read(word).listed for name in names]
    stated, sampled = ([pair for pair in pairs if barred.allows_pair(*pair.words)] for pairs in (stated, sampled))
    return stated, sampled


def teach(
    model: EntailmentModel, lexicon: Lexicon, learned: list[LabelledPair], excluded: Exclusions, seed: int
) -> EntailmentModel:
    """`learned` are the pairs that `model` was trained on. It keeps its answers on a sample of them."""
    rng = random.Random(seed)
    stated, sampled = gather(lexicon, learned, excluded, rng)
    data = featurise(model, lexicon, stated + sampled)
    repeats = repeats_by_error(model, data)
    repeats[: len(stated)] = torch.tensor(
        [TRUE_REPEATS if "hypernym" in pair.relations else FALSE_REPEATS for pair in stated]
    )
    rows = torch.repeat_interleave(repeats)
    replay = featurise(model, lexicon, telling_sample(learned, REPLAYED, rng))
    return fine_tune(model, data, rows, replay, steps=STEPS, batch_size=BATCH_SIZE, drift_weight=DRIFT_WEIGHT)
