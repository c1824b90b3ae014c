"""A bundle on disk: manifest.json, a safetensors file for each part, and a model card."""

import hashlib
import json
import shutil
import tempfile
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
from pydantic import Field, ValidationError
from torch import Tensor

from lexsem.models.config import Strict
from lexsem.models.errors import BundleError
from lexsem.models.runtime.network import Network
from lexsem.models.terms.annotations import Annotations
from lexsem.models.terms.encoder import Encoder
from lexsem.models.terms.extension import Extension
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.roles import RoleModel
from lexsem.models.terms.space import Space
from lexsem.models.terms.vectors import WordVectors

FORMAT = 2  # format 1 is the same, without the manifest's `fingerprint`
MANIFEST = "manifest.json"
CARD = "README.md"
SPACES = ("lexicon", "vectors")
# What a bundle of format 1 lacks, and borrows. Not the dictionary: its usual senses would change what a user taught.
LEXICON_PARTS = ("annotations", "roles")
SHIPPED = Path(str(files("lexsem.artifacts"))) / "default"
N = TypeVar("N", bound=Network[Any])


class Record(Strict):
    """What the manifest says of one part."""

    sha256: str = ""
    space: str | None = None  # the hash of the lexicon or vectors that a network was trained on
    preset: str = "default"
    seed: int = 0
    data: list[str] = Field([])
    scores: list[dict[str, Any]] = Field([])
    config: dict[str, Any] = Field({})


class Manifest(Strict):
    format: int
    parts: dict[str, Record]
    fingerprint: str = ""


@dataclass
class Bundle:
    records: dict[str, Record] = field(default_factory=dict)
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)
    folder: Path | None = None  # where it was read from, unless it is the shipped one

    @property
    def fingerprint(self) -> str:
        """A hash of all that decides an answer: each part's weights and its config."""
        parts = {name: (record.sha256, record.space, record.config) for name, record in self.records.items()}
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    @property
    def space_name(self) -> str:
        return "vectors" if "vectors" in self.records else "lexicon"

    def space(self, extension: Extension | None = None) -> Space:
        if self.space_name == "vectors":
            return WordVectors(self.tensors["vectors"]).eval()
        encoder = self.network("encoder", Encoder) if "encoder" in self.records else None
        annotations = Annotations.restore(self.checked("annotations")) if "annotations" in self.records else None
        roles = self.network("roles", RoleModel) if "roles" in self.records else None
        dictionary = Extension.restore(self.checked("dictionary")) if "dictionary" in self.records else None
        lexicon = Lexicon(self.tensors["lexicon"], encoder, annotations, roles and roles.eval(), dictionary)
        if extension:
            lexicon.extend(extension)
        return lexicon.eval()

    def only(self, *names: str) -> "Bundle":
        """The same bundle with those of these parts that it has, and no others."""
        records = {name: record for name, record in self.records.items() if name in names}
        return Bundle(records, {name: self.tensors[name] for name in records}, self.folder)

    def checked(self, name: str) -> dict[str, Tensor]:
        """A part's tensors, if they belong with this bundle's lexicon or vectors."""
        if name not in self.records:
            raise BundleError(f"{MANIFEST} lists no {name} part.")
        if self.records[name].space != self.records[self.space_name].sha256:
            raise BundleError(f"{name}.safetensors was trained on another {self.space_name}. Run `lexsem train all`.")
        return self.tensors[name]

    def network(self, name: str, kind: type[N]) -> N:
        tensors = self.checked(name)
        try:
            return kind.restore(self.records[name].config, tensors)
        except (ValidationError, KeyError, RuntimeError) as error:
            raise BundleError(f"{name}.safetensors does not fit its config in {MANIFEST}: {error}") from error

    def put(self, name: str, content: Network[Any] | dict[str, Tensor], record: Record) -> None:
        """Add or replace a part: a network, or plain tensors."""
        changes: dict[str, Any] = {} if name in SPACES else {"space": self.records[self.space_name].sha256}
        if not isinstance(content, dict):
            changes["config"] = content.config.model_dump(mode="json")
            content = content.tensors()
        changes["sha256"] = hashlib.sha256(safetensors.torch.save(content)).hexdigest()
        self.records[name], self.tensors[name] = record.model_copy(update=changes), content

    @classmethod
    def read(cls, folder: Path | str | None = None) -> "Bundle":
        """The tensors are copied into memory, so whatever then happens to the files leaves them whole."""
        source = Path(folder or SHIPPED)
        manifest = read_manifest(source / MANIFEST)
        bundle = cls(manifest.parts, folder=source.absolute() if folder else None)
        if manifest.format > 1 and manifest.fingerprint != bundle.fingerprint:
            raise BundleError(f"{source / MANIFEST} does not match its own fingerprint: it was edited or damaged.")
        if bundle.space_name not in bundle.records:
            raise BundleError(f"{source / MANIFEST} lists neither a lexicon nor vectors.")
        bundle.tensors = {name: read_part(source, name, record) for name, record in bundle.records.items()}
        if bundle.space_name == "lexicon" and not bundle.records.keys() >= set(LEXICON_PARTS):
            bundle.borrow_shipped_parts()
        return bundle

    def borrow_shipped_parts(self) -> None:
        """An older bundle takes each part that it lacks from the shipped one, if they have the same lexicon."""
        shipped = read_manifest(SHIPPED / MANIFEST).parts
        for name in LEXICON_PARTS:
            if name not in self.records and name in shipped and shipped[name].space == self.records["lexicon"].sha256:
                self.records[name], self.tensors[name] = shipped[name], read_part(SHIPPED, name, shipped[name])

    def write(self, folder: Path, card: str) -> None:
        """Write beside `folder` and rename, so that a failure leaves any old bundle whole."""
        check_target(folder)
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            for name, tensors in self.tensors.items():
                (new / f"{name}.safetensors").write_bytes(safetensors.torch.save(tensors))
            manifest = Manifest(format=FORMAT, parts=self.records, fingerprint=self.fingerprint)
            (new / MANIFEST).write_text(manifest.model_dump_json(), "utf-8")
            (new / CARD).write_text(card, "utf-8")
            try:
                if folder.exists():
                    folder.rename(old)
                new.rename(folder)
            finally:
                if old.exists() and not folder.exists():
                    shutil.move(old, folder)


def read_manifest(path: Path) -> Manifest:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise BundleError(f"{path} has format {content['format']}, and this lexsem reads {FORMAT}. Upgrade it.")
        return Manifest.model_validate(content)
    except OSError as error:
        raise BundleError(f"{path} cannot be read: {error.strerror}. Is this folder a bundle?") from error
    except (ValueError, KeyError, TypeError) as error:
        raise BundleError(f"{path} is not a bundle's manifest.") from error


def read_part(folder: Path, name: str, record: Record) -> dict[str, Tensor]:
    path = folder / f"{name}.safetensors"
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BundleError(f"{path} cannot be read: {error.strerror}.") from error
    if hashlib.sha256(content).hexdigest() != record.sha256:
        raise BundleError(f"{path} is not the file that {MANIFEST} lists: it is cut short, damaged or replaced.")
    return safetensors.torch.load(content)


def check_target(folder: Path) -> None:
    """Refuse to replace anything but an empty folder or a bundle's own files."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise BundleError(f"{folder} is a file. A bundle needs a folder.")
    names = {path.name for path in folder.iterdir()}
    if MANIFEST in names:
        names -= {MANIFEST, CARD, *(f"{part}.safetensors" for part in read_manifest(folder / MANIFEST).parts)}
    if names:
        raise BundleError(f"{folder} holds {min(names)}, which is not part of a bundle. Choose another folder.")
