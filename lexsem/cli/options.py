"""The options that several subcommands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Artifacts = Annotated[Path | None, Option(metavar="DIR", help="A bundle's folder, in place of the shipped one.")]
Glossary = Annotated[Path | None, Option(metavar="FILE", envvar="LEXSEM_GLOSSARY", help="A table of your own terms.")]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The worksheet of an xlsx file.")]
Encoding = Annotated[str, Option(metavar="NAME", help="Of a text file. auto finds Unicode and Windows-1252.")]
