"""Calls one schema registry that has Confluent's API. It follows no redirect, keeps no cookie, and limits answers."""

import json
import re
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http.cookiejar import DefaultCookiePolicy
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

import requests

from governance.connectors.base import ConnectorError
from governance.connectors.hosts import is_loopback
from governance.engine.errors import InputError
from governance.engine.formats.registered import Reference, Registered, format_of
from governance.engine.usage.topics import Subject

MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
MAX_ANSWER_BYTES = 50_000_000
MAX_REFERENCES = 100  # of one schema, direct or not
MAX_ALIASES = 5  # one after another
_CONNECT_SECONDS, _ANSWER_SECONDS = 5, 20
_NO_SUCH_ROUTE = (404, 405, 501)
_NO_SUCH_THING = re.compile(rb'"error_code"\s*:\s*"?404\d\d')  # a plain 404 is also what a wrong address gets


class RegistryDown(ConnectorError):
    """The registry gave no usable answer. That says nothing about the schema that was asked for."""


class MaybeNoRegistry(RegistryDown):
    """It answered a plain 404, and has shown no sign of being a registry."""


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Registry:
    """Threads may share one. The address may hold a login. A password with no user is a Bearer token."""

    def __init__(self, url: str, token: str = "") -> None:
        try:
            parts = urlsplit(url.strip())
            is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_usable = False
        if not is_usable or parts.query or parts.fragment:
            raise InputError(
                "A registry's address looks like https://KEY:SECRET@registry.example.com. "
                "In the secret, write / as %2F, ? as %3F and # as %23."
            )
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._has_answered = False
        self._is_hanging, self._waiting = False, Lock()
        self._session = requests.Session()
        self._session.trust_env = not is_loopback(parts.hostname or "")  # HTTPS_PROXY and REQUESTS_CA_BUNDLE
        self._session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        self._session.auth = lambda request: request  # or a .netrc would add credentials of its own
        if parts.password and not parts.username:
            token = token or unquote(parts.password)
        if token:
            self._session.headers["Authorization"] = f"Bearer {token}"
        elif parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            self._session.headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"

    def close(self) -> None:
        self._session.close()

    def call(
        self, method: str, path: Sequence[str], query: str = "", body: bytes = b"", headers: Mapping[str, str] = {}
    ) -> Answer:
        """Each part of `path` is one step of the address, whatever it holds."""
        if {".", "..", ""} & set(path):
            raise InputError("A subject cannot be empty, or only dots.")
        url = "/".join([self.url, *(quote(each, safe=":*") for each in path or [""])]) + (f"?{query}" if query else "")
        options: dict[str, Any] = {"timeout": (_CONNECT_SECONDS, _ANSWER_SECONDS), "allow_redirects": False}
        try:
            with (
                self._sparing_threads(),
                self._session.request(method, url, data=body, headers=headers, stream=True, **options) as reply,
            ):
                if 300 <= reply.status_code < 400:
                    raise self._down("answered with a redirect, and Forewarn follows none", "Give its final address.")
                return Answer(reply.status_code, reply.headers, self._body(reply))
        except requests.Timeout:
            raise self._down("did not answer in time") from None
        except requests.exceptions.SSLError:
            raise self._down("failed the TLS check", "Name its authority's file in REQUESTS_CA_BUNDLE.") from None
        except requests.RequestException:
            raise self._down("could not be reached") from None

    @contextmanager
    def _sparing_threads(self) -> Iterator[None]:
        """After a timeout only one call at a time waits, or a registry that hangs would take all a server's threads."""
        is_trial = self._is_hanging
        if is_trial and not self._waiting.acquire(blocking=False):
            raise requests.Timeout
        try:
            yield
            self._is_hanging = False
        except requests.Timeout:
            self._is_hanging = True
            raise
        finally:
            if is_trial:
                self._waiting.release()

    def _body(self, reply: requests.Response) -> bytes:
        body, deadline = bytearray(), time.monotonic() + _ANSWER_SECONDS
        for chunk in reply.iter_content(64 * 1024):
            body += chunk
            if len(body) > MAX_ANSWER_BYTES:
                raise self._down(f"sent more than {MAX_ANSWER_BYTES // 10**6} MB", "Ask for less at a time.")
            if time.monotonic() > deadline:
                raise requests.Timeout
        return bytes(body)

    def _down(self, what: str, remedy: str = "") -> RegistryDown:
        return RegistryDown(f"The schema registry at {self.url} {what}.", remedy=remedy)

    def get(self, *path: str, query: str = "", shape: type = dict) -> Any:
        """None if the registry says that it has no such thing. A proxy's or another server's 404 does not say that."""
        answer = self.call("GET", path, query, headers={"Accept": f"{MEDIA_TYPE}, application/json"})
        if answer.status != 404:
            return self._parsed(answer, shape)
        is_known = self._has_answered and b'"error_code"' in answer.body
        if is_known or _NO_SUCH_THING.search(answer.body) or self._lists_subjects():
            return None
        raise MaybeNoRegistry(f"The schema registry at {self.url} answered 404.", remedy="Check its address.")

    def _lists_subjects(self) -> bool:
        answer = self.call("GET", ["subjects"], "limit=1")
        return answer.status == 200 and answer.body.lstrip().startswith(b"[")

    def _parsed(self, answer: Answer, shape: type) -> Any:
        if answer.status in (401, 403):
            raise self._down(f"refused the credentials ({answer.status})", "Check them, and what they may read.")
        if answer.status != 200:
            raise self._down(f"answered {answer.status}")
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(answer.body), shape):
                self._has_answered = True
                return parsed
        raise self._down("gave an answer that is not a registry's", "Check its address.")

    def version(self, subject: Subject, version: object) -> dict[str, Any] | None:
        """A numbered version is found even after a soft delete, since other schemas and messages still use it."""
        if version in (-1, "-1", "latest"):
            found: dict[str, Any] | None = self.get("subjects", str(subject), "versions", "latest")
        else:
            found = self.get("subjects", str(subject), "versions", str(version), query="deleted=true")
        return found

    def with_aliases(self, subject: Subject) -> list[Subject]:
        """The subject, and then whatever it stands for."""
        chain = [subject]
        for _ in range(MAX_ALIASES):
            answer = self.call("GET", ["config", str(chain[-1])])
            alias = None if answer.status in _NO_SUCH_ROUTE else self._parsed(answer, dict).get("alias")
            if not alias or (target := Subject.parse(str(alias), chain[-1].context)) in chain:
                return chain
            chain.append(target)
        raise InputError(f"{subject} leads through more than {MAX_ALIASES} aliases.")

    def holds(self, names: Sequence[Subject], body: Mapping[str, Any], *, normalize: bool) -> bool:
        """Whether a subject, given with its aliases, has this schema. A registry looks in other contexts too."""
        asked = json.dumps({key: body[key] for key in ("schema", "schemaType", "references") if key in body})
        query = "normalize=true" if normalize else ""
        answer = self.call("POST", ["subjects", str(names[0])], query, asked.encode(), {"Content-Type": MEDIA_TYPE})
        if answer.status in (*_NO_SUCH_ROUTE, 422):
            return False
        found = self._parsed(answer, dict)
        return "version" in found and Subject.parse(str(found.get("subject", names[0])), names[0].context) in names

    def resolved(self, body: Mapping[str, Any], context: str = "") -> Registered:
        """From a request's or an answer's `schema`, `schemaType` and `references`."""
        if not isinstance(body.get("schema"), str):
            raise InputError('"schema" must be the text of a schema.')
        references = _References(self)
        references.add_those_of(body, context)
        return Registered(format_of(body.get("schemaType")), body["schema"], tuple(references.in_order))


