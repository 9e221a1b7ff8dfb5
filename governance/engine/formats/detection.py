"""Which format a text is in. Pasted text has no file name, so the content must be enough."""

import re
from pathlib import Path
from typing import Any

from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.formats.yaml_io import load_yaml

_BY_SUFFIX = {".sql": "sql", ".ddl": "sql", ".avsc": "avro", ".proto": "protobuf"}
CONTRACT_SUFFIXES = (".yaml", ".yml", ".json", ".avsc", ".proto", ".sql", ".ddl")

_PROTOBUF = re.compile(r"""^[ \t]*(?:(?:syntax|edition)\s*=\s*["']|message\s+\w+\s*\{)""", re.M)
_SQL = re.compile(r"\b(?:create|alter)\s+(?:\w+\s+){0,4}(?:table|view|schema|type|index)\b", re.I)
_CREATES_TABLE = re.compile(r"\bcreate\s+(?:\w+\s+){0,4}table\b", re.I)
_CONTRACT_KEY = re.compile(
    r"""(?:^|[{,]|^[ \t]+(?="))["']?(?:kind["']?\s*:\s*["']?DataContract|apiVersion["']?\s*:\s*["']?v?3\.|"""
    r"""(?:dataContractSpecification|schema|slaProperties|dataset|contract|models)["']?\s*:)""",
    re.M,
)
_UNKNOWN = (
    "This is in no format that Forewarn recognises. It reads ODCS 3, the Data Contract Specification, SQL DDL, "
    "dbt, Avro, JSON Schema and Protobuf. An ODCS contract has apiVersion, kind, id, version and schema."
)


def sniff(text: str, file: str) -> tuple[str, Any]:
    """The format, and the parsed document where finding the format took a parse."""
    if format := _BY_SUFFIX.get(Path(file).suffix.lower()):
        return format, None
    try:
        document = load_yaml(text, file=file)
    except InputError:
        data = file.lower().endswith((".yaml", ".yml", ".json")) or text.lstrip().startswith('{"')
        if data or _CONTRACT_KEY.search(text) or not (format := _of_code(text)):
            raise
        return format, None
    if format := _of_document(document) or _of_code(text):
        return format, document
    if isinstance(document, list) and any(isinstance(each, dict) and "table" in each for each in document):
        message = "This is only a list of tables, in the style of ODCS 2. Put them in an ODCS 3 `schema`."
        raise InputError(message, file=file, line=1)
    raise InputError(_UNKNOWN, file=file, line=1)


def looks_like_contract(path: Path) -> bool:
    """Whether a file met in a folder is meant as a contract. One that cannot be read counts, so that it is reported."""
    if ".odcs." in path.name or is_manifest(path):
        return True
    try:
        text = read_text(path)
    except InputError:
        return True
    if _BY_SUFFIX.get(path.suffix.lower()) == "sql":
        return bool(_CREATES_TABLE.search(text))
    try:
        return path.suffix.lower() in _BY_SUFFIX or bool(_of_document(load_yaml(text)))
    except InputError:
        return bool(_CONTRACT_KEY.search(text))


def is_manifest(path: Path | str) -> bool:
    """dbt's manifest.json is known by its start, since it is often larger than any contract may be."""
    try:
        with open(path, "rb") as stream:
            start = stream.read(4000).replace(b"\0", b"")  # as in UTF-16
    except OSError:
        return False
    return str(path).lower().endswith(".json") and b"/dbt/manifest/" in start


def _of_code(text: str) -> str | None:
    if _PROTOBUF.search(text):
        return "protobuf"
    return "sql" if _SQL.search(text) else None


def _of_document(document: Any) -> str | None:
    if isinstance(document, list):
        return "avro" if any(isinstance(each, dict) and _is_avro(each) for each in document) else None
    if not isinstance(document, dict):
        return None
    return next((format for format, matches in _SIGNS if matches(document)), None)


def _is_odcs(document: dict[str, Any]) -> bool:
    kind, api_version = str(document.get("kind", "")), str(document.get("apiVersion", ""))
    return kind.lower() == "datacontract" or bool(re.match(r"v?[23]\.\d", api_version))


def _is_short(document: dict[str, Any]) -> bool:
    inner = document.get("contract")
    return isinstance(inner.get("dataset") if isinstance(inner, dict) else document.get("dataset"), str | int)


def _is_dbt(document: dict[str, Any]) -> bool:
    manifest = isinstance(document.get("nodes"), dict) and "metadata" in document
    if manifest and "/dbt/catalog/" in str(document["metadata"]):  # it is read only beside its manifest
        return False
    return manifest or any(isinstance(document.get(key), list) for key in ("models", "sources", "seeds", "snapshots"))


def _is_avro(document: dict[str, Any]) -> bool:
    return document.get("type") in ("record", "error", "enum", "fixed") or {"protocol", "types"} <= document.keys()


def _is_json_schema(document: dict[str, Any]) -> bool:
    keywords = {"$schema", "$defs", "$ref", "definitions", "allOf", "oneOf", "anyOf"}
    described = isinstance(document.get("properties"), dict) or document.get("type") in ("object", "array")
    return described or not keywords.isdisjoint(document)


_SIGNS = (
    ("dcs", lambda document: "dataContractSpecification" in document),
    ("odcs", _is_odcs),
    ("short", _is_short),
    ("dbt", _is_dbt),
    ("avro", _is_avro),
    ("odcs", lambda document: isinstance(document.get("schema"), list) or "slaProperties" in document),
    ("dcs", lambda document: isinstance(document.get("models"), dict) and "info" in document),
    ("jsonschema", _is_json_schema),
)
