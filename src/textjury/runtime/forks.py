"""Staying usable in a forked child, which inherits every lock as it was but none of the threads that held them."""

import os
import threading
from contextlib import ExitStack
from typing import Any


def free_in_children[Lock: Any](lock: Lock) -> Lock:
    """Make each fork wait for this module-level lock, so that no child finds its work half done.

    A fork takes these locks in the order in which they came here, and so must any code that nests them.
    """
    _locks.append(lock)
    return lock


def _take_locks() -> None:
    held = _forking.held = ExitStack()
    for lock in _locks:  # which may grow while this waits
        held.enter_context(lock)


def _release_locks() -> None:
    _forking.held.close()


_locks: list[Any] = []
_forking = threading.local()
if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(before=_take_locks, after_in_parent=_release_locks, after_in_child=_release_locks)
