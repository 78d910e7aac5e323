"""Work on a Ray cluster. Ray does the scheduling: each task asks it for one CPU, and uses no more."""

from textjury.runtime.errors import require

require("ray", extra="ray", feature="Working on a cluster")

from textjury.cluster.backend import RayBackend  # noqa: E402
from textjury.cluster.connection import connect  # noqa: E402

__all__ = ["RayBackend", "connect"]
