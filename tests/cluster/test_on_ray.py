"""Ray listens on every interface and probes cloud metadata addresses, so it runs where there is only loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

# Its own network, and its own process tree, which ends with it.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
ISOLATED += ["sh", "-c", 'ip link set lo up && "$@"', "sh"]


def test_the_scenarios_on_a_cluster_of_two_nodes():
    if not find_spec("ray"):
        pytest.skip("needs the ray extra")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs `unshare` and `ip`, and leave to make a network namespace")
    with tempfile.TemporaryDirectory() as folder:  # short enough for the paths of Ray's sockets
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "PYTEST_"))}
        environment |= {"RAY_TMPDIR": folder, "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        environment["RAY_worker_niceness"] = "0"  # or workers starve beside other tests
        scenarios = Path(__file__).with_name("ray_scenarios.py")
        command = [sys.executable, "-m", "pytest", scenarios, f"--basetemp={folder}/tests", "-p", "no:cacheprovider"]
        assert subprocess.run([*ISOLATED, *command, "--durations=9"], env=environment, timeout=900).returncode == 0
