import json
import os
import pickle
import subprocess
import sys

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from benchmarks.soak import agree
from lexsem import LexSem, LexSemError
from lexsem.spacy import DEFAULTS, Annotator

PIPELINE = "en_core_web_sm"
pytestmark = pytest.mark.skipif(not spacy.util.is_package(PIPELINE), reason=f"run: python -m spacy download {PIPELINE}")
TEXTS = [
    "The crane lifted steel beams onto the roof.",
    "A crane waded through the marsh, catching fish.",
    "",
    "She bought a toy car and a t-shirt near the ice cream van.",
]
WORKERS = """
import json, sys
import spacy, torch

torch.set_num_threads(2)
texts = json.loads(sys.argv[2])
nlp = spacy.load(sys.argv[1])
torch.ones(2**20).exp()  # starts the threads that a fork would wait for
here, forked = (
    [
        [part._.lexsem for part in [*doc, *doc.spans["compounds"]]]
        for doc in nlp.pipe(texts, n_process=count, batch_size=len(texts) // 2)
    ]
    for count in (1, 2)
)
print(json.dumps([here, forked, torch.get_num_threads()]))
"""


def pipeline(exclude=(), **config):
    nlp = spacy.load(PIPELINE, exclude=["ner", "lemmatizer", *exclude])
    nlp.add_pipe("lexsem", config=config)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return pipeline()


def nouns(doc):
    return {token.text: token._.lexsem for token in doc if token._.lexsem}


def compounds(doc):
    return {span.text: span._.lexsem for span in doc.spans["compounds"]}


def annotations(doc):
    return [nouns(doc), compounds(doc)]


def test_the_sentence_picks_each_nouns_sense(nlp):
    machine, bird = (nouns(doc)["crane"] for doc in nlp.pipe(TEXTS[:2]))
    assert "is_a_machine" in machine["attributes"]
    assert "bird" not in machine["hypernyms"]
    assert bird["category"] == "animals"
    assert "bird" in bird["hypernyms"]


def test_the_answers_are_the_engines(nlp, engine):
    doc = nlp(TEXTS[0])
    [roof] = engine.attributes([{"text": "roof", "context": doc.text}], pos="noun")
    [kinds] = engine.hypernyms([roof.terms[0].sense])
    [beams] = engine.paraphrase([{"text": "steel beams", "context": doc.text}])
    assert nouns(doc)["roof"]["sense"] == roof.terms[0].sense
    for stored, expected in [
        (nouns(doc)["roof"]["attributes"], {entry.name: entry.score for entry in roof.attributes}),
        (nouns(doc)["roof"]["hypernyms"], {entry.name: entry.score for entry in kinds.hypernyms}),
        (compounds(doc)["steel beams"]["paraphrases"], {entry.text: entry.score for entry in beams.paraphrases}),
    ]:
        best = next(iter(expected))
        assert stored[best] == pytest.approx(expected[best], abs=0.05)


def test_a_head_stands_for_its_compound_and_a_hyphenated_word_is_one(nlp):
    doc = nlp(TEXTS[3])
    read = {text: noun["text"] for text, noun in nouns(doc).items()}
    assert read == {
        "toy": "toy",
        "car": "toy car",
        "shirt": "t-shirt",
        "ice": "ice",
        "cream": "ice cream",
        "van": "ice cream van",
    }
    assert nouns(doc)["car"]["category"] == "toys"
    assert [(found["modifier"], found["head"]) for found in compounds(doc).values()] == [
        ("toy", "car"),
        ("ice cream", "van"),
    ]


def test_a_capital_that_opens_a_sentence_makes_no_name(nlp):
    doc = Doc(nlp.vocab, ["Turkey", "roasts"], pos=["NOUN", "VERB"], heads=[1, 1], deps=["nsubj", "ROOT"])
    assert nouns(nlp.get_pipe("lexsem")(doc))["Turkey"]["sense"] != "turkey.n.02"


def test_documents_share_a_batch(nlp, monkeypatch):
    calls, run = [], LexSem.run
    monkeypatch.setattr(LexSem, "run", lambda self, task, *rest: calls.append(task.name) or run(self, task, *rest))
    assert [doc.text for doc in nlp.pipe(TEXTS * 2, batch_size=4)] == TEXTS * 2
    assert calls == ["paraphrase", "attributes", "hypernyms"] * 2


