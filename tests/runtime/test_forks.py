import multiprocessing
import threading

import pytest
from numba.core import event

from textjury.runtime.forks import free_in_children
from textjury.runtime.jit import kernel

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def finishes_in_a_child(function):
    process = multiprocessing.get_context("fork").Process(target=function, daemon=True)
    process.start()
    process.join(60)
    process.kill()
    return process.exitcode == 0


def test_a_kernel_that_another_thread_is_compiling_does_not_hang_a_child(monkeypatch, tmp_path):
    monkeypatch.setattr("textjury.runtime.kernel_cache.folders", lambda: [tmp_path])
    doubled, begun = kernel(lambda value: 2 * value), threading.Event()

    class Begun(event.RecordingListener):
        def on_start(self, happening):
            begun.set()

    with event.install_listener("numba:compile", Begun()):
        thread = threading.Thread(target=doubled, args=[1])
        thread.start()
        begun.wait()
        assert finishes_in_a_child(lambda: doubled(0.5))
        thread.join()


def test_a_fork_waits_for_nested_locks_without_blocking_their_holder():
    outer, inner = free_in_children(threading.Lock()), free_in_children(threading.Lock())
    begun, got_inner = threading.Event(), []

    def load():
        with outer:
            begun.set()
            threading.Event().wait(0.2)  # for the fork to start waiting
            if inner.acquire(timeout=20):
                got_inner.append(True)
                inner.release()

    threading.Thread(target=load).start()
    begun.wait()
    assert finishes_in_a_child(lambda: outer.acquire() and inner.acquire())
    assert got_inner
