"""Protobuf, compiled by protoc. Each top-level message is a table."""

import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from governance.engine.errors import InputError, MissingExtra
from governance.engine.files.text import read_text
from governance.engine.formats import Imported
from governance.engine.formats.deprecation_note import read_note
from governance.engine.formats.draft import Draft, Node, scalar
from governance.engine.paths import ITEMS

INPUT = "forewarn-input.proto"
_SECONDS = 60
# What `python -m grpc_tools.protoc` does, without the imports that take two thirds of its time.
_PROTOC = """
import sys
sys.path.append(sys.argv.pop(1))
from grpc_tools._protoc_compiler import run_main
sys.exit(run_main([each.encode() for each in sys.argv]))
"""
_SCALARS: dict[str, tuple[str, Any]] = {
    **dict.fromkeys(("double", "float"), ("number", 0)),
    "bool": ("boolean", False),
    **dict.fromkeys(("string", "bytes"), ("string", "")),
}
_INTEGER = ("integer", 0)
_WELL_KNOWN = {
    "Timestamp": "timestamp",
    "BoolValue": "boolean",
    **dict.fromkeys(("DoubleValue", "FloatValue"), "number"),
    **dict.fromkeys(("Int32Value", "Int64Value", "UInt32Value", "UInt64Value"), "integer"),
    **dict.fromkeys(("StringValue", "BytesValue", "Duration"), "string"),
}


def read(text: str, *, file: str = "", dialect: str | None = None) -> Imported:
    require_compiler()
    return read_compiled(compile_text(text, file), file)


def require_compiler() -> None:
    if not find_spec("grpc_tools"):
        raise MissingExtra("protobuf", "Reading Protobuf")


def read_compiled(compiled: Any, file: str = "") -> Imported:
    draft = Draft(file)
    reader = _Reader(compiled, draft)
    tables = [reader.table(message) for message in reader.file.message_types_by_name.values()]
    draft.root.custom |= {"dialect": "protobuf"} | ({"namespace": reader.file.package} if reader.file.package else {})
    if extensions := reader.file.extensions_by_name.values():
        draft.keep(draft.root, "extensions", {each.name: [each.number, each.type] for each in extensions})
    return draft.finish(tables, id=reader.file.package, missing="There is no message in this file, so it has no table.")


def compile_text(text: str, file: str, *, imports: bytes = b"") -> Any:
    """protoc runs in a process of its own, since it only prints its errors, and may crash or need to be stopped.

    `imports` is a serialized FileDescriptorSet, of files that the text may import.
    """
    import grpc_tools
    from google.protobuf.descriptor_pb2 import FileDescriptorSet

    package = Path(grpc_tools.__file__).resolve().parent
    with TemporaryDirectory() as folder:
        Path(folder, INPUT).write_text(text, encoding="utf-8")
        includes = [f"--proto_path={each}" for each in (".", *_import_folders(text, file), package / "_proto")]
        if imports:
            Path(folder, "imports").write_bytes(imports)
            includes.append("--descriptor_set_in=imports")
        output = ["--include_imports", "--include_source_info", "--descriptor_set_out=compiled"]
        command = [sys.executable, "-S", "-c", _PROTOC, str(package.parent), *includes, *output, INPUT]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise InputError(f"This took more than {_SECONDS} seconds to compile.", file=file) from None
        if done.returncode:
            raise _compile_error(done.stderr.decode(errors="replace"), file)
        return FileDescriptorSet.FromString(Path(folder, "compiled").read_bytes())


def _import_folders(text: str, file: str) -> list[Path]:
    """Only a text that really is the named file may import its neighbours. An upload just claims a name."""
    try:
        if not file or not Path(file).is_file() or read_text(file) != text:
            return []
    except (InputError, OSError, ValueError):
        return []
    folder = Path(file).resolve().parent
    declared = re.search(r"^[ \t]*package\s+([\w.]+)", text, re.MULTILINE)
    package = tuple(declared[1].split(".")) if declared else ()
    is_in_its_package = package and folder.parts[-len(package) :] == package
    return [folder.parents[len(package) - 1], folder] if is_in_its_package else [folder]


def _compile_error(output: str, file: str) -> InputError:
    errors = [line for line in output.splitlines() if "warning:" not in line]
    own = next(filter(None, (re.match(rf"{INPUT}:(\d+):\d+: (.*)", line) for line in errors)), None)
    message = (own[2] if own else " ".join(errors[:1]).replace(INPUT, "").strip(": "))[:300]
    if message.startswith("Import "):
        message += " Only Google's well-known types, and files beside a file on disk, can be imported."
    return InputError(f"This is not valid Protobuf: {message}", file=file, line=int(own[1]) if own else None)


def camel_case(name: str) -> str:
    return re.sub(r"_+(.?)", lambda match: match[1].upper(), name)


def _declared(messages: Any, prefix: str, path: tuple[int, ...]) -> Iterator[tuple[str, Any, tuple[int, ...]]]:
    """Each message's full name, its source, and the path under which protoc files its comments."""
    for index, message in enumerate(messages):
        name = f"{prefix}.{message.name}".lstrip(".")
        yield name, message, (*path, index)
        yield from _declared(message.nested_type, name, (*path, index, 3))


