import signal
import socket

import pytest

from textjury.cli import run
from textjury.runtime.errors import InputError
from textjury.server.access import check_exposure
from textjury.server.settings import Settings


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1", "2001:db8::1"])
def test_other_addresses_need_a_key_or_a_choice(address):
    """The rule alone: nothing is bound or sent."""
    with pytest.raises(InputError, match="needs an API key"):
        check_exposure(address, Settings())
    check_exposure(address, Settings(api_key="secret"))
    check_exposure(address, Settings(no_auth=True))


def test_loopback_is_the_default_and_needs_no_key():
    assert Settings().host == "127.0.0.1"
    for address in ("127.0.0.1", "::1"):
        check_exposure(address, Settings())


@pytest.mark.parametrize("settings", [Settings(api_key=""), Settings(api_key="clé"), Settings("", 0, 1, "k", True)])
def test_unusable_keys_are_refused(settings):
    with pytest.raises(InputError, match="API key"):
        check_exposure("127.0.0.1", settings)


def test_the_key_guards_all_that_tells_of_the_model(client_of):
    client = client_of(api_key="secret")
    for method, path in [("POST", "/predict"), ("POST", "/explain"), ("GET", "/model"), ("GET", "/metrics")]:
        for given, status in [("", 401), ("Bearer secre", 401), ("Basic secret", 401), ("bearer secret", 200)]:
            headers = {"Authorization": given, "Host": "jury.example"}
            assert client.request(method, path, json={"text": "a"}, headers=headers).status_code == status
    for path in ("/", "/page.js", "/health", "/openapi.json"):
        assert client.get(path).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "LOCALHOST"}, 200),
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example:8000", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_keyless_server_is_closed_to_other_sites_pages(client_of, headers, status):
    assert client_of().post("/predict", json={"text": "a"}, headers=headers).status_code == status
    assert client_of(no_auth=True).post("/predict", json={"text": "a"}, headers=headers).status_code == 200


def test_the_command_applies_the_rule_before_it_binds(monkeypatch, capsys):
    monkeypatch.delenv("TEXTJURY_API_KEY", raising=False)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("it went on to bind"))
    assert run(["serve", "model.jury", "--host", "0.0.0.0"]) == 1
    assert "needs an API key" in capsys.readouterr().err
