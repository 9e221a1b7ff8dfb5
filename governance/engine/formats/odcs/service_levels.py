"""`slaProperties`, with the objectives that ODCS has no key for."""

import re
from decimal import Decimal
from typing import Any

from governance.engine.contract import ServiceLevel
from governance.engine.formats.odcs import measures, values
from governance.engine.formats.odcs.entry import Entry

_SPELLINGS = {
    "freshness": "latency ly",
    "latencyPercentile": "",
    "completeness": "",
    "volume": "rowcount minrows",
    "availability": "av uptime",
    "throughput": "th",
    "errorRate": "er",
    "generalAvailability": "ga",
    "endOfSupport": "es",
    "endOfLife": "el eol",
    "retention": "re",
    "frequency": "fy frequencyofupdate updatefrequency",
    "timeOfAvailability": "ta timeofdelivery deliverytime delivery deliveredby availableby",
    "timeToDetect": "td",
    "timeToNotify": "tn",
    "timeToRepair": "tr",
}
_NAMES = {other: name for name, others in _SPELLINGS.items() for other in (name.lower(), *others.split())}
_DURATIONS = (
    "freshness",
    "latencyPercentile",
    "retention",
    "frequency",
    "timeToDetect",
    "timeToNotify",
    "timeToRepair",
)
_PERCENTILE = re.compile(r"latency(?:percentile|p)(\d\d(?:\.\d+)?)|p(\d\d(?:\.\d+)?)latency")
_OBJECTIVE = re.compile(
    r"[,;]? ?(?:(?:on|for|in) )?(\d{1,3}(?:\.\d+)?) ?% of (?:the |all )?(?:days|time|runs|loads)", re.I
)
_WINDOW = re.compile(r"[,;]? ?(?:over|in) (?:a |the |any )?(?:rolling |last )?(\d{1,4})[ -]days?(?: window)?$", re.I)
_LONGEST = 300  # characters: anything longer is prose, not a measure


def read_service_levels(contract: Entry) -> tuple[ServiceLevel, ...]:
    default_element = contract.text("slaDefaultElement")
    levels = []
    for source in contract.children("slaProperties", "property"):
        entry = contract.inner(source, "A service level")
        levels.append(_level(entry, default_element))
        contract.note("slaProperties", entry.labels)
    if default_element and not levels:
        contract.labels["slaDefaultElement"] = default_element
    return tuple(levels)


def _level(entry: Entry, default_element: str) -> ServiceLevel:
    name, percentile = _name(entry)
    value, unit = entry.take("value", values.scalar), entry.text("unit").strip()
    entry.respell("element", "column")
    element = ", ".join(entry.take("element", values.texts, ())) or default_element
    target, objective, window = _objective(entry, " ".join(str(value).split())[:_LONGEST])
    measure = _measure(entry, name, target, unit)
    entry.label(("id", "description", "driver", "authoritativeDefinitions"))
    goal: dict[str, Any] = {"percentile": percentile, "objective": objective, "window_days": window}
    return ServiceLevel(name, value, unit, element, **measure, **goal, extra=entry.extra(), line=entry.line)


def _name(entry: Entry) -> tuple[str, Decimal | None]:
    entry.respell("property", "name")
    if not (written := values.squashed(entry.text("property"))):
        raise entry.error("This service level does not say what it promises. Add a `property`, such as latency.")
    percentile = entry.custom("percentile", _percent)
    if found := _PERCENTILE.fullmatch(written):
        return "latencyPercentile", percentile or Decimal(found[1] or found[2])
    name = _NAMES.get(written, written)
    return "latencyPercentile" if percentile and name == "freshness" else name, percentile


def _percent(value: Any) -> Decimal:
    found = measures.percentage(values.text(value).removeprefix("on ").removeprefix("p"))
    if not found:
        raise ValueError("a percentage above 0, up to 100")
    return found


def _days(value: Any) -> int:
    seconds = measures.duration(values.text(value)) or measures.duration(f"{value}d")
    if not seconds or seconds % measures.DAY or seconds > 3650 * measures.DAY:
        raise ValueError("a number of days, from 1 to 3650")
    return int(seconds / measures.DAY)


def _objective(entry: Entry, target: str) -> tuple[str, Decimal | None, int | None]:
    """The target without its objective, then the objective and its window, from their own keys or from the words."""
    objective = entry.custom("objective", _percent)
    window = entry.custom("windowDays", _days) or entry.custom("window", _days)
    if objective is None and re.fullmatch(r"(on )?[\d.]+ ?%( of days)?", str(entry.left.get("valueExt"))):
        objective = entry.take("valueExt", _percent)
    found = _OBJECTIVE.search(target)
    if found and found.start() and 0 < Decimal(found[1]) <= 100:
        objective, target = objective or Decimal(found[1]), target[: found.start()] + target[found.end() :]
    if (found := _WINDOW.search(target)) and found.start():
        window, target = window or int(found[1]), target[: found.start()]
    return target, objective, window


def _measure(entry: Entry, name: str, target: str, unit: str) -> dict[str, Any]:
    if name == "retention" and unit.lower() == "m":
        entry.warn("ambiguous-unit", "The unit m was read as months. Write months or minutes.", "unit")
        unit = "months"
    written = f"{target} {unit}"
    if name in _DURATIONS:
        seconds = measures.duration(written)
        return _understood(entry, "seconds", measures.duration(target) if seconds is None else seconds, "30 minutes")
    if name in ("completeness", "availability", "errorRate"):
        return _understood(entry, "amount", measures.percentage(written), "99.5%")
    if name == "volume":
        return _understood(entry, "amount", measures.rows(written), "1000 rows")
    if name == "timeOfAvailability":
        return _delivery(entry, f"{written.strip()} {entry.custom('timezone', values.text, '')}")
    if name in ("generalAvailability", "endOfSupport", "endOfLife"):
        return _understood(entry, "day", _day(target), "2027-02-23")
    return {"amount": measures.rows(target)} if name == "throughput" else {}


def _delivery(entry: Entry, written: str) -> dict[str, Any]:
    moment = measures.time_of_day(written)
    if moment is None or (moment.tzinfo and moment.utcoffset() is None):
        # Times in two named zones compare as equal, so the zone is also kept where a change to it shows.
        entry.unread["timezone"] = str(moment.tzinfo) if moment else written.strip()
    return _understood(entry, "time_of_day", moment, "02:00 UTC")


def _day(written: str) -> Any:
    try:
        return values.day(written)
    except ValueError:
        return None


def _understood(entry: Entry, attribute: str, measure: Any, example: str) -> dict[str, Any]:
    if measure is None:
        message = f"This service level cannot be measured, so it is not monitored. Write its value like {example}."
        entry.warn("unreadable-service-level", message, "value")
    return {attribute: measure}
