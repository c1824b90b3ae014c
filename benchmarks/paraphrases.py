"""The served paraphraser beside its teacher: speed, attested precision, and the dial's curve.

OMP_NUM_THREADS=1 python -m benchmarks.paraphrases [BUNDLE]

It needs the data sets, and tunes the teacher unless `lexsem train paraphrase` has cached it.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from benchmarks.peers import rates
from lexsem import LexSem
from lexsem.training.card import table
from lexsem.training.data import compounds
from lexsem.training.data.compounds import Compound
from lexsem.training.evaluation import semeval
from lexsem.training.evaluation.compounds import DIAL, outputs, specific_share
from lexsem.training.paraphrase import evidence
from lexsem.training.paraphrase.teacher import MODEL, encoded

PEER = MODEL


def peer(asked: Sequence[Compound]) -> object:
    """The tuned teacher, as a user of transformers would run it."""
    tokenizer, model, _ = evidence.teacher().tuned
    return model.generate(**encoded(tokenizer, asked), num_beams=10, num_return_sequences=10, max_new_tokens=6)


def speed(engine: LexSem) -> str:
    asked = [row[:2] for row in compounds.tratz("coarse", "random", "test")]
    systems: dict[str, tuple[Callable[[Sequence[Compound]], object], int]] = {
        "lexsem": (engine.paraphrase, len(asked)),
        "teacher, transformers' generate with 10 beams": (peer, 32),
        "teacher, our tree search": (evidence.teacher().search, 128),
    }
    speeds = rates(*((count, partial(system, asked[:count])) for system, count in systems.values()))
    rows = [(name, f"{found:,.1f}", f"{speeds[0] / found:,.0f}") for name, found in zip(systems, speeds, strict=True)]
    return table(["System", "Compounds/s", "lexsem is faster by"], rows)


def precision(engine: LexSem) -> str:
    gold = compounds.unseen_compounds()
    taught = {
        compound: [f"{compound[1]} {filler} {compound[0]}" for filler in fillers]
        for compound, fillers in zip(gold, evidence.teacher().label(list(gold)), strict=True)
    }
    systems = {"lexsem": outputs(engine, gold, w_l=0, top_k=50), "teacher": taught}
    rows = [(name, *(semeval.attested_precision(found, gold, k) for k in (1, 5))) for name, found in systems.items()]
    return table(["System", "Attested P@1", "P@5"], rows)


def curve(engine: LexSem) -> str:
    asked = list(compounds.unseen_compounds())
    rows = []
    for w_l in DIAL:
        listed = outputs(engine, asked, w_l=w_l, top_k=3)
        patterns = [semeval.pattern(text, compound) for compound, texts in listed.items() for text in texts]
        vague = fmean(bool({"related", "relates", "associated"} & set(pattern)) for pattern in patterns)
        rows.append((f"{w_l:g}", f"{specific_share(engine, asked, w_l):.0%}", f"{vague:.0%}", len(set(patterns))))
    return table(["w_l", "Specific", "Related or associated", "Distinct templates"], rows)


if __name__ == "__main__":
    loaded = LexSem.load(*sys.argv[1:], device="cpu")
    print(speed(loaded), precision(loaded), curve(loaded), sep="\n\n")
