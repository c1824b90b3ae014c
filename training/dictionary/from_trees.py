"""The entries that public taxonomies give: goods, jobs, tools, software, and terms of medicine.

These trees file things by topic as well as by kind. So a phrase is a kind of its head noun, and the tree only tells
which sense of that is meant.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.text import key, stems
from lexsem.training.data import mondo, people, trees
from lexsem.training.data.sources import rows
from lexsem.training.dictionary.entries import Entry, frequency, kind_of, shortened

PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z'-]+(?: [A-Za-z][A-Za-z'-]+){0,2}")
RESTATED_TERM = re.compile(r"^[^.]{3,90}? (?:is|are|refers to|describes) (?=an? |the )")
GOODS = ("artifact.n.01", "matter.n.03", "plant_part.n.01", "plant.n.02")
ILL_HEALTH = "pathological_state.n.01"
# MeSH's trees in which a heading is a kind of the one above it, by a pattern for the root's name.
MESH_KINDS = {
    r".*Diseases.*|Neoplasms|Mental Disorders|Wounds and Injuries|Bacterial Infections.*": ILL_HEALTH,
    r".*(Chemicals|Compounds)|Amino Acids.*|Enzymes.*|Carbohydrates|Lipids|Hormones.*": "matter.n.03",
    r"Eukaryota|Bacteria|Viruses": "organism.n.01",
    r"Surgical Procedures.*|Therapeutics|Diagnosis": "act.n.02",
}
LEAST_FREQUENCY = 1.2  # Zipf, of a term of medicine or a tool
LEAST_JOB_FREQUENCY = 2.0
LEAST_SOURCES = 2  # of those from which O*NET has a job title
LEAST_OCCUPATIONS = 5  # that use a tool or a program


def singular(lexicon: Lexicon, name: str) -> str:
    """A heading in lower case, with its last word in the singular if the dictionary has that: `Coffee Tables`."""
    start, _, last = name.lower().rpartition(" ")
    entry = lexicon.find(last, POS_BITS["n"])[0]
    lemma = lexicon.forms[lexicon.on_host.lemma[lexicon.usual_candidates[entry, 0]]]
    return f"{start} {lemma if entry and last.endswith('s') else last}".strip()


def is_term(lexicon: Lexicon, name: str) -> bool:
    """Whether a name is a word or a compound of two nouns. An adjective and its noun seldom need an entry."""
    *modifiers, head = key(name).split(" ")
    if not PLAIN_NAME.fullmatch(name) or len(modifiers) > 1:
        return False
    parts = [lexicon.usual_part_of_speech(entry) for word in modifiers if (entry := lexicon.find(word)[0])]
    return POS_BITS["a"] not in parts and (not modifiers or bool(lexicon.find(head, POS_BITS["n"])[0]))


def goods(lexicon: Lexicon) -> Iterator[Entry]:
    for node in trees.shopify("train"):
        name = singular(lexicon, node.name)
        if " " in name and len(node.path) > 2 and is_term(lexicon, name):
            definition = f"{kind_of(name.split()[-1])}, sold among {node.path[-2].lower()}"
            yield Entry((name,), definition, "shopify", kinds=(name.split()[-1],), within=GOODS)


def is_job(lexicon: Lexicon, title: str) -> bool:
    """Whether a title would be taken for a person's. A `kiln burner` and a `lens generator` would not."""
    words = title.split()
    if not PLAIN_NAME.fullmatch(title) or len(words) > 2 or words[0].isupper():
        return False
    head = lexicon.find(words[-1], POS_BITS["n"])[0]
    usual = int(lexicon.rows(lexicon.usual_candidates[head, 0]))
    return people.sense_rows()["person.n.01"] in people.ancestors(usual) if head else len(words) == 1


