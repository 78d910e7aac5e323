import gzip

import numpy as np
import pytest

from textjury.runtime.errors import InputError
from textjury.text.word_vectors import VectorTraining, WordVectors

pytest.importorskip("gensim")

LINES = "king 1 1 0\nman 1 0 0\nwoman 0 0 1\nqueen 0 1 1\nKing 5 5 0.1\nnew_york 1 2 3\nCafé -1 0 0\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", LINES.encode()),
        ("windows.txt", LINES.replace("\n", "\r\n").encode("utf-8-sig")),
        ("windows.vec", f"7 3\n{LINES}".replace("\n", "\r\n").encode("utf-8-sig")),
        ("fasttext.vec", f"7 3\n{LINES}".replace("\n", " \n").encode()),
        ("fasttext.vec.gz", gzip.compress(f"7 3\n{LINES}".encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_format_answers_queries(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    vectors = WordVectors.read(tmp_path / name)
    assert vectors.analogy("king", "man", "WOMAN", 1)[0][0] == "queen"
    assert vectors.nearest("king", 1) == [("King", pytest.approx(1, abs=1e-3))]
    with pytest.raises(InputError, match="no vector for 'prince'"):
        vectors.nearest("prince")


def test_words_are_folded_as_tokens_are(tmp_path):
    (tmp_path / "v.txt").write_text(LINES, "utf-8")
    words, vectors = WordVectors.read(tmp_path / "v.txt").as_tokens(lowercase=True)
    assert [words.spellings[n] for n in range(len(words))] == ["king", "man", "woman", "queen", "cafe\u0301"]
    assert vectors[[0, 4]].tolist() == [[1, 1, 0], [-1, 0, 0]]


@pytest.mark.parametrize("name", ["v.vec", "v.bin", "v.bin.gz"])
def test_saving_loses_nothing(name, tmp_path):
    (tmp_path / "v.txt").write_text(LINES, "utf-8")
    first = WordVectors.read(tmp_path / "v.txt")
    first.save(tmp_path / name)
    second = WordVectors.read(tmp_path / name)
    assert first.keyed.index_to_key == second.keyed.index_to_key
    assert (first.keyed.vectors == second.keyed.vectors).all()


@pytest.mark.parametrize("method", ["word2vec", "svd"])
def test_learned_vectors_group_words_that_keep_the_same_company(method):
    random, topics = np.random.default_rng(0), [[f"{letter}{n}" for n in range(40)] for letter in "abc"]
    texts = [" ".join(random.choice(topics[n % 3], 20)) for n in range(600)]
    first, second = (WordVectors.learn(texts, VectorTraining(method, size=8)) for _ in range(2))
    assert {word[0] for word, _ in first.nearest("b7")} == {"b"}
    assert (first.keyed.vectors == second.keyed.vectors).all()


@pytest.mark.parametrize(
    "content", ["", "text,label\nhello there,x\n", "3 2\na 1 2\n", "a 1 nan\n", "a 1 2 3\nb 1 2\n"]
)
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(InputError, match=r"v\.txt"):
        WordVectors.read(tmp_path / "v.txt")


def test_a_missing_file_and_too_little_text_are_named(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        WordVectors.read(tmp_path / "absent.vec")
    with pytest.raises(InputError, match="min_count"):
        WordVectors.learn(["far too short"])
