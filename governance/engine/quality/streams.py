"""Validates a stream, batch by batch. The batches add up to the result that one file of all their rows would give."""

import hashlib
import os
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

from governance.engine.contract import Contract
from governance.engine.paths import format_path
from governance.engine.quality import measure
from governance.engine.quality.batches import SOURCE, BatchValidator, Reason, holding
from governance.engine.quality.checks import Repeats
from governance.engine.quality.database import Connection, skip_costly_optimizer
from governance.engine.quality.plan import Plan
from governance.engine.quality.prepasses import keys_of, set_mark
from governance.engine.quality.result import NotRun, Result
from governance.engine.quality.run import Extras, run
from governance.engine.quality.verdict import conclude

REMEMBERED = 100_000  # values of each key, at the least
THREADS = os.cpu_count() or 1
LEAST_SHARE = 8_000  # lines for one thread, since each query has a fixed cost
_MOST_UNDECLARED = 1000  # different sets of undeclared fields that are counted
_RECENT_KEYS = f"A key that repeats one from over {REMEMBERED:,} messages before may have passed."
_NO_END = "A topic that is followed has no end, at which its rows could be counted."

Keys = dict[int, str]  # by position, in order, of the messages that have one


@dataclass
class Totals:
    """What runs have counted, by the keys that `run` gives."""

    found: dict[Any, Any] = field(default_factory=dict)
    tombstones: int = 0
    fingerprint: str = ""
    sent_at: datetime | None = None  # of the newest valid message

    @property
    def messages(self) -> int:
        return int(self.found.get("rows", 0)) + self.tombstones

    def add(self, other: "Totals") -> None:
        self.tombstones += other.tombstones
        self.sent_at = max(filter(None, (self.sent_at, other.sent_at)), default=None)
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
        self.has_forgotten = False

    def repeats(self, keys: Keys, records: Sequence[Hashable]) -> list[int]:
        """The positions of the messages with whose key another record came first."""
        found, in_batch = [], dict[str, Hashable]()
        for at, key in keys.items():
            owner = self._newer.get(key) or self._older.get(key) or in_batch.setdefault(key, records[at])
            if owner != records[at]:
                found.append(at)
        return found

    def remember(self, keys: Keys, records: Sequence[Hashable], rejects: Container[int]) -> None:
        """Only of valid messages, so that a rejected one can be mended and sent again."""
        if keys and len(self._newer) >= REMEMBERED:
            self.has_forgotten = bool(self._older)
            self._older, self._newer = self._newer, {}
        self._newer.update({key: records[at] for at, key in keys.items() if at not in rejects})


