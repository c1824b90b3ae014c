"""The public data sets: who made them, where they lie, and how they get there."""

import gzip
import hashlib
import os
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import pooch

from lexsem.models.errors import DataError

BASE_URL = "https://raw.githubusercontent.com"
UNSTATED = "not stated"


class DataSet(NamedTuple):
    """An entry in the model card."""

    title: str
    makers: str
    labelled_by: str
    terms: str
    trainable: bool = True  # False for one that only scores, so that no bundle's weights derive from it


DATA_SETS = {
    "wordnet": DataSet("WordNet 3.0", "Princeton University", "people", "WordNet 3.0 licence"),
    "wordfreq": DataSet("wordfreq's word list", "Robyn Speer", "counted by program", "CC BY-SA 4.0"),
    "labels": DataSet("The lists in training/labels", "this project", "a model", "MIT"),
    "visa": DataSet("VisA", "Silberer, Ferrari & Lapata 2013", "people", UNSTATED),
    "mcrae": DataSet("McRae feature norms", "McRae et al. 2005", "people", "non-commercial", trainable=False),
    "mcrae_x_things": DataSet("McRae x THINGS", "Oneata, Elliott & Frank 2025", "a model (GPT-4o)", UNSTATED),
    "gajbhiye": DataSet("Concept-property pairs", "Gajbhiye and colleagues", "a model (ChatGPT)", UNSTATED),
    "binder": DataSet("Binder ratings", "Binder et al. 2016", "people", UNSTATED, trainable=False),
    "brysbaert": DataSet("Concreteness ratings", "Brysbaert, Warriner & Kuperman 2014", "people", UNSTATED),
    "semsim_vissim": DataSet("SemSim and VisSim", "Silberer & Lapata 2014", "people", UNSTATED, trainable=False),
    "men": DataSet("MEN", "Bruni, Tran & Baroni 2014", "people", "CC BY 2.0"),
    "simlex999": DataSet("SimLex-999", "Hill, Reichart & Korhonen 2015", "people", UNSTATED, trainable=False),
    "hyperlex": DataSet("HyperLex", "Vulić et al. 2017", "scores by people, types from WordNet", UNSTATED),
    "hypernymysuite": DataSet(
        "WBLESS and BIBLESS", "Roller, Kiela & Nickel 2018", "people and WordNet", "CC BY-NC 4.0", trainable=False
    ),
    "lexrel": DataSet(
        "BLESS, EVALution, ROOT09 and CogALex-V",
        "Baroni & Lenci 2011; Santus et al. 2015, 2016; splits by Shwartz & Dagan 2016",
        "people, WordNet, ConceptNet",
        "hosts Apache-2.0 and CC0; another host says CC BY-NC 4.0",
        trainable=False,
    ),
    "semeval2018_task9": DataSet(
        "SemEval-2018 Task 9", "Camacho-Collados et al. 2018", "resources, checked by people", UNSTATED
    ),
    "tratz2011": DataSet(
        "Tratz compounds",
        "Tratz 2011; splits by Shwartz & Waterson 2018",
        "people",
        "not stated; a host says Apache-2.0",
    ),
    "semeval2013": DataSet("SemEval-2013 Task 4", "Hendrickx et al. 2013", "people", "the paper says public domain"),
    "semeval2010": DataSet("SemEval-2010 Task 9", "Butnariu et al. 2010", "people", "CC BY 3.0"),
    "shwartz2019_paraphrases": DataSet("Corpus paraphrases", "Shwartz 2019", "extracted by program", "Apache-2.0"),
    "shopify": DataSet("Shopify's product taxonomy", "Shopify", "people", "MIT"),
    "onet": DataSet("O*NET 27.0", "U.S. Department of Labor", "people", "CC BY 4.0"),
    "mesh": DataSet("MeSH", "U.S. National Library of Medicine; table by Himmelstein", "people", "the host says CC0"),
    "semcor": DataSet("SemCor 3.0", "Princeton University", "people", "any use, with its notice"),
    "wiktionary": DataSet("Wiktionary", "Wiktionary's contributors, through WikDict", "people", "CC BY-SA 3.0"),
    "mondo": DataSet("Mondo Disease Ontology", "The Monarch Initiative", "people", "CC BY 4.0"),
    "conceptnet": DataSet(
        "ConceptNet",
        "Speer et al.; selection by Li et al. 2016",
        "people",
        "the host states none; ConceptNet is CC BY-SA 4.0",
    ),
    "raganato": DataSet(
        "Sense-tagged documents", "Raganato, Camacho-Collados & Navigli 2017", "people", UNSTATED, trainable=False
    ),
    "wands": DataSet("WANDS shop queries", "Chen et al. 2022, Wayfair", "people", "MIT", trainable=False),
    "discriminatt": DataSet(
        "Discriminative attributes", "Krebs, Lenci & Paperno 2018", "people", "BSD-2-Clause", trainable=False
    ),
    "reddy2011": DataSet(
        "Compound literality", "Reddy, McCarthy & Manandhar 2011", "people", UNSTATED, trainable=False
    ),
}


