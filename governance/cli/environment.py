"""The command line's settings."""

import os
import re

from governance.engine.files.text import UTF_8, read_text, stated

_ASSIGNMENT = r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"(.*?)"|'(.*?)'|(\S*))"""


def setting(name: str) -> str:
    """From the environment, or else from `.env` in the working directory."""
    if name in os.environ:
        return os.environ[name].strip()
    if not os.path.isfile(".env"):
        return ""
    with stated(UTF_8, how="set its variables in the environment"):
        found = re.findall(_ASSIGNMENT, read_text(".env"))
    return {key: "".join(values).strip() for key, *values in found}.get(name, "")


def public_address(url: str | None = None) -> str:
    """The server's address for links, without any user name or password. Empty where there is no server."""
    return re.sub(r"(?<=://).*@", "", url or setting("FOREWARN_URL")).rstrip("/")
