import threading
import time

import pytest

from textjury.runtime.crew import check, crew, in_waves, side_by_side, together
from textjury.runtime.tasks import spread


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_nested_pieces_keep_their_order_and_to_their_threads(threads):
    working, most = set(), []

    def leaf(number):
        working.add(number)
        most.append(len(working))
        time.sleep(0.001)
        working.remove(number)
        return number

    with crew(threads):
        rows = side_by_side(lambda row: list(in_waves(leaf, range(row, row + 13))), range(0, 390, 13))
    assert sum(rows, []) == list(range(390))  # noqa: RUF017
    assert max(most) <= threads


def test_a_thread_that_waits_lends_its_core():
    begun, meeting = threading.Barrier(2, timeout=60), threading.Barrier(2, timeout=60)

    def branching():
        begun.wait()
        return sorted(together(meeting.wait, meeting.wait))

    with crew(2):
        assert together(begun.wait, branching)[1] == [0, 1]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("failing", [0, 1])
def test_one_failure_stops_the_rest_and_is_what_the_caller_sees(error, failing):
    begun, stopped, late = threading.Barrier(2, timeout=60), threading.Event(), []

    def piece(number):
        if number > 1:
            return late.append(number)
        begun.wait()
        if number == failing:
            raise error
        try:
            while True:
                check()
        finally:
            stopped.set()

    with pytest.raises(error), crew(2):
        side_by_side(piece, range(4))
    assert stopped.wait(60)
    assert not late


def test_progress_of_pieces_only_rises():
    heard = []
    with crew(3):
        spread([lambda report: [report(done) for done in (0.5, 0.2, 0.9)]] * 4, heard.append)
    assert heard == sorted(heard)
    assert (heard[0], heard[-1]) == (0.125, 1)