class File(NamedTuple):
    """`origin` is `owner/repository/commit/path` on GitHub. With a `member`, it is a zip that holds the file."""

    name: str
    origin: str
    member: str
    sha256: str


def check_trainable(keys: list[str]) -> None:
    if barred := [data_set.title for key, data_set in DATA_SETS.items() if key in keys and not data_set.trainable]:
        raise DataError(f"A bundle may be scored on {' and '.join(barred)}, but not trained on it.")


def files() -> list[File]:
    return [File(*row) for row in split(Path(__file__).with_name("sources.tsv").read_text("utf-8"))[1:]]


def cache_folder() -> Path:
    cache = Path(os.environ.get("LEXSEM_CACHE") or pooch.os_cache("lexsem"))
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def folder() -> Path:
    return Path(os.environ.get("LEXSEM_DATA") or cache_folder() / "data")


def path(name: str) -> Path:
    found = folder() / name
    if not found.exists():
        command = "extract" if name.startswith("extracts/") else "fetch"
        raise DataError(f"{found} is missing. Run `lexsem data {command}`, or set LEXSEM_DATA to a folder that has it.")
    return found


def split(text: str, separator: str = "\t") -> list[list[str]]:
    return [line.split(separator) for line in text.splitlines() if line.strip()]


def rows(name: str, separator: str = "\t") -> list[list[str]]:
    content = path(name).read_bytes()
    return split((gzip.decompress(content) if name.endswith(".gz") else content).decode(), separator)


def spaced(word: str) -> str:
    return " ".join(word.replace("_", " ").split())


def fetch(
    into: Path | None = None, *, base_url: str = BASE_URL, wanted: list[File] | None = None, progress: bool = True
) -> Path:
    """Download what is missing or damaged, and return the folder. A file appears only if its checksum is right."""
    into = into or folder()
    with tempfile.TemporaryDirectory() as downloads:
        for file in files() if wanted is None else wanted:
            target, url = into / file.name, f"{base_url.rstrip('/')}/{file.origin}"
            if target.is_file() and pooch.file_hash(target) == file.sha256:
                continue
            try:
                download = Path(downloads, file.origin)
                if not download.exists():
                    download.parent.mkdir(parents=True, exist_ok=True)
                    pooch.HTTPDownloader(progressbar=progress)(url, str(download), None)
                content = member(download, file.member) if file.member else download.read_bytes()
                if (found := hashlib.sha256(content).hexdigest()) != file.sha256:
                    raise DataError(f"{file.name} from {url} has the checksum {found}, not {file.sha256}.")
                write_whole(target, content)
            except (OSError, KeyError, zipfile.BadZipFile) as error:
                raise DataError(f"Could not fetch {file.name} from {url}: {error}") from error
    return into


def write_whole(target: Path, content: bytes) -> None:
    """Write beside the target and rename, so that no reader finds half a file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.part")
    partial.write_bytes(content)
    partial.replace(target)


def member(archive: Path, name: str) -> bytes:
    with zipfile.ZipFile(archive) as opened:
        return opened.read(name)
