"""Finds the files that a changelog names."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from governance.engine.errors import InputError
from governance.engine.formats import NEEDS_A_DATABASE
from governance.engine.formats.migrations.folder import Folder
from governance.engine.formats.migrations.liquibase.elements import Element

STRUCTURED = (".xml", ".yaml", ".yml", ".json")
_IN_CODE = (".groovy", ".kts")  # changelogs that plug-ins read


@dataclass
class Locator:
    """Paths start from Liquibase's search path, which is not known: it may lie above the folder, or inside it."""

    folder: Folder
    above: str | None = None  # the part of a path that leads down to the folder, once one file has shown it

    def file(self, element: Element, attribute: str, changelog: str, *, required: bool = True) -> str | None:
        found = self._find(element, attribute, changelog, self.folder.__contains__)
        if found is None and (required or self._lies_outside(element, attribute, changelog)):
            raise self._missing(element, attribute, changelog)
        return found

    def _lies_outside(self, element: Element, attribute: str, changelog: str) -> bool:
        """A file that may be missing is not known to be so where it would lie above the folder."""
        name = posixpath.normpath(posixpath.join(posixpath.dirname(changelog), element.get(attribute)))
        return element.name == "include" and element.flag("relativeToChangelogFile") and name.startswith("../")

    def files_under(self, element: Element, changelog: str) -> list[str]:
        """What includeAll takes, sorted as text."""
        if element.get("filter", "resourceFilter", "resourceComparator"):
            message = "Java picks or sorts these files, so their order cannot be told. List them with include."
            raise InputError(message, file=self.folder.path(changelog), line=element.line)
        place = self._find(element, "path", changelog, lambda place: bool(self._under(place)))
        if place is None:
            if element.flag("errorIfMissingOrEmpty", True):
                raise self._missing(element, "path", changelog)
            return []
        if scripts := [name for name in self.folder.names if name.startswith(f"{place}/") and name.endswith(_IN_CODE)]:
            message = f"This includes {scripts[0]}, which is code. {NEEDS_A_DATABASE}"
            raise InputError(message, file=self.folder.path(changelog), line=element.line)
        least, most = _depth(element, "minDepth", 1), _depth(element, "maxDepth", 1000)
        start = 0 if place == "." else place.count("/") + 1
        ending = element.get("endsWithFilter").lower()
        within = [name for name in self._under(place) if least <= name.count("/") + 1 - start <= most]
        return [name for name in within if name.lower().endswith(ending)]

    def _under(self, place: str) -> list[str]:
        inside = [name for name in self.folder.names if place == "." or name.startswith(f"{place}/")]
        return [name for name in inside if name.lower().endswith((*STRUCTURED, ".sql"))]

    def _find(self, element: Element, attribute: str, changelog: str, exists: Callable[[str], bool]) -> str | None:
        written = element.get(attribute).replace("\\", "/").removeprefix("classpath*:").removeprefix("classpath:")
        home = posixpath.dirname(changelog)
        if element.flag("relativeToChangelogFile"):
            name = posixpath.normpath(posixpath.join(home, written))
            return name if exists(name) else None
        parts = posixpath.normpath(written.lstrip("/")).split("/")
        steps = home.split("/") if home else []
        for depth in range(len(steps) + 1):
            if exists(name := posixpath.normpath("/".join(steps[:depth] + parts))):
                self.above = self.above or ""
                return name
        for cut in range(1, len(parts) + 1):
            above, name = "/".join(parts[:cut]), "/".join(parts[cut:]) or "."
            if self._may_lead_here(above, name) and exists(name):
                self.above = above
                return name
        return None

    def _may_lead_here(self, above: str, name: str) -> bool:
        if self.folder.place and Path(self.folder.place).resolve().as_posix().endswith(f"/{above}"):
            return True
        if not self.folder.place:  # a browser sends names without their folders
            return name != "."
        return above == self.above or (self.above is None and name != ".")

    def _missing(self, element: Element, attribute: str, changelog: str) -> InputError:
        message = (
            f"This {element.name} names {element.get(attribute)[:200]}, which is missing. "
            "If it lies outside the folder that was given, give one that holds both."
        )
        return InputError(message, file=self.folder.path(changelog), line=element.line)


def _depth(element: Element, name: str, default: int) -> int:
    return int(element.get(name)[:9]) if element.get(name).isdecimal() else default
