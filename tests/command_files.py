"""Files for the command to read, and readers of what it writes."""

import csv
import json
from pathlib import Path

WORDS = ["café", "nan", "007", "nuts, bolts", "word"]
LIST = "".join(f"{word}\n" for word in WORDS)
TABLE = 'id,word\n1,café\n2,nan\n3,007\n4,"nuts, bolts"\n5,word\n'


def save(content, name="in.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def lines(out):
    return [json.loads(line) for line in out.split("\n")[:-1]]


def asked(out):
    """Each row's terms, or its error's code."""
    return ["+".join(t["text"] for t in row["terms"]) if "terms" in row else row["error"]["code"] for row in lines(out)]


def table(name="out.csv", **dialect):
    with open(name, encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream, **dialect))
