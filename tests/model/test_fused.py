import gc

import numpy as np
import polars as pl
import pytest

from textjury import SVM, InputError, Jury, Preprocessing
from textjury.data.cells import packed
from textjury.training.train import train

ODD = ["", " ", "qwzx zzkq", "naïve 你好 ﷺ 🙂 \ud800", " ".join(f"w{n}" for n in range(100_000))]


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("members", [["svm", SVM("char"), "seq-cnn", "bow-cnn"], [SVM("char"), "bow-cnn"], ["svm"]])
def test_one_call_gives_exactly_what_the_members_do(topics, members, classes):
    texts, labels = topics(260, classes)
    model, asked = train(texts[:220], labels[:220], Jury(members, folds=1)), [*texts[220:], *ODD]
    expected = model.predictions(model.encode(asked))
    assert model._fused is not None
    gc.collect()  # the kernel borrows its arrays
    for found in (model.predict(asked), expected.joined([model.predict([text]) for text in asked])):
        assert np.array_equal(found.logits, expected.logits) and np.array_equal(found.unfamiliar, expected.unfamiliar)
    assert np.array_equal(model.predict(packed(pl.Series(asked[:40]))).logits, expected.logits[:40])


@pytest.mark.parametrize("jury", [Jury(["seq-cnn", "svm"]), Jury(["svm"], preprocessing=Preprocessing(max_tokens=3))])
def test_other_juries_go_member_by_member(topics, jury):
    assert train(*topics(30, 3), jury)._fused is None


def test_one_text_past_the_limit_is_refused(topics):
    with pytest.raises(InputError, match="longer than the limit"):
        train(*topics(30, 3), "svm").predict(["é" * (2**24 + 1)])
