"""The only hosts that Forewarn calls. Anyone in a team can type a channel's URL, so nothing else may be reached."""

import re

from django.conf import settings
from urllib3.util import Url, parse_url

from governance.connectors.hosts import is_loopback
from governance.notices.failures import Permanent

BUILT_IN = ("hooks.slack.com:443", "slack.com:443", "events.pagerduty.com:443", "events.eu.pagerduty.com:443")
# Parsers disagree about a backslash, a space or a second @, so a URL may hold none of them.
PLAIN_URL = re.compile(r"https?://[a-z0-9._:\[\]-]+(?:[/?][!-\[\]-~]*)?", re.IGNORECASE | re.ASCII)


def require_allowed(url: str) -> Url:
    """Judge a URL by its text alone, with the parser that will make the connection. Nothing is looked up."""
    parts = _parse(url) if PLAIN_URL.fullmatch(url) else None
    if parts is None or not parts.host:
        raise Permanent("Enter a whole URL that starts with https://, with no user name, password or spaces in it.")
    if not any(_admits(entry, parts) for entry in (*BUILT_IN, *settings.FOREWARN_WEBHOOK_HOSTS)):
        raise Permanent(
            f"Forewarn may not call {parts.netloc}. An administrator can allow it in FOREWARN_WEBHOOK_HOSTS."
        )
    if parts.scheme != "https" and not is_loopback(parts.host):
        raise Permanent(f"Use https:// for {parts.netloc}. Plain HTTP is allowed only for loopback addresses.")
    return parts


def _admits(entry: str, url: Url) -> bool:
    """An entry is `host`, for any port, or `host:port`."""
    bare_ipv6 = entry.count(":") > 1 and "[" not in entry and "//" not in entry
    allowed = _parse(f"[{entry}]" if bare_ipv6 else entry if "//" in entry else f"//{entry}")
    port = url.port if url.port is not None else 443 if url.scheme == "https" else 80
    return allowed is not None and allowed.host == url.host and allowed.port in (None, port)


def _parse(url: str) -> Url | None:
    try:
        return parse_url(url)
    except ValueError:
        return None
