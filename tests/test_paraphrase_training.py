import pytest
import torch

from lexsem import LexSem
from lexsem.models.bundle import Bundle
from lexsem.models.errors import DataError
from lexsem.models.papers.compounds import label_weight
from lexsem.models.paraphrase.english import Form
from lexsem.models.paraphrase.relations import DESCRIPTIONS
from lexsem.training.data import wordnet
from lexsem.training.data.exclusions import held_out
from lexsem.training.data.labels import table
from lexsem.training.paraphrase import evidence, fillers, single_compounds, teacher
from lexsem.training.paraphrase.default import rank
from lexsem.training.paraphrase.relations import kernel_teacher
from lexsem.training.pipeline import train_part
from lexsem.training.recipe import Run
from lexsem.training.user import compounds as own_compounds

pytestmark = pytest.mark.skipif(not wordnet.folder().is_dir(), reason="WordNet is not installed")


@pytest.mark.parametrize(
    ("filler", "expected"),
    [("which is made of the", "made of"), ("that provide", "that provides"), ("providing", "that provides"),
     ("used for cutting", "used to cut"), ("run by", "run by"), ("part of", "that is part of"), ("contained", None),
     ("that occurred in", "that occurs in")],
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
    examples += single_compounds.examples(single_compounds.read(), {})
    assert len(examples) > 10_000
    assert all(held_out().allows_compound(*found.compound) for found in examples)


def test_our_labelled_relations_are_tratzs():
    assert {relation for row in table(evidence.WITH_RELATIONS) for relation in row[3:]} < set(DESCRIPTIONS)


def test_the_kernel_teacher_recombines_what_it_saw():
    nouns, relations = torch.eye(4), torch.eye(2)[[0, 0, 1, 1]]
    by_head = kernel_teacher(nouns, nouns[[0, 0, 1, 1]], relations, torch.tensor([[3, 0], [0, 3]]))
    by_modifier = kernel_teacher(nouns[[0, 0, 1, 1]], nouns, relations, torch.tensor([[3, 0], [0, 3]]))
    assert (by_head.argmax(1).tolist(), by_modifier.argmax(1).tolist()) == ([0, 1], [1, 0])


def test_a_column_of_labels_gives_templates_with_their_forms():
    assert single_compounds.read_column("made from Ms|who is a M|where Ms are sold|that is a kind of M|no slot") == {
        "H made from M": Form.PLURAL,
        "H that is M": Form.INDEFINITE,
        "H where M is sold": Form.PLURAL,
        "H that is a kind of M": Form.BARE,
    }


def test_an_adjective_stands_for_a_noun_only_if_it_says_no_more():
    nouns = single_compounds.pertainyms()
    assert (nouns["synaptic"], nouns["celestial"], nouns["Peruvian"]) == ("synapse", "sky", "Peru")
    assert not nouns.keys() & {"extralinguistic", "ebracteate", "tall"}
    assert single_compounds.may_stand_for("Peruvian", "Peru")
    assert not single_compounds.may_stand_for("Spanish", "Spain")
    assert not single_compounds.may_stand_for("Jewish", "Jew")


def test_a_users_paraphrase_becomes_a_template(engine):
    found = own_compounds.as_template(engine.networks.space, "Vans that sell the ice-cream.", ("ice cream", "van"))
    assert found == ("H that sells M", Form.DEFINITE)


@pytest.mark.parametrize(
    ("row", "message"),
    [("desk,desk for work,", "modifier and then a head"), ("oak desk,table of oak,", "lacks 'desk'"),
     ("oak desk,desk of oak,-1", "above 0"), ("犬 desk,desk of 犬,", "knows nothing")],
)  # fmt: skip
def test_a_bad_row_is_named(engine, tmp_path, row, message):
    run = Run(engine.bundle)
    run.space = engine.networks.space
    path = tmp_path / "own.csv"
    path.write_text(f"compound,paraphrase,count\n{row}\n", "utf-8")
    with pytest.raises(DataError, match=f"row 2.*{message}"):
        own_compounds.read(run, engine.networks.paraphrase, path, None, "utf-8")


def test_adapting_learns_the_table_and_keeps_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(own_compounds, "MIN_STEPS", 60)
    monkeypatch.setattr(own_compounds, "REPLAYED_COMPOUNDS", 500)
    rows = {"gate valve": "valve that closes by lowering a gate", "ball valve": "valve in which a ball {turns}"}
    rows |= {"renal valve": "valve that drains the kidney", "solar valve": "valve that is fully solar"}
    path = tmp_path / "own.tsv"
    path.write_text("Compound\tParaphrase\n" + "".join(f"{c}\t{text}\n" for c, text in rows.items()))
    run = Run(Bundle.read())
    train_part(run, "paraphrase", lambda run: own_compounds.train(run, path))
    adapted = LexSem(run.bundle, device="cpu")
    assert [answer.paraphrases[0].text for answer in adapted.paraphrase(list(rows))] == list(rows.values())
    assert adapted.paraphrase(["carrot cake"], w_l=0)[0].paraphrases[0].text == "cake made with carrots"


def test_each_rank_is_learned_at_the_weight_of_equation_1():
    ranks = torch.tensor([rank(name) for name in ("H for M", "H related to M", "H used to cut M")])
    assert label_weight(ranks).tolist() == pytest.approx([1, 0.5, 0], abs=0.01)


def test_peoples_wordings_move_shares_only_among_the_specific_templates(engine):
    run = Run(engine.bundle)
    run.space = engine.networks.space
    names = ["H made of M", "H carved from M", "H of M", "H that sells M"]
    free = [evidence.Example((modifier, "table"), {"H made of M": 1}) for modifier in ("pine", "steel")]
    before = evidence.Example(("oak", "desk"), {"H made of M": 0.3, "H carved from M": 0.3, "H of M": 0.4})
    [after] = teacher.in_peoples_words(run, engine.networks.paraphrase, [before], free, names)
    assert after.shares.keys() == before.shares.keys()
    assert (after.shares["H of M"], sum(after.shares.values())) == pytest.approx((0.4, 1))
    assert after.shares["H made of M"] > 2 * after.shares["H carved from M"]
