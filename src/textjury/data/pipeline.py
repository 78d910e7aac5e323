"""Overlapping the steps that a stream of batches goes through."""

from collections.abc import Iterable, Iterator
from queue import SimpleQueue
from threading import Thread
from typing import Any


def one_ahead[Item](items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made in another thread while the caller works on the one before.

    The caller only ever waits on a queue, so Ctrl-C reaches it at once, whatever library is making the item.
    """
    wanted: SimpleQueue[bool] = SimpleQueue()
    made: SimpleQueue[Any] = SimpleQueue()

    def make() -> None:
        try:
            iterator = iter(items)
            while wanted.get():
                made.put(next(iterator))
        except BaseException as ending:
            made.put(ending)

    Thread(target=make, daemon=True).start()
    try:
        wanted.put(True)
        while not isinstance(item := made.get(), BaseException):
            wanted.put(True)
            yield item
        if not isinstance(item, StopIteration):
            raise item
    finally:
        wanted.put(False)
