"""One mapping of an ODCS document while it is being read. Whatever nobody takes from it is kept as `extra`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from governance.engine.errors import InputError, Problem, Severity
from governance.engine.formats.odcs import values
from governance.engine.formats.yaml_values import line_of, located

T = TypeVar("T")
CUSTOM = "customProperties."


@dataclass(slots=True)
class DocumentContext:
    """What the parts of one document share."""

    file: str
    problems: list[Problem] = field(default_factory=list)
    fields: int = 0
    by_table: bool = False  # whether `fields` starts again at each table


class Entry:
    __slots__ = ("labels", "left", "line", "reading", "source", "unread")

    def __init__(self, source: Any, reading: DocumentContext, what: str, line: int | None = None) -> None:
        self.line = line_of(source) or line
        if not isinstance(source, dict):
            message = f"{what} must be a mapping of keys to values, not {str(source)[:60]!r}."
            raise InputError(message, file=reading.file, line=self.line)
        self.source, self.reading = source, reading
        self.left = {key: value for key, value in source.items() if value is not None}
        self.labels: dict[str, Any] = {}
        self.unread: dict[str, Any] = {}
        if "customProperties" in self.left:
            self._spread(self.left.pop("customProperties"))

    def _spread(self, properties: Any) -> None:
        """Custom properties become keys like any other, under a prefix."""
        if isinstance(properties, dict) and "property" not in properties:
            self.warn("nonstandard", "customProperties should be a list of property and value.", "customProperties")
            properties = [{"property": name, "value": value} for name, value in properties.items()]
        for each in values.listed(properties):
            if not isinstance(each, dict) or "property" not in each:
                self.unread.setdefault("customProperties", []).append(each)
            elif (key := CUSTOM + str(each["property"])) in self.left:
                self.unread.setdefault(f"{key} (repeated)", []).append(each.get("value"))
            else:
                self.left[key] = each.get("value")
                if notes := {name: note for name, note in each.items() if name not in ("property", "value")}:
                    self.labels[key] = notes

    def take(self, key: str, read: Callable[[Any], T], default: Any = None) -> T | Any:
        """A key's value. One that `read` cannot understand is warned of and kept as it is."""
        value = self.left.pop(key, None)
        if value is None:
            return default
        try:
            return read(value)
        except ValueError as error:
            self.unread[key] = value
            self.warn(
                "unreadable-value", f"{key.removeprefix(CUSTOM)} should be {error}, not {str(value)[:60]!r}.", key
            )
            return default

    def text(self, key: str) -> str:
        return self.take(key, values.text, "") if key in self.left else ""

    def flag(self, key: str) -> bool:
        return self.take(key, values.flag, False) if key in self.left else False

    def custom(self, name: str, read: Callable[[Any], T], default: Any = None) -> T | Any:
        """A custom property, which people also write as a plain key."""
        if not self.left:
            return default
        return self.take(CUSTOM + name if CUSTOM + name in self.left else name, read, default)

    def respell(self, standard: str, *others: str) -> None:
        for other in others:
            if other in self.left and standard not in self.left:
                self.left[standard] = self.left.pop(other)
                self.warn("nonstandard", f"{other} was read as {standard}, which is how ODCS spells it.", other)

    def children(self, key: str, named_by: str) -> list[Any]:
        """A list of mappings, which may have been written as one mapping by name."""
        found = self.left.pop(key, None)
        if isinstance(found, dict):
            self.warn("nonstandard", f"{key} should be a list, each entry with its own {named_by}.", key)
        return as_entries(found, named_by)

    def inner(self, source: Any, what: str) -> "Entry":
        return Entry(source, self.reading, what, self.line)

    def label(self, keys: Iterable[str]) -> dict[str, Any]:
        """Set aside the keys that promise nothing, and return every label so far."""
        for key in keys:
            if key in self.left and (value := self.left.pop(key)) not in ("", [], {}, False):
                self.labels[key] = sorted(values.listed(value), key=str) if key == "tags" else value
        return self.labels

    def note(self, key: str, labels: dict[str, Any]) -> None:
        """Keep the labels of a part that has no place for its own."""
        if labels:
            self.labels.setdefault(key, []).append(dict(sorted(labels.items())))

    def extra(self) -> dict[str, Any]:
        return self.left | self.unread

    def line_at(self, key: str) -> int | None:
        return line_of(self.source, "customProperties" if key.startswith(CUSTOM) else key) or self.line

    def warn(self, code: str, message: str, key: str = "", severity: Severity = Severity.WARNING) -> None:
        self.reading.problems.append(Problem(code, message, severity, self.reading.file, self.line_at(key)))

    def error(self, message: str, key: str = "") -> InputError:
        return InputError(message, file=self.reading.file, line=self.line_at(key))


def as_entries(written: Any, named_by: str) -> list[Any]:
    """A list from a list, from a lone entry, or from a mapping of names to entries."""
    if not isinstance(written, dict) or _is_lone_entry(written, named_by):
        return values.listed(written)
    short = "value" if named_by == "property" else "type"
    return [
        located({named_by: name, **(body if isinstance(body, dict) else {short: body})}, written, name)
        for name, body in written.items()
    ]


def _is_lone_entry(written: dict[str, Any], named_by: str) -> bool:
    """`{name: string, age: integer}` is two fields; `{name: age, logicalType: integer}` is one."""
    own_keys = ("logicalType", "physicalType", "properties", "columns", "fields")
    return isinstance(written.get(named_by), str) and (named_by != "name" or any(key in written for key in own_keys))
