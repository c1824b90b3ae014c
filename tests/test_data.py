from collections import Counter

import pytest

from lexsem.training.data import checked, compounds, labels, norms, pairs, similarity, wordnet

PARTS = ("train", "dev", "test")


def test_a_table_leaves_out_comments_and_blank_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(labels, "FOLDER", tmp_path)
    (tmp_path / "pets.tsv").write_text("# term\tkind\n\nguinea pig\trodent\nC#\t\n")
    assert labels.table("pets") == [["guinea pig", "rodent"], ["C#", ""]]


def test_visa_has_the_papers_counts(data):
    concepts = {concept.name: concept for concept in norms.visa()}
    assert len(concepts) == 510
    assert sum(len(concept.attributes) for concept in concepts.values()) / 510 == pytest.approx(15.14, abs=0.005)
    assert len(norms.visa_groups()) == 694
    assert concepts["bat (animal)"][:3] == ("bat", "animal", "animals")
    assert "has_pads" in concepts["earmuffs"].attributes - concepts["belt"].attributes


@pytest.mark.parametrize(
    ("read", "count"),
    [
        (norms.mcrae, 541),
        (norms.mcrae_x_things, 1854),
        (norms.gajbhiye, 99_362),
        (norms.brysbaert, 39_954),
        (similarity.semsim, 7576),
        (similarity.vissim, 7576),
        (similarity.men, 2005),
        (similarity.simlex, 666),
        (pairs.wbless, 1668),
        (pairs.bibless, 1668),
        (compounds.unseen_compounds, 148),
        (compounds.corpus_phrases, 14_675 - 41),
        (compounds.reddy, 90),
    ],
)
def test_sizes(data, read, count):
    assert len(read()) == count


def test_numbered_homonyms_stay_apart(data):
    assert sum(concept.word == "chicken" for concept in norms.mcrae_x_things()) == 2


def test_every_semsim_word_names_a_visa_concept(data):
    assert {word for pair in similarity.semsim() for word in pair[:2]} <= {concept.name for concept in norms.visa()}


def test_hyperlex(data):
    rows = [pair for part in PARTS for pair in pairs.hyperlex("random", part)]
    assert Counter(pair.pos for pair in rows) == {"n": 2163, "v": 453}
    assert Counter(pair.relation for pair in rows)["holonym"] == 241
    assert all(0 <= pair.score <= 1 for pair in rows)


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        ("BLESS", ("pistol", "bullet", "meronym")),
        ("EVALution", ("soup", "meal", "holonym")),
        ("EVALution", ("chair", "cushion", "meronym")),
        ("CogALexV", ("atmosphere", "sky", "holonym")),
        ("ROOT09", ("beaver", "hamster", "cohyponym")),
    ],
)
def test_a_relation_says_what_word2_is_to_word1(data, name, pair):
    assert pairs.Pair(*pair) in pairs.lexrel(name, "train")


def test_semeval2018_terms_line_up_with_their_hypernyms(data):
    assert pairs.semeval2018("dev")["dirham"] == ["monetary unit"]


def test_tratz(data):
    rows = [row for part in PARTS for row in compounds.tratz("fine", "random", part)]
    assert (len(rows), len({row.relation for row in rows})) == (19_158, 37)


def test_paraphrases(data):
    train, test = compounds.semeval2013("train"), compounds.semeval2013("test")
    assert (len(train), len(test)) == (174, 181)
    assert train["stage", "area"]["area where the stage is, is far away"] == 1
    assert all(text.isprintable() for gold in test.values() for text in gold)
    train, test = compounds.semeval2010("train"), compounds.semeval2010("test")
    assert (len(train), len(test)) == (250, 388)
    assert train["abortion", "problem"]["involve"] == 12
    assert {count for verbs in test.values() for count in verbs.values()} == {1}


@pytest.mark.skipif(not wordnet.folder().is_dir(), reason="WordNet is not installed")
@pytest.mark.parametrize("part", ["dev", "test"])
def test_the_checked_pairs_are_the_seeded_draw(data, part):
    drawn = [(row.pair, row.off_dictionary) for row in checked.draw(part)]
    assert pairs.checked_pairs(filtered=False, part=part) == drawn
    assert set(pairs.checked_pairs(part=part)) <= set(drawn)


def test_checked_dev_and_test_pairs_are_apart(data):
    dev, test = ({frozenset(pair[:2]) for pair, _ in pairs.checked_pairs(False, part)} for part in ("dev", "test"))
    assert dev.isdisjoint(test)
