"""How the server was asked to run. The command line imports this, so it needs no extra."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int | None = None
    api_key: str | None = field(default=None, repr=False)
    no_auth: bool = False
    max_body: int = 10_000_000  # bytes
    max_batch: int = 10_000  # texts
    device: str = "auto"
