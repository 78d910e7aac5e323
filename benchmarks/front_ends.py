"""Timing the command and the server beside the library call under them, as rows of a Markdown table.

A side is a function that takes an input, prepares what is not to be timed, and returns the call that is.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import msgspec
import numpy as np
from run import timed
from serve import received

CLIENTS = 8


def command(*arguments, stdin=None):
    line = [sys.executable, "-m", "textjury", *arguments]
    return partial(subprocess.run, line, input=stdin, capture_output=True, check=True)


def posts(port, path, requests):
    bodies = list(map(msgspec.json.encode, requests))

    def post(body):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", path, body)
            received(connection)

    def post_all():
        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(post, bodies))

    return post_all


def race(calls):
    """Each call's best time. They take turns, so that a slow minute hits all alike: three rounds, or up to 8 s."""
    rounds = []
    while len(rounds) < 3 and np.sum(rounds) < 8:
        rounds.append([timed(call)[0] for call in calls])
    return np.min(rounds, axis=0)


def heading(title, *front_ends):
    columns = [title, "Python: small", "large", "growth"]
    columns += [part for name in front_ends for part in (f"{name}: small", "large", "ratio")]
    print("\n|", " | ".join(columns), "|\n|" + " --- |" * len(columns))


def report(name, inputs, library, *front_ends):
    """`inputs` are a small one, a tenth of the large one, and the large one."""
    calls = [*map(library, inputs), *(side(given) for side in front_ends for given in inputs[::2])]
    small, tenth, large, *others = race(calls)
    cells = [name, _seconds(small), _seconds(large), f"{large / tenth:.0f}x"]
    for own_small, own_large in zip(others[::2], others[1::2], strict=True):
        start_up = own_small - small
        cells += [_seconds(own_small), _seconds(own_large), f"{(own_large - start_up) / large:.1f}x"]
    print("|", " | ".join(cells), "|", flush=True)


def _seconds(time):
    return np.format_float_positional(time, 2 if time >= 0.01 else 1, fractional=False, trim="-")
