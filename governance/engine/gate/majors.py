"""What a contract's other major versions, served or retired, forbid a new version to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from governance.engine.changes.verdict import Reason
from governance.engine.contract import Contract, Server, Table


@dataclass(frozen=True, slots=True)
class Major:
    """Another major version of the same contract."""

    number: int
    served: Contract | None  # its newest version, or None once it is retired


def served_beside(base: Contract, new: Contract) -> Iterator[Reason]:
    """Why `new` could not be served beside `base`."""
    if base.semver and new.semver and new.semver.major <= base.semver.major:
        message = f"A version that is served side by side must be a new major one: use {base.semver.bumped('major')}."
        yield Reason("side-by-side", message)
    yield from _shared_places(base, new)


def clashes(base: Contract | None, new: Contract, others: Sequence[Major], *, side_by_side: bool) -> Iterator[Reason]:
    """With no base, the others are those of a retired contract that `new` starts again."""
    yield from _taken_number(base, new, sorted(others, key=lambda other: other.number))
    for other in others:
        # Taking another major's table would break that major's consumers, and no notice here reaches them.
        if base and other.served and (side_by_side or not any(_shared_places(other.served, base))):
            yield from _shared_places(other.served, new)


def _taken_number(base: Contract | None, new: Contract, others: list[Major]) -> Iterator[Reason]:
    current = base.semver.major if base and base.semver else -1
    later = [other for other in others if other.number > current]
    if not later or new.semver is None or new.semver.major <= current:
        return
    served = [other for other in later if other.served]
    last = later[-1].number
    if served:
        message = f"v{current} cannot become v{new.semver.major}, as v{served[-1].number} exists."
        yield Reason("version", f"{message} Make the change there.")
    elif new.semver.major <= last:
        yield Reason("version", f"{new.slug} v{last} was retired, and its numbers stay taken. Use {last + 1}.0.0.")


def _shared_places(base: Contract, new: Contract) -> Iterator[Reason]:
    """Why two majors could not be served at once."""
    for table in new.tables:
        if any(_shares_place(old, base, table, new) for old in base.tables):
            message = f"{table.stored_name} is still where version {base.version} keeps it, so both cannot be served."
            yield Reason("side-by-side", f"{message} Give it its own physicalName, schema, topic or path.")
    if not new.tables and all(_same_server(ours, theirs) for ours in _servers(base) for theirs in _servers(new)):
        yield Reason("side-by-side", "The new version names no table, schema, topic or path of its own.")


def _shares_place(old: Table, base: Contract, table: Table, new: Contract) -> bool:
    same_name = old.stored_name.lower().split(".")[-1] == table.stored_name.lower().split(".")[-1]
    if same_name and "." in table.stored_name:
        schemas = (
            [old.stored_name.split(".")[-2]] if "." in old.stored_name else [each.schema for each in _servers(base)]
        )
        same_name = any(schema.lower() in ("", table.stored_name.lower().split(".")[-2]) for schema in schemas)
    shared = [(ours, theirs) for ours in _servers(base) for theirs in _servers(new) if _same_server(ours, theirs)]
    return any(same_name or (ours.settings.get("topic") and theirs.settings.get("topic")) for ours, theirs in shared)


def _servers(contract: Contract) -> tuple[Server, ...]:
    return contract.servers or (Server(""),)


def _same_server(one: Server, other: Server) -> bool:
    """Two places differ only where both say so: leaving a schema out moves nothing."""
    parts: list[tuple[object, object]] = [(one.database, other.database), (one.schema, other.schema)]
    parts += [(one.settings.get(key), other.settings.get(key)) for key in ("topic", "stream", "path", "location")]
    return all(str(ours).lower() == str(theirs).lower() for ours, theirs in parts if ours and theirs)
