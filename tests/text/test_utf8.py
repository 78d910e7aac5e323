import numpy as np
import polars as pl
import pytest

from textjury import TextClassifier
from textjury.data.cells import packed

TEXTS = ["plain", "", "naïve 你好 🙂", "a\0b", ""]


@pytest.mark.parametrize("index", [0, 2, -1, slice(None), slice(1, 4), slice(3, 1), slice(None, None, -2)])
def test_packed_texts_index_as_a_list_does(index):
    found = packed(pl.Series(TEXTS))[index]
    assert (found if isinstance(index, int) else list(found)) == TEXTS[index]


def test_packed_texts_get_the_same_predictions(topics):
    texts, labels = topics(300, 3)
    model = TextClassifier("fast").fit(texts, labels).model_
    for asked in ([], [""], (texts + TEXTS) * 20):  # the last takes several batches
        predictions = model.predict(packed(pl.Series(asked, dtype=pl.String)))
        np.testing.assert_array_equal(predictions.logits, model.predict(asked).logits)
