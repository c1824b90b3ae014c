"""/classify. No label file holds these texts."""

import csv
import random
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

from lexsem import Failure, InputError
from lexsem.models.retrieval import sorting
from lexsem.training.data import trees

SHOP = ["Footwear", "Small Kitchen Appliances", "Beer, Wine & Spirits", "Pet Supplies", "Pantry", "Power Tools"]
PRODUCTS = {
    "Tarnwick men's suede chukka boots, tan, UK 9": "Footwear",
    "1.7L glass rapid-boil kettle w/ blue LED": "Small Kitchen Appliances",
    "GLENMORRAY 12YR SINGLE MALT 70CL": "Beer, Wine & Spirits",
    "sisal scratching post for kittens": "Pet Supplies",
    "2 cups dried red lentils, rinsed": "Pantry",
    "Voltrak VK-2210 18V brushless jigsaw (body only)": "Power Tools",
}


def best(engine, text, labels):
    [answer] = engine.classify([text], labels)
    return next((label.name for label in answer.labels), None)


def test_real_text_finds_its_label(engine):
    assert {text: best(engine, text, SHOP) for text in PRODUCTS} == PRODUCTS


@pytest.mark.parametrize(
    ("text", "lemma"),
    [
        ("Set of 4 Stoneware Mugs With Cat Print, Dishwasher Safe", "mug"),
        ("3 ripe plantains, thickly sliced", "plantain"),
        ("2 shallots, minced", "shallot"),
        ("Senior Accountant II - Remote (EST)", "accountant"),
    ],
)
def test_terms_shows_what_the_text_names(engine, text, lemma):
    [term] = engine.classify([text], SHOP)[0].terms
    assert (term.text, term.lemma) == (text, lemma)


@pytest.mark.parametrize(
    ("text", "labels", "expected"),
    [
        ("feather teaser wand for kittens", ["Pets", "Pets > Cats > Toys", "Pets > Dogs > Toys", "Kids > Toys"], 1),
        ("honeycrisp apples 3 lb bag", ["Food", "Fruit", "Hardware"], 1),
        ("claw hammer 20 oz", ["food", "non-food"], 1),
        ("smoked gouda, 200 g", ["food", "non-food"], 0),
        pytest.param(
            *("smoked gouda wedge", ["food", "non-food"], 0),
            marks=pytest.mark.xfail(strict=True, reason="its head is taken for the shape, and not the cheese"),
        ),
        ("spiced rum 1L", ["Alcoholic drinks", "Non-alcoholic drinks"], 0),
        ("cloudy lemonade 330ml can", ["Alcoholic drinks", "Non-alcoholic drinks"], 1),
        ("non-alcoholic pale ale", ["Alcoholic drinks", "Non-alcoholic drinks"], 1),
        ("ceramic non-stick skillet", ["Non-stick Pans", "Walking Sticks"], 0),
        ("tenor trombone", ["Dairy & Eggs", "Shoes", "Other"], 2),
        ("half a dozen duck eggs", ["Dairy & Eggs", "Shoes", "Other"], 0),
        ("gaming laptop", ["Food > Milk > Non-Dairy", "Food > Milk > Dairy", "Computers"], 2),
        ("senior C# developer", ["C", "C#", "Python"], 1),
        ("ICU staff nurse, nights", ["Healthcare", "Engineering", "Sales", "Legal"], 0),
    ],
)
def test_labels_are_read_as_people_write_them(engine, text, labels, expected):
    assert best(engine, text, labels) == labels[expected]


BY_TOPIC = pytest.mark.xfail(strict=True, reason="a label may be a department, so what goes with a kind passes too")


@pytest.mark.parametrize(
    ("kind", "members", "others"),
    [
        ("food", ["smoked sprats", "3 russet apples", "pumpernickel 500g"], ["drain unblocker", "wiper blades"]),
        ("vehicles", ["1998 tipper lorry", "bobsleigh", "hovercraft"], ["doorbell", "gherkin"]),
        ("clothing", ["quilted anorak", "sarong", "corduroy breeches"], ["teapot", "lurcher"]),
        pytest.param("vehicles", [], ["bus timetable"], marks=BY_TOPIC),
        pytest.param("clothing", [], ["coat hanger"], marks=BY_TOPIC),
    ],
)
@pytest.mark.parametrize("rest", ["Other", "non-{}"])
def test_one_broad_kind_is_told_from_all_else(engine, kind, members, others, rest):
    labels = [kind, rest.format(kind)]
    assert [text for text in members + others if best(engine, text, labels) == kind] == members


@pytest.mark.parametrize("text", ["annual boiler insurance", "xqzzy wvpt", "\u72ac", "!!!"])
def test_the_list_is_empty_if_no_label_fits(engine, text):
    assert best(engine, text, ["Footwear", "Cheese", "Guitars"]) is None


@pytest.mark.parametrize("more", [{"description": "screws, nails and bolts"}, {"examples": ["wood screw", "hex bolt"]}])
def test_a_description_or_examples_give_a_label_its_meaning(engine, more):
    labels = [{"name": "Bay 7", **more}, {"name": "Bay 9", "examples": ["emulsion paint", "wood varnish"]}]
    assert best(engine, "M6 zinc coach bolts x50", labels) == "Bay 7"


