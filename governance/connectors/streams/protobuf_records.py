"""Decodes Protobuf into JSON, as a contract describes it: numbers as numbers, and zero values filled in.

It writes one field of all the messages at a time, so that the loops run in C.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, compress, islice
from operator import attrgetter, methodcaller
from typing import Any

from governance.connectors.streams.grouping import read_by_kind
from governance.engine.quality.batches import as_line, scalars_as_json

_WRAPPERS = "google/protobuf/wrappers.proto"
# A contract has these as Protobuf's JSON writes them, and any other message as an object of its fields.
_AS_IN_JSON = ("google.protobuf.Timestamp", "google.protobuf.Duration", "google.protobuf.Struct")


def decoder(files: Any) -> Callable[[Sequence[bytes]], list[str]]:
    """For the last file of a FileDescriptorSet. Each value begins with the place of its message in that file."""
    from google.protobuf.descriptor_pool import DescriptorPool
    from google.protobuf.message_factory import GetMessageClass

    pool, source = DescriptorPool(), files.file[-1]
    for file in files.file:
        pool.Add(file)

    @lru_cache(maxsize=100)
    def message_class(place: tuple[int, ...]) -> Any:
        names, among = [source.package], source.message_type
        for index in place:
            names.append(among[index].name)
            among = among[index].nested_type
        return GetMessageClass(pool.FindMessageTypeByName(".".join(names).lstrip(".")))

    def decode(prefix: bytes, values: Sequence[bytes]) -> list[str]:
        kind, start = message_class(_place(prefix)[0]), len(prefix)
        return _objects(kind.DESCRIPTOR, [kind.FromString(value[start:]) for value in values])

    def decode_all(values: Sequence[bytes]) -> list[str]:
        prefixes = [value[: _place(value)[1]] if value[0] else b"\0" for value in values]
        return read_by_kind(prefixes, values, decode)

    return decode_all


def _place(data: bytes) -> tuple[tuple[int, ...], int]:
    """A count and that many indexes. A count of none stands for the first message."""
    if not data[0]:
        return (0,), 1
    count, at = _number(data, 0)
    indexes = []
    for _ in range(count):
        index, at = _number(data, at)
        indexes.append(index)
    return tuple(indexes), at


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A zigzag varint that is not negative, and where the next thing starts."""
    value = 0
    for shift in (0, 7, 14):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80 and not value & 1:
            return value >> 1, at
    raise ValueError


def _objects(descriptor: Any, messages: list[Any]) -> list[str]:
    if not messages or not descriptor.fields:
        return ["{}"] * len(messages)
    members = zip(*(_members(field, messages) for field in descriptor.fields), strict=True)
    return [f"{{{text[1:]}}}" for text in map("".join, members)]


def _members(field: Any, messages: list[Any]) -> list[str]:
    """For each message a comma, the field's name and its value; or nothing, where it is not set."""
    label, value_of = f",{as_line(field.name)}:", attrgetter(field.name)
    if not field.has_presence:
        return [label + text for text in _whole_values(field, list(map(value_of, messages)))]
    are_set = list(map(methodcaller("HasField", field.name), messages))
    texts = iter(_values(field, list(map(value_of, compress(messages, are_set)))))
    return [label + next(texts) if is_set else "" for is_set in are_set]


def _whole_values(field: Any, values: list[Any]) -> list[str]:
    """Each may be a map or a list."""
    if field.message_type and field.message_type.GetOptions().map_entry:
        keys = scalars_as_json([key for entries in values for key in entries])
        names = [key if key.startswith('"') else f'"{key}"' for key in keys]
        items = [entries[key] for entries in values for key in entries]
        texts = _values(field.message_type.fields_by_name["value"], items)
        return _enclosed("{%s}", map(":".join, zip(names, texts, strict=True)), values)
    if field.default_value == []:  # this tells a repeated field in every release
        return _enclosed("[%s]", _values(field, list(chain.from_iterable(values))), values)
    return _values(field, values)


def _enclosed(brackets: str, items: Iterable[str], containers: list[Any]) -> list[str]:
    """Gives each container back as many of the items as it had."""
    rest = iter(items)
    return [brackets % ",".join(islice(rest, len(each))) for each in containers]


def _values(field: Any, values: list[Any]) -> list[str]:
    from google.protobuf.json_format import MessageToDict

    if field.enum_type:
        names = _enum_names(field.enum_type)
        return scalars_as_json([names.get(number, number) for number in values])
    if field.message_type is None:
        return scalars_as_json(values)
    if field.message_type.file.name == _WRAPPERS:
        return scalars_as_json([wrapper.value for wrapper in values])
    if field.message_type.full_name in _AS_IN_JSON:
        return [as_line(MessageToDict(each)) for each in values]
    return _objects(field.message_type, values)


@lru_cache(maxsize=1000)
def _enum_names(enum: Any) -> dict[int, str]:
    return {value.number: value.name for value in reversed(enum.values)}
