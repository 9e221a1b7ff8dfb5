"""The parts of a warehouse's address. No message repeats any of it, since a mistyped secret can land anywhere."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from governance.connectors.hosts import is_loopback
from governance.engine.errors import InputError

_HOST = re.compile(r"[\w.-]+|[\da-f:]+", re.ASCII | re.IGNORECASE)
_SECRET = re.compile(r"password|token|secret|private_key$|passphrase|pwd|credentials_base64")


@dataclass(frozen=True, slots=True)
class Address:
    user: str
    password: str = field(repr=False)
    host: str
    port: int | None
    path: tuple[str, ...]
    settings: Mapping[str, str] = field(repr=False)

    def get(self, name: str, default: str = "") -> str:
        return self.settings.get(name) or default

    def part(self, index: int) -> str:
        """One step of the path, or nothing where the path is shorter."""
        return self.path[index] if index < len(self.path) else ""

    def number(self, name: str, default: int, most: int) -> int:
        text = self.get(name, str(default))
        if not (re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= most):
            raise InputError(f"In this address, {name} must be a whole number from 1 to {most:,}.")
        return int(text)

    @property
    def secrets(self) -> list[str]:
        """Each one as it is, and as it would stand in a URL."""
        plain = [self.password, *(value for name, value in self.settings.items() if _SECRET.search(name))]
        return [spelling for secret in plain if secret for spelling in (secret, quote(secret, safe=""))]


def read_address(url: str, example: str, names: Collection[str]) -> Address:
    """`names` are the parameters that it may have."""
    unreadable = InputError(
        f"This address cannot be read. Write it like {example}, with any @, /, ?, #, & or % in a secret "
        "percent-encoded."
    )
    try:
        parts = urlsplit("//" + url.partition("://")[2])
        port = parts.port
    except ValueError:
        raise unreadable from None
    has_stray_sign = "#" in url or "@" in parts.path or ("@" in parts.query and "@" not in parts.netloc and port)
    if has_stray_sign or not _HOST.fullmatch(parts.hostname or ""):
        raise unreadable
    # A plus stays a plus, as keys in base64 are full of them.
    pairs = (pair.partition("=") for pair in parts.query.split("&") if pair)
    settings = {name.lower(): unquote(value) for name, _, value in pairs}
    if not settings.keys() <= set(names):
        raise InputError(f"This address has a parameter that is not known. It may have {', '.join(sorted(names))}.")
    path = tuple(unquote(step) for step in parts.path.split("/") if step)
    return Address(
        unquote(parts.username or ""), unquote(parts.password or ""), parts.hostname or "", port, path, settings
    )


def require_encrypted(protocol: str, host: str) -> None:
    if not _HOST.fullmatch(host):
        raise InputError("A host in this address is not a name or an IP address.")
    if protocol not in ("https", "http"):
        raise InputError("The protocol in this address must be https, or http for an emulator on this machine.")
    if protocol == "http" and not is_loopback(host):
        raise InputError("Use https in this address. Plain HTTP is allowed only for loopback addresses.")


def origin(protocol: str, host: str, port: int | None) -> str:
    """Such as `https://example.com:8443`."""
    require_encrypted(protocol, host)
    name = f"[{host}]" if ":" in host else host
    return f"{protocol}://{name}:{port}" if port else f"{protocol}://{name}"


def origin_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        return origin(parts.scheme, parts.hostname or "", parts.port)
    except ValueError:
        raise InputError("An endpoint in this address is not a URL.") from None
