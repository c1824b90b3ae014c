import subprocess
import sys

import pytest

from lexsem import cli


def test_the_command_loads_no_heavy_module_until_it_needs_one():
    program = (
        "import sys, lexsem.cli; print(sorted({'torch', 'fastapi', 'httpx', 'numpy', 'rich'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train attributes --pairs pairs.csv --out new", "--pairs goes with `train entailment`"),
        ("train attributes --value-column x --out new", "--norms"),
        ("train entailment --vectors words.vec --out new", "train all --vectors"),
        ("train entailment --pairs absent.csv --out new", "absent.csv cannot be read"),
        ("train attributes --out .", "notes.txt, which is not part of a bundle"),
        ("evaluate --artifacts absent", "Is this folder a bundle"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(arguments, message, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("mine")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["lexsem", *arguments.split()])
    with pytest.raises(SystemExit, match=message):
        cli.main()
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
