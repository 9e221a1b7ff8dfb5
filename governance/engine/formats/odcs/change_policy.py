"""The `changePolicy` custom property. A mistake in it is an error: a default would quietly weaken the promise."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

from governance.engine.errors import InputError
from governance.engine.formats.odcs import values
from governance.engine.formats.odcs.entry import CUSTOM, Entry
from governance.engine.formats.yaml_values import line_of
from governance.engine.limits import MAX_NOTICE_DAYS
from governance.engine.policy import Compatibility, Policy, RemoveWhen


def read_policy(contract: Entry) -> Policy:
    keys = [key for key in contract.left if values.squashed(key.removeprefix(CUSTOM)) == "changepolicy"]
    if not keys:
        return Policy()
    if len(keys) > 1 or f"{keys[0]} (repeated)" in contract.unread:
        raise contract.error("changePolicy is given twice. Keep one.", keys[0])
    written = contract.left.pop(keys[0])
    if not isinstance(written, dict):
        raise contract.error("changePolicy must be a mapping, such as {noticeDays: 60}.", keys[0])
    settings: dict[str, Any] = {}
    for key, value in written.items():
        try:
            _set(settings, key, value)
        except ValueError as error:
            line = line_of(written, key) or contract.line_at(keys[0])
            raise InputError(f"In changePolicy, {error}.", file=contract.reading.file, line=line) from None
    return Policy(**settings)


def _set(settings: dict[str, Any], key: str, value: Any) -> None:
    name = next((name for name in _SETTINGS if values.squashed(name) == values.squashed(key)), None)
    if name is None:
        raise ValueError(f"{key[:60]!r} is not a setting. The settings are {', '.join(_SETTINGS)}")
    attribute, read = _SETTINGS[name]
    if attribute in settings:
        raise ValueError(f"{name} is given twice")
    try:
        settings[attribute] = read(value)
    except ValueError as error:
        raise ValueError(f"{name} must be {error}, not {str(value)[:60]!r}") from None


def _between(least: int, most: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        if not least <= (found := values.whole(value)) <= most:
            raise ValueError(f"from {least} to {most}")
        return found

    return read


def _one_of(choices: type[StrEnum]) -> Callable[[Any], StrEnum]:
    def read(value: Any) -> StrEnum:
        if values.word(value) not in list(choices):
            raise ValueError(f"one of {', '.join(choices)}")
        return choices(values.word(value))

    return read


def _rules(value: Any) -> dict[str, str]:
    if isinstance(value := value or {}, dict):
        grades = {rule: str(grade).lower() for rule, grade in value.items()}
        if set(grades.values()) <= {"safe", "risky", "breaking"}:
            return grades
    raise ValueError("a mapping of rule ids to safe, risky or breaking")


_SETTINGS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "noticeDays": ("notice_days", _between(0, MAX_NOTICE_DAYS)),
    "escalateAtPercent": ("escalate_at_percent", _between(1, 99)),
    "dualWrite": ("dual_write", values.flag),
    "removeWhen": ("remove_when", _one_of(RemoveWhen)),
    "compatibility": ("compatibility", _one_of(Compatibility)),
    "rules": ("rules", _rules),
}
