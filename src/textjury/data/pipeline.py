"""Overlapping the steps that a stream of batches goes through."""

from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from queue import SimpleQueue
from threading import Thread
from typing import Any

_END = object()


def ahead[Item](items: Iterable[Item], count: int = 1) -> Iterator[Item]:
    """The same items, made in another thread while the caller works on one that is at most `count` before.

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
        for _ in range(count):
            wanted.put(True)
        while not isinstance(item := made.get(), BaseException):
            wanted.put(True)
            yield item
        if not isinstance(item, StopIteration):
            raise item
    finally:
        wanted.put(False)


def ahead_across[Key, Item](streams: Iterable[tuple[Key, Iterable[Item]]]) -> Iterator[tuple[Key, Iterator[Item]]]:
    """`ahead`, running on from the end of one stream into the next. Read each to its end before taking the next."""
    marked = chain.from_iterable(chain([key], items, [_END]) for key, items in streams)
    flat: Iterator[Any] = ahead(marked, 3)  # past the two marks, to an item
    return ((key, takewhile(lambda item: item is not _END, flat)) for key in flat)
