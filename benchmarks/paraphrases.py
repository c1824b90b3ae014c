"""The served paraphraser: its agreement with labels that it never learned from, and how its answers vary with w_l.

OMP_NUM_THREADS=1 python -m benchmarks.paraphrases [BUNDLE]

It needs the data sets.
"""

import sys
from statistics import fmean

from lexsem import LexSem
from lexsem.models.api.results import Paraphrases
from lexsem.training.card import table
from lexsem.training.data import compounds
from lexsem.training.evaluation import semeval
from lexsem.training.evaluation.compounds import W_L_VALUES, outputs, specific_share
from lexsem.training.paraphrase import single_compounds
from lexsem.training.paraphrase.fillers import written


def family(name: str) -> str:
    return written(name).family or name


def agreement(engine: LexSem) -> str:
    rows = [row for row in single_compounds.read(development=True) if not row.is_plain_adjective]

    def share(w_l: float, column: str) -> float:
        answers = engine.paraphrase([row.compound for row in rows], w_l=w_l, top_k=1)
        firsts = (answer.paraphrases if isinstance(answer, Paraphrases) else [] for answer in answers)
        return fmean(
            any(family(found.template) in map(family, getattr(row, column)) for found in first)
            for row, first in zip(rows, firsts, strict=True)
        )

    measures = [(w_l, column, share(w_l, column)) for w_l, column in ((0, "specific"), (0, "wrong"), (1, "general"))]
    return table(["w_l", "Labelled as", f"First paraphrases of {len(rows)} compounds"], measures)


def curve(engine: LexSem) -> str:
    asked = list(compounds.unseen_compounds())
    rows = []
    for w_l in W_L_VALUES:
        listed = outputs(engine, asked, w_l=w_l, top_k=3)
        patterns = {semeval.pattern(text, compound) for compound, texts in listed.items() for text in texts}
        rows.append((f"{w_l:g}", f"{specific_share(engine, asked, w_l):.1%}", len(patterns)))
    return table(["w_l", "Specific", "Distinct templates"], rows)


if __name__ == "__main__":
    loaded = LexSem.load(*sys.argv[1:], device="cpu")
    print(agreement(loaded), curve(loaded), sep="\n\n")
