import numpy as np

from textjury.model.fingerprints import fingerprints
from textjury.text.utf8 import Utf8Texts


def test_packed_texts_have_the_fingerprints_of_their_strings():
    texts = ["", " café ", "café", "😀" * 3000, *map(str, range(1500))]
    found = fingerprints(texts)
    assert len(found) == 1000 and (np.diff(found.astype(np.int64)) > 0).all()
    assert np.array_equal(fingerprints(Utf8Texts.of(texts)), found)
    assert len(fingerprints(Utf8Texts.of(texts[:4]))) == 3 and len(fingerprints(())) == 0
