"""How often a glossary row with only a definition is placed right, and how long a large glossary takes to load."""

import csv
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch.nn import functional as F

from lexsem.models.engine import LexSem
from lexsem.models.glossary.genus import content_words
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data.labels import table

ROWS = 10_000
CATEGORIES = {  # the WordNet senses at the top of each
    "animal": "animal.n.01 microorganism.n.01",
    "plant": "plant.n.02 fungus.n.01 plant_part.n.01",
    "person": "person.n.01 spiritual_being.n.01 imaginary_being.n.01",
    "food": "food.n.01 food.n.02",
    "artifact": "artifact.n.01",
    "substance": "substance.n.01 substance.n.07",
    "body part": "body_part.n.01 cell.n.02 body_covering.n.01",
    "place": "location.n.01 geological_formation.n.01 body_of_water.n.01 land.n.04",
    "phenomenon": "process.n.06",
    "communication": "communication.n.02 language_unit.n.01",
    "knowledge": "cognition.n.01",
    "act or event": "event.n.01",
    "state or quality": "attribute.n.02",
    "group": "group.n.01",
    "measure": "measure.n.02",
    "possession": "possession.n.02",
    "relation": "mathematical_relation.n.01 magnitude_relation.n.01",
}


def made_up_names(count: int) -> list[str]:
    return [f"zq{number:05}" for number in range(count)]


def load(rows: Iterable[Sequence[str]]) -> LexSem:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "glossary.csv")
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("term", "definition"), *rows])
        return LexSem.load(device="cpu", glossary=path)


def placement(plain: Lexicon) -> None:
    terms, definitions, labels = zip(*table("definitions_test"), strict=True)
    names, right = made_up_names(len(terms)), [set(label.split(", ")) for label in labels]
    rows = zip(names, definitions, strict=True)  # one with no known word would be refused, and counts as wrong
    accepted = [(name, text) for name, text in rows if any(plain.find(word)[0] for word in content_words(text))]
    lexicon = load(accepted).networks.space
    assert isinstance(lexicon, Lexicon)
    tops = [torch.tensor([lexicon.sense_ids.index(top) for top in ids.split()]) for ids in CATEGORIES.values()]
    members = torch.stack([torch.isin(lexicon.taxonomy.above, top).any(1) for top in tops])  # (categories, senses)
    stored = len(lexicon.codes)
    stored_members = (among[:stored].nonzero()[:, 0] for among in members)
    centres = F.normalize(torch.stack([lexicon.sense_vectors(senses).mean(0) for senses in stored_members]))
    is_right = torch.tensor([[category in labelled for category in CATEGORIES] for labelled in right])
    is_accepted = torch.tensor([name in lexicon.index for name in names])
    for title, texts, counted in (
        ("by its definition", names, is_accepted),
        ("by its real name alone", terms, torch.tensor(True)),
    ):
        read = lexicon.terms(texts, "noun")
        by_ancestors = (members[:, read.rows[:, 0]].T & is_right).any(1).mul(counted).float().mean()
        by_vector = (
            is_right.gather(1, (read.vectors @ centres.T).argmax(1, keepdim=True))[:, 0].mul(counted).float().mean()
        )
        print(f"A term {title}: ancestors right {by_ancestors:.3f}, vector right {by_vector:.3f}")
    [(commonest, count)] = Counter(category for labelled in right for category in labelled).most_common(1)
    print(f"Always {commonest}: {count / len(terms):.3f}, of {len(terms)} terms")


def loading(lexicon: Lexicon) -> None:
    nouns = [gloss for name, gloss in zip(lexicon.sense_ids, lexicon.definitions, strict=True) if ".n." in name]
    definitions = random.Random(0).sample([gloss for gloss in nouns if len(content_words(gloss)) > 3], ROWS)
    start = time.process_time()
    load(zip(made_up_names(ROWS), definitions, strict=True))
    print(f"An engine with {ROWS:,} definitions loads in {time.process_time() - start:.1f} s of CPU time")


if __name__ == "__main__":
    shipped = LexSem.load(device="cpu").networks.space
    assert isinstance(shipped, Lexicon)
    placement(shipped)
    loading(shipped)
