import numpy as np
import pytest

from textjury import DPCNN, DeepCNN, InputError, KimCNN, LSTMLast
from textjury.text.encoding import encode

pytest.importorskip("gensim")

TOPICS = ["goal match team Striker", "bank loan rate mortgage", "star orbit moon comet"]  # each ends in an unseen word


@pytest.fixture
def vectors(tmp_path):
    lines = [f"{word} {' '.join(map(str, np.eye(6)[n]))}" for n, words in enumerate(TOPICS) for word in words.split()]
    (tmp_path / "glove.txt").write_text("\n".join(lines))
    return tmp_path / "glove.txt"


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("kind", [KimCNN, DeepCNN, DPCNN, LSTMLast])
def test_vectors_teach_words_that_training_lacked_and_the_file_can_go(kind, frozen, vectors, task):
    size = {"units" if kind is LSTMLast else "filters": 32}
    method = kind(vectors=str(vectors), freeze_vectors=frozen, epochs=10, dropout=0.1, **size).adapt(task)
    learner = method.learner(task)
    learner.fit(np.arange(240), np.arange(0))
    arrays, vocabulary = learner.arrays(), task.corpus.vocabulary
    vectors.unlink()
    texts = [f"w1 {word} w2 {word}" for word in ("striker", "mortgage", "comet")]
    assert method.member(arrays, vocabulary, 3).scores(encode(texts, vocabulary)).argmax(axis=1).tolist() == [0, 1, 2]
    goal, match = arrays["embedding.weight"][1 + encode(["goal match"], vocabulary).tokens]
    assert (goal == match).all() == frozen


def test_vectors_of_another_language_are_refused(task, tmp_path):
    (tmp_path / "v.vec").write_text("1 2\nчай 1 2\n", "utf-8")
    with pytest.raises(InputError, match="none of the words"):
        KimCNN(vectors=str(tmp_path / "v.vec")).learner(task)