class _Reader:
    def __init__(self, compiled: Any, draft: Draft) -> None:
        from google.protobuf.descriptor_pool import DescriptorPool

        self.draft, pool = draft, DescriptorPool()
        self.sources: dict[str, Any] = {}
        self.comments: dict[str, str] = {}
        self.lines: dict[str, int | None] = {}
        self.open: list[str] = []
        for source in compiled.file:
            pool.Add(source)
            self._index(source)
        self.file = pool.FindFileByName(INPUT)

    def _index(self, source: Any) -> None:
        notes = {tuple(at.path): at.leading_comments or at.trailing_comments for at in source.source_code_info.location}
        own = source.source_code_info.location if source.name == INPUT else ()
        lines = {tuple(at.path): at.span[0] + 1 for at in own}
        for name, message, path in _declared(source.message_type, source.package, (4,)):
            self.lines[name] = lines.get(path)
            self.sources[name], self.comments[name] = message, notes.get(path, "")
            for index, field in enumerate(message.field):
                self.sources[f"{name}.{field.name}"] = field
                self.lines[f"{name}.{field.name}"] = lines.get((*path, 2, index))
                self.comments[f"{name}.{field.name}"] = notes.get((*path, 2, index), "")

    def table(self, message: Any) -> Node:
        node = self._message(message)
        node.name = message.name
        self._describe(node, message)
        return node

    def _describe(self, node: Node, element: Any) -> None:
        node.description = " ".join(self.comments.get(element.full_name, "").split())
        node.line = self.lines.get(element.full_name)
        options = self.sources[element.full_name].options
        node.deprecated = options.deprecated
        read_note(node)
        others = type(options).FromString(options.SerializeToString())
        for name in {"deprecated", "packed", "features"} & set(others.DESCRIPTOR.fields_by_name):
            others.ClearField(name)
        if encoded := others.SerializeToString(deterministic=True):
            self.draft.keep(node, "options", encoded.hex())

    def _message(self, message: Any) -> Node:
        source = self.sources[message.full_name]
        node = Node(logical="object", physical="message")
        self.open.append(message.full_name)
        with self.draft.deeper():
            node.fields = [self._field(field) for field in sorted(message.fields, key=lambda field: field.number)]
        self.open.pop()
        spans = sorted((each.start, each.end - 1) for each in source.reserved_range)
        if reserved := [f"{a}-{b}" if a < b else str(a) for a, b in spans] + sorted(source.reserved_name):
            node.custom["reserved"] = reserved
        return node

    def _field(self, field: Any) -> Node:
        self.draft.count()
        source = self.sources[field.full_name]
        node = self._repeated(field) if source.label == source.LABEL_REPEATED else self._single(field, source)
        node.name, node.custom["wireNumber"] = field.name, field.number
        if field.containing_oneof and not source.proto3_optional:
            node.custom["oneof"] = field.containing_oneof.name
        if source.json_name != camel_case(field.name):
            node.custom["jsonName"] = source.json_name
        self._describe(node, field)
        return node

    def _single(self, field: Any, source: Any) -> Node:
        node = self._value(field)
        features = source.options.features
        if source.label == source.LABEL_REQUIRED or features.field_presence == features.LEGACY_REQUIRED:
            node.required = node.custom["mustBePresent"] = True
        elif not field.has_presence:  # never null: a reader that finds nothing sees the zero value
            node.required = True
            zero = field.enum_type.values[0].name if field.enum_type else _SCALARS.get(node.physical, _INTEGER)[1]
            node.custom["default"] = zero
        if source.HasField("default_value"):
            is_text = node.logical == "string"
            written = source.default_value
            node.custom["default"] = (
                written if is_text else {"true": True, "false": False}.get(written, scalar(written))
            )
        return node

    def _repeated(self, field: Any) -> Node:
        is_map = field.message_type and field.message_type.GetOptions().map_entry
        parts = [self._value(each) for each in (field.message_type.fields if is_map else [field])]
        for part in parts:
            part.name, part.required = ITEMS, True
        kind = "map" if is_map else "array"
        return Node(logical=kind, physical=kind, required=True, fields=parts, custom={"default": {} if is_map else []})

    def _value(self, field: Any) -> Node:
        if enum := field.enum_type:
            numbers = {value.name: value.number for value in enum.values}
            custom = {"typeName": enum.name, "enumNumbers": numbers}
            return Node(logical="string", physical="enum", values=list(numbers), custom=custom)
        if field.message_type:
            return self._nested(field.message_type, is_group=field.type == field.TYPE_GROUP)
        name = self.sources[field.full_name].Type.Name(field.type).removeprefix("TYPE_").lower()
        return Node(logical=_SCALARS.get(name, _INTEGER)[0], physical=name)

    def _nested(self, message: Any, *, is_group: bool) -> Node:
        if message.full_name.startswith("google.protobuf."):
            return Node(logical=_WELL_KNOWN.get(message.name, "object"), physical=message.full_name)
        is_table = message.file is self.file and message.containing_type is None
        if message.full_name in self.open or (is_table and _contains_itself(message)):
            self.draft.warn(f"{message.name} contains itself. Its fields are listed once, at the outermost level.")
            node = Node(logical="object", physical="message", custom={"recursive": True})
        else:
            node = self._message(message)
        node.custom["typeName"] = message.name
        node.physical = "group" if is_group else node.physical
        return node


def _contains_itself(message: Any) -> bool:
    seen, pending = set(), [message]
    while pending:
        for inner in filter(None, (field.message_type for field in pending.pop().fields)):
            if inner.full_name not in seen:
                seen.add(inner.full_name)
                pending.append(inner)
    return message.full_name in seen
