import sys

import pytest

from textjury.data.shards import Shard
from textjury.data.source import Source

ray = pytest.importorskip("ray")

from textjury.cluster import prediction  # noqa: E402


def test_a_shard_that_kills_every_worker_ends_the_run(tmp_path, monkeypatch):
    (tmp_path / "in.csv").touch()
    monkeypatch.setattr(ray, "get", lambda work: work)
    monkeypatch.setattr(Shard, "write", lambda shard, predictor: sys.exit())
    shard = Shard(Source(tmp_path / "in.csv"), tmp_path / "out.csv", tmp_path / "receipt", "")
    writer = prediction._ShardWriter((None, [shard], tmp_path / "tries"))
    for _ in range(4):
        with pytest.raises(SystemExit):
            writer({"item": 0})
    assert f"4 workers died on {tmp_path / 'in.csv'}" in writer({"item": 0})["error"]