def jobs(lexicon: Lexicon) -> Iterator[Entry]:
    sources = Counter[str]()
    for _, title, _, listed in rows("onet/alternate_titles.txt")[1:]:
        sources[title] += len(listed.split(","))
    for job in trees.occupations("train"):
        for title in job.titles:
            name = title.lower()
            is_common = sources[title] >= LEAST_SOURCES and frequency(name) >= LEAST_JOB_FREQUENCY
            if is_common and is_job(lexicon, title):
                kinds = (*name.split()[1:], "worker.n.01")
                yield Entry(
                    (name,),
                    f"a worker among {job.name.lower().removesuffix(', all other')}",
                    "onet",
                    kinds=kinds,
                    within=("person.n.01",),
                )


def widely_used(file: str) -> Iterator[tuple[str, str]]:
    """What several occupations work with, and its category."""
    codes, users = {job.code for job in trees.occupations("train")}, defaultdict[tuple[str, str], int](int)
    for code, example, _, category, *_ in rows(f"onet/{file}.txt")[1:]:
        users[example, category.lower()] += code in codes
    return (used for used, count in users.items() if count >= LEAST_OCCUPATIONS)


def tools(lexicon: Lexicon) -> Iterator[Entry]:
    for example, category in widely_used("tools_used"):
        name = singular(lexicon, example)
        if " " in name and is_term(lexicon, name) and frequency(name) >= LEAST_FREQUENCY:
            definition = f"{kind_of(name.split()[-1])}, counted among {category}"
            yield Entry((name,), definition, "onet", kinds=(name.split()[-1],), within=("artifact.n.01",))
    for example, category in widely_used("technology_skills"):
        if PLAIN_NAME.fullmatch(example) and " " in example and all(word[0].isupper() for word in example.split()):
            yield Entry((example,), kind_of(category), "onet", kinds=("software.n.01",))


def diseases() -> Iterator[Entry]:
    """Most of Mondo's are rare. Those that MeSH has too, or whose words are common, are kept."""
    headings = {spelling for node in trees.mesh("train") for spelling in spellings(node.name)}
    for disease in mondo.diseases():
        form = key(disease.name)
        is_common = form in headings or (frequency(form) >= LEAST_FREQUENCY and form.count(" ") < 2)
        if is_common and disease.definition and disease.parents and PLAIN_NAME.fullmatch(disease.name):
            kinds = (form.split()[-1], *disease.parents, "disease.n.01")
            definition = shortened(RESTATED_TERM.sub("", disease.definition))
            yield Entry((disease.name,), definition, "mondo", kinds=kinds, within=(ILL_HEALTH,))


def medical_terms(lexicon: Lexicon) -> Iterator[Entry]:
    for node in trees.mesh("train"):
        within = next((sense for root, sense in MESH_KINDS.items() if re.fullmatch(root, node.path[0])), None)
        name = singular(lexicon, node.name)
        if within and PLAIN_NAME.fullmatch(name) and name.count(" ") < 2 and frequency(name) >= LEAST_FREQUENCY:
            above = [
                singular(lexicon, heading) for heading in reversed(node.path[:-1]) if PLAIN_NAME.fullmatch(heading)
            ]
            above = [heading for heading in above if " and " not in heading]
            if above and not name.endswith("s"):
                kinds = (*name.split()[1:], *above)
                yield Entry((name,), kind_of(above[0]), "mesh", kinds=kinds, within=(within,))


def spellings(name: str) -> set[str]:
    """The forms that a heading may have as a term: `Arthritis, Juvenile` is `juvenile arthritis`."""
    forms = {key(name), key(" ".join(reversed(name.split(", "))))}
    return forms.union(*map(stems, forms))


@cache
def tested_forms() -> set[str]:
    """The names in the branches and the occupations that are kept for tests."""
    names = [node.name for node in trees.shopify("test") + trees.mesh("test")]
    for job in trees.occupations("test"):
        names += [job.name, *job.titles, *(title.partition(" (")[0] for title in job.titles)]
    return set().union(*map(spellings, names))
