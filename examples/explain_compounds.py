"""Explain the noun compounds in a text: python examples/explain_compounds.py [FILE]

Needs the spacy extra, and: python -m spacy download en_core_web_sm
"""

import sys
from pathlib import Path

import spacy

TEXT = """My brother, a couch potato, left the bread knife beside the carrot cake. On the morning train he read about
storm damage at the shoe factory, and about a new malaria vaccine."""

nlp = spacy.load("en_core_web_sm")
nlp.add_pipe("lexsem", config={"attributes": None, "hypernyms": None, "paraphrase": {"w_l": 0, "top_k": 1}})
doc = nlp(Path(sys.argv[1]).read_text(encoding="utf-8-sig") if sys.argv[1:] else TEXT)

for span in doc.spans["compounds"]:
    compound = span._.lexsem
    is_idiom = compound["literal"] < 0.5 and compound["definition"]
    meaning = compound["definition"] if is_idiom else next(iter(compound["paraphrases"]))
    print(f"{compound['modifier']} {compound['head']}: {meaning}")
