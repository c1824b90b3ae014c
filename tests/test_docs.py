import json
import re
import runpy
import sys
from pathlib import Path

import pytest
from spacy.util import is_package

from benchmarks.soak import agree

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PYTHON = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def snippets(page):
    """Ray's are left to test_ray.py, which keeps it from reporting usage and probing the network."""
    return "\n".join(code for code in PYTHON.findall(page.read_text()) if not re.search(r"\bray\b", code))


def skip_without_a_pipeline(code):
    if "en_core_web_sm" in code and not is_package("en_core_web_sm"):
        pytest.skip("run: python -m spacy download en_core_web_sm")


@pytest.mark.parametrize("page", list(filter(snippets, PAGES)), ids=lambda page: page.name)
def test_the_python_snippets_run(page, service, tmp_path, monkeypatch):
    """A page's snippets run in order, as one program."""
    monkeypatch.chdir(tmp_path)
    code = snippets(page)
    skip_without_a_pipeline(code)
    exec(compile(code.replace("http://127.0.0.1:8000", service()), page.name, "exec"), {"__name__": "__main__"})


def test_the_readme_shows_a_real_answer(client):
    path, shown = re.search(
        r"\$ curl '127.0.0.1:8000(.*?)'\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL
    ).groups()
    assert agree(client.get(path).json(), json.loads(shown))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)\s]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("example", "lines"),
    [
        ("sort_products", [r"Clothing & Shoes: .*denim jacket", r"Furniture: .*office chair"]),
        ("extend_norms", [r" +can_fly carries_people", r"falcon +0\.[5-9]\d +0\.[0-4]\d"]),
        ("explain_compounds", [r"couch potato: ", r"bread knife: knife .+ bread"]),
    ],
)
def test_the_examples_run(example, lines, capfd, monkeypatch):
    path = ROOT / "examples" / f"{example}.py"
    skip_without_a_pipeline(path.read_text())
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    printed = capfd.readouterr().out
    for line in lines:
        assert re.search(f"^{line}", printed, re.MULTILINE), printed