class _Share:
    """The lines of a batch that one thread judges. It takes and gives positions in the whole batch."""

    def __init__(self, db: Connection, plan: Plan, lines: Sequence[str], start: int) -> None:
        self.db, self.plan, self.lines, self.start = db, plan, lines, start
        self.source = replace(SOURCE, rows=len(lines))
        self.keys: dict[Repeats, Keys] = {}

    def load(self) -> None:
        skip_costly_optimizer(self.db, columns=len(self.plan.nodes), rows=len(self.lines))
        holding(self.db, "\n".join(self.lines), len(self.lines))
        for mark in self.plan.marks:
            if isinstance(mark, Repeats):
                self.keys[mark] = self._keys(mark)

    def _keys(self, mark: Repeats) -> Keys:
        """They come as two texts, which reach Python much faster than lists do."""
        keyed = keys_of(mark, self.plan, self.source.relation)
        texts = f"string_agg(n + {self.start}, ' '), string_agg(md5(to_json(key)::VARCHAR), ' ')"
        [(positions, keys)] = self.db.execute(f"SELECT {texts} FROM ({keyed})").fetchall()
        return dict(zip(map(int, positions.split()), keys.split(), strict=True)) if keys else {}

    def judge(self, repeats: Mapping[Repeats, list[int]], extras: Extras, now: datetime | None) -> dict[Any, Any]:
        """As `run`, but with the repeats that were found in the whole batch, and in earlier ones."""
        for number, mark in enumerate(self.plan.marks):
            if isinstance(mark, Repeats):
                self.db.execute(f"SET VARIABLE mark{number} = $1::BLOB::BIT", [self._bits(repeats[mark])])
            else:
                set_mark(self.db, f"mark{number}", mark, self.plan, self.source)
        return run(self.db, replace(self.plan, marks=()), self.source, extras, now)

    def _bits(self, positions: list[int]) -> bytes:
        bits = bytearray(len(self.lines) // 8 + 1)
        for at in (position - self.start for position in positions):
            if 0 <= at < len(self.lines):
                bits[at // 8] |= 0x80 >> at % 8
        return bytes(bits)


class StreamValidator(BatchValidator):
    """It remembers keys from one batch to the next, so it takes one batch at a time."""

    def __init__(self, contract: Contract, **options: Any) -> None:
        super().__init__(contract, **options)
        self._owners = {mark: _Owners() for mark in self._plan.marks if isinstance(mark, Repeats)}
        self._with_counts = replace(self._extras, over_all=measure.counts_of_numbers(self._plan))

    @property
    def has_keys(self) -> bool:
        return bool(self._owners)

    def judge(
        self, lines: Sequence[str], records: Sequence[Hashable], now: datetime | None
    ) -> tuple[dict[int, tuple[Reason, ...]], Totals]:
        """The reasons of each rejected line, by its position.

        Where it `has_keys`, `records` says which record each line is. A record that comes again repeats no key.
        """
        with self._shares(lines) as shares, ThreadPoolExecutor(len(shares)) as threads:
            list(threads.map(_Share.load, shares))
            keys = {mark: reduce(or_, (share.keys[mark] for share in shares)) for mark in self._owners}
            repeats = {mark: owners.repeats(keys[mark], records) for mark, owners in self._owners.items()}
            counted = list(threads.map(lambda share: share.judge(repeats, self._with_counts, now), shares))
        rejects: dict[int, tuple[Reason, ...]] = {}
        totals = Totals()
        for share, found in zip(shares, counted, strict=True):
            rejects |= {share.start + row["n"]: self._reasons(row["reasons"]) for row in found.pop("rejects") or ()}
            totals.add(Totals(found))
        for mark, owners in self._owners.items():
            owners.remember(keys[mark], records, rejects)
        return rejects, totals

    @contextmanager
    def _shares(self, lines: Sequence[str]) -> Iterator[list[_Share]]:
        count = max(min(len(lines) // LEAST_SHARE, THREADS), 1)
        bounds = [len(lines) * number // count for number in range(count + 1)]
        with ExitStack() as stack:
            yield [
                _Share(stack.enter_context(closing(self._db.cursor())), self._plan, lines[start:end], start)
                for start, end in pairwise(bounds)
            ]

    def result(self, totals: Totals, *, is_partial: bool = False) -> Result:
        """A tombstone is a valid row that has no fields to measure."""
        found = {**self.judge([], [], None)[1].found, **totals.found}
        reason = "A sql rule needs all the rows at once, which a stream never has."
        answers = [
            NotRun(format_path(each.element.path), each.rule.name or "sql", reason) for each in self._plan.queries
        ]
        source = replace(SOURCE, rows=found["rows"])
        result = conclude(self._plan, source, found, answers, fingerprint=totals.fingerprint, tolerance=self._tolerance)
        if any(each.has_forgotten for each in self._owners.values()):
            result = replace(result, warnings=(*result.warnings, _RECENT_KEYS))
        result = replace(result, rows=totals.messages, valid=result.valid + totals.tombstones)
        if not self._plan.freshness:  # or reading old messages would make the topic fresh
            result = replace(result, newest=totals.sent_at)
        if not is_partial:
            return result
        counts = [each.counted for each in self._plan.thresholds if each.rule.metric == "rowCount"]
        return Stretch.of(result, (NotRun(each.field, each.rule, _NO_END) for each in counts))
