import json
import pickle
import random
from pathlib import Path

import pytest
import spacy
import torch
from fastapi.testclient import TestClient
from spacy.tokens import Doc

import lexsem.spacy  # noqa: F401 (registers the component)
from lexsem import LexSem
from lexsem.app.service import create_app
from lexsem.app.settings import Settings, read_settings
from lexsem.cli import questions
from lexsem.models.api import tasks
from lexsem.models.errors import DataError, InputError
from lexsem.models.glossary.extension import add_glossary, as_extension
from lexsem.models.glossary.genus import GenusFinder
from lexsem.models.glossary.table import Glossary, GlossaryRow
from lexsem.models.runtime.packing import pack_strings
from lexsem.models.terms.vectors import WordVectors
from tests.simulated_gpu import simulating

HEADER = "term,definition,kind,synonyms,sense\n"
ROWS = """\
Flurb,A Zorvex with a fridge,,,
Ledgerly Lite,,Ledgerly,,
Zorvex,"A small, quiet van that runs on batteries",,ZX van,
Ledgerly,Our program that sends invoices,billing software,,
Python,,programming language,,
Quenta,,soup,,
Varno,,soup,,
Skarn lifter,It lifts steel beams on building sites,crane,,
Plover club,,bat.n.05,,
ticket,A request for help that a customer files,,,
story points,A unit for estimating effort,,,
Vellani,A member of an ethnic group of the northern hills,,,
crane,,,,crane.n.04
man,,,,man.n.10
mouse,,,clicky,mouse.n.04
laptop,,,lappy; work machine,
"""


def written(folder, rows):
    path = folder / "terms.csv"
    path.write_text(rows if rows.startswith("term") else HEADER + rows)
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return written(tmp_path_factory.mktemp("glossary"), ROWS)


@pytest.fixture(scope="module")
def team(path):
    return LexSem.load(device="cpu", glossary=path)


@pytest.fixture
def loads(team, monkeypatch):
    """The glossary that each `LexSem.load` is given. All get the one engine, to save time."""
    given = []
    monkeypatch.setattr(LexSem, "load", lambda *_, glossary, **__: given.append(glossary) or team)
    return given


@pytest.mark.parametrize(
    ("text", "lemma", "sense"),
    [
        ("ZORVEXES", "zorvex", "zorvex.n.glossary"),
        ("a zx-van", "zorvex", "zorvex.n.glossary"),
        ("Ledgerly_Lite.n.glossary", "ledgerly lite", "ledgerly_lite.n.glossary"),
        ("story point", "story points", "story_points.n.glossary"),
        ({"text": "pythons", "context": "Pythons are snakes that crush their prey."}, "python", "python.n.glossary"),
        ("cranes", "crane", "crane.n.04"),
        ("mice", "mouse", "mouse.n.04"),
        ("men", "man", "man.n.10"),
        ("clickies", "mouse", "mouse.n.04"),
        ("work machines", "laptop", "laptop.n.01"),
    ],
)
def test_a_term_is_read_by_the_glossary(team, text, lemma, sense):
    [term] = team.attributes([text])[0].terms
    assert (term.lemma, term.source) == (lemma, "glossary")
    assert term.sense == team.attributes([sense])[0].terms[0].sense
    assert term.sense.endswith(".glossary") == sense.endswith(".glossary")


def test_the_dictionarys_senses_stay_within_reach(team, engine):
    assert team.attributes(["python.n.01"]) == engine.attributes(["python.n.01"])
    [verb] = team.attributes(["ticket"], pos="verb")[0].terms
    assert (verb.sense, verb.source) == ("ticket.v.01", "lexicon")
    assert list(team.senses("python")) == ["python.n.glossary", *engine.senses("python")]


@pytest.mark.parametrize(
    ("first", "second", "relation"),
    [
        ("Flurb", "Zorvex", "hypernym"),
        ("Flurbs", "vehicle", "hypernym"),
        ("red Zorvex", "Zorvex", "hypernym"),
        ("Ledgerly Lite", "billing software", "hypernym"),
        ("software", "Ledgerly Lite", "hyponym"),
        ("Skarn lifter", "device", "hypernym"),
        ("Plover club", "stick", "hypernym"),
        ("Quenta", "Varno", "cohyponym"),
        ("gazpacho", "Quenta", "cohyponym"),
        ("Quenta", "soup", "hypernym"),
        ("soup", "Quenta", "hyponym"),
        ("ZX van", "Zorvex", "synonym"),
        ("lappy", "laptop", "synonym"),
        ("python", "snake", "unrelated"),
        ("crane", "bird", "unrelated"),
    ],
)
def test_entailment(team, first, second, relation):
    assert team.entailment([(first, second)])[0].relation == relation


