import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import polars as pl
import pytest
from starlette.testclient import TestClient

import textjury
from textjury.server.app import application
from textjury.server.batcher import Batcher
from textjury.server.served import ServedModel
from textjury.server.settings import Settings


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """Files of a `default` model, of one with markup for labels, and of a multi-label one with integers for labels."""
    folder = tmp_path_factory.mktemp("served")
    rows = pl.read_csv(Path(__file__).parents[2] / "examples" / "tickets.csv")
    texts, labels = rows["body"].to_list(), rows["label"].to_list()
    files = SimpleNamespace(**{name: folder / f"{name}.jury" for name in ("plain", "markup", "tagged")}, texts=texts)
    textjury.TextClassifier().fit(texts, labels).save(files.plain)
    textjury.TextClassifier("fast").fit(texts, [f"<img src=x>{label}" for label in labels]).save(files.markup)
    tags = [[len(label), *[0] * ("?" in text)] for text, label in zip(texts, labels, strict=True)]
    textjury.TextClassifier("fast").fit(texts, tags).save(files.tagged)
    return files


@pytest.fixture
def client_of(models, tmp_path):
    """A client of an application that runs in this process."""

    def client_of(model=models.plain, **settings):
        batcher = Batcher(threads=2)
        batcher.served = ServedModel(model)
        return TestClient(application(batcher, Settings(**settings), tmp_path), "http://localhost:8000")

    return client_of


@pytest.fixture(scope="session")
def wait_for():
    def wait_for(condition):
        deadline = time.monotonic() + 180
        while not (result := condition()):
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.05)
        return result

    return wait_for


@pytest.fixture(scope="module")
def start_server(tmp_path_factory, wait_for):
    """Starts `textjury serve` on a copy of a model, on a free loopback port."""

    @contextmanager
    def running(source, *options, key=""):
        folder = tmp_path_factory.mktemp("server")
        model, log, private = Path(shutil.copy(source, folder / "model.jury")), folder / "log", folder / "tmp"
        private.mkdir()
        command = [sys.executable, "-m", "textjury", "serve", model, "--port", "0", *options]
        environment = os.environ | {"TMPDIR": str(private), "TEXTJURY_API_KEY": key}
        with log.open("wb") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file, env=environment, start_new_session=True)
        try:
            wait_for(lambda: "http://" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            url = re.search(r"http://127\.0\.0\.1:\d+", log.read_text())[0]
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            with httpx.Client(base_url=url, headers=headers, timeout=180, trust_env=False) as client:
                assert client.get("/health").status_code == 200
                yield SimpleNamespace(process=process, url=url, client=client, model=model, log=log, private=private)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(running(*arguments, **options))
