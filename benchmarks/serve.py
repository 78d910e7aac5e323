"""Throughput, latency and memory of `textjury serve`, under load from wrk on the same machine. Linux only.

    python benchmarks/serve.py MODEL TEXTS.parquet [--workers N] [--seconds 5] [--batches 1 1000]
    python benchmarks/serve.py MODEL TEXTS.parquet --memory --seconds 300 [--rate 300]

TEXTS.parquet has a column `text`, whose rows the requests go through in turn.
"""

import argparse
import http.client
import json
import re
import select
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import polars as pl

from textjury.model import storage

WRK_SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", "/predict", {["Content-Type"] = "application/json"}, body)
  end
end
function request() at = at % #requests + 1; return requests[at] end
function done(summary, latency)
  local errors = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
        errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
"""


@contextmanager
def serving(model, workers, settle=1):
    command = [sys.executable, "-m", "textjury", "serve", model, "--port", "0"]
    command += ["--workers", str(workers)] if workers else []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                print(line, end="", file=sys.stderr)
                if found := re.search(r"127\.0\.0\.1:(\d+)", line):
                    break
            else:
                sys.exit("The server did not start.")
            connection = http.client.HTTPConnection("127.0.0.1", int(found[1]), timeout=120)
            send(connection, "/predict", {"text": ""})
            time.sleep(settle)  # for the other workers
            yield server, connection
        finally:
            server.terminate()


def send(connection, path, body=None):
    connection.request("POST" if body else "GET", path, body and json.dumps(body, ensure_ascii=False).encode())
    received(connection)


def received(connection):
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        sys.exit(f"The server answered {response.status}: {answer}")


def library_rate(model, texts):
    """Texts a second from strings to labels, in one large call on every CPU: the best of five."""
    jury, texts, times = storage.load(model), list(islice(cycle(texts), 50_000)), []
    for _ in range(5):
        start = time.perf_counter()
        jury.map_predictions(lambda predictions: jury.labels.array[predictions.given[1]], texts, -1)
        times.append(time.perf_counter() - start)
    return len(texts) / min(times)


def load(port, texts, batch, seconds):
    """Requests a second, the median and 99th percentile of latency in ms, and the number of failures."""
    endless = cycle(texts)
    bodies = [json.dumps({"texts": list(islice(endless, batch))}) for _ in range(len(texts) // batch + 1)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "load.lua").write_text(WRK_SCRIPT)
        Path(folder, "bodies").write_text("\n".join(bodies))
        command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", "load.lua", f"http://127.0.0.1:{port}", "--", "bodies"]
        report = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    return map(float, report.splitlines()[-1].split())


def slowest_health_check(connection, texts):
    """Seconds, while the server works on 10,000 texts in 9 MB. Use one worker, so that both reach the same one."""
    long_texts = [(f"{text} " * 900).encode("ascii", "ignore")[:850].decode() for text in islice(cycle(texts), 10_000)]
    connection.request("POST", "/predict", json.dumps({"texts": long_texts, "top_k": 10}).encode())
    checker, waits = http.client.HTTPConnection(connection.host, connection.port, timeout=120), []
    while not select.select([connection.sock], [], [], 0.005)[0]:
        start = time.perf_counter()
        send(checker, "/health")
        waits.append(time.perf_counter() - start)
    received(connection)
    return max(waits)


def memory(pid):
    """MB that a process and its children have allocated. Mapped files, which they share, are left out."""
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    rollups = (Path(f"/proc/{member}/smaps_rollup").read_text() for member in family)
    return sum(int(re.search(r"^Pss_Anon: +(\d+)", rollup, re.MULTILINE)[1]) for rollup in rollups) * 1024 / 1e6


def watch_memory(server, connection, texts, seconds, rate):
    """Mostly single texts, each with a word never sent before, and some batches, explanations and new connections."""
    start = time.monotonic()
    for number, text in enumerate(islice(cycle(texts), seconds * rate + 1)):
        time.sleep(max(0, start + number / rate - time.monotonic()))
        if number % 500 == 0:
            connection.close()
            send(connection, "/predict", {"texts": texts[:1000], "top_k": 3, "precision": 0.95})
        else:
            send(connection, "/predict" if number % 50 else "/explain", {"text": f"{text} w{number}"})
        if number % (seconds * rate // 10) == 0:
            print(f"{time.monotonic() - start:4.0f} s {number:8,} requests {memory(server.pid):6.1f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("texts")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 1000], help="texts in a request")
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--rate", type=int, default=300, help="requests a second, with --memory")
    options = parser.parse_args()
    texts = pl.read_parquet(options.texts)["text"].to_list()
    with serving(options.model, options.workers) as (server, connection):
        if options.memory:
            watch_memory(server, connection, texts, options.seconds, options.rate)
            return
        library = library_rate(options.model, texts)
        print(f"library: {library:,.0f} texts/s")
        for batch in options.batches:
            rate, median, p99, failures = load(connection.port, texts, batch, options.seconds)
            print(
                f"{batch} a request: {rate:,.0f} requests/s, {rate * batch:,.0f} texts/s "
                f"({rate * batch / library:.2f} of the library), median {median:.1f} ms, p99 {p99:.1f} ms, "
                f"{failures:.0f} failed"
            )
        print(f"slowest health check during a large request: {slowest_health_check(connection, texts) * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
