"""A model's fields: what it builds, described by what its properties document."""

from governance.engine.errors import InputError
from governance.engine.formats.dbt.columns import Column, Columns
from governance.engine.formats.dbt.properties import Source, describe, meta, setting
from governance.engine.formats.draft import Draft, Node, text_of
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.column_types import read_type
from governance.engine.formats.sql.cursor import Cursor, NotUnderstood
from governance.engine.formats.sql.dialects import FOLDS_DOWN, FOLDS_UP, SPARK
from governance.engine.formats.sql.lexer import tokens_of
from governance.engine.formats.sql.logical import classify
from governance.engine.formats.yaml_values import line_of
from governance.engine.paths import ITEMS
from governance.engine.types import Type, parse_type

_NESTS_BY_DOTS = ("bigquery", *SPARK)
_CATALOG_OMITS_SIZES = ("snowflake", "oracle", "tsql", "fabric", "mysql")


class Fields:
    """Reads one model's fields into its table. `documented` pairs each entry of `columns:` with its field."""

    def __init__(self, table: Node, model: Source, dialect: str, draft: Draft) -> None:
        self.table, self.model, self.dialect, self.draft = table, model, dialect, draft
        self.documented: list[tuple[Source, Node]] = []
        seed_types = draft.mapping(setting(model, "column_types"), "column_types")
        self._seed_types = {name.lower(): (name, text_of(kind)) for name, kind in seed_types.items()}

    def read(self, entries: list[Source], built: Columns) -> None:
        nested = [each for each in entries if self._is_nested(each, built)]
        own = [each for each in entries if not self._is_nested(each, built)]
        fields = []
        for entry in own:
            name = text_of(entry["name"])
            if built.lacks(_unquoted(name)):
                message = f"{self.table.name}.{name} is documented, but the model does not build it."
                self.draft.warn(f"{message} It was left out.", line=line_of(entry))
            else:
                fields.append(self._documented(entry, built.named(_unquoted(name))))
        names = {field.name.lower() for field in fields}
        others = Columns.joined([built, Columns(tuple(Column(name) for name, _ in self._seed_types.values()))])
        fields += [self._undocumented(each) for each in others.listed if each.name.lower() not in names]
        if built.complete:
            positions = {column.name.lower(): position for position, column in enumerate(built.listed)}
            fields = [field for field in fields if field.name.lower() in positions]
            fields.sort(key=lambda field: positions[field.name.lower()])
        self.table.fields = fields
        for entry in nested:
            self._member(entry, built)

    def _is_nested(self, entry: Source, built: Columns) -> bool:
        name = text_of(entry["name"])
        return self.dialect in _NESTS_BY_DOTS and "." in name and not entry.get("quote") and not built.named(name)

    def _documented(self, entry: Source, built: Column | None) -> Node:
        written = text_of(entry["name"])
        name = _unquoted(written)
        field = self._typed(text_of(entry.get("data_type")).strip(), built or Column(name), entry)
        field.name = name
        is_quoted = bool(entry.get("quote")) or name != written
        stored = built.name if built and not self._is_enforced else name if is_quoted else self._folded(name)
        if self.dialect in FOLDS_UP and stored != name.upper():
            field.name, field.custom["caseSensitive"] = stored, True
        elif self.dialect in FOLDS_DOWN and stored not in (name, name.lower()):
            field.name = stored
        self._describe(field, entry)
        return field

    def _undocumented(self, built: Column) -> Node:
        field = self._typed("", built, {})
        field.name = built.name
        if self.dialect in FOLDS_UP and built.name == built.name.upper():
            field.name = built.name.lower()
        elif self.dialect in FOLDS_UP and built.name.lower() not in self._seed_types:
            field.custom["caseSensitive"] = True
        if self.draft.with_past:
            field.custom["undocumented"] = True
        return field

    def _member(self, entry: Source, built: Columns) -> None:
        """`berth.quay` is a member of the struct `berth`, which need not be listed itself."""
        *parents, name = text_of(entry["name"]).split(".")
        if built.lacks(parents[0]):
            return
        holder = self.table
        for parent in parents:
            holder = _struct_in(holder, parent)
        member = next((each for each in holder.fields if each.name.lower() == name.lower()), None)
        if member is None:
            member = self._typed(text_of(entry.get("data_type")).strip(), Column(name), entry)
            member.name = name
            holder.fields.append(member)
        self._describe(member, entry)

    def _describe(self, field: Node, entry: Source) -> None:
        describe(field, entry)
        field.keys["classification"] = text_of(meta(entry).get("classification"))
        self.documented.append((entry, field))

    @property
    def _is_enforced(self) -> bool:
        return bool(self.table.custom.get("contractEnforced"))

    def _folded(self, name: str) -> str:
        return name.upper() if self.dialect in FOLDS_UP else name

    def _typed(self, documented: str, built: Column, entry: Source) -> Node:
        """dbt holds a model to its documented types only under an enforced contract."""
        _, declared = self._seed_types.get(built.name.lower(), ("", ""))
        if self._is_enforced and documented:
            declared = documented
        written = self._fullest(built.cast or declared, declared, built.stored, documented)
        field = self._parsed(written, entry)
        if written == built.stored and "(" not in written and self.dialect in _CATALOG_OMITS_SIZES:
            if parse_type(written, self.dialect).name == "decimal":
                field.logical = "number"
            if self.draft.with_past:
                field.custom["sizeUnknown"] = True
        return field

    def _fullest(self, *spellings: str) -> str:
        """The first is the most trusted. A later spelling of the same type may add the size that it leaves out."""
        first, *others = [each for each in spellings if each] or [""]
        if "(" in first or self.dialect not in _CATALOG_OMITS_SIZES:
            return next((each for each in others if self._type(each) == self._type(first)), first)
        same = [each for each in others if self._type(each).name == self._type(first).name and "(" in each]
        return same[0] if same else first

    def _type(self, written: str) -> Type:
        return parse_type(written, self.dialect)

    def _parsed(self, written: str, entry: Source) -> Node:
        if "{{" in written or "{%" in written:
            message = f"{entry.get('name', self.table.name)}: its type is a template, so it is compared as text."
            self.draft.warn(message, line=line_of(entry))
            return Node(physical=written)
        if not written:
            return Node()
        try:
            cursor = Cursor(tokens_of(written, self.dialect), self.dialect)
            node = read_type(cursor, Catalog(self.dialect, self.draft))
            cursor.finish()
        except (NotUnderstood, InputError):
            node = Node(physical=written)
        self._classify(node)
        return node

    def _classify(self, node: Node) -> None:
        classify(node, self.dialect)
        for inner in node.fields:
            self._classify(inner)


def _unquoted(name: str) -> str:
    return name[1:-1] if len(name) > 2 and name[0] == name[-1] and name[0] in '"`' else name


def _struct_in(holder: Node, name: str) -> Node:
    """The struct of this name, made if need be. In an array of structs, it is the item."""
    found = next((each for each in holder.fields if each.name.lower() == name.lower()), None)
    if found is None:
        found = Node(name)
        holder.fields.append(found)
    if found.logical == "array":
        found.physical = "array"
        return _struct_in(found, ITEMS)
    found.logical, found.physical = "object", "struct"
    return found
