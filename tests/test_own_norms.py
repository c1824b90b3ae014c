import csv

import pytest
import torch

from lexsem import LexSem
from lexsem.cli import questions
from lexsem.models.errors import DataError
from lexsem.training.pipeline import adapt
from lexsem.training.user.norms import NormsFile, read_norms, train

GROUPS = {
    "Has plumage": "sparrow robin eagle owl duck goose pigeon swan",
    "goes on roads": "car bus truck van taxi motorcycle jeep ambulance",
    "is_eaten": "apple pear bread cheese carrot soup pie banana",
}
PAIRS = [(word, name) for name, words in GROUPS.items() for word in words.split()]
LONG = "concept,attribute\n" + "".join(f"{word},{name}\n" for word, name in PAIRS)


def wide(yes, no):
    rows = (",".join([word, *(yes if name == own else no for name in GROUPS)]) for word, own in PAIRS)
    return "\n".join([",".join(["Word", *GROUPS]), *rows])


def train_own_norms(file, out):
    return adapt("attributes", out, lambda run: train(run, file))


@pytest.fixture
def file(tmp_path):
    def write(content, **options):
        (tmp_path / "norms.csv").write_text(content, "utf-8")
        return NormsFile(tmp_path / "norms.csv", **options)

    return write


@pytest.mark.parametrize(
    "content",
    [
        wide("1", "0"),
        wide("x", ""),
        wide("TRUE", "FALSE"),
        wide("1", "0").removeprefix("Word"),
        LONG + "CAR,Goes_on_roads",
    ],
)
def test_long_and_wide_forms_agree(file, content):
    expected, found = read_norms(file(LONG)), read_norms(file(content))
    assert (list(found.concepts), found.types) == (list(expected.concepts), expected.types)
    assert torch.equal(found.values, expected.values)


def test_a_gap_is_unknown_only_among_spelled_out_ratings(file):
    assert read_norms(file(wide("5", "0") + "\nzebra,NA,,2")).values[-1].isnan().tolist() == [True, True, False]
    assert read_norms(file(wide("5", "") + "\nzebra,,,2")).values[-1].tolist() == [0, 0, 2]


def test_columns_can_be_named(file):
    norms = read_norms(file("item,says,n,kind\ncat,purrs,9,sound\ncat,purrs,5,sound", concept_column="Item",
                            attribute_column="says", value_column="n", type_column="kind"))  # fmt: skip
    assert (norms.types, norms.values.tolist()) == ({"purrs": "sound"}, [[7]])
    content = "id,word,a,b,c,d,note\n401,cat,1,2,3,4,pet"
    assert list(read_norms(file(content, attribute_columns="a:b, d")).types) == ["a", "b", "d"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "cat,", "row 26: the attribute is empty"),
        ("concept,attribute,value\ncat,purrs,", "row 2: the value is missing"),
        ("word,a,b,note\ncat,1,2,pet", "row 2: 'pet' under 'note' is not a number. .* --attribute-columns"),
        ("id,word,a,b\n401,cat,1,2", "'id' has far larger numbers"),
        ("word,a,A\ncat,1,2", "two columns named 'a'"),
        ("concept,attribute\ncat,purrs\ndog,barks", "at least 10"),
        (LONG + "cat.n.99,purrs", "row 26: There is no sense"),
        (wide("1", "0") + "\nTotal,8,8,8", "row 26: it looks like a summary"),
        ("concept,value\ncat,1", "no column named attribute"),
        (wide("1", "1"), "the same of every concept"),
    ],
)
def test_an_unusable_table_says_why(file, tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        train_own_norms(file(content), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("content", "scale"), [(LONG + "xqzzy,is_eaten", None), (wide("6", "1"), (1, 6))])
def test_a_bundle_serves_the_users_names_for_new_words(
    file, tmp_path, engine, monkeypatch, caplog, command, content, scale
):
    caplog.set_level("INFO")
    for variable in ("LEXSEM_DATA", "LEXSEM_WORDNET"):
        monkeypatch.setenv(variable, str(tmp_path / "nowhere"))
    scores = train_own_norms(file(content), tmp_path / "out")
    assert scores[0].value > 0.9
    assert ("'xqzzy' (row 26)" in caplog.text) == ("xqzzy" in content)
    own = LexSem.load(tmp_path / "out", device="cpu")
    assert [a.attributes[0].name for a in own.attributes(["heron", "minibus", "peach"], top_k=1)] == list(GROUPS)
    assert own.info()["attribute_scale"] == scale
    assert ("Pearson's r on unseen concepts" in caplog.text) == bool(scale)
    monkeypatch.setattr(questions, "load", lambda *_: own)
    [heron] = csv.DictReader(command("matrix heron --format csv")[1].splitlines())
    low, high = scale or (0, 1)
    assert [float(heron[name]) for name in GROUPS] == pytest.approx([high, low, low], abs=0.4 * (high - low))
    first = next(iter(GROUPS))
    [some] = csv.DictReader(command(f"matrix heron --format csv --candidates '{first},text'")[1].splitlines())
    assert some[first] == heron[first]
    assert float(some["text"]) < 0.5
    [asked] = own.attributes(["heron"], candidates=[first, "has a long beak", "is a vehicle"])
    assert [found.score > 0.5 for found in asked.attributes] == [True, True, False]
    [found] = own.search([f"{first}, is black"])
    assert {"crow", "raven", "blackbird"} & {match.name for match in found.matches}
    assert own.similarity([("horse", "zebra")])[0].semantic == pytest.approx(
        engine.similarity([("horse", "zebra")])[0].semantic, abs=0.002
    )
