"""Who may use the server."""

import hmac
import ipaddress
import re

from starlette.exceptions import HTTPException

from textjury.runtime.errors import InputError
from textjury.server.settings import Settings

_LOCAL_NAME = re.compile(r"(([\w-]+\.)*localhost\.?|127(\.\d+){3}|\[::1\])(:\d+)?", re.ASCII)


def check_exposure(address: str, settings: Settings) -> None:
    """Refuse to listen on `address`, an IP address, if strangers could then use the server unasked."""
    if settings.api_key is not None:
        if not re.fullmatch(r"[!-~]+", settings.api_key):
            raise InputError("The API key must be one or more ASCII characters, without spaces.")
        if settings.no_auth:
            raise InputError("--no-auth was given, and so was an API key (--api-key or TEXTJURY_API_KEY). Drop one.")
    elif not settings.no_auth and not ipaddress.ip_address(address).is_loopback:
        raise InputError(
            f"Other machines can reach {address}, so the server needs an API key. "
            "Set TEXTJURY_API_KEY, or pass --no-auth to let anyone in."
        )


def check_request(method: str, headers: dict[bytes, bytes], settings: Settings) -> None:
    if settings.api_key is not None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(key.strip(), settings.api_key.encode()):
            problem = "The API key is missing or wrong. Send the header 'Authorization: Bearer KEY'."
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
    elif not settings.no_auth:
        _check_local(method, headers, settings)


def _check_local(method: str, headers: dict[bytes, bytes], settings: Settings) -> None:
    """Loopback is no barrier to a browser on this machine, which runs any site's scripts."""
    # A site that points its own name at 127.0.0.1 could read the answers.
    host = headers.get(b"host", b"localhost").decode("latin-1").lower()
    if not _LOCAL_NAME.fullmatch(host) and host.partition(":")[0] != settings.host.lower():
        raise HTTPException(
            403, "The Host header must be localhost. To use another name, start the server with an API key."
        )
    # And any site can post to it blindly.
    origin = headers.get(b"origin")
    foreign = origin is not None and origin.decode("latin-1").partition("://")[2] != host
    if method == "POST" and foreign and headers.get(b"sec-fetch-site") != b"same-origin":
        raise HTTPException(403, "Pages of other sites may not use this server.")
