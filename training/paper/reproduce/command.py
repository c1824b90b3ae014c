"""Run one paper's experiment for each seed, and write what was asked for."""

import os
from pathlib import Path
from typing import Literal

import msgspec
import torch

from lexsem.models.bundle import Bundle, Record
from lexsem.models.errors import InputError
from lexsem.training.paper import vectors
from lexsem.training.paper.reproduce import paraphrase, word2attr
from lexsem.training.paper.reproduce.report import Report
from lexsem.training.recipe import Run

Paper = Literal["word2attr", "paraphrase"]


def reproduce(paper: Paper, file: Path, *, seeds: int = 1, json: Path | None = None, plot: Path | None = None) -> str:
    """The tables, as Markdown. Everything that can be refused is refused before any training."""
    if seeds < 1:
        raise InputError(f"--seeds must be at least 1, and is {seeds}.")
    if plot and paper != "paraphrase":
        raise InputError("--plot draws Figure 2 of the paraphrase paper. The word2attr paper has no plot.")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot takes a .png, .svg or .pdf file, and got {plot}.")
    for path in filter(None, (json, plot)):
        if path.is_dir() or not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"{path} cannot be written. Name a file in a folder that exists and is writable.")
    bundle = Bundle({"vectors": Record()}, {"vectors": vectors.read(file)})
    experiment = word2attr if paper == "word2attr" else paraphrase
    findings = []
    for seed in range(seeds):
        torch.manual_seed(seed)
        findings.append(experiment.findings(Run(bundle, "paper", seed)))
    report = Report(findings, experiment.PUBLISHED, experiment.HEADLINE)
    if json:
        content = {"paper": paper, "vectors": file.name, **report.json()}
        json.write_bytes(msgspec.json.format(msgspec.json.encode(content)))
    if plot:
        paraphrase.draw(report, plot)
    return report.markdown()
