"""Real servers on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def server(start_server, models, wait_for):
    server = start_server(models.plain, "--workers", "2")
    wait_for(lambda: len(snapshots_mapped(server)) == 2)
    return server


def snapshots_mapped(server):
    """For each worker that has loaded a model, the inodes that it maps."""
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    maps = {int(child): Path(f"/proc/{child}/maps").read_text() for child in children}
    found = {child: re.findall(r" r--s \S+ \S+ (\d+) .*\.jury", text) for child, text in maps.items()}
    return {child: frozenset(inodes) for child, inodes in found.items() if inodes}


def metric(server, series):
    found = re.search(rf"^{re.escape(series)} (.*)", server.client.get("/metrics").text, re.MULTILINE)
    return float(found[1]) if found else 0


def connect(server):
    return socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=180)


def is_refusing(server):
    try:
        connect(server).close()
    except ConnectionError:
        return True
    return False


def test_workers_share_one_mapping(server):
    assert len(set(snapshots_mapped(server).values())) == 1


def test_metrics_add_up_over_workers_and_no_text_is_logged(server):
    series = ['textjury_requests_total{path="/predict",status="200"}', "textjury_texts_total"]
    series += ["textjury_abstentions_total", 'textjury_request_seconds_count{path="/predict"}']
    before = [metric(server, name) for name in series]
    for _ in range(20):
        body = {"texts": ["", "confidential"], "precision": 0.99}
        server.client.post("/predict?q=confidential", json=body, headers={"Connection": "close"})
    server.client.post("/predict", json={"confidential": 1})
    server.client.get("/confidential")
    assert [metric(server, name) - old for name, old in zip(series, before, strict=True)] == [20, 40, 40, 21]
    assert "confidential" not in server.log.read_text() + server.client.get("/metrics").text


def test_a_body_past_the_limit_is_refused_before_it_is_sent(server):
    with connect(server) as connection:
        connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10000001\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert server.client.post("/predict", content=b" " * 20_000_000).status_code == 413


def test_the_model_is_replaced_under_load_and_a_broken_one_is_refused(server, models, wait_for):
    done, labels = threading.Event(), []

    def ask(count):
        for _ in range(10_000):
            response = server.client.post("/predict", json={"texts": ["I was charged twice"] * count})
            assert response.status_code == 200
            labels.append(response.json()["predictions"][0]["label"])
            if done.wait(0.02):
                return

    old = snapshots_mapped(server)
    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(ask, count) for count in (1, 100)]
        try:
            server.model.write_bytes(models.markup.read_bytes()[:5000])  # in place, as cp writes
            wait_for(lambda: metric(server, 'textjury_model_reloads_total{result="refused"}') and labels)
            assert set(labels) == {"billing"}
            shutil.copyfile(models.markup, server.model)
            wait_for(lambda: "<img src=x>billing" in labels)
            wait_for(lambda: all(not inodes & old[pid] for pid, inodes in snapshots_mapped(server).items()))
        finally:
            done.set()
        for load in loads:
            load.result()
    assert f"The earlier model stays in service. Cannot load {server.model}" in server.log.read_text()
    assert metric(server, 'textjury_model_reloads_total{result="loaded"}') == 1


def test_a_port_in_use_gets_one_line(server, models):
    command = [sys.executable, "-m", "textjury", "serve", models.plain, "--port", str(httpx.URL(server.url).port)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert result.returncode == 1
    assert re.fullmatch(r"Error: Cannot listen .* in use.*\n", result.stderr)


def test_a_dead_worker_is_replaced(server, wait_for):
    victim = min(snapshots_mapped(server))
    os.kill(victim, 9)
    wait_for(lambda: not Path(f"/proc/{victim}").exists())
    wait_for(lambda: len(snapshots_mapped(server)) == 2)
    assert httpx.get(f"{server.url}/health", timeout=180, trust_env=False).status_code == 200


def test_sigterm_finishes_the_request_in_flight(start_server, models, wait_for):
    server, body = start_server(models.plain, "--workers", "1"), json.dumps({"texts": models.texts}).encode()
    with connect(server) as connection, connection.makefile("rb") as reply:
        headers = b"Host: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n" % len(body)
        connection.sendall(b"POST /predict HTTP/1.1\r\n" + headers + b"\r\n")
        assert b"100 Continue" in reply.readline()
        server.process.terminate()
        wait_for(lambda: is_refusing(server))
        connection.sendall(body)
        assert len(json.loads(reply.read().rpartition(b"\r\n")[2])["predictions"]) == len(models.texts)
    assert server.process.wait(180) == 0
    assert not list(server.private.iterdir())
    assert "Traceback" not in server.log.read_text()


def test_workers_do_not_outlive_a_killed_supervisor(server, wait_for):
    server.process.kill()
    wait_for(lambda: is_refusing(server))
    assert not list(server.private.iterdir())
