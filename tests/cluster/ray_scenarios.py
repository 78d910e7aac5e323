"""Tests on a real cluster of two nodes with one CPU each. test_on_ray.py runs them in a network namespace."""

import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import joblib
import polars as pl
import pytest
import ray
from ray.cluster_utils import Cluster
from ray.util.joblib import register_ray

import textjury
from textjury.cli import run
from textjury.cluster import RayBackend, connect
from textjury.runtime.errors import InputError
from textjury.runtime.threads import thread_count

TICKETS = Path(__file__).parents[2] / "examples" / "tickets.csv"


@pytest.fixture(scope="module")
def address():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these through test_on_ray.py"
    cluster = Cluster(enable_token_auth=False)
    cluster.add_node(num_cpus=1, include_dashboard=False)
    cluster.add_node(num_cpus=1)
    connect(cluster.address)
    yield cluster.address
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tickets.jury"
    cli("train", TICKETS, "-o", path)
    return path


def cli(*arguments, status=0):
    assert run(list(map(str, arguments))) == status


def killing_a_worker(is_at_work, *arguments):
    """Run a command, and kill the first of Ray's workers that is found at work."""

    def kill():
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline and not finished:
            for process in Path("/proc").glob("[0-9]*"):
                with suppress(OSError):
                    if (process / "cmdline").read_bytes().startswith(b"ray::") and is_at_work(process):
                        os.kill(int(process.name), signal.SIGKILL)
                        return True
            time.sleep(0.02)
        return False

    finished = False
    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kill)
        try:
            cli(*arguments)
        finally:
            finished = True
    assert killed.result()


def test_tasks_spread_over_the_nodes_and_keep_to_their_cpu(address, tmp_path):
    def meet(number):
        (tmp_path / str(number)).touch()
        for _ in range(2000):
            if len(list(tmp_path.iterdir())) == 2:
                break
            time.sleep(0.1)
        return ray.get_runtime_context().get_node_id(), (thread_count(-1), pl.thread_pool_size())

    with joblib.parallel_config(backend=RayBackend()):
        found = dict(joblib.Parallel(-1)(joblib.delayed(meet)(number) for number in range(2)))
    assert list(found.values()) == [(1, 1), (1, 1)]


def test_training_gives_the_same_file_though_a_worker_dies(address, model, tmp_path):
    def is_fitting(process):
        return b"_call" in (process / "cmdline").read_bytes()

    killing_a_worker(is_fitting, "train", TICKETS, "-o", tmp_path / "m.jury", "--ray", address)
    assert (tmp_path / "m.jury").read_bytes() == model.read_bytes()


def test_audit_and_compare_give_the_same_results(address, tmp_path, capfd, monkeypatch):
    sent, send = [], RayBackend._on_cluster
    monkeypatch.setattr(RayBackend, "_on_cluster", lambda *arguments: sent.append(1) or send(*arguments))

    def results(*options):
        options = ["--model", "fast", "--folds", 3, *options]
        cli("audit", TICKETS, "-o", tmp_path / "audit.csv", *options)
        capfd.readouterr()
        cli("compare", TICKETS, "--json", *options)
        return (tmp_path / "audit.csv").read_text(), json.loads(capfd.readouterr().out)["models"][0]["fold_scores"]

    assert results("--ray", address) == results()
    assert len(sent) == 6


def test_a_workers_error_arrives_as_it_was_raised(address):
    with joblib.parallel_config(backend=RayBackend()), pytest.raises(InputError, match=r"^n_jobs must be"):
        joblib.Parallel(-1)(joblib.delayed(thread_count)(jobs) for jobs in (0, 1))


def test_rays_own_joblib_back_end_works_too(address, topics):
    texts, labels = topics(200, 3)
    register_ray()
    with joblib.parallel_config(backend="ray"):
        spread = textjury.TextClassifier("fast").fit(texts, labels)
    assert (
        spread.predict_proba(texts) == textjury.TextClassifier("fast").fit(texts, labels).predict_proba(texts)
    ).all()


def test_prediction_loses_and_repeats_no_row_though_a_worker_dies(address, model, tmp_path):
    shards, output, alone = tmp_path / "shards", tmp_path / "output", tmp_path / "alone"
    names = ["a.parquet", "b.csv", "day=2/a.csv", "day=2/b.parquet"]
    for folder in (shards, alone):
        (folder / "day=2").mkdir(parents=True)
    (shards / "_SUCCESS").touch()
    for number, name in enumerate(names):
        rows = pl.read_csv(TICKETS).sample(20_000, with_replacement=True, seed=number)
        rows = rows.with_columns(code=pl.int_range(pl.len()).cast(pl.String).str.zfill(7))
        (rows.write_csv if name.endswith("csv") else rows.write_parquet)(shards / name)

    def is_writing(process):
        return any(file.readlink().is_relative_to(output) for file in (process / "fd").iterdir())

    options = ["--top-k", 2, "--precision", 0.9]
    killing_a_worker(is_writing, "predict", model, shards, "-o", output, "--ray", address, *options)
    assert (
        sorted(
            path.relative_to(output).as_posix() for path in output.rglob("[ab].*") if path.parent.name != ".textjury"
        )
        == names
    )
    for name in names:
        cli("predict", model, shards / name, "-o", alone / name, *options)
        read = Path.read_bytes if name.endswith("csv") else lambda path: pl.read_parquet(path).rows()
        assert read(output / name) == read(alone / name)


def test_a_bad_shard_is_named_and_the_earlier_answers_stay(address, model, tmp_path, capfd):
    shards, output = tmp_path / "shards", tmp_path / "output"
    for folder in (shards, output):
        folder.mkdir()
    (shards / "a.csv").write_bytes(TICKETS.read_bytes())
    (shards / "b.parquet").write_bytes(b"not Parquet")
    (output / "b.parquet").write_text("earlier")
    cli("predict", model, shards, "-o", output, "--ray", address, status=1)
    messages = capfd.readouterr().err
    assert f"Error: {shards / 'b.parquet'} is not a Parquet file" in messages
    assert "Traceback" not in messages
    assert (output / "b.parquet").read_text() == "earlier"
