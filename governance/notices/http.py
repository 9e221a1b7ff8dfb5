"""The one way out over HTTP: allowed hosts only, no redirects, and errors that never quote the URL."""

import contextlib
import json
import logging
import re
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import requests
from django.utils import timezone

from governance.connectors.hosts import is_loopback
from governance.notices import hosts
from governance.notices.failures import Permanent, Temporary

TIMEOUT = (5, 15)  # seconds to connect, and to wait for the answer
LONGEST_ANSWER = 256 * 1024
LONGEST_WAIT = 3600
ERROR_CODE = re.compile(r"[a-z]+(_[a-z]+){1,6}")  # such as channel_not_found; any other answer might echo a secret

logging.getLogger("urllib3").setLevel(logging.ERROR)  # below that it logs URLs, and a webhook's URL is its secret


@dataclass(frozen=True, slots=True)
class Answer:
    host: str
    status: int
    text: str
    wait: float

    def json(self) -> dict[str, Any]:
        with contextlib.suppress(ValueError):
            if isinstance(parsed := json.loads(self.text), dict):
                return parsed
        return {}

    def require_accepted(self) -> None:
        if 200 <= self.status < 300:
            return
        said = f"{self.host} answered {self.status}" + (f" ({self.text})" if ERROR_CODE.fullmatch(self.text) else "")
        if self.status in (408, 425, 429) or self.status >= 500:
            raise Temporary(f"{said}.", wait=self.wait)
        if self.status < 400:
            raise Permanent(f"{said}, a redirect. Forewarn follows none: add the channel with its final URL.")
        raise Permanent(f"{said}. Check that the channel still exists there, or replace it.")


def encode(payload: dict[str, Any]) -> bytes:
    return json.dumps(payload, separators=(",", ":")).encode()


def post(url: str, body: bytes, headers: dict[str, str] | None = None) -> Answer:
    parts = hosts.require_allowed(url)
    sent = {"Content-Type": "application/json; charset=utf-8", "User-Agent": "Forewarn", **(headers or {})}
    try:
        with requests.Session() as session:
            session.trust_env = not is_loopback(parts.host or "")  # HTTPS_PROXY, but never for loopback
            session.auth = lambda request: request  # or a .netrc would add credentials of its own
            with session.post(url, body, headers=sent, timeout=TIMEOUT, allow_redirects=False, stream=True) as reply:
                return Answer(parts.netloc or "", reply.status_code, _text(reply), _wait(reply))
    except requests.RequestException as error:
        raise Temporary(f"{parts.netloc} {_cause(error)}.") from None


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.Timeout):
        return "did not answer in time"
    if isinstance(error, requests.exceptions.SSLError):
        return "failed the TLS check: its certificate may be expired or not trusted"
    return "could not be reached"


def _text(reply: requests.Response) -> str:
    body = b""
    for chunk in reply.iter_content(16 * 1024):
        body += chunk
        if len(body) > LONGEST_ANSWER:
            break
    return body.decode(errors="replace").strip()


def _wait(reply: requests.Response) -> float:
    """Retry-After is a number of seconds, or a date."""
    header = reply.headers.get("Retry-After", "").strip()
    try:
        is_seconds = re.fullmatch(r"[0-9]+(\.[0-9]+)?", header)
        seconds = float(header) if is_seconds else (parsedate_to_datetime(header) - timezone.now()).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0
    return min(max(seconds, 0), LONGEST_WAIT)
