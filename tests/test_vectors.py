import gzip
import pickle
import re

import numpy as np
import pytest
import torch
from gensim.models import FastText
from gensim.models.fasttext import ft_ngram_hashes, save_facebook_model

from lexsem.models.bundle import Bundle, Record
from lexsem.models.errors import DataError
from lexsem.models.terms.vectors import WordVectors, subword_hashes
from lexsem.training.paper import vectors

WORDS = ["Apple", "dog", "apple", "Paris", "PARIS", "ice_cream", "café", "nan", "007", "house"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 8)).astype("float32")
HEADER = b"%d %d\n" % TABLE.shape
ROWS = [(word.encode(), row) for word, row in zip(WORDS, TABLE, strict=True)]
GLOVE = b"".join(word + b" " + " ".join(map(str, row)).encode() + b"\n" for word, row in ROWS)
FILES = {
    "glove.txt": GLOVE,
    "windows.txt": b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n"),
    "unended.txt": GLOVE.rstrip(),
    "word2vec.txt": HEADER + GLOVE,
    "fasttext.vec": HEADER + GLOVE.replace(b"\n", b" \n"),
    "word2vec.bin": HEADER + b"".join(word + b" " + row.tobytes() + b"\n" for word, row in ROWS),
    "binary.txt": HEADER + b"".join(word + b" " + row.tobytes() for word, row in ROWS),
}


def write(folder, name, content):
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder / name


@pytest.fixture(scope="module")
def fasttext(tmp_path_factory):
    model = FastText([WORDS], vector_size=8, min_count=1, bucket=500, epochs=1, workers=1)
    path = tmp_path_factory.mktemp("fasttext") / "model.bin"
    save_facebook_model(model, str(path))
    return model.wv, path.read_bytes()


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(tmp_path, name, suffix):
    space = WordVectors(vectors.read(write(tmp_path, name + suffix, FILES[name])))
    assert space.forms == ["", "apple", "dog", "paris", "ice cream", "cafe", "nan", "007", "house"]
    kept = torch.from_numpy(TABLE[[2, 1, 3, 5, 6, 7, 8, 9]])  # lower case wins, and otherwise the first
    assert torch.allclose(space.table[1:].float(), kept / kept.norm(dim=1).mean(), atol=1e-3)
    assert not space.table[0].any()


def test_terms_outside_the_table(tmp_path):
    space = WordVectors(vectors.read(write(tmp_path, "glove.txt", GLOVE)))
    terms = space.terms(["dog", "house", "the Dogs", "dog house", "xqzzy"])
    dog, house, dogs, phrase, unknown = terms.vectors
    assert [term.source for term in terms.describe()] == ["lexicon"] * 3 + ["encoded", "unknown"]
    assert torch.equal(dogs, dog)
    assert torch.allclose(phrase, (dog + house) / 2)
    assert not unknown.any()


@pytest.mark.parametrize("word", ["a", "poodle", "naïve", "犬小屋", "🐕s"])
@pytest.mark.parametrize("sizes", [(3, 6), (5, 5), (1, 2)])
def test_subwords_hash_as_in_fasttext(word, sizes):
    assert sorted(h % 1000 for h in subword_hashes(word, *sizes)) == sorted(ft_ngram_hashes(word, *sizes, 1000))


@pytest.mark.parametrize("name", ["model.bin", "model.bin.gz"])
def test_a_bundle_keeps_fasttexts_subwords(tmp_path, fasttext, name):
    original, content = fasttext
    bundle = Bundle()
    bundle.put("vectors", vectors.read(write(tmp_path, name, content)), Record())
    bundle.write(tmp_path / "bundle", "")
    terms = Bundle.read(tmp_path / "bundle").space().terms(["dog", "Doggo", "!!!"])
    expected = torch.from_numpy(original[["dog", "doggo"]])
    assert torch.allclose(terms.vectors[:2], expected * terms.vectors[0].norm() / expected[0].norm(), atol=2e-3)
    assert [term.source for term in terms.describe()] == ["lexicon", "encoded", "unknown"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><html>404</html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS"),
        (b"PK\x03\x04\x14\x00", "zip archive"),
        (gzip.compress(GLOVE, mtime=0), "must end in .gz"),
        (pickle.dumps({}), "pickle"),
        (b"dog\ncat\n", "first line"),
        (b"dog,0.1,0.2\n", "first line"),
        (GLOVE + b"cat 0.5", "line 11 has 1 numbers, not 8"),
        (b"11 8\n" + GLOVE + b"cat 1 2 3 4 5 6 7 x\n", "'x'"),
        (GLOVE + b"cat 1 2 3 4 5 6 7 nan\n", "'cat' is not finite"),
        (b"11 8\n" + GLOVE, "promises 11 words, and it has 10"),
        (b"9 8\n" + GLOVE, "promises 9 words, and it has 10"),
        (b"10 9\n" + GLOVE, "line 2 has 8 numbers, not 9"),
        (HEADER, "cut short"),
        (b"dog 0 0 0\n", "no word with a vector"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=rf"wrong\.bin .*{re.escape(cause)}"):
        vectors.read(write(tmp_path, "wrong.bin", content))


@pytest.mark.parametrize("share", [0.02, 0.3, 0.55, 0.95])
@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("name", ["word2vec.txt", "word2vec.bin", "model.bin"])
def test_a_cut_file_is_refused(tmp_path, fasttext, name, suffix, share):
    path = write(tmp_path, name + suffix, FILES.get(name, fasttext[1]))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(DataError, match=name):
        vectors.read(path)


def test_a_missing_file_a_folder_and_a_false_gzip_are_refused(tmp_path):
    (tmp_path / "plain.gz").write_bytes(GLOVE)
    for name, cause in [("absent.txt", "No such file"), ("", "directory"), ("plain.gz", "Not a gzipped file")]:
        with pytest.raises(DataError, match=cause):
            vectors.read(tmp_path / name)
