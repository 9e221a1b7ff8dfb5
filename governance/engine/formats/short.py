"""The two compact layouts that teams write by hand: `dataset` with a list of fields, and `contract` with a policy.

Either may use the other's keys. What is not understood is carried over as a custom property.
"""

import re
from typing import Any

from governance.engine.errors import InputError, Problem
from governance.engine.formats import Imported
from governance.engine.formats.odcs import measures, values
from governance.engine.formats.short_fields import convert_field
from governance.engine.formats.short_policy import convert_policy
from governance.engine.formats.yaml_io import line_of, load_yaml
from governance.engine.formats.yaml_values import located

_TIMED = re.compile(r"freshness|latency.*|p\d+latency")


def read(text: str, *, file: str = "", dialect: str | None = None) -> Imported:
    source = _flattened(load_yaml(text, file=file))
    left, warnings = dict(source), list[Problem]()
    name = str(left.pop("dataset"))
    document = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": name, "name": name, **_header(left)}
    if fields := _fields(left, source):
        document["schema"] = [located({"name": name, "properties": fields}, source)]
    if levels := _service_levels(left, source):
        document["slaProperties"] = levels
    custom = {"changePolicy": convert_policy(left, source, warnings), "consumers": left.pop("consumers", None)}
    custom |= {"dialect": dialect, **left}
    if properties := [{"property": key, "value": value} for key, value in custom.items() if value not in (None, {})]:
        document["customProperties"] = properties
    return Imported(located(document, source), warnings)


def _flattened(document: Any) -> dict[str, Any]:
    if isinstance(document, dict) and isinstance(inner := document.get("contract"), dict):
        if twice := sorted(inner.keys() & document.keys()):
            raise InputError(f"{twice[0]} is both inside and outside `contract`.", line=line_of(document, twice[0]))
        inner.update({key: value for key, value in document.items() if key != "contract"})
        document = inner
    if not isinstance(document, dict) or not isinstance(document.get("dataset"), str | int):
        raise InputError("A short-form contract names its dataset, as in `dataset: orders`.", line=1)
    return document


def _header(left: dict[str, Any]) -> dict[str, Any]:
    header: dict[str, Any] = {"version": str(left.pop("version") or "")} if "version" in left else {}
    header["status"] = left.pop("status", "active")
    header |= {key: left.pop(key) for key in ("domain", "tags", "servers") if key in left}
    if description := left.pop("description", None):
        header["description"] = description if isinstance(description, dict) else {"purpose": description}
    if isinstance(left.get("owner"), str | list) and (owners := values.listed(left.pop("owner"))):
        members = [{"username": owner, "role": "owner"} for owner in owners]
        header["team"] = {"name": left.pop("team", owners[0]), "members": members}
    return header


def _fields(left: dict[str, Any], source: dict[str, Any]) -> list[dict[str, Any]]:
    key = next((key for key in ("schema", "fields", "columns") if key in left), "schema")
    fields = left.pop(key, None)
    if (
        isinstance(fields, dict)
        and len(fields) == 1
        and isinstance(fields.get("fields") or fields.get("columns"), list)
    ):
        [fields] = fields.values()
    return convert_field({"fields": fields}, line_of(source, key)).get("properties", [])


def _service_levels(left: dict[str, Any], source: dict[str, Any]) -> list[dict[str, Any]]:
    block = left.pop("sla") if isinstance(left.get("sla"), dict) else {}
    levels = [located(_level(name, promise), block, name) for name, promise in block.items()]
    for key in [key for key in left if key.endswith("_sla")]:
        levels.append(located(_level(key.removesuffix("_sla"), left.pop(key)), source, key))
    return levels


def _level(name: str, promise: Any) -> dict[str, Any]:
    details = dict(promise) if isinstance(promise, dict) else {"target": promise}
    target = details.pop("target", None)
    level = {"property": name, "value": details.pop("value", None) if target is None else target}
    level |= {key: details.pop(key) for key in ("unit", "element", "description") if key in details}
    metric = details.pop("metric", "")
    if _TIMED.fullmatch(values.squashed(name)) and str(level["value"]).replace(".", "", 1).isdigit():
        # A bare number is in seconds, unless the metric is one like minutes_since_last_load.
        unit = str(metric).split("_")[0]
        level.setdefault("unit", unit if measures.duration(f"1 {unit}") else "s")
    if metric:
        level.setdefault("description", str(metric))
    if details:
        level["customProperties"] = [{"property": key, "value": value} for key, value in details.items()]
    return level
