"""Query tags, which tell apart the consumers that share a login.

A tag is short and the same on every run, such as `dbt:model.shop.revenue`. Only keys that name a job, a dashboard
or a piece of code are kept, so trace ids and people's ids never are.
"""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

Tags = tuple[str, ...]

MAX_TAG = 200
_MAX_TAGS = 8
_MAX_COMMENT = 10_000
_STABLE_KEYS = re.compile(
    r"(?:airflow[_-])?(?:app|application|service|component|consumer|team|job|dag|task|pipeline|workflow|model|report"
    r"|dashboard|controller|action|route)(?:[_-](?:id|name))?"
)
_LOOKER = {"dashboard_id": "dashboard", "look_id": "look", "model": "model", "explore": "explore"}
_LOOKER |= {"instance_slug": "instance"}
_PAIR = re.compile(r"([\w.%-]{1,60})\s*=\s*'((?:[^'\\]|\\.)*)'")
_CHANGING = re.compile(  # a UUID, a hash, a time, or a long number
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d{4}-\d\d-\d\d(?:[T _][\d:.+-]+Z?)?|\d{8,}", re.I
)


def tags_in_comments(comments: Iterable[str | None]) -> Tags:
    tags: Tags = ()
    for comment in filter(None, comments):
        found = _comment_tags(comment[:_MAX_COMMENT])
        tags = merged(tags, found) if tags else found
    return tags


def may_hold_tags(comment: str) -> bool:
    return any(sign in comment for sign in ("Metabase::", "{", "'"))


@lru_cache(maxsize=4096)
def query_tag(text: str) -> Tags:
    """Snowflake's QUERY_TAG or Redshift's query label: free text, often JSON."""
    if (data := _json_object(text)) is not None:
        return merged(_dbt(data), _pairs("query_tag", data))
    return merged(_tag("query_tag:", _CHANGING.sub("", text).strip(" _-:/=")))


def label_tags(labels: Any) -> Tags:
    """BigQuery's labels or Databricks' query tags: a mapping or a list of keys and values, perhaps as JSON text."""
    if isinstance(labels, str):
        labels = _json(labels) or dict(re.findall(r"([\w-]+)[:=]([\w./-]+)", labels))
    if isinstance(labels, dict) and list(labels) == ["labels"]:  # as BigQuery's console puts an array in a CSV cell
        labels = labels["labels"]
    if isinstance(labels, list):
        labels = {str(each.get("key")): each.get("value") for each in labels if isinstance(each, dict)}
    if not isinstance(labels, dict):
        return ()
    looker = {key.removeprefix("looker-context-"): value for key, value in labels.items() if key.startswith("looker-")}
    return merged(_dbt(labels), _looker(looker), _pairs("label", labels))


def merged(*groups: Iterable[str]) -> Tags:
    return tuple(sorted({tag for group in groups for tag in group})[:_MAX_TAGS])


@lru_cache(maxsize=4096)
def _comment_tags(comment: str) -> Tags:
    if "Metabase::" in comment:
        ids = re.findall(r"\b(card|dashboard)_?ID:\s*(\d+)", comment, re.IGNORECASE)
        return merged([f"metabase:{kind.lower()}={number}" for kind, number in ids] or ["metabase"])
    if (data := _json_object(comment)) is not None:
        if "Looker Query Context" in comment:
            return merged(_looker(data) or ["looker"])
        return merged(_dbt(data) or _pairs("comment", data))
    pairs = {unquote(key): unquote(value) for key, value in _PAIR.findall(comment)}
    return merged(_pairs("sqlcommenter", pairs))


def _dbt(data: Mapping[str, Any]) -> list[str]:
    return _tag("dbt:", data.get("node_id"))


def _looker(data: Mapping[str, Any]) -> list[str]:
    return [tag for key, word in _LOOKER.items() for tag in _tag(f"looker:{word}=", data.get(key))]


def _pairs(source: str, data: Mapping[str, Any]) -> list[str]:
    stable = {key.lower(): value for key, value in data.items() if _STABLE_KEYS.fullmatch(key.lower())}
    if stable.get("app") == "dbt" and "node_id" in data:
        del stable["app"]
    if isinstance(stable.get("route"), str):
        stable["route"] = re.sub(r"(?<=/)\d+\b", ":id", stable["route"].partition("?")[0])
    tags = (tag for key, value in stable.items() for tag in _tag(f"{source}:{key}=", value))
    return [tag for tag in tags if not _CHANGING.search(tag)]


def _tag(prefix: str, value: Any) -> list[str]:
    text = " ".join(str(value).split()) if isinstance(value, str | int) else ""
    return [(prefix + text)[:MAX_TAG]] if text and text.isprintable() and "@" not in text else []


def _json_object(text: str) -> dict[str, Any] | None:
    data = _json(text[text.find("{") : text.rfind("}") + 1]) if "{" in text else None
    return data if isinstance(data, dict) else None


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
