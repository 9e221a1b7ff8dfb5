"""What holds for PostgreSQL and MySQL alike, on servers of our own that misbehave."""

import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from governance.connectors import base, connector_for
from governance.connectors.base import ConnectorError
from governance.engine.errors import InputError
from tests.support.programs import free_port

SCHEMES = ["postgresql", "mysql"]


@contextmanager
def listening(answer):
    """A server that accepts one client, sends this, and then says no more."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        clients = []

        def accept():
            with suppress(OSError):
                clients.append(server.accept()[0])
                clients[0].sendall(answer)

        threading.Thread(target=accept, daemon=True).start()
        yield server.getsockname()[1]
        for client in clients:
            client.close()


def refusal(url):
    with pytest.raises(ConnectorError) as raised, connector_for(url):
        pass
    assert "hunter2" not in str(raised.value)
    return raised.value.message


@pytest.mark.slow
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_server_that_accepts_and_says_nothing_is_given_up_on(scheme, monkeypatch):
    monkeypatch.setattr(base, "CONNECT_SECONDS", 2)
    with listening(b"") as port:
        assert "did not answer in time" in refusal(f"{scheme}://user:hunter2@127.0.0.1:{port}/shop")


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_server_of_another_kind_is_not_quoted(scheme):
    with listening(b"\x20\0\0\0hunter2 " * 100) as port:
        assert "Cannot connect" in refusal(f"{scheme}://user:hunter2@127.0.0.1:{port}/shop")


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_closed_port_is_named(scheme):
    assert "Nothing listens" in refusal(f"{scheme}://user:hunter2@127.0.0.1:{free_port()}/shop")


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("rest", ["user:hunter2", "user:hunter2/x@127.0.0.1/shop", "user:hunter2@[::1/shop"])
def test_an_address_that_is_malformed_is_not_repeated(scheme, rest):
    with pytest.raises(InputError, match="Write it like") as raised:
        connector_for(f"{scheme}://{rest}")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_place_has_no_secret(scheme):
    connector = connector_for(f"{scheme}://user:hunter2%40@127.0.0.1:1/shop")
    assert (connector.place, connector.database) == (f"{scheme}://user@127.0.0.1:1/shop", "shop")
