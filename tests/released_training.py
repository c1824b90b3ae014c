"""Run by test_released_bundles.py, with the released lexsem on the path: trains one bundle of each kind.

The recipes, the networks' shapes and the files are the release's own. Only the data and the epochs are cut down.
Each bundle goes into a folder of the working directory, and its answers into answers.json.
"""

import json
import re
import sys
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

# The release needs little of these here. With stand-ins, it still runs once they change or leave our dependencies.
REPLACED = ["chardet", "msgspec", "openpyxl", "orjson", "pooch", "tokenizers", "wordfreq"]

MEMBERS = {
    "bird": ["sparrow", "robin", "eagle", "owl", "duck", "goose", "pigeon", "swan"],
    "vehicle": ["car", "bus", "truck", "van", "taxi", "motorcycle", "jeep", "ambulance"],
    "food": ["apple", "pear", "bread", "cheese", "carrot", "soup", "pie", "banana"],
}
KIND = {word: kind for kind, words in MEMBERS.items() for word in words}
ATTRIBUTE = {"bird": "has_plumage", "vehicle": "goes_on_roads", "food": "is_eaten"}
RELATION = {"bird": "purpose", "vehicle": "containment", "food": "objective"}
TEMPLATES = {"bird": ["H for M", "H that holds M"], "vehicle": ["H in M", "H that fits M"], "food": ["H of M"]}
HEADS = ["box", "cage", "shop"]
VALVES = {"gate valve": "valve that closes by lowering a gate", "ball valve": "valve in which a ball turns"}
WORDS = [*list(KIND)[::3], "heron", "minibus", "peach"]  # no table has the last three

EVERY_TASK = [
    ("attributes", WORDS, {"threshold": 0}),
    ("entailment", [[word, kind] for word in WORDS for kind in MEMBERS], {}),
    ("hypernyms", WORDS, {"threshold": 0, "top_k": 3}),
    ("similarity", [[word, "owl"] for word in WORDS], {}),
    ("paraphrase", [f"{word} box" for word in WORDS], {"threshold": 0}),
]
QUESTIONS = {
    "norms": [("attributes", [*WORDS, "electric minibus"], {"threshold": 0})],
    "ratings": [("attributes", WORDS, {"threshold": 0})],
    "pairs": [("entailment", [[word, "garage"] for word in WORDS], {})],
    "compounds": [("paraphrase", list(VALVES), {"top_k": 1})],
    "paper": EVERY_TASK,
    "vectors": EVERY_TASK,
}


class WordPieceTokenizer:
    """BERT's tokenizer for ASCII, behind the methods that the release calls and tokenizers 1.0 dropped."""

    def __init__(self, ids):
        self.ids, self.token_to_id = ids, ids.get

    def split(self, word):
        found, start = [], 0
        while start < len(word):
            prefix = "##" if start else ""
            end = next((end for end in range(len(word), start, -1) if prefix + word[start:end] in self.ids), None)
            if end is None:
                return [self.ids["[UNK]"]]
            found.append(self.ids[prefix + word[start:end]])
            start = end
        return found

    def encode_batch_fast(self, texts):
        sentences = (re.findall(r"[a-z0-9]+|\S", text.lower()) for text in texts)
        return [SimpleNamespace(ids=[piece for word in words for piece in self.split(word)]) for words in sentences]


def replace_libraries():
    import gensim  # noqa: F401 (first, since it imports some of the real ones)

    sys.modules.update({name: MagicMock() for name in REPLACED})
    sys.modules["orjson"].loads = json.loads
    sys.modules["tokenizers"].Tokenizer = WordPieceTokenizer
    sys.modules["tokenizers"].models.WordPiece = lambda ids, unk_token: ids


