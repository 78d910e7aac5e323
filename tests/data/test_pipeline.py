import itertools
import threading

import pytest

from textjury.data.pipeline import one_ahead


def test_items_and_errors_arrive_in_order():
    assert list(one_ahead(range(50))) == list(range(50))
    items = one_ahead(1 / number for number in (1, 0))
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_it_stays_one_ahead_and_stops_with_its_caller():
    numbers, before = itertools.count(), set(threading.enumerate())
    items = one_ahead(numbers)
    assert [next(items), next(items)] == [0, 1]
    [thread] = set(threading.enumerate()) - before
    items.close()
    thread.join(30)
    assert not thread.is_alive()
    assert next(numbers) == 3
