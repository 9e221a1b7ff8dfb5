"""Validates a stream, batch by batch. The batches add up to the result that one file of all their rows would give."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from governance.engine.paths import format_path
from governance.engine.quality import measure
from governance.engine.quality.batches import SOURCE, BatchValidator, Reason, holding
from governance.engine.quality.database import skip_costly_optimizer
from governance.engine.quality.result import NotRun, Result
from governance.engine.quality.run import run
from governance.engine.quality.verdict import conclude

_OF_KEYS = ("primaryKey", "unique", "duplicateValues")
_MOST_UNDECLARED = 1000  # different sets of undeclared fields that are counted
_KEYS_BY_BATCH = "On a topic, a repeated key is found only among messages that are read together."


@dataclass
class Totals:
    """What runs have counted, by the keys that `run` gives."""

    found: dict[Any, Any] = field(default_factory=dict)
    tombstones: int = 0
    fingerprint: str = ""

    @property
    def messages(self) -> int:
        return int(self.found.get("rows", 0)) + self.tombstones

    def add(self, other: "Totals") -> None:
        self.tombstones += other.tombstones
        self.fingerprint = hashlib.sha256(f"{self.fingerprint}{other.fingerprint}".encode()).hexdigest()
        spreads = {key: _spread(key[1], self.found, other.found) for key in other.found if key[2:] == ("count",)}
        for key, value in other.found.items():
            self.found[key] = _together(key, self.found.get(key), value)
        for (_, at, _), (mean, stddev) in spreads.items():
            self.found |= {("field", at, "mean"): mean, ("field", at, "stddev"): stddev}


def _together(key: Any, one: Any, other: Any) -> Any:
    if one is None or other is None:
        return other if one is None else one
    name = key if isinstance(key, str) else key[-1]
    if name == "undeclared":
        return dict((Counter(one) + Counter(other)).most_common(_MOST_UNDECLARED))
    if name in ("newest", "latest"):  # a year that Python cannot hold comes as text
        return max(one, other, key=lambda moment: moment if isinstance(moment, datetime) else datetime.min)  # noqa: DTZ901
    if name in ("min", "max"):
        return min(one, other) if name == "min" else max(one, other)
    return one + other


def _spread(at: int, *parts: dict[Any, Any]) -> tuple[float | None, float | None]:
    """The mean and the standard deviation of a field over all the parts."""
    figures = [[part.get(("field", at, name)) for name in ("count", "mean", "stddev")] for part in parts]
    known = [(count, mean, stddev or 0) for count, mean, stddev in figures if count and mean is not None]
    total = sum(count for count, _, _ in known)
    if not total:
        return None, None
    overall = sum(count * mean for count, mean, _ in known) / total
    squares = sum((count - 1) * stddev**2 + count * (mean - overall) ** 2 for count, mean, stddev in known)
    return overall, (squares / (total - 1)) ** 0.5 if total > 1 else None


class StreamValidator(BatchValidator):
    def judge(
        self, lines: Sequence[str], keys: Sequence[bytes | None], now: datetime | None
    ) -> tuple[dict[int, tuple[Reason, ...]], Totals]:
        """The reasons of each rejected line, by its position. `keys` are those that the messages were sent under."""
        counts = measure.counts_of_numbers(self._plan)
        with closing(self._db.cursor()) as db:
            skip_costly_optimizer(db, columns=len(self._plan.nodes), rows=len(lines))
            held, source = holding(db, "\n".join(lines), len(lines)), replace(SOURCE, rows=len(lines))
            found = run(held, self._plan, source, replace(self._extras, over_all=counts), now)
        rejects = {row["n"]: row["reasons"] for row in found.pop("rejects") or ()}
        self._excuse_updates(rejects, keys, found)
        return {at: self._reasons(messages) for at, messages in rejects.items()}, Totals(found)

    def _excuse_updates(self, rejects: dict[int, list[Any]], keys: Sequence[bytes | None], found: dict) -> None:
        """A message under the key of an earlier one is a newer state of that record, and not a second record."""
        checks = [number for number, check in enumerate(self._plan.checks) if check.rule in _OF_KEYS]
        if not (checks and rejects):
            return
        first = {key: at for at, key in reversed(list(enumerate(keys)))}
        for at in [each for each in rejects if keys[each] is not None and first[keys[each]] < each]:
            for number in checks:
                found["check", number] -= bool(rejects[at][number])
                rejects[at][number] = None
            if not any(rejects[at]):
                del rejects[at]
                found["quarantined"] -= 1

    def result(self, totals: Totals) -> Result:
        """A tombstone is a valid row that has no fields to measure."""
        found = {**self.judge([], [], None)[1].found, **totals.found}
        reason = "A sql rule needs all the rows at once, which a stream never has."
        answers = [
            NotRun(format_path(each.element.path), each.rule.name or "sql", reason) for each in self._plan.queries
        ]
        source = replace(SOURCE, rows=found["rows"])
        result = conclude(self._plan, source, found, answers, fingerprint=totals.fingerprint, tolerance=self._tolerance)
        if any(check.rule in _OF_KEYS for check in self._plan.checks):
            result = replace(result, warnings=(*result.warnings, _KEYS_BY_BATCH))
        return replace(result, rows=totals.messages, valid=result.valid + totals.tombstones)
