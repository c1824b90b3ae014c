import pytest
import torch

from lexsem import LexSem
from lexsem.models.bundle import Bundle
from lexsem.models.errors import DataError
from lexsem.models.paraphrase.english import Form
from lexsem.models.paraphrase.relations import DESCRIPTIONS
from lexsem.training.data import wordnet
from lexsem.training.data.exclusions import held_out
from lexsem.training.data.labels import table
from lexsem.training.paraphrase import evidence, fillers
from lexsem.training.paraphrase.relations import kernel_teacher
from lexsem.training.paraphrase.teacher import START, PrefixTree, prefix_trees
from lexsem.training.pipeline import train_part
from lexsem.training.recipe import Run
from lexsem.training.user import compounds as own_compounds

pytestmark = pytest.mark.skipif(not wordnet.folder().is_dir(), reason="WordNet is not installed")


@pytest.mark.parametrize(
    ("filler", "expected"),
    [("which is made of the", "made of"), ("that provide", "that provides"), ("providing", "that provides"),
     ("used for cutting", "used to cut"), ("run by", "run by"), ("part of", "that is part of"), ("contained", None)],
)  # fmt: skip
def test_fillers_have_one_spelling(filler, expected):
    assert fillers.canonical(filler) == expected


def test_near_duplicates_share_a_family():
    assert len(set(map(fillers.family, ["that cuts", "used to cut", "for cutting"]))) == 1
    assert fillers.family("made out of") == fillers.family("made of") != fillers.family("made for")
    assert fillers.family("caused by") != fillers.family("that causes")


def test_ill_formed_fillers_are_refused():
    good, bad = ["used to cut", "for cutting", "that comes from"], ["came from", "used to cuts", "that takes care"]
    assert list(filter(fillers.well_formed, good + bad)) == good


def test_a_gloss_is_read_as_a_paraphrase():
    read = evidence.read_clause(["a", "knife", "used", "for", "cutting", "apples"], {"H used to cut M"})
    assert read == ("knife", "H used to cut M", "apple", Form.PLURAL)


def test_no_source_holds_a_test_compound(data):
    examples = evidence.labelled() + evidence.free_paraphrases() + evidence.verbs(counted=True) + evidence.from_corpus()
    assert len(examples) > 10_000
    assert all(held_out().allows_compound(*found.compound) for found in examples)


def test_our_labelled_relations_are_tratzs():
    assert {relation for row in table(evidence.STUDENT) for relation in row[3:]} < set(DESCRIPTIONS)


def test_the_kernel_teacher_recombines_what_it_saw():
    nouns, relations = torch.eye(4), torch.eye(2)[[0, 0, 1, 1]]
    by_head = kernel_teacher(nouns, nouns[[0, 0, 1, 1]], relations, torch.tensor([[3, 0], [0, 3]]))
    by_modifier = kernel_teacher(nouns[[0, 0, 1, 1]], nouns, relations, torch.tensor([[3, 0], [0, 3]]))
    assert (by_head.argmax(1).tolist(), by_modifier.argmax(1).tolist()) == ([0, 1], [1, 0])


@torch.no_grad()
def test_the_tree_decodes_as_t5_does():
    transformers = pytest.importorskip("transformers")
    config = transformers.T5Config(vocab_size=32128, d_model=16, d_kv=4, d_ff=16, num_layers=2, num_heads=2)
    model = transformers.T5Model(config).eval()
    prompts = {"input_ids": torch.tensor([[5, 6, 7, 0]]), "attention_mask": torch.tensor([[1, 1, 1, 0]])}
    tokens, visible, _ = prefix_trees([[[10, 11], [10, 12], [13]]])
    states = PrefixTree(model, prompts).grow(tokens, visible)
    assert tokens.tolist() == [[*START, 10, 11, 12, 13]]
    alone = model(**prompts, decoder_input_ids=torch.tensor([[*START, 10, 12]])).last_hidden_state
    assert torch.allclose(states[0, 4], alone[0, -1], atol=1e-5)


def test_a_users_paraphrase_becomes_a_template(engine):
    found = own_compounds.as_template(engine.networks.space, "Vans that sell the ice-cream.", ("ice cream", "van"))
    assert found == ("H that sells M", Form.DEFINITE)


@pytest.mark.parametrize(
    ("row", "message"),
    [("desk,desk for work,", "modifier and then a head"), ("oak desk,table of oak,", "lacks 'desk'"),
     ("oak desk,desk of oak,-1", "above 0"), ("犬 desk,desk of 犬,", "knows nothing")],
)  # fmt: skip
def test_a_bad_row_is_named(engine, tmp_path, row, message):
    path = tmp_path / "own.csv"
    path.write_text(f"compound,paraphrase,count\n{row}\n", "utf-8")
    with pytest.raises(DataError, match=f"row 2.*{message}"):
        own_compounds.read(engine.networks.space, path, None, "utf-8")


def test_adapting_learns_the_table_and_keeps_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(own_compounds, "MIN_STEPS", 60)
    monkeypatch.setattr(own_compounds, "REPLAYED_COMPOUNDS", 500)
    rows = {"gate valve": "valve that closes by lowering a gate", "ball valve": "valve in which a ball {turns}"}
    path = tmp_path / "own.tsv"
    path.write_text("Compound\tParaphrase\n" + "".join(f"{c}\t{text}\n" for c, text in rows.items()))
    run = Run(Bundle.read())
    train_part(run, "paraphrase", lambda run: own_compounds.train(run, path))
    adapted = LexSem(run.bundle, device="cpu")
    assert [answer.paraphrases[0].text for answer in adapted.paraphrase(list(rows))] == list(rows.values())
    assert adapted.paraphrase(["carrot cake"], w_l=0)[0].paraphrases[0].text == "cake made with carrots"