def test_the_other_tasks(team):
    assert [answer.category.label for answer in team.attributes(["Zorvex", "Quenta"])] == ["vehicles", "food"]
    assert {"zorvex", "vehicle"} <= {kind.name for kind in team.hypernyms(["Flurb"])[0].hypernyms}
    [chosen] = team.hypernyms(["Flurb"], candidates=["Ledgerly", "Zorvex", "Quenta"])
    assert [kind.name for kind in chosen.hypernyms] == ["Zorvex"]
    near, far = team.similarity([("Zorvex", "truck"), ("Zorvex", "Quenta")], explain=True)
    assert near.semantic > far.semantic + 0.2
    assert far.explanation.glosses == ["A small, quiet van that runs on batteries", "a kind of soup"]
    [compound] = team.paraphrase(["Ledgerly Lite user"])
    assert [term.source for term in compound.terms] == ["glossary", "lexicon"]
    assert "Ledgerly Lite" in compound.paraphrases[0].text


def test_a_new_name_for_people_is_not_demeaned(team):
    answers = team.entailment([("Vellani", kind) for kind in ("criminal", "animal", "savage", "pest")])
    assert max(answer.entails for answer in answers) < 0.1


@pytest.mark.parametrize("task", tasks.TASKS, ids=lambda task: task.name)
def test_other_words_keep_their_answers(team, engine, task):
    """Parts and antonyms among them, which are stored by the number of senses."""
    pairs = [("wheel", "car"), ("hot", "cold"), ("finger", "hand"), ("poodle", "dog"), ("air fryer", "soup")]
    items = [first for first, _ in pairs] if task.terms == 1 else pairs
    assert team.ask(task, items, **task.required_options) == engine.ask(task, items, **task.required_options)


def test_a_pickled_engine_keeps_its_glossary_without_the_file(team, path):
    moved = path.rename(path.with_suffix(".moved"))
    try:
        copy = pickle.loads(pickle.dumps(team))
    finally:
        moved.rename(path)
    assert copy.hypernyms(["Flurb", "Quenta"]) == team.hypernyms(["Flurb", "Quenta"])


def test_the_copy_on_a_gpu_has_the_glossary(team):
    words = ["Flurb", "pythons", "red Zorvex", "lappy", "ledgerly.n.glossary"]
    with simulating("T4"):
        on_gpu = LexSem(team.bundle, device="cuda", glossary=team.glossary)
        answers = on_gpu.entailment([(word, "vehicle") for word in words])
        assert not on_gpu.gpu.failed
    expected = team.entailment([(word, "vehicle") for word in words])
    assert [answer.terms[0].sense for answer in answers] == [answer.terms[0].sense for answer in expected]
    assert [answer.entails for answer in answers] == pytest.approx([answer.entails for answer in expected], abs=0.1)


def test_the_service_reads_the_variable(path, loads, monkeypatch):
    monkeypatch.setenv("LEXSEM_GLOSSARY", str(path))
    with TestClient(create_app(read_settings().model_copy(update={"threads": torch.get_num_threads()}))) as client:
        assert client.get("/senses?word=Flurb").json()["senses"][0]["gloss"] == "A Zorvex with a fridge"
        assert client.get("/info").json()["glossary_rows"] == len(ROWS.splitlines())
    assert loads == [Glossary.read(path)]


def test_a_late_worker_gets_the_rows_that_the_first_read(tmp_path):
    settings = Settings(glossary=written(tmp_path, "a1,,dog,,\n"))
    first = settings.glossary_rows
    written(tmp_path, "a1,,cat,,\n")
    assert pickle.loads(pickle.dumps(settings)).glossary_rows == first


def test_the_command_takes_the_flag_and_never_writes_over_the_file(command, path, team, monkeypatch):
    monkeypatch.setattr(questions, "load", lambda artifacts, device, glossary: {path: team}[glossary])
    _, out, _ = command(f"attributes Zorvex --glossary {path}")
    assert json.loads(out)["terms"][0]["source"] == "glossary"
    assert "zorvex.n.glossary" in command(f"attributes Zorvex --glossary {path} --format table")[1]
    assert command(f"attributes Zorvex --glossary {path} --output {path}")[0] == 1
    assert path.read_text() == HEADER + ROWS


