"""Learn a table of feature norms, and predict them for words that it lacks: python examples/extend_norms.py

Needs the train extra. norms.csv is a small model-labelled table. Put your own in its place.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from lexsem import LexSem

NORMS = Path(__file__).with_name("norms.csv")
NEW_WORDS = ["falcon", "otter", "mango", "chisel", "kayak", "cargo plane"]

with TemporaryDirectory() as folder:
    bundle = Path(folder, "bundle")
    train = [sys.executable, "-m", "lexsem", "train", "attributes"]
    if status := subprocess.call([*train, "--norms", str(NORMS), "--out", str(bundle)]):
        sys.exit(status)
    values, names = LexSem.load(bundle).attribute_matrix(NEW_WORDS)

print(f"\n{'':12}", *names)
for word, row in zip(NEW_WORDS, values, strict=True):
    print(f"{word:12}", *(f"{value:{len(name)}.2f}" for name, value in zip(names, row, strict=True)))
