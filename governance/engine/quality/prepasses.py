"""The passes that come before judging, for what cannot be read off one row in SQL.

Each marks its rows in a bit string. A join could do the same, but would not promise to keep their order.
"""

from governance.engine.errors import InputError
from governance.engine.quality.checks import Mismatches, Orphans, Prepass, Repeats
from governance.engine.quality.database import Connection, execute
from governance.engine.quality.plan import Plan
from governance.engine.quality.source import Source
from governance.engine.quality.sql import all_of

PATTERN_SECONDS = 1.0  # for one value


def set_mark(db: Connection, name: str, mark: Prepass, plan: Plan, source: Source) -> None:
    if isinstance(mark, Mismatches):
        db.execute(f"SET VARIABLE {name} = $1::BLOB::BIT", [_mismatches(db, mark, plan, source)])
        return
    if isinstance(mark, Orphans):
        _remember(db, name, _orphans(mark, plan, source), source)
        return
    relation = source.relation
    if mark.is_wide:
        _remember(db, "suspects", _sharing_a_hash(keys_of(mark, plan, relation), source.rows), source)
        relation = f"(FROM {relation} WHERE get_bit(getvariable('suspects'), n::INTEGER) = 1)"
    ordered = f"{keys_of(mark, plan, relation)} ORDER BY key, n"
    _remember(db, name, f"SELECT n FROM ({ordered}) QUALIFY key = lag(key) OVER ()", source)


def _remember(db: Connection, name: str, positions: str, source: Source) -> None:
    execute(db, f"SET VARIABLE {name} = (SELECT bitstring_agg(n, 0, {max(source.rows, 1)}) FROM ({positions}))")


def keys_of(mark: Repeats, plan: Plan, relation: str) -> str:
    """A query of `n` and `key`, for the rows that have one."""
    parts = ", ".join(mark.parts)
    filled = all_of(f"{part} IS NOT NULL" for part in mark.parts)
    key = parts if len(mark.parts) == 1 else f"row({parts})"
    return f"SELECT n, {key} AS key FROM {plan.bindings.over(relation, parts)} WHERE {filled}"


def _orphans(mark: Orphans, plan: Plan, source: Source) -> str:
    keys = ", ".join(f"{part} AS key{at}" for at, part in enumerate(mark.parts))
    filled = all_of(f"{part} IS NOT NULL" for part in mark.parts)
    own = f"SELECT n, {keys} FROM {plan.bindings.over(source.relation, keys)} WHERE {filled}"
    names = ", ".join(f"key{at}" for at in range(len(mark.parts)))
    return f"SELECT n FROM ({own}) own ANTI JOIN ({mark.known}) known USING ({names})"


def _sharing_a_hash(keyed: str, rows: int) -> str:
    """Every row that may share its key. A hash and a position packed in one number sort far faster than text."""
    low = 2 ** rows.bit_length() - 1
    packed = f"SELECT (hash(key) & {2**64 - 1 - low}::UBIGINT) | n::UBIGINT AS own FROM ({keyed}) ORDER BY own"
    pairs = f"SELECT own, lag(own) OVER () AS earlier FROM ({packed}) QUALIFY xor(own, earlier) <= {low}"
    return f"SELECT (unnest([own, earlier]) & {low}::UBIGINT)::BIGINT AS n FROM ({pairs})"


def _mismatches(db: Connection, mark: Mismatches, plan: Plan, source: Source) -> bytes:
    bits = bytearray(source.rows // 8 + 1)
    texts = db.execute(f"SELECT n, unnest({mark.texts}) FROM {plan.bindings.over(source.relation, mark.texts)}")
    while batch := texts.fetchmany(10_000):
        for position, text in batch:
            if text is not None and not _matches(mark, text, position):
                bits[position // 8] |= 0x80 >> position % 8
    return bytes(bits)


def _matches(mark: Mismatches, text: str, position: int) -> bool:
    try:
        return bool(mark.pattern.search(text, timeout=PATTERN_SECONDS))
    except TimeoutError:
        raise InputError(
            f"The pattern of {mark.label} took over {PATTERN_SECONDS:g} s on row {position + 1:,}. "
            "Write it without lookaround and backreferences, or without a repeat inside a repeat."
        ) from None