def test_spacy(path, loads):
    nlp = spacy.blank("en")
    nlp.add_pipe("lexsem", config={"glossary": str(path)})
    doc = nlp(Doc(nlp.vocab, ["Flurbs", "rust"], pos=["NOUN", "VERB"], heads=[1, 1], deps=["nsubj", "ROOT"]))
    assert (doc[0]._.lexsem["source"], "zorvex" in doc[0]._.lexsem["hypernyms"]) == ("glossary", True)
    assert loads == [Glossary.read(path)]
    tags = {"Python": "PROPN", "Paris": "PROPN", "lappy": "ADJ", "ticket": "VERB"}
    doc = nlp(Doc(nlp.vocab, list(tags), pos=list(tags.values()), heads=[3] * 4, deps=["dep"] * 3 + ["ROOT"]))
    assert [token.text for token in doc if token._.lexsem] == ["Python", "lappy"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a1,,dog,,\n,,cat,,", "row 3: the term is empty"),
        ("a1,,,,", "row 2: 'a1' needs a definition"),
        ("a1,,dog,,\nA1,,cat,,", "row 3: 'a1' is also in row 2"),
        ("a1,,dog,b1,\nc1,,cat,B1,", "row 3: 'b1' is also in row 2"),
        ("a1,,dog,,dog.n.01", "row 2: 'a1' has both"),
        ("a1 (b1),,dog,,", "row 2: .* brackets"),
        ("???,,dog,,", "row 2: .* not a word"),
        ("a" * 300 + ",,dog,,", "row 2: A term has 300 characters"),
        ("a1,,vehicel,,", "row 2: the kind 'vehicel' is no noun"),
        ("a1,,qqz zzq,,", "row 2: the kind 'qqz zzq' is no noun"),
        ("a1,,run.v.01,,", "row 2: the kind 'run.v.01' is not a noun"),
        ("a1,,dog.n.99,,", "row 2: There is no sense 'dog.n.99'"),
        ("a1,,,,qqz", "row 2: 'qqz' is no sense"),
        ("a1,,,b1,", "row 2: the dictionary lacks 'a1'"),
        ("a1,TBD,,,", "row 2: the definition of 'a1' has no word"),
        ("a1,,big a1,,", "row 2: the kinds form a cycle"),
        ("a1,,a1,,", "row 2: the kinds form a cycle"),
        ("c1,,a1,,\na1,,b1,,\nb1,,a1,,", r"row 3: the kinds form a cycle: a1 \(row 3\) > b1 \(row 4\) > a1"),
        ("term,colour\na1,red", "needs a column named definition"),
    ],
)
def test_a_fault_is_named_by_its_row(engine, tmp_path, rows, message):
    with pytest.raises(DataError, match=message):
        as_extension(Glossary.read(written(tmp_path, rows + "\n")), engine.networks.space)


def parents(lexicon, rows):
    senses = as_extension(Glossary(Path("terms.csv"), tuple(rows)), lexicon).senses
    ids = lexicon.sense_ids + senses.ids
    return {name: ids[parent] for name, parent in zip(senses.ids, senses.parents.tolist(), strict=True)}


def test_a_word_may_narrow_itself_and_definitions_may_explain_each_other(engine):
    rows = [("violin", "", "violin"), ("sofa", "A couch for three"), ("couch", "A sofa for two")]
    found = parents(engine.networks.space, [GlossaryRow(2, *row) for row in rows])
    assert list(found.values()) == ["violin.n.01", "sofa.n.01", "couch.n.glossary"]


def test_a_word_may_be_the_head_of_its_own_kind(engine):
    found = parents(engine.networks.space, [GlossaryRow(2, "violin", kind="practice violin")])
    assert found == {"violin.n.glossary": "practice_violin.n.glossary", "practice_violin.n.glossary": "violin.n.01"}


def test_rows_may_come_in_any_order(engine):
    rng = random.Random(0)
    kinds = {f"t{at}": f"t{rng.randrange(max(0, at - 3), at)}" for at in range(1, 2000)}
    rows = [GlossaryRow(2, "t0", kind="oak.n.01"), *(GlossaryRow(2, term, kind=kind) for term, kind in kinds.items())]
    rng.shuffle(rows)
    expected = {f"{term}.n.glossary": f"{kind}.n.glossary" for term, kind in kinds.items()}
    assert parents(engine.networks.space, rows) == expected | {"t0.n.glossary": "oak.n.01"}


@pytest.mark.parametrize(
    ("definition", "genus"),
    [
        ("(cooking) A small, flat loaf baked on stones.", "loaf"),
        ("Any of several kinds of heron that nest in reeds", "heron"),
        ("A Zorvex is a van with batteries", "van"),
        ("In chess, a move that gives up a pawn", "move"),
        ("Someone who audits suppliers", "person"),
        ("Our name for a meeting held each morning", "meeting"),
    ],
)
def test_the_genus_of_a_definition(engine, definition, genus):
    assert GenusFinder(engine.networks.space).phrases(definition)[0][-1] == genus


def test_word_vectors_refuse_a_glossary(path):
    vectors = WordVectors({"forms": pack_strings(["", "dog"]), "table": torch.eye(2)})
    with pytest.raises(InputError, match="word vectors in place of a dictionary"):
        add_glossary(vectors, Glossary.read(path))


def test_classify_reads_a_term_as_its_kind_in_texts_and_in_labels(team):
    [text] = team.classify(["Quenta 400g tin"], ["Groceries", "Paint", "Motoring"], top_k=1)
    [label] = team.classify(["minestrone"], ["Zorvex", "Quenta", "Ledgerly"], top_k=1)
    assert [answer.labels[0].name for answer in (text, label)] == ["Groceries", "Quenta"]
    assert min(text.labels[0].score, label.labels[0].score) > 0.5
