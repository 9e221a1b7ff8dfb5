"""The servers, terms, service levels and quality rules of the Data Contract Specification, as ODCS has them."""

import math
from typing import Any

from governance.engine.formats.draft import Draft, Node, in_order, text_of
from governance.engine.formats.odcs.measures import DAY, duration

# What ODCS demands of each type of server, and what else it allows.
_SERVERS = {
    "bigquery": ("project dataset", ""),
    "s3": ("location", "endpointUrl format delimiter"),
    "sftp": ("location", "format delimiter"),
    "azure": ("location format", "delimiter"),
    "redshift": ("database schema", "host region account"),
    "snowflake": ("account database schema", "host port warehouse"),
    "databricks": ("catalog schema", "host"),
    "sqlserver": ("host database schema", "port"),
    "postgres": ("host port database schema", ""),
    "oracle": ("host port serviceName", ""),
    "trino": ("host port catalog schema", ""),
    "glue": ("account database", "location format"),
    "kafka": ("host", "format"),
    "kinesis": ("", "region format"),
    "pubsub": ("project", ""),
    "local": ("path format", ""),
    "custom": (
        "",
        "account catalog database dataset delimiter endpointUrl format host location path port project schema",
    ),
}
# Each level's measures in order of preference, and the key that names its field.
_LEVELS = {
    "availability": ("availability", ("percentage",), ""),
    "retention": ("retention", ("period",), "timestampField"),
    "freshness": ("latency", ("threshold",), "timestampField"),
    "latency": ("processingLatency", ("threshold",), "processedTimestampField"),
    "frequency": ("frequency", ("interval", "cron", "type"), ""),
    "support": ("support", ("responseTime", "time"), ""),
    "backup": ("backup", ("recoveryPoint", "interval", "cron", "recoveryTime"), ""),
}
_OPERATORS = {
    "mustBeGreaterThanOrEqualTo": "mustBeGreaterOrEqualTo",
    "mustBeLessThanOrEqualTo": "mustBeLessOrEqualTo",
} | {
    name: name
    for name in (
        "mustBe", "mustNotBe", "mustBeGreaterThan", "mustBeGreaterOrEqualTo", "mustBeLessThan", "mustBeLessOrEqualTo",
        "mustBeBetween", "mustNotBeBetween",
    )
}  # fmt: skip


def _as_custom(left: dict[str, Any]) -> dict[str, Any]:
    listed = [{"property": key, "value": in_order(value)} for key, value in sorted(left.items())]
    return {"customProperties": listed} if listed else {}


def servers(source: Any, draft: Draft) -> list[dict[str, Any]]:
    return [_server(name, draft.mapping(body, name), draft) for name, body in draft.mapping(source, "servers").items()]


def _server(name: str, source: dict[str, Any], draft: Draft) -> dict[str, Any]:
    left = {key: value for key, value in source.items() if value is not None}
    kind = text_of(left.get("type"))
    if kind in _SERVERS and set(_SERVERS[kind][0].split()) <= left.keys():
        del left["type"]
    else:
        kind = "custom"
    keys = [*" ".join(_SERVERS[kind]).split(), "description", "environment"]
    server = {key: left.pop(key) if key == "port" else text_of(left.pop(key)) for key in keys if key in left}
    return {"server": name, "type": kind} | server | _as_custom(left)


def terms(left: dict[str, Any], draft: Draft) -> None:
    root = draft.root
    if prose := {key: text_of(left.pop(key)) for key in ("usage", "limitations") if key in left}:
        root.keys["description"] = root.keys.get("description", {}) | prose
    if (seconds := duration(text_of(left.get("noticePeriod")))) is not None:
        root.custom["changePolicy"] = {"noticeDays": math.ceil(seconds / DAY)}
        del left["noticePeriod"]
    for key, value in left.items():
        draft.keep(root, f"terms.{key}", value)


def service_levels(source: Any, draft: Draft) -> list[dict[str, Any]]:
    levels = []
    for name, body in draft.mapping(source, "servicelevels").items():
        left = {key: value for key, value in draft.mapping(body, name).items() if value not in (None, False)}
        standard, measures, element = _LEVELS.get(name, (name, (), ""))
        measure = next((key for key in measures if key in left), "")
        if not measure:
            draft.keep(draft.root, f"servicelevels.{name}", left)
            continue
        level = {"property": standard, "value": text_of(left.pop(measure))}
        level |= {
            ours: text_of(left.pop(key)) for ours, key in (("element", element), ("description",) * 2) if key in left
        }
        levels.append(level | _as_custom(left))
    return levels


def quality_rules(source: Any, node: Node, draft: Draft) -> list[dict[str, Any]]:
    listed = source if isinstance(source, list) else [source] if source else []
    return [_rule(dict(draft.mapping(each, f"A quality rule of {node.name}"))) for each in listed]


def _rule(left: dict[str, Any]) -> dict[str, Any]:
    kind = text_of(left.pop("type", "text"))
    rule = {"description": text_of(left.pop("description"))} if "description" in left else {}
    operators = [key for key in left if key in _OPERATORS]
    if kind == "text":
        return {"type": kind} | rule | _as_custom(left)
    if kind == "sql" and "query" in left and len(operators) == 1:
        test = {"query": text_of(left.pop("query")), _OPERATORS[operators[0]]: left.pop(operators[0])}
        return {"type": kind} | rule | test | _as_custom(left)
    engine = text_of(left.pop("engine", kind))
    body = next(iter(left.values())) if left.keys() in ({"implementation"}, {"specification"}) else left
    return {"type": "custom", "engine": engine, "implementation": body if isinstance(body, str | dict) else left} | rule
