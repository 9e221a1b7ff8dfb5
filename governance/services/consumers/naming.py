"""From a name as people write it to a slug, so that two different names never become one."""

import re
import unicodedata
from zlib import crc32

from governance.engine.formats.odcs.identity import slugify
from governance.engine.limits import MAX_SLUG_LENGTH

LONGEST_NAME = 300


def key(name: str) -> str:
    """The same for two spellings of one name. Case, spacing, punctuation and the accents of Latin letters go."""
    text = unicodedata.normalize("NFKD", name[:LONGEST_NAME]).casefold()
    text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", text)
    text = re.sub(r"(?<!\w)#(?=[0-9])", "", text)  # "Report #1" is "Report 1"
    kept = "".join(letter if _tells_names_apart(letter) else " " for letter in text)
    return "-".join(unicodedata.normalize("NFC", kept).split())


def _tells_names_apart(letter: str) -> bool:
    """Letters and digits do, and so do signs: C++ is not C#, and "Margin %" is not "Margin"."""
    category = unicodedata.category(letter)
    return letter in "_#%" or category[0] in "LNM" or (category in ("Sm", "Sc", "So") and letter not in "|~")


def fits_a_slug(name: str) -> bool:
    return re.fullmatch(r"[a-z0-9_-]*", key(name)) is not None


def slug_of(name: str, noun: str = "consumer") -> str:
    """Where a slug cannot hold all of the name, a checksum stands for it."""
    if fits_a_slug(name):
        return slugify(name[:LONGEST_NAME])
    readable = re.sub(r"[^a-z0-9_]+", "-", key(name)).strip("-")[: MAX_SLUG_LENGTH - 9]
    return f"{readable or noun}-{crc32(key(name).encode()):08x}"


def shown_name(name: str) -> str:
    """Nothing, where the slug says it all."""
    return "" if fits_a_slug(name) else " ".join(name[:LONGEST_NAME].split())
