import numpy as np
import scipy.sparse

from textjury.evaluation.metrics import Evaluation
from textjury.evaluation.report.classes import MOST_LISTED, class_rows


def test_a_label_is_paired_with_those_given_in_its_place_or_with_none(predicted, table):
    truth, given = [[1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 0], [0, 1, 0], [0, 1, 0], [1, 1, 0]]
    evaluation = Evaluation(predicted(np.array(given) * 4 - 2, 0.5), table(truth))
    worst = class_rows(["a", "b", "c" * 999, "d"], evaluation)[0]
    assert (worst.label, worst.missed, worst.extra) == (0, 3, 1)
    assert worst.missed_for == [(1, 2, [(0, "a"), (1, "b")]), (None, 1, [(2, "c" * 200 + " […]")])]
    assert worst.given_for == [(None, 1, [(3, "d")])]


def test_of_very_many_classes_those_with_the_most_mistakes_are_listed(predicted):
    labels, answers = [*range(1000), 34_999, 34_999], [*range(1000), 7, 7]
    truth = scipy.sparse.csr_array((np.ones(1002, np.int8), (range(1002), labels)), (1002, 35_000))
    short_lists = predicted(np.ones((1002, 1)), classes=tuple(range(35_000)), numbers=np.array(answers)[:, None])
    rows = class_rows(["text"] * 1002, Evaluation(short_lists, truth))
    assert len(rows) == MOST_LISTED and [row.label for row in rows[:2]] == [34_999, 7]
    assert rows[0].precision is None and rows[0].missed_for[0][:2] == (7, 2)
