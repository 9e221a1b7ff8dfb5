"""Decodes Protobuf into plain records, as a contract describes them: numbers as numbers, and zero values filled in."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

_WRAPPERS = "google/protobuf/wrappers.proto"
# A contract has these as Protobuf's JSON writes them, and any other message as an object of its fields.
_AS_IN_JSON = ("google.protobuf.Timestamp", "google.protobuf.Duration", "google.protobuf.Struct")

Convert = Callable[[Any], Any]


def decoder(files: Any) -> Callable[[bytes], Any]:
    """For the last file of a FileDescriptorSet. The data begins with the place of its message in that file."""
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

    def decode(data: bytes) -> Any:
        place, start = _place(data)
        return _record(message_class(place).FromString(data[start:]))

    return decode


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


def _record(message: Any) -> dict[str, Any]:
    record = {}
    for name, has_presence, convert in _fields(message.DESCRIPTOR):
        if not has_presence or message.HasField(name):
            value = getattr(message, name)
            record[name] = convert(value) if convert else value
    return record


@lru_cache(maxsize=1000)
def _fields(descriptor: Any) -> list[tuple[str, bool, Convert | None]]:
    return [(field.name, field.has_presence, _of_field(field)) for field in descriptor.fields]


def _of_field(field: Any) -> Convert | None:
    if field.message_type and field.message_type.GetOptions().map_entry:
        if of_entry := _of_value(field.message_type.fields_by_name["value"]):
            return lambda entries: {key: of_entry(entries[key]) for key in entries}
        return dict
    convert = _of_value(field)
    if field.has_presence or field.default_value != []:  # the second tells a repeated field in every release
        return convert
    return (lambda items: list(map(convert, items))) if convert else list


def _of_value(field: Any) -> Convert | None:
    from google.protobuf.json_format import MessageToDict

    if field.enum_type:
        names = {value.number: value.name for value in reversed(field.enum_type.values)}
        return lambda number: names.get(number, number)
    if field.message_type is None:
        return None
    if field.message_type.file.name == _WRAPPERS:
        return lambda wrapper: wrapper.value
    return MessageToDict if field.message_type.full_name in _AS_IN_JSON else _record
