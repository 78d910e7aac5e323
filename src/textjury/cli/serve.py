"""`textjury serve`"""

from typing import Annotated

from typer import Option

from textjury.cli.options import Device, ModelFile
from textjury.runtime.errors import require
from textjury.server.settings import Settings


def serve(
    model: ModelFile,
    *,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs a key or --no-auth.")] = Settings.host,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = Settings.port,
    workers: Annotated[int | None, Option(min=1, metavar="N", help="Processes; by default one a CPU, up to 4.")] = None,
    api_key: Annotated[
        str | None,
        Option(envvar="TEXTJURY_API_KEY", metavar="KEY", help="Prefer the variable: others can see a command line."),
    ] = None,
    no_auth: Annotated[bool, Option("--no-auth", help="Answer anyone who can reach the address.")] = False,
    max_body: Annotated[int, Option(min=1, metavar="BYTES", help="The largest request.")] = Settings.max_body,
    max_batch: Annotated[int, Option(min=1, metavar="N", help="The most texts in a request.")] = Settings.max_batch,
    device: Device = Settings.device,
) -> None:
    """Serve a model over HTTP, with a page to try it on."""
    for module in ("starlette", "uvicorn", "prometheus_client"):
        require(module, extra="server", feature="textjury serve")
    from textjury.server import supervisor

    supervisor.serve(model, Settings(host, port, workers, api_key, no_auth, max_body, max_batch, device))
