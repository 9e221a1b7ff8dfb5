"""A MySQL or MariaDB address."""

import ssl
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from governance.connectors import EXAMPLES
from governance.connectors.base import ConnectorError

_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
_OPTIONS = ("ssl_mode", "ssl_ca", "ssl_cert", "ssl_key", "unix_socket")
_HOW = f"Write it like {EXAMPLES['MySQL or MariaDB']}, with any @, /, ?, # or % in the password percent-encoded."


class Address:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self.port, self.host = parts.port or 3306, parts.hostname or ""
        except ValueError:  # Its message may quote the password.
            raise ConnectorError("This is not a MySQL address.", remedy=_HOW) from None
        self.user, self.password = unquote(parts.username or ""), unquote(parts.password or "")
        self.database = unquote(parts.path.removeprefix("/"))
        if not (self.user and self.host and self.database) or "@" in parts.path + parts.query + parts.fragment:
            raise ConnectorError("The address must name a user, a host and a database.", remedy=_HOW)
        self.options = {name.lower().replace("-", "_"): value for name, value in parse_qsl(parts.query)}
        self._mode = self.options.get("ssl_mode", "verify_ca" if "ssl_ca" in self.options else "preferred").lower()
        if self.options.keys() - set(_OPTIONS) or self._mode not in _MODES:
            remedy = f"It can set {', '.join(_OPTIONS)}, and ssl_mode is one of {', '.join(_MODES)}."
            raise ConnectorError("The address has an option that Forewarn does not know.", remedy=remedy)
        host = f"[{self.host}]" if ":" in self.host else self.host
        self.place = f"{parts.scheme}://{self.user}@{host}:{self.port}/{self.database}"

    def tls(self) -> dict[str, Any]:
        """As PyMySQL takes it. Raises OSError for a file that cannot be used."""
        if self._mode == "disabled":
            return {"ssl_disabled": True}
        if self._mode == "preferred" and "ssl_cert" not in self.options:
            return {}
        context = ssl.create_default_context(cafile=self.options.get("ssl_ca"))
        context.check_hostname = self._mode == "verify_identity"
        if not self._mode.startswith("verify"):
            context.verify_mode = ssl.CERT_NONE
        if "ssl_cert" in self.options:
            context.load_cert_chain(self.options["ssl_cert"], self.options.get("ssl_key"), password="")
        return {"ssl": context}
