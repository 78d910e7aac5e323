import os
import socket

import pytest

from textjury.runtime.errors import InputError

ray = pytest.importorskip("ray")

from textjury.cluster import connect  # noqa: E402
from textjury.cluster.connection import worker_options  # noqa: E402


@pytest.fixture(autouse=True)
def joins(monkeypatch):
    """What would have been joined, and whether usage reports were on. Ray itself never runs."""
    joins = []
    monkeypatch.setattr(os, "environ", os.environ | {"RAY_USAGE_STATS_ENABLED": "1"})
    monkeypatch.setattr(ray, "init", lambda at, **_: joins.append((at, os.environ["RAY_USAGE_STATS_ENABLED"])))
    return joins


def test_usage_reports_are_off(joins):
    connect("auto")
    assert joins == [("auto", "0")]


@pytest.mark.parametrize("address", ["local", "", "ray://127.0.0.1:10001", "127.0.0.1:99999"])
def test_no_address_starts_a_cluster(address):
    with pytest.raises(InputError, match="not a Ray address"):
        connect(address)


def test_a_closed_port_is_refused_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Ray cluster answers"):
            connect(f"127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.parametrize(("device", "gpus", "visible"), [("auto", 0, ""), ("cpu", 0, ""), ("cuda", 1, None)])
def test_a_worker_sees_only_a_gpu_that_it_reserved(device, gpus, visible):
    options = worker_options(device)
    assert (options["num_gpus"], options["runtime_env"]["env_vars"].get("CUDA_VISIBLE_DEVICES")) == (gpus, visible)
