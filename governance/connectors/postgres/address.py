"""A PostgreSQL address, and what the client library is told so that it uses nothing else."""

import os
import re

from governance.connectors import EXAMPLES, base
from governance.connectors.base import ConnectorError
from governance.engine.errors import MissingExtra

EXAMPLE = EXAMPLES["PostgreSQL"]
_NO_FILE = os.path.join(os.devnull, "none")
# Any other could name a file of passwords, or one to write.
_FOR_THE_SERVER = {
    *("host", "hostaddr", "port", "user", "password", "dbname", "options", "application_name", "connect_timeout"),
    *("sslmode", "sslnegotiation", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslsni", "channel_binding"),
    *("target_session_attrs", "gssencmode"),
}
# In place of libpq's own defaults, which are the credentials of whoever runs it, or cannot be given as empty.
_NEUTRAL = {
    "passfile": _NO_FILE,
    "sslcert": _NO_FILE,
    "sslkey": _NO_FILE,
    "sslcertmode": "allow",
    "gssencmode": "disable",
    "require_auth": "!gss,!sspi",
    "min_protocol_version": "3.0",
    "max_protocol_version": "3.0",
}


class Address:
    def __init__(self, url: str) -> None:
        self._given = _parsed(url)
        self.host = self._given.get("host") or self._given.get("hostaddr", "")
        self.database = self._given.get("dbname") or self._given.get("user", "")
        self.password = self._given.get("password", "")
        user, port = self._given.get("user"), self._given.get("port")
        host = f"[{self.host}]" if ":" in self.host else self.host
        self.place = f"postgresql://{f'{user}@' if user else ''}{host}{f':{port}' if port else ''}/{self.database}"

    def settings(self, *, use_own: bool) -> dict[str, str]:
        """With `use_own`, libpq fills in the rest from PG* variables, ~/.pgpass and so on, as it does for psql."""
        ours = {"connect_timeout": str(base.CONNECT_SECONDS), "application_name": "forewarn"}
        if use_own:
            return {**ours, **self._given, "client_encoding": "UTF8"}
        self._require_complete()
        return {**_defaults(), **self._given, **ours, "dbname": self.database, "client_encoding": "UTF8"}

    def _require_complete(self) -> None:
        if others := sorted(self._given.keys() - _FOR_THE_SERVER):
            raise ConnectorError(f"A connection's address cannot set {others[0]}.", remedy="Take it out.")
        if not self._given.get("user") or "" in self.host.split(","):
            raise ConnectorError("The address must name a user and a host.", remedy=f"Write it like {EXAMPLE}")


def _defaults() -> dict[str, str]:
    """A value for everything that libpq would look up in the environment, or in a service file that it names."""
    from psycopg.pq import Conninfo

    found = {}
    for option in Conninfo.get_defaults():
        name = option.keyword.decode()
        if option.envvar and name != "service":
            found[name] = _NEUTRAL.get(name) or (option.compiled or b"").decode()
    return found


def _parsed(url: str) -> dict[str, str]:
    try:
        from psycopg import Error
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:
        raise MissingExtra("postgres", "Reading a PostgreSQL database") from None

    # A password with a bare @ or / is read as part of the host or the path, which messages would then repeat.
    after_scheme = url.partition("://")[2]
    is_ambiguous = after_scheme.count("@") > 1 or "/" in after_scheme.rpartition("@")[0] or "\0" in url
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(f"postgresql://{after_scheme}").items()}
        if not is_ambiguous and re.fullmatch(r"[0-9]{0,5}(,[0-9]{0,5})*", given.get("port", "")):
            return {name: value for name, value in given.items() if value}
    except (Error, ValueError):
        pass  # libpq's message quotes the address, password and all
    raise ConnectorError(
        "This is not a PostgreSQL address.",
        remedy=f"Write it like {EXAMPLE}, with libpq's options, and any @, / or % in the password percent-encoded.",
    )
