"""What a contract is called: its slug and its version."""

import re
import unicodedata
from zlib import crc32

from governance.engine.contract import Semver
from governance.engine.limits import MAX_SLUG_LENGTH, MAX_VERSION_LENGTH

_UUID = re.compile(r"(?:urn:uuid:)?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.I | re.A)
_VERSION = re.compile(r"[vV]?(\d{1,9})(?:\.(\d{1,9})(?:\.(\d{1,9})(?:[-+][0-9A-Za-z.+-]+)?)?)?", re.A)


def slug_for(id: str, *names: str) -> str:
    """From the id, or from the first name where the id is a UUID."""
    candidates = (*names, id) if _UUID.fullmatch(id.strip()) else (id, *names)
    return slugify(next((each for each in candidates if each.strip()), ""))


def slugify(name: str) -> str:
    letters = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    slug = re.sub(r"[^a-z0-9_]+", "-", letters.casefold()).strip("-")
    lost = any(each.isalnum() and not each.isascii() for each in letters.casefold())
    if lost or len(slug) > MAX_SLUG_LENGTH or (name and not slug):
        # Two names that differ only in what was lost must not share a slug.
        return f"{slug[: MAX_SLUG_LENGTH - 9] or 'contract'}-{crc32(letters.encode()):08x}"
    return slug


def parse_version(written: str) -> Semver | None:
    """`1.2.3`, and also `1`, `1.2`, `v1.2.3` and `1.2.3-rc1`."""
    found = _VERSION.fullmatch(written.strip()) if len(written) <= MAX_VERSION_LENGTH else None
    return Semver(*(int(part or 0) for part in found.groups())) if found else None
