"""Reads a request to the gateway into one spelling, which is both judged and forwarded."""

import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

from django.http import HttpRequest

from governance.connectors.streams.registry import MEDIA_TYPE
from governance.engine.limits import MAX_DOCUMENT_BYTES

ROOT = "registry"
MAX_BODY_BYTES = 2 * MAX_DOCUMENT_BYTES  # a schema is JSON text inside JSON, which escapes its quotes
READS = ("GET", "HEAD", "OPTIONS")
# No other header goes on: not the token, nor cookies, nor one that overrides the method or the address.
_HEADERS = ("Accept", "Content-Type", "User-Agent", "Confluent-Accept-Unknown-Properties", "Confluent-Client-Version")
_JSON_TYPES = (MEDIA_TYPE, "application/vnd.schemaregistry+json", "application/json")
_KEYS = ("schema", "schemaType", "references", "name", "subject", "version", "alias", "associations")
_MOST_DECODINGS = 5


class Failure(Exception):
    """An answer in the registry's own shape for errors."""

    def __init__(self, status: int, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.code = status, message, code or status


@dataclass
class Call:
    method: str
    path: list[str]  # decoded
    query: str
    body: bytes
    headers: dict[str, str]

    @classmethod
    def of(cls, request: HttpRequest) -> "Call":
        method, query = request.method or "GET", request.META.get("QUERY_STRING", "")
        if "_method" in parse_qs(query):
            raise Failure(400, "The gateway does not take _method. Send the request with its real method.")
        headers = {name: request.headers[name] for name in _HEADERS if request.headers.get(name)}
        call = cls(method, _path(request), query, b"" if method in READS else _body(request), headers)
        call.paths  # noqa: B018  (so that a read cannot leave the registry's own path either)
        return call

    @cached_property
    def paths(self) -> list[list[str]]:
        """The path as it is forwarded, and as a registry or proxy would read it that decodes before it splits."""
        text = "/".join(self.path)
        for _ in range(_MOST_DECODINGS):
            text = unquote(text)
        loose = _resolved([step.partition(";")[0] for step in text.replace("\\", "/").split("/")])
        return [self.path] if loose == self.path else [self.path, loose]

    @property
    def normalizes(self) -> bool:
        return parse_qs(self.query).get("normalize", [""])[0].lower() == "true"

    @cached_property
    def json(self) -> dict[str, Any]:
        """Asking for this settles the body: parsers differ on repeated keys and character sets, so neither goes on."""
        repeats = []

        def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            found = dict(pairs)
            repeats.append(len(found) < len(pairs))
            return found

        try:
            parsed = json.loads(self.body.decode("utf-8-sig"), object_pairs_hook=mapping)
        except (ValueError, RecursionError):
            raise Failure(400, "The body is not JSON in UTF-8.") from None
        if not isinstance(parsed, dict):
            raise Failure(400, "The body must be a JSON object.")
        _refuse_other_spellings(parsed)
        if any(repeats):
            self.body = json.dumps(parsed).encode()
        stated = self.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        self.headers["Content-Type"] = stated if stated in _JSON_TYPES else MEDIA_TYPE
        return parsed


def _refuse_other_spellings(body: dict[str, Any]) -> None:
    """Some registries read keys in any letter case, and would take another value than the one that was judged."""
    spellings = {key.casefold(): key for key in _KEYS}
    references = body.get("references")
    for mapping in [body, *(references if isinstance(references, list) else ())]:
        for key in mapping if isinstance(mapping, dict) else ():
            if spellings.get(key.casefold(), key) != key:
                raise Failure(422, f'Write the key "{key}" as "{spellings[key.casefold()]}".', 42201)


def _path(request: HttpRequest) -> list[str]:
    """From the address as it was sent, since Django's own has lost the difference between / and %2F."""
    sent = request.META.get("RAW_URI") or request.META.get("REQUEST_URI") or quote(request.path, safe="/;")
    sent = sent.partition("?")[0] if sent.startswith("/") else urlsplit(sent).path
    try:
        steps = [unquote(step.partition(";")[0].encode("latin-1"), errors="strict") for step in sent.split("/") if step]
    except UnicodeError:
        raise Failure(400, "The address is not in UTF-8.") from None
    if steps[:1] != [ROOT]:
        raise Failure(404, f"The gateway's addresses begin with /{ROOT}/.")
    return _resolved(steps[1:])


def _resolved(steps: list[str]) -> list[str]:
    path: list[str] = []
    for step in steps:
        if step == ".." and not path:
            raise Failure(400, "The address leads out of the registry.")
        if step == "..":
            path.pop()
        elif step not in ("", "."):
            path.append(step)
    return path


def _body(request: HttpRequest) -> bytes:
    body = request.read(MAX_BODY_BYTES + 1)
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
        raise Failure(415, "Send the body plain, or with gzip.")
    if encoding not in ("", "identity") and len(body) <= MAX_BODY_BYTES:
        try:
            body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_BODY_BYTES + 1)
        except zlib.error:
            raise Failure(400, f"The body is not {encoding}, as its Content-Encoding says.") from None
    if len(body) > MAX_BODY_BYTES:
        raise Failure(413, f"A request to the gateway can be {MAX_BODY_BYTES // 10**6} MB at most.")
    return body
