"""Writes a contract as an Avro schema: one record, or a list of them for several tables."""

import json
import re
import unicodedata
from typing import Any

from governance.engine.contract import Contract, Element, Field
from governance.engine.formats.avro.reader import LOGICAL_TYPES, PRIMITIVES
from governance.engine.formats.deprecation_note import lifecycle
from governance.engine.formats.portable import custom, exportable, literal_default, never_null, plain, portable, unused

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TYPES = {
    "int16": "int", "int32": "int", "int64": "long", "float32": "float", "float64": "double", "text": "string",
    "json": "string", "time": "time-micros", "timestamp": "local-timestamp-micros", "timestamptz": "timestamp-micros",
}  # fmt: skip
_DEFAULTS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("int", "long"), (int,)),
    **dict.fromkeys(("float", "double"), (int, float)),
    "string": (str,),
    "boolean": (bool,),
}


def write(contract: Contract, *, dialect: str | None = None) -> str:
    writer = _Writer(contract.dialect)
    records = [writer.table(table) for table in exportable(contract)]
    return json.dumps(records[0] if len(records) == 1 else records, indent=2, ensure_ascii=False) + "\n"


def _name(text: str) -> str:
    letters = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return re.sub(r"^(?=[0-9])|[^A-Za-z0-9_]", "_", letters)


def _notes(element: Element) -> dict[str, Any]:
    aliases = [name for name in element.renamed_from if _NAME.fullmatch(name)]
    return {key: value for key, value in {"doc": element.description, "aliases": aliases}.items() if value} | lifecycle(
        element
    )


class _Writer:
    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.defined: dict[str, Any] = dict.fromkeys(PRIMITIVES)  # each named type by its full name, as first seen
        self.namespace = ""

    def table(self, table: Element) -> Any:
        namespace = str(custom(table, "namespace") or "")
        self.namespace = namespace if all(map(_NAME.fullmatch, namespace.split("."))) else ""
        record = self._record(table, table.name)
        return record | _notes(table) if isinstance(record, dict) else record

    def _define(self, kind: str, name: str, shape: Any) -> Any:
        """The head of a named type, or only its name where the same type was written before."""
        prefix = f"{self.namespace}." if self.namespace else ""
        if self.defined.get(prefix + _name(name)) == (kind, shape):
            return _name(name)
        full_name = unused(prefix + _name(name), self.defined)
        self.defined[full_name] = kind, shape
        return {"type": kind, "name": full_name.removeprefix(prefix)} | (
            {"namespace": self.namespace} if prefix else {}
        )

    def _record(self, element: Element, name: str, members: tuple[Field, ...] = ()) -> Any:
        members = members or element.fields
        shape = [
            (each.name, each.physical_type, each.logical_type, each.required)
            for top in members
            for each in (top, *top.walk())
        ]
        head = self._define("record", name, shape)
        if isinstance(head, str):
            return head
        fields: dict[str, Any] = {}
        for member in members:
            own = unused(_name(member.stored_name), fields)
            fields[own] = {"name": own} | self._field(member)
        return head | {"fields": list(fields.values())}

    def _field(self, field: Field) -> dict[str, Any]:
        branches = self._branches(field)
        default: dict[str, Any] = {}
        if literal_default(field) and field.default is not None and branches and self._fits(field, branches[0]):
            default = {"default": plain(field.default)}
        elif not never_null(field) and not (self.dialect == "avro" and field.must_be_present):
            default = {"default": None}
        if not never_null(field) and "null" not in branches:  # a default belongs to a union's first branch
            branches = [*branches, "null"] if default.get("default") is not None else ["null", *branches]
        return {"type": branches[0] if len(branches) == 1 else branches} | default | _notes(field)

    def _fits(self, field: Field, schema: Any) -> bool:
        if self.dialect == "avro" or (field.default in ([], {}) and field.logical_type in ("array", "map")):
            return True
        if field.allowed_values and isinstance(field.default, str):
            return field.default in field.allowed_values
        return isinstance(schema, str) and type(plain(field.default)) in _DEFAULTS.get(schema, ())

    def _value(self, field: Field) -> Any:
        branches = self._branches(field)
        branches = branches if never_null(field) or "null" in branches else ["null", *branches]
        return branches[0] if len(branches) == 1 else branches

    def _branches(self, field: Field) -> list[Any]:
        if self.dialect != "avro" or not field.physical_type.startswith("union<"):
            return [self._type(field)]
        inside = {each.name: each for each in field.fields}
        names = re.findall(r"[^,()]+(?:\([^)]*\))?", field.physical_type[6:-1])
        return [self._type(inside.get(name) or Field(name=name, path=field.path, physical_type=name)) for name in names]

    def _type(self, field: Field) -> Any:
        kind, name = (
            portable(field, self.dialect),
            str(custom(field, "typeName") or field.path[-1].strip("[]") or "item"),
        )
        if custom(field, "recursive"):
            is_defined = f"{self.namespace}.{_name(name)}".lstrip(".") in self.defined
            return _name(name) if is_defined else "string"
        if kind.name == "struct" or (self.dialect == "avro" and field.physical_type == "record"):
            return self._record(field, name, kind.members)
        if kind.name in ("array", "map"):
            return {"type": kind.name, "items" if kind.name == "array" else "values": self._value(kind.members[-1])}
        symbols = list(dict.fromkeys(value for value in field.allowed_values or () if value is not None))
        if kind.name == "text" and symbols and all(isinstance(each, str) and _NAME.fullmatch(each) for each in symbols):
            fallback = {"default": custom(field, "unknownValue")} if custom(field, "unknownValue") in symbols else {}
            return self._named("enum", name, {"symbols": symbols} | fallback)
        return self._scalar(field, name)

    def _named(self, kind: str, name: str, body: dict[str, Any]) -> Any:
        head = self._define(kind, name, body)
        return head if isinstance(head, str) else head | body

    def _scalar(self, field: Field, name: str) -> Any:
        kind, own = portable(field, self.dialect), field.physical_type if self.dialect == "avro" else ""
        avro = own if own in PRIMITIVES or own in LOGICAL_TYPES else _TYPES.get(kind.name, kind.name)
        logical: dict[str, Any] = {"logicalType": avro} if avro in LOGICAL_TYPES else {}
        if avro == "decimal":
            logical |= {"precision": kind.precision or 38, "scale": kind.scale if kind.precision else 9}
        if size := re.fullmatch(r"fixed\((\d{1,9})\)", str(custom(field, "storedAs") or own)):
            return self._named("fixed", name, {"size": int(size[1])} | logical)
        return {"type": LOGICAL_TYPES[avro][1]} | logical if logical else avro