def shrink_training():
    """Put a few dozen rows in the place of each public data set."""
    from lexsem.training import pipeline, word2attr
    from lexsem.training.data import compounds, norms, pairs
    from lexsem.training.data.exclusions import Exclusions
    from lexsem.training.entailment import hypernyms, own_pairs
    from lexsem.training.paraphrase import own_compounds, paper, templates

    word2attr.held_out = paper.held_out = hypernyms.held_out_from_pairs = Exclusions
    pipeline.evaluate = lambda engine: {}

    concepts = [SimpleNamespace(word=w, hint=None, category=k, attributes={ATTRIBUTE[k]}) for w, k in KIND.items()]
    norms.visa, norms.visa_groups = lambda: concepts, lambda: dict.fromkeys(ATTRIBUTE.values(), "behaviour")
    word2attr.HELD_OUT_CONCEPTS = 3

    related = [(word, kind, "hypernym" if KIND[word] == kind else "unrelated") for word in KIND for kind in MEMBERS]
    pairs.hyperlex = lambda split, part: [pairs.Pair(*row) for row in related]
    named = [(word, [kind]) for word, kind in KIND.items()]
    hypernyms.named_kinds = lambda excluded: (named + [(word, [word]) for word in KIND], named * 3)

    labelled = [compounds.Labelled(word, head, RELATION[kind]) for word, kind in KIND.items() for head in HEADS]
    compounds.tratz = lambda grain, split, part: labelled
    templates.training_paraphrases = lambda run: {row[:2]: Counter(TEMPLATES[KIND[row[0]]]) for row in labelled}
    paper.fit = lambda *arguments, fit=paper.fit, **options: fit(*arguments, **options | {"epochs": 8})

    kept = [own_pairs.Claim(word, kind, own_pairs.KIND) for word, kind, _ in related]
    own_pairs.reminders = lambda run, lexicon, judge: own_pairs.examples(judge, lexicon, kept)
    own_pairs.fit = lambda *arguments, fit=own_pairs.fit, **options: fit(*arguments, **options | {"epochs": 1})
    own_compounds.LEAST_STEPS, own_compounds.REHEARSED = 40, 100


def write_table(name, header, rows):
    path = Path(f"{name}.csv")
    path.write_text("\n".join([header, *(",".join(row) for row in rows)]))
    return path


def write_vectors():
    """Random vectors in GloVe's format, with each word near its kind."""
    rng = np.random.default_rng(0)
    others = [*MEMBERS, *HEADS, *RELATION.values(), "water", "air", "person", "time"]
    vectors = {word: rng.normal(size=16) for word in others}
    kinds = KIND | dict(zip(WORDS[-3:], MEMBERS, strict=True))
    vectors |= {word: vectors[kind] + rng.normal(size=16) / 2 for word, kind in kinds.items()}
    path = Path("vectors.txt")
    path.write_text("".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items()))
    return path


def train_bundles():
    from lexsem.training.attributes import own_norms
    from lexsem.training.entailment import own_pairs
    from lexsem.training.paraphrase import own_compounds
    from lexsem.training.pipeline import adapt, train

    norms = write_table("norms", "concept,attribute", [(word, ATTRIBUTE[kind]) for word, kind in KIND.items()])
    rated = [(word, *("6" if kind == own else "1" for kind in ATTRIBUTE)) for word, own in KIND.items()]
    ratings = write_table("ratings", ",".join(["word", *ATTRIBUTE.values()]), rated)
    in_garage = [(word, "garage", "yes" if kind == "vehicle" else "no") for word, kind in KIND.items()]
    pairs = write_table("pairs", "word1,word2,label", in_garage)
    compounds = write_table("compounds", "compound,paraphrase", VALVES.items())

    for table in norms, ratings:
        adapt("attributes", Path(table.stem), partial(own_norms.train, file=own_norms.NormsFile(table)), device="cpu")
    adapt("entailment", Path("pairs"), partial(own_pairs.train, path=pairs), device="cpu")
    adapt("paraphrase", Path("compounds"), partial(own_compounds.train, path=compounds), device="cpu")
    train("all", Path("paper"), preset="paper", device="cpu")
    train("all", Path("vectors"), vector_file=write_vectors(), device="cpu")


def record_answers():
    import lexsem

    recorded = {"package": lexsem.__file__}
    for name, questions in QUESTIONS.items():
        engine = lexsem.LexSem.load(name, device="cpu")
        recorded[name] = [
            [task, items, options, [asdict(answer) for answer in getattr(engine, task)(items, **options)]]
            for task, items, options in questions
        ]
    Path("answers.json").write_text(json.dumps(recorded))


if __name__ == "__main__":
    replace_libraries()
    shrink_training()
    train_bundles()
    record_answers()
