"""Reading and writing YAML, and JSON as a part of it.

Documents are built from the C parser's events. Its own composer recurses without a limit, and a deep document
would take the process down with it.
"""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import yaml
from yaml.events import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from governance.engine import limits
from governance.engine.errors import InputError
from governance.engine.files.text import check_size, clean
from governance.engine.formats.yaml_values import Located, Number, digits_of, line_of, unquoted

__all__ = ["Located", "Number", "dump_yaml", "line_of", "load_yaml"]

Parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", _CORE + "str", _CORE + "timestamp", _CORE + "binary"}
_KNOWN_TAGS = _TEXT_TAGS | {_CORE + name for name in ("int", "float", "bool", "null", "map", "seq", "set", "omap")}
_TOO_DEEP = f"This is nested too deeply: the limit is {limits.MAX_NESTING} levels."
_FIXES = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the no-break spaces with plain ones.",
    "```": "Remove the ``` lines around it.",
}
_JSON_ONLY = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\.|[\t\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def load_yaml(text: str, *, file: str = "") -> Any:
    """Plain data, with text for keys. An alias is the same object as its anchor, so copy before changing one."""
    check_size(len(text), file=file)
    text = parsable(clean(text, file=file))
    try:
        return _Builder(text, file).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, file) from error
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError("This line holds a control character. Remove it.", file=file, line=line) from error
    except UnicodeError as error:
        raise InputError("A YAML tag here is not valid text. Remove it.", file=file) from error


def is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    import json

    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def parsable(text: str) -> str:
    """The text, with the few things that JSON allows and YAML does not respelled on the same lines."""
    return _JSON_ONLY.sub(_respelled, text) if is_json(text) else text


def _respelled(match: re.Match[str]) -> str:
    found = match[0]
    if len(found) == 12:
        return f"\\U{ord(bytes.fromhex(found[2:6] + found[8:]).decode('utf-16-be')):08x}"
    if len(found) == 2:
        return found
    return " " if found == "\t" else f"\\u{ord(found):04x}"


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> InputError:
    line = min(error.problem_mark.line, text.rstrip("\n").count("\n")) + 1 if error.problem_mark else None
    message = f"This is not valid YAML or JSON: {error.problem}"
    if error.context and error.context_mark:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    if "nesting depth" in message:
        return InputError(_TOO_DEEP, file=file, line=line)
    nearby = "\n".join(text.split("\n")[max(line - 2, 0) : line]) if line else ""
    fix = next((fix for sign, fix in _FIXES.items() if sign in nearby), "Check the indentation, brackets and quotes.")
    return InputError(f"{message}. {fix}", file=file, line=line)


