"""Where each value of a YAML document stands in its text."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from governance.engine.formats.yaml_io import Parser

_DASH = re.compile(r"(?:\s|#[^\n]*+)*+-")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\n]*)?")


@dataclass(slots=True)
class TextSpan:
    start: int
    end: int
    kind: type | None = None  # dict or list; None for a scalar or an alias
    flow: bool = False
    anchor: str | None = None
    entries: list["Entry"] = field(default_factory=list)
    defines: set[str] = field(default_factory=set)  # the anchors in it, its own included
    uses: set[str] = field(default_factory=set)  # the aliases in it


@dataclass(slots=True)
class Entry:
    """A key with its value, or a list item with its dash. In block style it ends after its line's comment."""

    key: str
    start: int
    end: int
    value: TextSpan


def spans_of(text: str) -> TextSpan:
    """The spans of a text that `load_yaml` has accepted, and so has bounded."""
    parser = Parser(text)
    while not isinstance(parser.peek_event(), yaml.CollectionStartEvent):
        parser.get_event()
    return _span(parser, text)


def _span(parser: Any, text: str) -> TextSpan:
    event = parser.get_event()
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.AliasEvent):
        return TextSpan(start, end, uses={str(event.anchor)})
    span = TextSpan(start, end, anchor=event.anchor, defines={event.anchor} if event.anchor else set())
    if isinstance(event, yaml.ScalarEvent):
        span.end = start + len(text[start:end].rstrip(" \n"))
        return span
    span.kind, span.flow = dict if isinstance(event, yaml.MappingStartEvent) else list, bool(event.flow_style)
    while not isinstance(parser.peek_event(), yaml.CollectionEndEvent):
        span.entries.append(entry := _entry(parser, text, span))
        span.defines |= entry.value.defines
        span.uses |= entry.value.uses
    closing = parser.get_event()
    span.end = closing.end_mark.index if span.flow else span.entries[-1].end
    return span


def _entry(parser: Any, text: str, parent: TextSpan) -> Entry:
    first = parser.peek_event()
    key, start = "", first.start_mark.index
    if parent.kind is dict:
        key = getattr(first, "value", "")
        _span(parser, text)
    elif not parent.flow:
        start = _dash(text, parent)
    value = _span(parser, text)
    rest = None if parent.flow else _REST_OF_LINE.match(text, value.end)
    return Entry(key, start, rest.end() if rest else value.end, value)


def _dash(text: str, sequence: TextSpan) -> int:
    if sequence.entries and (found := _DASH.match(text, sequence.entries[-1].end)):
        return found.end() - 1
    # The parser opens a list at its first dash, or just after it where the list is not indented.
    return sequence.end if text.startswith("-", sequence.end) else sequence.end - 1
