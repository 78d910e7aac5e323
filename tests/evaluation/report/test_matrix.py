from collections import Counter

import numpy as np
import pytest

from textjury.evaluation.metrics import Evaluation
from textjury.evaluation.report.matrix import MOST_CLASSES, Matrix


@pytest.fixture
def matrix_of(predicted, table):
    return lambda truth, chosen, classes: Matrix.of(
        Evaluation(predicted(np.eye(classes)[chosen]), table(truth, classes))
    )


def test_cells_count_the_answers_and_confused_classes_are_neighbours(matrix_of):
    truth, chosen = [*range(30), *range(15)], [*range(30), *range(15, 30)]
    matrix = matrix_of(truth, chosen, 30)
    cells = [
        (row, column, cell) for row, own in enumerate(matrix.rows) for column, cell in enumerate(own) if cell.texts
    ]
    counts = {(matrix.names[row], matrix.names[column]): cell.texts for row, column, cell in cells}
    assert counts == Counter(zip(truth, chosen, strict=True))
    assert max(abs(row - column) for row, column, _ in cells) == 1


def test_of_very_many_classes_the_most_confused_are_kept(matrix_of):
    matrix = matrix_of([*range(2000), 1999, 1999], [*range(2000), 1500, 1500], 2000)
    assert len(matrix.names) == MOST_CLASSES == 2000 - matrix.left_out
    assert {1500, 1999} <= set(matrix.names)
