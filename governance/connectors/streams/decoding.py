"""Turns a message into one line of JSON. It is plain JSON, or framed with a registry's id for its schema."""

import json
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any
from uuid import UUID

from governance.connectors.streams import protobuf_records
from governance.connectors.streams.registry import MaybeNoRegistry, Registry, RegistryDown
from governance.engine.errors import InputError, MissingExtra
from governance.engine.formats import descriptors
from governance.engine.formats.registered import Registered
from governance.engine.quality.batches import as_line, broken_line

ID_HEADER = "__value_schema_id"  # newer serializers can put the frame here
NO_REGISTRY = "Give --registry, or set FOREWARN_REGISTRY_URL."
_FRAME_LENGTHS = {0: 5, 1: 17}  # by its first byte: an id follows, or a GUID
_RETRY_SECONDS = 1  # for an id that the registry did not have, as a replica may not for a moment
_MOST_SCHEMAS = 1000
_CONTROL = re.compile(r"[\x00-\x1f]")

Headers = list[tuple[str, bytes]] | None
Reader = Callable[[bytes], str]


class Decoder:
    """It raises RegistryDown while it cannot tell what a message holds."""

    def __init__(self, registry: Registry | None, *, context: str = "", needs_registry: bool = False) -> None:
        self.registry, self.context, self.needs_registry = registry, context, needs_registry
        self._readers: dict[bytes, Reader] = {}
        self._unknown: dict[bytes, tuple[float, str]] = {}

    def lines(self, values: Sequence[bytes], headers: Sequence[Headers]) -> list[str]:
        try:
            return list(map(self.line, values, headers))
        except MaybeNoRegistry:  # it is one if it has the schema of any other message
            for frame in {value[:5] for value in values}:
                with suppress(MaybeNoRegistry):
                    self.line(frame, None)
            return list(map(self.line, values, headers))

    def line(self, value: bytes, headers: Headers) -> str:
        if headers and (frame := dict(headers).get(ID_HEADER)):
            value = frame + value
        elif not value.startswith(b"\0"):
            return _json(value)
        length = _FRAME_LENGTHS.get(value[0])
        if length is None or len(value) < length:
            return broken_line("the message is neither JSON nor framed with a schema's id")
        read = self._readers.get(value[:length]) or self._reader(value[:length])
        try:
            return read(value[length:])
        except InputError:
            raise
        except Exception as error:  # decoders raise all kinds, and their words can quote the data
            return broken_line(f"the message does not fit schema {_id(value[:length])} ({type(error).__name__})")

    def _reader(self, frame: bytes) -> Reader:
        if self.registry is None:
            return self._without_registry
        for known in (self._readers, self._unknown):
            if len(known) > _MOST_SCHEMAS:
                known.clear()
        until, cause = self._unknown.get(frame, (0.0, ""))
        if time.monotonic() >= until:
            try:
                self._readers[frame] = _reader_of(self._schema(self.registry, frame))
                return self._readers[frame]
            except (RegistryDown, MissingExtra):
                raise
            except Exception as error:
                cause = f"schema {_id(frame)} cannot be used: {error}"
                self._unknown[frame] = (time.monotonic() + _RETRY_SECONDS, cause)
        return lambda data: broken_line(cause)

    def _without_registry(self, data: bytes) -> str:
        if self.needs_registry:
            raise InputError(f"The messages are framed with a schema's id, so they need their registry. {NO_REGISTRY}")
        if data.startswith(b'{"'):
            return _json(data)
        return broken_line(f"the message is not JSON, and no registry was given to decode it. {NO_REGISTRY}")

    def _schema(self, registry: Registry, frame: bytes) -> Registered:
        query = f"subject=:.{self.context}:" if self.context else ""
        if _id(frame).startswith("-"):  # some registries answer it with an error, which would be waited out for ever
            raise InputError("no schema has a negative id")
        body = registry.get("schemas", "guids" if frame[0] else "ids", _id(frame), query=query)
        if body is None:
            raise InputError("the registry does not have it")
        return registry.resolved(body, self.context)


def _id(frame: bytes) -> str:
    return str(UUID(bytes=frame[1:]) if frame[0] else int.from_bytes(frame[1:], signed=True))


def _json(data: bytes) -> str:
    """The text goes on as it is, so that long numbers and repeated keys are judged as in a file."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return broken_line("the message is not JSON in UTF-8")
    if text.startswith("{") and text.isprintable():
        return text
    text = text.strip(" \t\r\n\ufeff")
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return broken_line("the message is not valid JSON")
    return _CONTROL.sub(" ", text)  # in valid JSON they lie only between values


def _reader_of(schema: Registered) -> Reader:
    if schema.format == "avro":
        return _avro_reader(schema)
    if schema.format == "protobuf":
        decode = protobuf_records.decoder(descriptors.compiled(schema.text, schema.references))
        return lambda data: as_line(decode(data))
    return _json


def _avro_reader(schema: Registered) -> Reader:
    try:
        from fastavro import parse_schema, schemaless_reader
    except ImportError:
        raise MissingExtra("kafka", "Decoding Avro") from None
    named: dict[str, Any] = {}
    for reference in schema.references:
        parse_schema(json.loads(reference.text), named, _ignore_default_error=True)
    parsed: Any = parse_schema(json.loads(schema.text), named, _ignore_default_error=True)
    is_wrapped = not isinstance(parsed, dict)  # only a record keeps the types that it names
    if is_wrapped:
        parsed = parse_schema({"type": "record", "name": "_", "fields": [{"name": "_", "type": parsed}]}, named)

    def read(data: bytes) -> str:
        stream = BytesIO(data)
        record: Any = schemaless_reader(stream, parsed, None)
        if stream.tell() < len(data):
            return broken_line("the message has bytes left over after its Avro record")
        return as_line(record["_"] if is_wrapped else record)

    return read
