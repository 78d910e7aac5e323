import polars as pl
import pytest

from textjury.data.labels import distinct_cells, parse_class_weight, report_slips, tidy_labels
from textjury.runtime.errors import InputError

AS_WRITTEN = ["007", "1.10", "NA", "None", "true", "billing issue", "[1, 5]"]


@pytest.mark.parametrize(
    ("cells", "separator", "labels"),
    [
        (AS_WRITTEN, None, AS_WRITTEN),
        ([" a\u00a0", "e\u0301", " ", None], None, ["a", "é", None, None]),
        ([1.0, float("nan"), 2.0], None, [1, None, 2]),
        ([1.0, 1.5], None, ["1.0", "1.5"]),
        (["a; b;a;", "b", ""], ";", [["a", "b"], ["b"], None]),
        (["['a', \"it's, b\"]", "[]", ""], None, [["a", "it's, b"], [], None]),
        (["[1]", "[2]"], None, [[1], [2]]),
        (["{'a'}", "set()"], None, [["a"], []]),
        ([[" a", None], [], None], None, [["a"], [], None]),
    ],
)
def test_tidying(cells, separator, labels):
    assert repr(tidy_labels(pl.Series(cells), separator).to_list()) == repr(labels)


@pytest.mark.parametrize(
    ("labels", "report"),
    [
        (["Billing", "billing", "other"], "'Billing' and 'billing'"),
        (["a", "b", "a|b"], "--label-separator '|'"),
        (["Food, drink", "Toys, games", "1.1", "1.10"], None),
    ],
)
def test_slips_are_reported(caplog, labels, report):
    report_slips(pl.Series(labels))
    assert report in caplog.text if report else not caplog.text


def test_class_weights_take_the_type_of_the_labels():
    assert parse_class_weight("1=2, 2=.5", pl.Series([1, 2])) == {1: 2, 2: 0.5}
    assert parse_class_weight("a, b=3", pl.Series([["a, b"]])) == {"a, b": 3}
    for wrong in ("3=1", "1=-1", "even"):
        with pytest.raises(InputError, match="--class-weight"):
            parse_class_weight(wrong, pl.Series([1, 2]))


@pytest.mark.parametrize("cells", [[[0.9, 0.1], [0.2, 0.8]], ["[0.9, 0.1]", "[0.2, 0.8]"]])
def test_lists_of_scores_are_no_classes(cells):
    with pytest.raises(InputError, match="scores"):
        tidy_labels(pl.Series(cells), None)


@pytest.mark.parametrize("cells", [["b", "a", "b", "c", "a"], [[2, 1], [], [2, 1], [1, 2], []], [True, False, True]])
def test_distinct_cells_give_back_every_row(cells):
    distinct, places = distinct_cells(pl.Series(cells))
    assert distinct.is_unique().all() and distinct[places].to_list() == cells
