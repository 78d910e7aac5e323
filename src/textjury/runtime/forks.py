"""Staying usable in a forked child, which inherits every lock as it was but none of the threads that held them."""

import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")
Lock = TypeVar("Lock", bound=Any)


class cached_property(Generic[Value]):
    """That of `functools` without its lock, as from Python 3.12 on. Racing threads all get the first result."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self.compute.__name__, self.compute(instance))


def free_in_children(lock: Lock) -> Lock:
    """Make each fork wait for this lock, so that no child finds its work half done. For module-level locks."""
    if hasattr(os, "register_at_fork"):  # Windows cannot fork
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock
