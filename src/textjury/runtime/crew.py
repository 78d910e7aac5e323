"""Sharing threads among steps that branch and join again, to any depth.

A step is cut into pieces by its data alone, and `side_by_side` runs them on whichever threads are free. So the number
of threads changes the time, never the result. Outside a `crew`, pieces run one after another.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from textjury.runtime.threads import Cancelled, thread_count

_Queue = deque[tuple[Callable[[], Any], Future[Any]]]

_SPARE_THREADS = 8  # stand in for those that wait for their pieces


class Crew:
    """At most `size` threads work at once. Each does its own pieces first, which keeps few steps half done."""

    def __init__(self, size: int) -> None:
        self.size, self.failures = size, list[BaseException]()
        self.cluster: Callable[[Sequence[Any]], list[Any]] | None = None  # runs pieces on other machines
        self._cores = threading.Semaphore(size - 1)  # the caller has one
        self._pool = ThreadPoolExecutor(size + _SPARE_THREADS, initializer=_join, initargs=(self,))

    def run[Result](self, pieces: Sequence[Callable[[], Result]]) -> list[Result]:
        futures = [Future[Result]() for _ in pieces]
        queue: _Queue = deque(zip(pieces, futures, strict=True))
        for _ in range(min(len(pieces), self.size) - 1):
            self._pool.submit(self._help, queue)
        self._work(queue)
        if not all(future.done() for future in futures):
            with self.waiting():
                wait(futures, return_when=FIRST_EXCEPTION)
        check()
        return [future.result() for future in futures]

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Lends this thread's core to another."""
        self._cores.release()
        yield
        self._cores.acquire()

    def dismiss(self) -> None:
        """Ctrl-C must not wait for a slow piece."""
        self.failures.append(Cancelled())
        self._cores.release(self.size + _SPARE_THREADS)
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _help(self, queue: _Queue) -> None:
        with self._cores:
            self._work(queue)

    def _work(self, queue: _Queue) -> None:
        while True:
            try:
                piece, future = queue.popleft()
            except IndexError:
                return
            try:
                check()
                future.set_result(piece())
            except BaseException as error:
                self.failures.append(error)
                future.set_exception(error)
                raise


class _Current(threading.local):
    crew: Crew | None = None


current = _Current()


def _join(crew: Crew | None) -> None:
    current.crew = crew


@contextmanager
def crew(n_jobs: int | None) -> Iterator[None]:
    """Gives `side_by_side` so many threads, unless the caller is in a crew already."""
    if current.crew:
        yield
        return
    _join(own := Crew(thread_count(n_jobs)))
    try:
        yield
    except Cancelled:
        raise (own.failures or [Cancelled()])[0] from None
    finally:
        _join(None)
        own.dismiss()


def check() -> None:
    """Raises once another piece has failed, or the caller has been interrupted."""
    if current.crew and current.crew.failures:
        raise Cancelled


def side_by_side[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return together(*(partial(function, item) for item in items))


def together(*pieces: Callable[[], Any]) -> list[Any]:
    return current.crew.run(pieces) if current.crew else [piece() for piece in pieces]


def in_waves[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`side_by_side`, holding only a few results at a time."""
    for wave in waves(items):
        yield from side_by_side(function, wave)


def waves[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    """Enough items at a time to keep the crew busy."""
    rest = iter(items)
    while wave := list(islice(rest, 2 * current.crew.size if current.crew else 1)):
        yield wave
