"""Compiles Protobuf from a registry, where each file is either text or a FileDescriptorProto in base64."""

import re
from base64 import b64decode
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

from governance.engine.errors import InputError
from governance.engine.formats import protobuf

# Serializers name no reference for these, since every registry has them.
_GOOGLE = re.compile(r"(google/(?:protobuf|type)/[a-z_]+)\.proto")
_CONFLUENT = {
    "confluent/meta.proto": "confluent_kafka.schema_registry.confluent.meta_pb2",
    "confluent/type/decimal.proto": "confluent_kafka.schema_registry.confluent.types.decimal_pb2",
    "confluent/types/decimal.proto": "confluent_kafka.schema_registry.confluent.types.decimal_pb2",
}
_IMPORT = re.compile(r"""\bimport\s*(?:public|weak|option)?\s*["']([^"']+)["']""")


def compiled(text: str, references: Sequence[tuple[str, str]]) -> Any:
    """A FileDescriptorSet that ends with the text's own file. Each reference comes after those that it imports."""
    protobuf.require_compiler()
    from google.protobuf.descriptor_pb2 import FileDescriptorSet

    files = FileDescriptorSet()
    for name, source in (*references, (protobuf.INPUT, text)):
        if not _add_built_in(files, name):
            _add(files, name, source)
    return files


def _add(files: Any, name: str, source: str) -> None:
    file = _decoded(source)
    for imported in file.dependency if file else _IMPORT.findall(source):
        _add_built_in(files, imported)
    file = file or _compile(source, files.SerializeToString(deterministic=True))
    added = files.file.add()
    added.CopyFrom(file)
    added.name = name
    _name_for_json(added.message_type)


@lru_cache(maxsize=256)
def _compile(source: str, imports: bytes) -> Any:
    return protobuf.compile_text(source, "", imports=imports).file[-1]


def _decoded(source: str) -> Any:
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.message import DecodeError

    try:
        return FileDescriptorProto.FromString(b64decode(source.strip(), validate=True))
    except (ValueError, DecodeError):
        return None


def _add_built_in(files: Any, name: str) -> bool:
    if any(each.name == name for each in files.file):
        return True
    google = _GOOGLE.fullmatch(name)
    module = f"{google[1].replace('/', '.')}_pb2" if google else _CONFLUENT.get(name)
    if not module:
        return False
    try:
        descriptor = import_module(module).DESCRIPTOR
    except ImportError:
        raise InputError(f'The schema imports {name}, which is not installed. It needs the "kafka" extra.') from None
    for imported in descriptor.dependencies:
        _add_built_in(files, imported.name)
    added = files.file.add()
    descriptor.CopyToProto(added)
    added.name = name
    return True


def _name_for_json(messages: Any) -> None:
    """protoc writes each field's name in JSON, and generated code leaves out the usual ones."""
    for message in messages:
        for field in message.field:
            field.json_name = field.json_name or protobuf.camel_case(field.name)
        _name_for_json(message.nested_type)
