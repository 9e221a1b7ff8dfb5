"""Turns each message into one line of JSON. It is plain JSON, or framed with a registry's id for its schema."""

import json
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any
from uuid import UUID

from governance.connectors.streams import protobuf_records
from governance.connectors.streams.grouping import read_by_kind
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
_AT_ONCE = 512  # messages: few enough to stay in the processor's cache
_CONTROL = re.compile(r"[\x00-\x1f]")

Headers = list[tuple[str, bytes]] | None
Reader = Callable[[Sequence[bytes]], list[str]]


class Decoder:
    """It raises RegistryDown while it cannot tell what a message holds."""

    def __init__(self, registry: Registry | None, *, context: str = "", needs_registry: bool = False) -> None:
        self.registry, self.context, self.needs_registry = registry, context, needs_registry
        self._readers: dict[bytes, Reader] = {}
        self._unknown: dict[bytes, tuple[float, str]] = {}

    def lines(self, values: Sequence[bytes], headers: Sequence[Headers]) -> list[str]:
        frames = [value[:5] if value[:1] == b"\0" else b"" for value in values]
        if any(headers):
            values = list(values)
            for at, own in enumerate(headers):
                if own and (frame := dict(own).get(ID_HEADER)):
                    values[at] = frame + values[at]
                    frames[at] = values[at][: _FRAME_LENGTHS.get(frame[0], 1)]
        try:
            return read_by_kind(frames, values, self._read)
        except MaybeNoRegistry:  # it is one if it has the schema of any other message
            for frame in set(frames):
                with suppress(MaybeNoRegistry):
                    self._read(frame, [])
            return read_by_kind(frames, values, self._read)

    def _read(self, frame: bytes, values: Sequence[bytes]) -> list[str]:
        """Of values that all begin with this frame."""
        if not frame:
            return list(map(_json, values))
        length = len(frame)
        if length != _FRAME_LENGTHS.get(frame[0]):
            return [broken_line("the message is neither JSON nor framed with a schema's id")] * len(values)
        read = self._readers.get(frame) or self._reader(frame)
        return _in_parts(read, frame, [value[length:] for value in values], _AT_ONCE)

    def _reader(self, frame: bytes) -> Reader:
        if self.registry is None:
            return _one_by_one(self._without_registry)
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
        return lambda values: [broken_line(cause)] * len(values)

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


def _in_parts(read: Reader, frame: bytes, values: Sequence[bytes], size: int) -> list[str]:
    """A value that cannot be read fails its whole part, which is then read again in smaller ones."""
    lines = []
    for start in range(0, len(values), size):
        part = values[start : start + size]
        try:
            lines += read(part)
        except InputError:
            raise
        except Exception as error:  # decoders raise all kinds, and their words can quote the data
            if len(part) > 1:
                lines += _in_parts(read, frame, part, len(part) // 8 or 1)
            else:
                lines.append(broken_line(f"the message does not fit schema {_id(frame)} ({type(error).__name__})"))
    return lines


def _one_by_one(read: Callable[[bytes], str]) -> Reader:
    return lambda values: list(map(read, values))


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
        return _one_by_one(_avro_reader(schema))
    if schema.format == "protobuf":
        return protobuf_records.decoder(descriptors.compiled(schema.text, schema.references))
    return _one_by_one(_json)


def _avro_reader(schema: Registered) -> Callable[[bytes], str]:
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
