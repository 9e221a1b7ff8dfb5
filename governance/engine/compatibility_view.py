"""The SQL of a view that keeps an old shape readable after a rename, or beside a new major version."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from governance.engine.changes.result import Diff
from governance.engine.contract import Contract, Element, Field, Table
from governance.engine.formats.sql.writing.spelling import Spelling, remark
from governance.engine.paths import FieldPath, contains, format_path


def sql(
    old: Contract,
    new: Contract,
    diff: Diff,
    *,
    side_by_side: bool = False,
    renames: Mapping[FieldPath, FieldPath] | None = None,
    dialect: str | None = None,
) -> str | None:
    """One view for each table that needs one, or None. `renames` adds the author's word to those in the diff."""
    moves = {change.path: change.new_path for change in diff.changes if change.new_path} | dict(renames or {})
    target = Spelling.of(new if new.dialect else old, dialect).dialect
    views = _Views(Spelling(target, old), Spelling(target, new), diff, moves)
    wanted = [table for table in old.tables if table.fields and views.needed(table, side_by_side)]
    written = [views.view(table, source) for table in wanted if (source := views.source(table, side_by_side))]
    return "\n\n".join(written) + "\n" if written else None


@dataclass(frozen=True, slots=True)
class _Views:
    old: Spelling
    new: Spelling
    diff: Diff
    moves: Mapping[FieldPath, FieldPath]

    def needed(self, table: Table, side_by_side: bool) -> bool:
        return side_by_side or any(contains(table.path, path) and len(path) <= 2 for path in self.moves)

    def source(self, table: Table, side_by_side: bool) -> Table | None:
        """The new table that holds this one's rows."""
        moved = [new for old, new in self.moves.items() if contains(table.path, old)]
        by_name = {each.name: each for each in self.new.contract.tables}
        found = next((by_name[path[0]] for path in (*moved, table.path) if path and path[0] in by_name), None)
        is_only = side_by_side and len(by_name) == len(self.old.contract.tables) == 1
        return found or (self.new.contract.tables[0] if is_only else None)

    def view(self, table: Table, source: Table) -> str:
        name, origin = self.old.location(table), self.new.location(source)
        if name[-1] == origin[-1] and (name == origin or len(name) != len(origin)):  # the table keeps its name
            major = self.old.contract.semver.major if self.old.contract.semver else 1
            name = [*origin[:-1], f"{name[-1]}_v{major}"]
            advice = f"Readers who still need the old shape can query {'.'.join(name)}."
        else:
            advice = f"This view takes the old table's name, so run it once {'.'.join(name)} is renamed or dropped."
        columns = ",\n".join(f"  {self._column(field, source)}" for field in table.fields)
        notes = [f"{table.name} as version {self.old.contract.version} had it. {advice}", *self._gaps(table, source)]
        statement = f"CREATE VIEW {self.old.qualified(name)} AS\nSELECT\n{columns}\nFROM {self.new.qualified(origin)};"
        return "\n".join([*map(remark, notes), statement])

    def _successor(self, field: Field, source: Element) -> Field | None:
        path = self.moves.get(field.path, field.path)
        return next((each for each in source.fields if len(path) == 2 and each.name == path[1]), None)

    def _column(self, field: Field, source: Table) -> str:
        name, kind, successor = self.old.column(field), self.old.type(field), self._successor(field, source)
        value = self.new.column(successor) if successor else "NULL"
        if not successor or self.old.kind(field)[:4] != self.new.kind(successor)[:4]:
            value = f"CAST({value} AS {_castable(kind, self.old.dialect)})"
        return value if value == name else f"{value} AS {name}"

    def _gaps(self, table: Table, source: Table) -> Iterator[str]:
        """What the view cannot give back."""
        for field in table.fields:
            if (successor := self._successor(field, source)) is None:
                yield f"{field.name} has no source in the new table, so it is always NULL."
            elif self.old.kind(field)[:4] != self.new.kind(successor)[:4]:
                yield f"{field.name} is cast back to its old type. A value that does not fit may be cut, or fail."
        for change in self.diff.changes:
            if change.removes and len(change.path) > 2 and contains(table.path, change.path):
                yield f"{format_path(change.path)} is nested, and this view does not restore it."


def _castable(kind: str, dialect: str) -> str:
    """MySQL casts only to a few types, and under other names."""
    if dialect != "mysql":
        return kind
    from sqlglot import exp

    return exp.cast("x", kind, dialect=dialect).sql(dialect).removeprefix("CAST(x AS ").removesuffix(")")