def test_annotations_are_plain_data_that_survive_storage(nlp):
    doc = nlp(TEXTS[3])
    [binned] = DocBin().from_bytes(DocBin(store_user_data=True, docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    for copy in (binned, Doc(nlp.vocab).from_bytes(doc.to_bytes()), doc.copy()):
        assert annotations(copy) == annotations(doc) == json.loads(json.dumps(annotations(doc)))


def test_a_pickled_pipeline_holds_no_weights_of_ours(nlp):
    assert len(pickle.dumps(nlp.get_pipe("lexsem"))) < 1000
    assert annotations(pickle.loads(pickle.dumps(nlp))(TEXTS[3])) == annotations(nlp(TEXTS[3]))


def test_a_saved_pipeline_loads_with_no_import_and_forks_after_threads_have_run(tmp_path):
    pipeline(attributes={"top_k": 1, "type": "category"}, hypernyms=None, paraphrase={"top_k": 1}).to_disk(tmp_path)
    program = [sys.executable, "-c", WORKERS, tmp_path, json.dumps(TEXTS * 8)]
    env = os.environ | {"OMP_WAIT_POLICY": "passive"}  # spinning threads crawl on a busy machine
    done = subprocess.run(program, env=env, capture_output=True, text=True, timeout=240)
    assert not done.stderr
    here, forked, threads = json.loads(done.stdout)
    assert threads == 2
    assert agree(here, forked)
    crane = forked[0][1]
    assert forked[0][-1]["head"] == "beams"
    assert len(crane["attributes"]) == 1
    assert "hypernyms" not in crane


def test_options_reach_their_tasks():
    config = {"attributes": None, "hypernyms": {"candidates": ["country", "fruit"], "top_k": 1}, "paraphrase": None}
    doc = pipeline(proper_nouns=True, **config)("She ate pears in Portugal.")
    assert {text: list(noun["hypernyms"]) for text, noun in nouns(doc).items()} == {
        "pears": ["fruit"],
        "Portugal": ["country"],
    }
    assert "attributes" not in nouns(doc)["pears"]
    assert not doc.spans


@pytest.mark.parametrize(
    ("language", "config", "message"),
    [
        ("en", {"paraphrase": {"wl": 0}}, "w_l"),
        ("en", {"attributes": {"type": "color"}}, "colour"),
        ("en", {"artifacts": "nowhere"}, "nowhere"),
        ("de", {}, "only English"),
    ],
)
def test_a_mistake_is_refused_when_the_component_is_added(language, config, message):
    with pytest.raises(LexSemError, match=message):
        spacy.blank(language).add_pipe("lexsem", config=config)


def test_it_says_what_the_pipeline_lacks(nlp):
    with pytest.warns(UserWarning, match="no dependency parse"):
        doc = nlp(TEXTS[3], disable=["parser"])
    assert nouns(doc)["car"]["text"] == "car"
    assert not compounds(doc)
    blank = spacy.blank("en")
    blank.add_pipe("lexsem")
    with pytest.warns(UserWarning, match="no parts of speech"):
        assert annotations(blank(TEXTS[3])) == [{}, {}]


def test_a_very_long_sentence_keeps_its_nouns(nlp):
    words = ["and"] * 20_000 + ["x" * 5000, "\x00", "poodle", "y" * 5000]
    tags = ["X"] * (len(words) - 2) + ["NOUN", "NOUN"]
    doc = nlp.get_pipe("lexsem")(Doc(nlp.vocab, words, pos=tags, heads=[0] * len(words), deps=["dep"] * len(words)))
    assert [noun["sense"] for noun in nouns(doc).values()] == ["poodle.n.01"]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.sampled_from(["dog ", "water ", "bottle", "-", " ", "\n", "\x00", "(", "the ", "犬 ", ". ", "bat.n.99 "])
    )
)
def test_any_text_gets_whole_annotations(nlp, pieces):
    doc = nlp("The " + "".join(pieces))
    assert all({"sense", "attributes", "hypernyms"} <= noun.keys() for noun in nouns(doc).values())
    assert not doc.spans["compounds"].has_overlap


def test_an_address_is_no_noun(nlp):
    tagged = Doc(nlp.vocab, ["dog", "https://example.com", "me@example.com"], pos=["NOUN"] * 3, deps=["ROOT"] * 3)
    assert list(nouns(nlp.get_pipe("lexsem")(tagged))) == ["dog"]


def test_a_sentence_goes_through_the_encoder_once_for_all_its_nouns_and_tasks():
    words, pos = (
        ["The", "crane", "lifted", "steel", "beams", "to", "the", "bank"],
        "DET NOUN VERB NOUN NOUN ADP DET NOUN",
    )
    deps, heads = ["det", "nsubj", "ROOT", "compound", "dobj", "prep", "det", "pobj"], [1, 2, 2, 4, 2, 2, 7, 5]
    doc, annotator = Doc(Vocab(), words, pos=pos.split(), heads=heads, deps=deps), Annotator(**DEFAULTS)
    encoder, read = annotator.engine.networks.space.encoder, []
    with encoder.register_forward_pre_hook(lambda _, inputs: read.extend(inputs[0])):
        annotator(doc)
    assert [text for text in read if "lifted" in text] == [tuple(map(str.lower, words))]
    [alone] = annotator.engine.attributes([{"text": "crane", "context": doc.text}], pos="noun")
    assert (doc[1]._.lexsem["sense"], doc[1]._.lexsem["confidence"]) == (
        alone.terms[0].sense,
        alone.terms[0].confidence,
    )


def test_a_sense_met_again_has_the_same_hypernyms_in_a_dictionary_of_its_own(nlp):
    text = "The plumber tightened a gasket."
    first = nouns(nlp(text))["gasket"]["hypernyms"]
    expected = dict(first)
    first.clear()
    assert nouns(nlp(text))["gasket"]["hypernyms"] == expected
    assert len(expected) > 1
    assert len(nouns(pipeline(hypernyms={"top_k": 1})(text))["gasket"]["hypernyms"]) == 1
