import itertools
import threading

import pytest

from textjury.data.pipeline import ahead, ahead_across


def test_items_and_errors_arrive_in_order():
    assert list(ahead(range(50))) == list(range(50))
    items = ahead(1 / number for number in (1, 0))
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_it_stays_one_ahead_and_stops_with_its_caller():
    numbers, before = itertools.count(), set(threading.enumerate())
    items = ahead(numbers)
    assert [next(items), next(items)] == [0, 1]
    [thread] = set(threading.enumerate()) - before
    items.close()
    thread.join(30)
    assert not thread.is_alive()
    assert next(numbers) == 3


def test_the_next_stream_is_begun_before_one_is_finished():
    begun = threading.Event()

    def streams():
        yield "first", [1, 2]
        yield "second", (begun.set() for _ in "x")
        yield "empty", []
        raise ZeroDivisionError

    found = ahead_across(streams())
    name, items = next(found)
    assert (name, next(items), next(items)) == ("first", 1, 2)
    assert begun.wait(30) and list(items) == []
    assert [(name, list(items)) for name, items in itertools.islice(found, 2)] == [("second", [None]), ("empty", [])]
    with pytest.raises(ZeroDivisionError):
        next(found)
