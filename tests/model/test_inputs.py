import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import textjury
from textjury.model.inputs import as_texts, encode_labels, match_labels
from textjury.model.labels import LabelSet
from textjury.runtime.errors import InputError

FLAGS = [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
COLUMNS = dict(zip("abc", map(list, zip(*FLAGS, strict=True)), strict=True))
NAMED = {
    "lists": [["a"], ["b", "c"], []],
    "pandas": pd.DataFrame(COLUMNS).astype({"a": bool}),
    "polars": pl.DataFrame(COLUMNS),
    "arrow": pa.table(COLUMNS),
    "slots": pd.DataFrame({"first": ["a", "b", None], "second": [None, "c", None]}),
    "scores": [{"a": 1.0, "b": 0.0}, {"a": 0.2, "b": 0.9, "c": True}, {}],
    "json": ['["a"]', '["b", "\\u0063"]', "[]"],
    "numpy": ["['a']", "['b' 'c']", "[]"],
    "bare": ["[a]", "[b, c]", "[]"],
    "choices": ["a", '{"choices": ["b", "c"]}', '{"choices": []}'],
}
NUMBERED = {
    "flags": FLAGS,
    "array": np.array(FLAGS),
    "sparse": scipy.sparse.csr_array(FLAGS),
    "numbers": [[0], [1, 2], []],
    "written flags": ["[1, 0, 0]", "[0. 1. 1.]", "[False, False, False]"],
    "written numbers": ["[0]", "[1, 2]", "[]"],
}


@pytest.mark.parametrize(("forms", "classes"), [(NAMED, ("a", "b", "c")), (NUMBERED, (0, 1, 2))])
def test_every_form_reads_alike_and_matches_every_other(forms, classes):
    for name, labels in forms.items():
        label_set, truth = encode_labels(labels)
        assert (label_set.classes, truth.toarray().tolist()) == (classes, FLAGS), name
        assert label_set.is_consistent()
        for other in forms.values():
            truth, unseen = match_labels(other, label_set)
            assert (truth.toarray().tolist(), unseen) == (FLAGS, [])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["[deleted]", "[urgent]"], ("[deleted]", "[urgent]")),
        (["[1, 5]", "other"], ("[1, 5]", "other")),
        ([{"a": 0.4, "b": 0.3, "c": 0.3}, {"a": 0, "b": 1, "c": 0}], ("a", "b")),
    ],
)
def test_what_is_one_label_a_text(labels, classes):
    label_set, _ = encode_labels(labels)
    assert (label_set.classes, label_set.multilabel) == (classes, False)


@pytest.mark.parametrize(
    "labels", [['{"id": 7, "name": "a"}', "b"], ['[[0, 5, "a"]]', "[]"], ['{"a": 1,,}', "b"], [[0, 1, 0], [1, 0, 0, 0]]]
)
def test_json_is_never_a_class(labels):
    with pytest.raises(InputError):
        encode_labels(labels)


@pytest.mark.parametrize(
    ("classes", "labels", "numbers", "unseen"),
    [
        ((2, 10), ["10", "2", "2.0", "3"], [1, 0, 0, 2], ["3"]),
        (("10", "2.0"), [2, 10], [1, 0], []),
        ((False, True), ["TRUE", "false", "1"], [1, 0, 1], []),
        (("False", "True"), [True, False], [1, 0], []),
        (("007", "1", "1.10", "true"), ["7", "007", "1.0", "True", "1.1"], [5, 0, 1, 3, 4], ["1.1", "7"]),
        (("a", "b"), [["b"], ["a"]], [1, 0], []),
    ],
)
def test_labels_match_classes_across_types(classes, labels, numbers, unseen):
    truth, others = match_labels(labels, LabelSet(classes, "single", "object"))
    assert (truth.indices.tolist(), others) == (numbers, unseen)


def test_what_cannot_be_matched_is_refused():
    known = LabelSet(("a", "b"), "single", "object")
    with pytest.raises(InputError, match="one label"):
        match_labels([["a", "b"]], known)
    with pytest.raises(InputError, match="2 columns"):
        match_labels(np.eye(3), known)
    with pytest.raises(InputError, match="no label 'c'"):
        known.number_of("c")


def test_arrow_arrays_are_texts():
    for texts in (pa.array(["a", "é"]), pa.chunked_array([["a"], ["é"]]), pa.array(["a", "é"]).dictionary_encode()):
        assert as_texts(texts) == ["a", "é"]


def test_a_tables_columns_name_the_classes(tmp_path):
    texts = ["red apple", "blue sky", "red grass"] * 4
    table = pd.DataFrame({"red": [1, 0, 1] * 4, "blue": [0, 1, 0] * 4})
    textjury.TextClassifier("multinomial-nb", n_jobs=1).fit(texts, table).save(tmp_path / "m.jury")
    classifier = textjury.load(tmp_path / "m.jury")
    assert classifier.classes_.tolist() == ["red", "blue"]
    assert classifier.predict(texts).tolist() == table.to_numpy().tolist()
    assert classifier.score(texts, table[["blue", "red"]]) == 1
