"""Calling a Forewarn server. Whatever goes wrong ends as exit 2 with its cause, and never shows the token."""

import gzip
import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import click

from governance.cli import Undecided
from governance.cli.environment import setting

if TYPE_CHECKING:
    from requests import PreparedRequest, Response

F = TypeVar("F", bound=Callable[..., Any])

CONNECT_SECONDS, READ_SECONDS = 10, 120
PAUSES = (0.5, 1.0, 2.0)
LONGEST_PAUSE = 60
GZIP_FROM_BYTES = 64_000
_PASSING = (429, 502, 503, 504)


class ServerError(Undecided):
    """The server refused. `reasons` holds what a 409 gave, for a caller to whom that is a finding."""

    def __init__(self, message: str, status: int, reasons: Sequence[str] = ()) -> None:
        super().__init__("\n  ".join(dict.fromkeys([message, *reasons])))
        self.detail = message
        self.status = status
        self.reasons = tuple(reasons)


class Answer(dict[str, Any]):
    """A JSON object from the server. A key that it lacks means that something else answered."""

    status = 200

    def __missing__(self, key: str) -> Any:
        raise Undecided(f"This is not a Forewarn server's answer: it has no {key!r}. Check FOREWARN_URL.")


def server_options(function: F) -> F:
    """Gives a command the arguments `url` and `token`, for `connect`."""
    token = click.option("--token", metavar="TOKEN", help="An API token. FOREWARN_TOKEN keeps it out of logs.")
    return click.option("--url", metavar="URL", help="The server's address. FOREWARN_URL by default.")(token(function))


def is_configured(url: str | None = None, token: str | None = None) -> bool:
    """Either half counts: a pipeline that lost one of its secrets must fail, not carry on without the server."""
    return bool(url or token or setting("FOREWARN_URL") or setting("FOREWARN_TOKEN"))


def connect(url: str | None = None, token: str | None = None) -> "Client":
    url, token = url or setting("FOREWARN_URL"), (token or setting("FOREWARN_TOKEN")).strip()
    if not url:
        raise Undecided("FOREWARN_URL is not set. Set it to the server's address, in the environment or in .env.")
    address = _address(url)
    if not token:
        raise Undecided(f"FOREWARN_TOKEN is not set. Create a token on your account page at {address}.")
    if not re.fullmatch(r"[!-~]+", token):
        raise Undecided("FOREWARN_TOKEN holds a space or another character that no token has. Copy it again.")
    return Client(address, token)


def _address(url: str) -> str:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or re.search(r"[@?#\s]", url):
        raise Undecided("FOREWARN_URL must be an address like https://forewarn.example.com, with no login or query.")
    return url.rstrip("/").removesuffix("/api/v1")


@dataclass(frozen=True)
class Client:
    """Paths are relative to /api/v1/. A call may be repeated, so send only what is safe to send twice."""

    url: str
    token: str = field(repr=False)

    def get(self, path: str, **query: Any) -> Answer:
        return self._call("GET", path, params=query)

    def find(self, path: str) -> Answer | None:
        """As `get`, with None for what the server does not have."""
        try:
            return self.get(path)
        except ServerError as error:
            if error.status != 404:
                raise
            return None

    def results(self, path: str, **query: Any) -> list[Answer]:
        """The items of every page of a list."""
        page = self.get(path, **query)
        items = list(page["results"])
        while page.get("next"):  # only its query is used, since the token must not follow a link to another host
            page = self._call("GET", path, params=urlsplit(page["next"]).query)
            items += page["results"]
        return items

    def post(self, path: str, body: dict[str, Any]) -> Answer:
        data, headers = json.dumps(body, default=str).encode(), {"Content-Type": "application/json"}
        if len(data) >= GZIP_FROM_BYTES:
            data, headers["Content-Encoding"] = gzip.compress(data, compresslevel=6), "gzip"
        return self._call("POST", path, data=data, headers=headers)

    def _call(self, method: str, path: str, **request: Any) -> Answer:
        import requests

        request |= {"auth": self._sign, "timeout": (CONNECT_SECONDS, READ_SECONDS), "allow_redirects": False}
        pauses = list(PAUSES)
        while True:
            try:
                response = requests.request(method, f"{self.url}/api/v1/{path}", **request)
            except (OSError, ValueError) as error:  # what requests raises is one of these
                passing = isinstance(error, requests.ConnectionError)
                if not (pauses and passing) or isinstance(error, requests.exceptions.SSLError):
                    raise Undecided(self._masked(f"Cannot reach the server at {self.url}: {_cause(error)}")) from None
                time.sleep(pauses.pop(0))
                continue
            if not (pauses and response.status_code in _PASSING):
                return self._answer(response)
            time.sleep(max(pauses.pop(0), _asked_pause(response)))

    def _sign(self, request: "PreparedRequest") -> "PreparedRequest":
        """As `auth` and not as a header, which an entry in ~/.netrc would replace."""
        request.headers.update({"Authorization": f"Bearer {self.token}", "Accept": "application/json"})
        return request

    def _answer(self, response: "Response") -> Answer:
        status, body = response.status_code, _object(response)
        if body is not None and 200 <= status < 300:
            body.status = status
            return body
        if body is None or status < 400 or not isinstance(body.get("detail"), str):
            raise Undecided(self._masked(f"{self.url} {_strange(response)}"))
        lead = {401: "The server refused FOREWARN_TOKEN. ", 400: "", 409: ""}.get(
            status, f"The server answered {status}. "
        )
        reasons = (body.get("reasons") or [body["detail"]]) if status == 409 else []
        raise ServerError(self._masked(lead + body["detail"]), status, [self._masked(str(each)) for each in reasons])

    def _masked(self, text: str) -> str:
        # Anything shorter is not a real token, and hiding it would garble the words that it occurs in.
        return text.replace(self.token, "***") if len(self.token) >= 8 else text


def _object(response: "Response") -> Answer | None:
    try:
        body = json.loads(response.content, object_hook=Answer)
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, Answer) else None


def _strange(response: "Response") -> str:
    status = response.status_code
    if 300 <= status < 400:
        target = response.headers.get("Location", "").partition("?")[0][:200]
        return f"redirects to {target}, and redirects are not followed. Set FOREWARN_URL to the server's own address."
    if status == 413:
        return "answered 413: the request is too large for the server, or for a proxy in front of it."
    if status >= 500 or status == 429:
        return f"answered {status}: the server is failing or busy. Try again, or see its log."
    return f"answered {status}, but not as a Forewarn server does. Check FOREWARN_URL."


def _asked_pause(response: "Response") -> float:
    asked = response.headers.get("Retry-After", "")
    return min(int(asked), LONGEST_PAUSE) if re.fullmatch("[0-9]{1,9}", asked) else 0


def _cause(error: BaseException) -> str:
    """The innermost error says it best: "Connection refused", not three layers of connection pool."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return f"{getattr(error, 'strerror', None) or error or type(error).__name__}".rstrip(".") + "."
