"""Writes a contract as dbt models with enforced contracts."""

import re
from collections.abc import Iterator
from typing import Any

from governance.engine.contract import Contract, Element, Field, Table
from governance.engine.formats.deprecation_note import lifecycle
from governance.engine.formats.portable import custom, exportable, never_null
from governance.engine.formats.sql.writing.spelling import Spelling
from governance.engine.formats.yaml_io import dump_yaml, load_yaml

_WORD = re.compile(r"\w+")


def write(contract: Contract, *, dialect: str | None = None) -> str:
    sql = Spelling.of(contract, dialect)
    return dump_yaml(_inert({"version": 2, "models": [_model(table, sql) for table in exportable(contract)]}))


def _inert(value: Any) -> Any:
    """dbt runs whatever Jinja it finds in this file, so a contract's own text is kept from looking like any."""
    if isinstance(value, dict):
        return {key: _inert(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_inert(each) for each in value]
    return re.sub(r"\{(?=[{%#])", "{ ", value) if isinstance(value, str) else value


def _filled(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}


def _model(table: Table, sql: Spelling) -> dict[str, Any]:
    stored, kind = table.stored_name.rpartition(".")[2], table.physical_type.lower().replace(" ", "_")
    config = _filled(
        materialized=kind if kind in ("view", "materialized_view") else "table",
        alias=stored != table.name and stored,
        access=custom(table, "access"),
        contract=bool(table.fields) and {"enforced": True},
        tags=table.labels.get("tags"),
        meta=_filled(owner=list(sql.contract.owners)) | lifecycle(table),
    )
    return _filled(
        name=table.name,
        description=table.description,
        deprecation_date=table.deprecated and table.sunset,
        config=config,
        constraints=list(_keys(table)),
        data_tests=list(_own_tests(table)),
        columns=[_column(field, sql) for field in table.fields],
    )


def _keys(table: Table) -> Iterator[dict[str, Any]]:
    stored = {field.name: field.stored_name for field in table.fields}
    if key := sorted((each for each in table.fields if each.primary_key), key=lambda each: each.key_position or 0):
        yield {"type": "primary_key", "columns": [each.stored_name for each in key]}
    for names in table.unique_keys:
        yield {"type": "unique", "columns": [stored.get(name, name) for name in names]}
    for names, targets in table.foreign_keys:
        if _WORD.fullmatch(model := targets[0].rpartition(".")[0]):
            theirs = {"to": f"ref('{model}')", "to_columns": [target.rpartition(".")[2] for target in targets]}
            yield {"type": "foreign_key", "columns": [stored.get(name, name) for name in names]} | theirs


def _column(field: Field, sql: Spelling) -> dict[str, Any]:
    meta = lifecycle(field) | _filled(classification=field.classification)
    return _filled(
        name=field.stored_name,
        quote=sql.column(field) != field.stored_name,
        data_type=sql.type(field),
        description=field.description,
        constraints=[{"type": "not_null"}] * never_null(field),
        data_tests=[*_tests(field), *_own_tests(field)],
        config=_filled(tags=field.labels.get("tags"), meta=meta),
    )


def _tests(field: Field) -> Iterator[Any]:
    if field.unique:
        yield "unique"
    if values := [value for value in field.allowed_values or () if value is not None]:
        yield {"accepted_values": {"arguments": {"values": values}}}
    for model, _, column in (target.rpartition(".") for target in field.references):
        if _WORD.fullmatch(model):
            yield {"relationships": {"arguments": {"to": f"ref('{model}')", "field": column}}}


def _own_tests(element: Element) -> Iterator[Any]:
    """The tests that came from dbt in the first place."""
    for rule in element.quality:
        if (
            rule.kind == "custom"
            and rule.extra.get("engine") == "dbt"
            and isinstance(test := load_yaml(rule.body), dict)
        ):
            yield test
