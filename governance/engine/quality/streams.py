"""Validates a stream, batch by batch. The batches add up to the result that one file of all their rows would give."""

import hashlib
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from governance.engine.contract import Contract
from governance.engine.paths import format_path
from governance.engine.quality import measure
from governance.engine.quality.batches import SOURCE, BatchValidator, Reason, holding
from governance.engine.quality.checks import Repeats
from governance.engine.quality.database import Connection, skip_costly_optimizer
from governance.engine.quality.prepasses import keys_of, set_mark
from governance.engine.quality.result import NotRun, Result
from governance.engine.quality.run import run
from governance.engine.quality.source import Source
from governance.engine.quality.verdict import conclude

REMEMBERED = 100_000  # values of each key, at the least
_MOST_UNDECLARED = 1000  # different sets of undeclared fields that are counted
_RECENT_KEYS = f"On a topic, a key is compared only with the last {REMEMBERED:,} or so that this command passed on."
_NO_END = "A topic that is followed has no end, at which its rows could be counted."

Keyed = Sequence[tuple[int, str]]  # the position and the key of each message that has one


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


class Stretch(Result):
    """Some of a stream's messages. They are no whole load, so they have no number of rows to reach."""

    @classmethod
    def of(cls, result: Result, row_counts: Iterable[NotRun]) -> "Stretch":
        stretch = cls(**{each.name: getattr(result, each.name) for each in fields(result)})
        violations = tuple(each for each in result.violations if each.rule != "rowCount")
        return replace(stretch, violations=violations, not_run=(*result.not_run, *row_counts))

    def as_report(self) -> dict[str, Any]:
        return super().as_report() | {"partial": True}


class _Owners:
    """Which record each recent value of one key belongs to. The older half is forgotten when the newer is full."""

    def __init__(self) -> None:
        self._newer: dict[str, Hashable] = {}
        self._older: dict[str, Hashable] = {}

    def repeats(self, keyed: Keyed, records: Sequence[Hashable]) -> bytes:
        """A bit for each message, which is set if another record came first with its key."""
        bits, in_batch = bytearray(len(records) // 8 + 1), dict[str, Hashable]()
        for at, key in keyed:
            owner = self._newer.get(key) or self._older.get(key) or in_batch.setdefault(key, records[at])
            if owner != records[at]:
                bits[at // 8] |= 0x80 >> at % 8
        return bytes(bits)

    def remember(self, keyed: Keyed, records: Sequence[Hashable], rejects: Container[int]) -> None:
        """Only of valid messages, so that a rejected one can be mended and sent again."""
        if len(self._newer) >= REMEMBERED:
            self._older, self._newer = self._newer, {}
        self._newer.update((key, records[at]) for at, key in keyed if at not in rejects)


class StreamValidator(BatchValidator):
    """It remembers keys from one batch to the next, so it serves one thread."""

    def __init__(self, contract: Contract, **options: Any) -> None:
        super().__init__(contract, **options)
        self._owners = {mark: _Owners() for mark in self._plan.marks if isinstance(mark, Repeats)}

    @property
    def has_keys(self) -> bool:
        return bool(self._owners)

    def judge(
        self, lines: Sequence[str], records: Sequence[Hashable], now: datetime | None
    ) -> tuple[dict[int, tuple[Reason, ...]], Totals]:
        """The reasons of each rejected line, by its position.

        Where it `has_keys`, `records` says which record each line is. A record that comes again repeats no key.
        """
        extras = replace(self._extras, over_all=measure.counts_of_numbers(self._plan))
        with closing(self._db.cursor()) as db:
            skip_costly_optimizer(db, columns=len(self._plan.nodes), rows=len(lines))
            held, source = holding(db, "\n".join(lines), len(lines)), replace(SOURCE, rows=len(lines))
            keys = self._set_marks(held, source, records)
            found = run(held, replace(self._plan, marks=()), source, extras, now)
        rejects = {row["n"]: self._reasons(row["reasons"]) for row in found.pop("rejects") or ()}
        for mark, keyed in keys.items():
            self._owners[mark].remember(keyed, records, rejects)
        return rejects, Totals(found)

    def _set_marks(self, db: Connection, source: Source, records: Sequence[Hashable]) -> dict[Repeats, Keyed]:
        """As `run` would, but repeats are looked for in earlier batches too. It gives the keys that it read."""
        keys = {}
        for number, mark in enumerate(self._plan.marks):
            if isinstance(mark, Repeats):
                keyed = keys_of(mark, self._plan, source.relation)
                keys[mark] = db.execute(f"SELECT n, md5(to_json(key)::VARCHAR) FROM ({keyed}) ORDER BY n").fetchall()
                bits = self._owners[mark].repeats(keys[mark], records)
                db.execute(f"SET VARIABLE mark{number} = $1::BLOB::BIT", [bits])
            else:
                set_mark(db, f"mark{number}", mark, self._plan, source)
        return keys

    def result(self, totals: Totals, *, is_partial: bool = False) -> Result:
        """A tombstone is a valid row that has no fields to measure."""
        found = {**self.judge([], [], None)[1].found, **totals.found}
        reason = "A sql rule needs all the rows at once, which a stream never has."
        answers = [
            NotRun(format_path(each.element.path), each.rule.name or "sql", reason) for each in self._plan.queries
        ]
        source = replace(SOURCE, rows=found["rows"])
        result = conclude(self._plan, source, found, answers, fingerprint=totals.fingerprint, tolerance=self._tolerance)
        if self.has_keys:
            result = replace(result, warnings=(*result.warnings, _RECENT_KEYS))
        result = replace(result, rows=totals.messages, valid=result.valid + totals.tombstones)
        if not is_partial:
            return result
        counts = [each.counted for each in self._plan.thresholds if each.rule.metric == "rowCount"]
        return Stretch.of(result, (NotRun(each.field, each.rule, _NO_END) for each in counts))
