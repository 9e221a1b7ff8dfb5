"""A Kafka address, and the settings of librdkafka that follow from it."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from governance.engine.errors import InputError

_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?", re.ASCII)
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
# librdkafka has others that run a command or load a library, so only these are taken.
_SETTINGS = (
    "security.protocol", "sasl.mechanism", "ssl.ca.location", "ssl.ca.pem", "ssl.certificate.pem", "ssl.key.pem",
    "ssl.key.password", "ssl.endpoint.identification.algorithm", "session.timeout.ms", "enable.idempotence",
    "compression.type",
)  # fmt: skip
_OWN_FILES = ("ssl.certificate.location", "ssl.key.location")
_FORM = "A Kafka address looks like kafka://USER:PASSWORD@host:9092,other:9092/TOPIC, with or without a login."


@dataclass(frozen=True)
class Brokers:
    hosts: str
    topic: str
    groups: tuple[str, ...]
    settings: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, url: str, password: str = "") -> "Brokers":
        """The login ends at the last @, so Azure's connection string can be pasted as the password."""
        scheme, _, rest = url.strip().partition("://")
        login, _, rest = rest.rpartition("@")
        rest, _, query = rest.partition("?")
        hosts, _, topic = rest.partition("/")
        options = {unquote(name): unquote(value) for name, _, value in _pairs(query)}
        groups = tuple(filter(None, map(str.strip, options.pop("groups", "").split(","))))
        user, _, own_password = map(unquote, login.partition(":"))
        settings = _security(scheme.lower() != "kafka", user, own_password or password, options)
        return cls(_hosts(hosts), topic_name(topic.rstrip("/")) if topic else "", groups, settings)

    @property
    def place(self) -> str:
        return f"kafka://{self.hosts}"

    @property
    def reads_own_files(self) -> bool:
        return not self.settings.keys().isdisjoint(_OWN_FILES)


def topic_name(text: str) -> str:
    if not _TOPIC.fullmatch(text):
        raise InputError("A topic's name has up to 249 letters, digits, dots, hyphens and underscores.")
    return text


def _pairs(query: str) -> list[tuple[str, str, str]]:
    """A + stays a +, since certificates hold them."""
    return [each.partition("=") for each in query.split("&") if each]


def _hosts(text: str) -> str:
    hosts = []
    for host in text.split(","):
        if not (found := _HOST.fullmatch(host)):
            raise InputError(f"{_FORM} After the hosts, write @ as %40.")
        hosts.append(host if found[1] else f"{host}:9092")
    return ",".join(hosts)


def _security(has_tls: bool, user: str, password: str, options: dict[str, str]) -> dict[str, Any]:
    """A password goes over TLS unless the address says otherwise."""
    if "sasl.mechanisms" in options:
        options["sasl.mechanism"] = options.pop("sasl.mechanisms")
    if not options.keys() <= {*_SETTINGS, *_OWN_FILES}:
        raise InputError(f"A Kafka address takes only these settings: groups, {', '.join(_SETTINGS + _OWN_FILES)}.")
    if not user:
        if options.get("security.protocol", "").lower().startswith("sasl"):
            raise InputError(f"SASL needs a login. {_FORM}")
        has_tls = has_tls or any(name.startswith("ssl.") for name in options)
        return {"security.protocol": "ssl" if has_tls else "plaintext", **options}
    mechanism = options.pop("sasl.mechanism", "PLAIN").upper()
    if mechanism not in _MECHANISMS:
        raise InputError(f"sasl.mechanism must be one of {', '.join(_MECHANISMS)}.")
    login = {"sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": password}
    return {"security.protocol": "sasl_ssl", **login, **options}