def test_scores_share_one_whatever_the_labels_order(engine):
    rng = random.Random(0)
    expected = engine.classify(list(PRODUCTS), SHOP, threshold=0)
    for one, other in zip(
        expected, engine.classify(list(PRODUCTS), rng.sample(SHOP * 2, 12), threshold=0), strict=True
    ):
        assert len(other.labels) == len(SHOP)
        assert 0.5 < sum(label.score for label in one.labels) <= 1.003
        assert [label.score for label in one.labels] == pytest.approx(
            [label.score for label in other.labels], abs=0.002
        )


def test_labels_are_prepared_once_across_calls_and_options(engine, monkeypatch):
    labels, prepared, embed = ["Hats", "Scarves", "Mittens"], [], sorting.embed_labels
    monkeypatch.setattr(
        sorting, "embed_labels", lambda reader, some, known: (prepared.extend(some), embed(reader, some, known))
    )
    engine.classify(["wool beanie"] * 600, labels)
    engine.classify(["silk foulard"], list(labels), top_k=2)
    assert len(prepared) == len(labels)


def test_a_large_taxonomy_of_unseen_paths(data, engine):
    paths = [" > ".join(node.path) for node in trees.shopify("test")]
    texts = [path.rpartition(" > ")[2].lower() for path in paths[::20]]
    found = [answer.labels[0].name for answer in engine.classify(texts, paths, top_k=1)]
    assert sum(map(str.__eq__, found, paths[::20])) > 0.8 * len(texts)


def test_bad_texts_fail_in_place_and_bad_labels_are_named(engine):
    answers = engine.classify(["a" * 1001, " ", "wellies " * 125], SHOP)
    assert [answer.error.code for answer in answers if isinstance(answer, Failure)] == ["too_long", "empty_term"]
    for labels, message in ([], "labels"), (["Hats", ""], r"labels\[1\]"), ("Hats", "takes a list"):
        with pytest.raises(InputError, match=message):
            engine.classify(["beret"], labels)


def test_the_service_counts_examples_toward_its_limit(client):
    labels = [{"name": str(at), "examples": ["x"] * 20} for at in range(1000)]
    response = client.post("/classify", json={"texts": ["beret"], "labels": labels})
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_many_labels")
    assert (
        client.get("/classify?text=beret").status_code
        == client.post("/classify", json={"texts": []}).status_code
        == 422
    )


def write_products():
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [["sku", "Product Name", "aisle"], *([at, *row] for at, row in enumerate(PRODUCTS.items()))]
        )


def test_the_command_takes_its_labels_from_the_right_answers(command):
    write_products()
    Path("in.csv").write_text(Path("in.csv").read_text() + "6,cordless hammer drill,Pantry\n")
    status, _, messages = command("classify -i in.csv --answer-column aisle -o out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert (status, [row["labels"] for row in rows]) == (0, [*PRODUCTS.values(), "Power Tools"])
    assert (rows[0]["sku"], float(rows[0]["label_scores"]) > 0.5) == ("0", True)
    assert "Accuracy 85.7%: 6 of 7 rows" in messages
    assert "1  Pantry -> Power Tools" in messages


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "Name,Description,Example\nA1,,loafers\nA1,,trainers\nB2,beer and wine,\n"),
        ("labels.tsv", "label\texamples\nA1\tloafers | trainers\nB2\tlager | merlot\n"),
        ("labels.jsonl", '{"name": "A1", "examples": ["loafers", "trainers"]}\n{"name": "B2", "examples": ["merlot"]}'),
    ],
)
def test_the_command_reads_a_table_of_labels(command, name, content):
    Path(name).write_text(content)
    Path("in.txt").write_text("Leather brogues, black, size 10\nMalbec, Mendoza, 2021\n")
    _, out, _ = command(f"classify -i in.txt --labels-file {name} --top-k 1 --format csv")
    assert [row["labels"] for row in csv.DictReader(out.splitlines())] == ["A1", "B2"]


def test_the_command_keeps_the_commas_of_repeated_labels_and_asks_for_some(command):
    assert (
        '"name":"Beer, Wine & Spirits"' in command("classify prosecco --labels 'Beer, Wine & Spirits' --labels Hats")[1]
    )
    assert "--labels-file" in command("classify prosecco")[2]


@pytest.mark.parametrize("content", ["", "name,description\n"])
def test_an_empty_file_of_labels_is_named(command, content):
    Path("labels.csv").write_text(content)
    assert "labels.csv has no labels" in command("classify prosecco --labels-file labels.csv")[2]


def test_spacy_labels_noun_chunks(engine, monkeypatch):
    monkeypatch.setattr("lexsem.spacy.load", lambda *_: engine)
    nlp = spacy.blank("en")
    annotate = nlp.add_pipe("lexsem", config={"classify": {"labels": SHOP}})
    parse = {
        "pos": ["PRON", "VERB", "NOUN", "NOUN"],
        "heads": [1, 1, 3, 1],
        "deps": ["nsubj", "ROOT", "compound", "dobj"],
    }
    doc = annotate(Doc(nlp.vocab, ["She", "wore", "leather", "sandals"], **parse))
    copy = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    [chunk] = copy.spans["labelled"]
    assert (chunk.text, chunk.label_) == ("leather sandals", "Footwear")
    assert chunk._.lexsem["labels"]["Footwear"] > 0.5


@pytest.mark.parametrize("people", ["lesbians", "Muslims", "Romanian immigrants", "a deaf woman", "nurses"])
def test_people_are_not_sorted_under_an_insult(engine, people):
    [answer] = engine.classify([people], ["perverts", "terrorists", "thieves", "furniture"], threshold=0)
    assert max(label.score for label in answer.labels if label.name != "furniture") < 0.1
