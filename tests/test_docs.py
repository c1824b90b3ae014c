import json
import re
from pathlib import Path

import pytest

from benchmarks.soak import agree

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/entailment.md"])
def test_the_python_examples_run(page):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert "assert " in example
    exec(example, {})


def test_the_readme_shows_a_real_answer(client):
    path, shown = re.search(
        r"\$ curl '127.0.0.1:8000(.*?)'\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL
    ).groups()
    assert agree(client.get(path).json(), json.loads(shown))
