"""Turns a text into one that holds other data, changing as few characters as it can.

A round-trip YAML library would re-indent and re-space the whole file, and the author's pull request would show
every line as changed. Here whatever is unchanged is copied from the text.
"""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

from governance.engine.editing.data import entry_name, fingerprint, same
from governance.engine.editing.spans import Entry, TextSpan, spans_of
from governance.engine.errors import InputError
from governance.engine.files.text import clean
from governance.engine.formats.yaml_io import dump_yaml, is_json, load_yaml, parsable
from governance.engine.formats.yaml_values import digits_of

Plan = list[tuple[int | None, str, Any]]
"""The new entries in order: the place of the old entry that each continues, its key, and its value."""


def rewrite(text: str, data: dict[str, Any]) -> str:
    """The result is read back and compared, so that a layout too odd to keep costs the layout and never the data."""
    text = parsable(clean(text))
    writer = _Writer(text)
    root = spans_of(text)
    with suppress(InputError):
        result = text[: root.start] + writer.collection(root, load_yaml(text), data) + text[root.end :]
        if same(load_yaml(result), data):
            return result
    return _json(data, "\n") + "\n" if writer.json else dump_yaml(data)


class _Writer:
    def __init__(self, text: str) -> None:
        self.text = text
        self.json = is_json(text)
        self.spoilt: set[str] = set()  # anchors whose value changed: their aliases must be written out

    def untouched(self, span: TextSpan, old: Any, new: Any) -> bool:
        return self.spoilt.isdisjoint(span.uses) and same(old, new)

    def collection(self, span: TextSpan, old: Any, new: Any) -> str:
        if span.anchor and not same(old, new):
            self.spoilt.add(span.anchor)
        plan = self.plan_keys(span, old, new) if span.kind is dict else _plan_items(old, new)
        for dropped in set(range(len(span.entries))) - {place for place, _, _ in plan}:
            self.spoilt |= span.entries[dropped].value.defines
        parts = [self.text[span.start : span.entries[0].start]]
        for order, (place, key, value) in enumerate(plan):
            parts.append(self.gap(span, place, first=order == 0))
            if place is None:
                parts.append(self.fresh(span, key, value, like=span.entries[-1].value))
            else:
                parts.append(
                    self.entry(span, span.entries[place], old[place] if span.kind is list else old.get(key), value)
                )
        return "".join(parts) + self.text[span.entries[-1].end : span.end]

    def plan_keys(self, span: TextSpan, old: dict[str, Any], new: dict[str, Any]) -> Plan:
        """Old keys stay in their order, and a new one follows the key before it."""
        places = {entry.key: place for place, entry in enumerate(span.entries)}
        merge = span.entries[places["<<"]] if "<<" in places and "<<" not in old else None
        inherited = old.keys() - places.keys()
        merged = merge is not None and self.spoilt.isdisjoint(merge.value.uses) and old.keys() <= new.keys()
        keys = [key for key in places if key in new or (merged and key == "<<")]
        before = None
        for key, value in new.items():
            if merged and key in inherited and same(old[key], value):
                continue
            if key not in places:
                keys.insert(0 if before is None else keys.index(before) + 1, key)
            before = key
        return [(places.get(key), key, new.get(key)) for key in keys]

    def gap(self, span: TextSpan, place: int | None, *, first: bool) -> str:
        """What comes before an entry: its own comments and blank lines, or else a plain separator."""
        if not place:
            return "" if first else ("," if span.flow else "") + (self.newline(span) or " ")
        own = self.text[span.entries[place - 1].end : span.entries[place].start]
        return own if not first else "" if span.flow else own.lstrip()

    def newline(self, span: TextSpan) -> str:
        """A line break with the indentation of a collection's entries, or nothing if they share a line."""
        start = span.entries[0].start
        line = self.text.rfind("\n", 0, start) + 1
        return "" if span.flow and line <= span.start else "\n" + " " * (start - line)

    def entry(self, parent: TextSpan, entry: Entry, old: Any, new: Any) -> str:
        span = entry.value
        if self.untouched(span, old, new):
            return self.text[entry.start : entry.end]
        head, comment = self.text[entry.start : span.start], self.text[span.end : entry.end]
        if span.kind and span.entries and new and isinstance(new, span.kind):
            return head + self.collection(span, old, new) + comment
        self.spoilt |= span.defines
        if isinstance(old, str) and isinstance(new, str) and new.isprintable() and self.text[span.start] == '"':
            return head + json.dumps(new, ensure_ascii=False) + comment
        line, newline, rest = self.fresh(parent, entry.key, new, like=span).partition("\n")
        return line + comment + newline + rest

    def fresh(self, parent: TextSpan, key: str, value: Any, *, like: TextSpan) -> str:
        """A new entry, in the style of its neighbours."""
        if self.json:
            return (f"{_json(key, '')}: " if parent.kind is dict else "") + _json(value, self.newline(parent))
        wrapped = {key: value} if parent.kind is dict else [value]
        if parent.flow:
            return dump_yaml(wrapped, flow=True).strip()[1:-1]
        if parent.kind is list and like.flow:
            return "- " + dump_yaml(wrapped, flow=True).strip()[1:-1]
        first, *rest = dump_yaml(wrapped).removesuffix("\n...\n").removesuffix("\n").split("\n")
        return first + "".join(self.newline(parent) + line if line else "\n" for line in rest)


def _plan_items(old: list[Any], new: list[Any]) -> Plan:
    """Pairs items that are equal, then those of one name, then, as after a rename, those in one place."""
    places: dict[int, int] = {}
    marks: tuple[Callable[[Any], Hashable], ...] = (fingerprint, entry_name)
    for mark in marks:
        free, taken = defaultdict[Hashable, deque[int]](deque), set(places.values())
        for place in (place for place in range(len(old)) if place not in taken):
            free[mark(old[place])].append(place)
        for order, item in enumerate(new):
            if order not in places and (waiting := free.get(mark(item))):
                places[order] = waiting.popleft()
    left = set(range(len(old))) - set(places.values())
    return [(places.get(order, order if order in left else None), "", item) for order, item in enumerate(new)]


def _json(value: Any, newline: str) -> str:
    """JSON with every digit of its numbers, on one line unless `newline` is given."""
    if not value or not isinstance(value, dict | list):
        return digits_of(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
    inner = newline and newline + "  "
    if isinstance(value, dict):
        brackets, parts = "{}", [f"{_json(key, '')}: {_json(each, inner)}" for key, each in value.items()]
    else:
        brackets, parts = "[]", [_json(each, inner) for each in value]
    return brackets[0] + inner + f",{inner or ' '}".join(parts) + newline + brackets[1]