class _Builder:
    """Builds one document, counting what it would hold if every alias were written out."""

    def __init__(self, text: str, file: str) -> None:
        self.next = Parser(text).get_event
        self.file = file
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}  # value, values, characters, height
        self.values = self.characters = self.aliased = self.deepest = 0

    def document(self) -> Any:
        found = None
        while not isinstance(event := self.next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and (value := self.node(event, 1)) is not None:
                if found is not None:
                    raise self.error("A second YAML document starts here. Keep one in each file.", event)
                found = value
        return found

    def error(self, message: str, event: Any) -> InputError:
        return InputError(message, file=self.file, line=event.start_mark.line + 1)

    def node(self, event: Any, depth: int) -> Any:
        if type(event) is AliasEvent:
            return self.alias(event, depth)
        if event.anchor is None:
            return self.content(event, depth)
        values, characters, deepest, self.deepest = self.values, self.characters, self.deepest, depth
        value = self.content(event, depth)
        self.anchors[event.anchor] = value, self.values - values, self.characters - characters, self.deepest - depth
        self.deepest = max(self.deepest, deepest)
        return value

    def content(self, event: Any, depth: int) -> Any:
        self.values += 1
        if event.tag and event.tag not in _KNOWN_TAGS:
            raise self.error(f"The YAML tag {event.tag[:80]} is not supported. Remove it, or quote the value.", event)
        if type(event) is ScalarEvent:
            return self.scalar(event)
        self.descend(event, depth)
        return self.mapping(event, depth) if type(event) is MappingStartEvent else self.sequence(depth)

    def descend(self, event: Any, depth: int) -> None:
        if depth > self.deepest:
            self.deepest = depth
        if depth > limits.MAX_NESTING:
            raise self.error(_TOO_DEEP, event)
        if self.values > limits.MAX_VALUES:
            raise self.error(f"This is too large: the limit is {limits.MAX_VALUES:,} values.", event)

    def scalar(self, event: Any) -> Any:
        text = event.value
        self.characters += len(text)
        if "\0" in text:
            raise self.error("This text holds a NUL character. Remove it.", event)
        return text if event.tag in _TEXT_TAGS or (event.style and not event.tag) else unquoted(text)

    def sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self.next()) is not SequenceEndEvent:
            items.append(self.node(event, depth + 1))
            if self.values > limits.MAX_VALUES:
                self.descend(event, depth)
        return items

    def mapping(self, start: Any, depth: int) -> Located:
        result = Located()
        result.line, result.lines = start.start_mark.line + 1, {}
        merges = []
        while type(event := self.next()) is not MappingEndEvent:
            key = self.key(event, result, depth)
            value = self.node(self.next(), depth + 1)
            if key == "<<" and not getattr(event, "style", None):
                merges.append((value, event))
            else:
                result[key] = value
                result.lines[key] = event.start_mark.line + 1
        for value, event in merges:
            self.merge(result, value, event)
        return result

    def key(self, event: Any, mapping: Located, depth: int) -> str:
        if type(event) is ScalarEvent and event.anchor is None and not event.tag and "\0" not in event.value:
            key = event.value  # nearly every key, and half of all that a contract holds
            self.values += 1
            self.characters += len(key)
        else:
            key = self.unusual_key(event, depth)
        if key in mapping:
            raise self.error(f"Duplicate key {key[:80]!r}: it is also on line {mapping.lines[key]}. Keep one.", event)
        return key

    def unusual_key(self, event: Any, depth: int) -> str:
        key = self.node(event, depth + 1)
        if isinstance(key, dict | list):
            raise self.error("A key must be text. If this is a {{ template }}, fill it in or quote it.", event)
        return event.value if type(event) is ScalarEvent else str(key)

    def merge(self, result: Located, sources: Any, event: Any) -> None:
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise self.error("Only mappings can be merged with <<.", event)
            for key, value in source.items():
                result.setdefault(key, value)

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(f"The alias *{event.anchor[:80]} has no finished anchor before it.", event)
        value, values, characters, height = self.anchors[event.anchor]
        self.values += values
        self.aliased += values
        self.characters += characters
        if self.aliased > limits.MAX_ALIAS_VALUES or self.characters > limits.MAX_DOCUMENT_BYTES:
            limit = f"{limits.MAX_ALIAS_VALUES:,} values or {limits.MAX_DOCUMENT_BYTES // 1_000_000} MB"
            raise self.error(f"The aliases here expand too far: the limit is {limit}.", event)
        self.descend(event, depth + height - 1)
        return value


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def text(self, value: str) -> yaml.Node:
        style = None
        if re.search("[\x85\u2028\u2029]", value):
            style = '"'
        elif "\n" in value:
            style = "|"
        elif not isinstance(unquoted(value), str):
            style = "'"
        return self.represent_scalar(_CORE + "str", str(value), style)

    def number(self, value: float | Decimal) -> yaml.Node:
        if not Decimal(str(value)).is_finite():
            return self.represent_float(float(value))
        digits = digits_of(value)
        return self.represent_scalar(_CORE + ("float" if "." in digits else "int"), digits)


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_multi_representer(str, _Dumper.text)
_Dumper.add_representer(float, _Dumper.number)
_Dumper.add_representer(Number, _Dumper.number)
_Dumper.add_representer(Decimal, _Dumper.number)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)
_Dumper.add_multi_representer(tuple, _Dumper.represent_list)
for _kind in (date, datetime, time):
    _Dumper.add_representer(_kind, lambda dumper, value: dumper.text(str(value).replace(" ", "T")))


def dump_yaml(data: Any, *, flow: bool = False) -> str:
    """YAML that means the same to `load_yaml` and to a YAML 1.1 reader. Long lines are never folded."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30, default_flow_style=flow)
