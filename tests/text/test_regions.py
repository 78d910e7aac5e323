import numpy as np
import pytest

from textjury.text.encoding import encode
from textjury.text.regions import region_corpus, region_vectors
from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary

VOCABULARY = Vocabulary(Spellings.of(["don't", "hate", "her", "like", "you"]))


def drawn(text, kind, region, stride=1, padding=0):
    vectors, _ = region_vectors(encode([text], VOCABULARY), kind, region, stride, padding)
    return ["|".join("".join(map(str, word)) for word in row.reshape(-1, 5)) for row in vectors.toarray()]


def test_the_worked_example():
    assert drawn("you like her", "seq", 3) == ["00001|00010|00100"]
    assert drawn("you like her", "seq", 2) == ["00001|00010", "00010|00100"]
    assert drawn("you like her", "bow", 2) == ["00011", "00110"]


def test_a_bag_counts_a_word_once_and_an_unknown_word_not_at_all():
    assert drawn("don't really don't", "bow", 3) == ["10000"]


def test_a_stride_never_skips_the_end_of_a_text():
    assert drawn("you like her", "bow", 2, stride=2) == ["00011", "00100"]
    assert drawn("you", "bow", 2, padding=1) == ["00001", "00001"]


@pytest.mark.parametrize(("kind", "expected"), [("seq", [[5, 4], [4, 3], [3, 5]]), ("bow", [[4, 5], [3, 4], [3, 5]])])
def test_vectors_turn_back_into_words(kind, expected):
    vectors, offsets = region_vectors(encode(["you like"], VOCABULARY), kind, 2, 1, 1)
    assert np.array_equal(region_corpus(vectors, offsets, kind, 2, VOCABULARY).tokens, np.ravel(expected))
