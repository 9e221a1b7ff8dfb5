"""Whether a connection reads the server that a contract names. A staging server has the same database and tables."""

import re
from collections.abc import Iterable
from functools import lru_cache

from governance.connectors.hosts import is_loopback
from governance.engine.contract import Contract, Server
from governance.engine.usage.catalog import in_production, platform_of
from governance.models import Connection
from governance.models.contracts import parse

_HAVE_HOSTS = ("postgres", "mysql")
_HOST = re.compile(r"\[(?P<six>[0-9a-f:]+)\](?::\d*)?|(?P<name>[\w.-]+?)\.?(?::[\d,]*)?")


def server_of(connection: Connection) -> str:
    """Its host and port."""
    return connection.place.partition("://")[2].rpartition("/")[0].rpartition("@")[2].lower()


def reached_by(connection: Connection) -> frozenset[str]:
    return _telling(server_of(connection)) if connection.platform in _HAVE_HOSTS else frozenset()


@lru_cache(maxsize=2_000)
def named_by(document: str, platform: str) -> frozenset[str]:
    """The contract's hosts in production. None if any of them could be anywhere."""
    hosts = _hosts(in_production(parse(document)), platform)
    return frozenset().union(*hosts) if all(hosts) else frozenset()


def is_for_testing(connection: Connection, contract: Contract) -> bool:
    """Whether the contract names its host, and not for production."""
    own = reached_by(connection)
    is_named = any(own & hosts for hosts in _hosts(contract.servers, connection.platform))
    return is_named and not any(own & hosts for hosts in _hosts(in_production(contract), connection.platform))


def _hosts(servers: Iterable[Server], platform: str) -> list[frozenset[str]]:
    return [_telling(str(each.settings.get("host") or "")) for each in servers if platform_of(each) == platform]


def _telling(written: str) -> frozenset[str]:
    """A variable, a socket and loopback say nothing of which server it is."""
    found = (_HOST.fullmatch(each.strip()) for each in written.lower().split(","))
    names = (each["six"] or each["name"] for each in found if each)
    return frozenset(name for name in names if not (is_loopback(name) or name.isdecimal()))