class _References:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.in_order: list[Reference] = []
        self._texts: dict[str, str] = {}
        self._seen: set[tuple[str, Subject, str]] = set()

    def add_those_of(self, body: Mapping[str, Any], context: str) -> None:
        listed = body.get("references") or []
        if not isinstance(listed, list) or not all(map(_is_reference, listed)):
            raise InputError('"references" must list a name, a subject and a version for each.')
        for each in listed:
            self._add(each["name"], Subject.parse(each["subject"], context), str(each["version"]))

    def _add(self, name: str, subject: Subject, version: str) -> None:
        if (name, subject, version) in self._seen:
            return
        self._seen.add((name, subject, version))
        if len(self._seen) > MAX_REFERENCES:
            raise InputError(f"The schema has more than {MAX_REFERENCES} references.")
        found = self.registry.version(subject, version)
        if found is None or not isinstance(found.get("schema"), str):
            raise InputError(f"The schema refers to version {version} of {subject}, which the registry does not have.")
        if name in self._texts:
            if self._texts[name] != found["schema"]:
                raise InputError(f"The schema has two different references named {name[:200]}. Use one version of it.")
            return
        self._texts[name] = found["schema"]
        self.add_those_of(found, subject.context)
        self.in_order.append(Reference(name, found["schema"]))


def _is_reference(value: Any) -> bool:
    if not (isinstance(value, dict) and isinstance(value.get("name"), str) and isinstance(value.get("subject"), str)):
        return False
    if not value["subject"].isprintable():
        return False
    return str(value.get("version")).removeprefix("-").isdecimal() or value.get("version") == "latest"
