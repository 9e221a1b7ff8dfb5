"""What a text may read, where it cannot be resolved. Everything found here is only possible."""

import re
from dataclasses import dataclass

from governance.engine.usage.catalog import Catalog, Place
from governance.engine.usage.sql.findings import Findings
from governance.engine.usage.sql.search_paths import widest
from governance.engine.usage.sql.sqltext import DOTTED_NAME, Sql, name_parts
from governance.engine.usage.sql.views import Views


@dataclass(frozen=True, slots=True)
class Suspects:
    catalog: Catalog
    views: Views
    place: Place
    findings: Findings

    def mentioned_in(self, text: str) -> None:
        # Quotes may be unbalanced here, so names are also looked for with none.
        for variant in {text, re.sub(r'["`]', "", text)}:
            for name in set(re.findall(rf"{DOTTED_NAME}\*?", variant)):
                parts = name_parts(name)
                for size in range(1, min(len(parts), 3) + 1):
                    if size > 1 or len(parts) == 1:
                        self.table(parts[:size])
                if name.endswith("*") and self.place.dialect == "bigquery":
                    self.table((*parts[:-1], parts[-1] + "*"))

    def table(self, parts: tuple[str, ...]) -> None:
        for table in self.catalog.find(parts, widest(self.place)).tables:
            self.findings.suspect(table.children)
        self.view(parts)

    def view(self, parts: tuple[str, ...]) -> None:
        for view in self.views.find(parts, self.place._replace(search_path=None)):
            self.findings.suspect(view.findings.fields)
            self.findings.suspect(ref.node for ref in view.relation.row())
            self.findings.tables_unknown |= view.findings.tables_unknown

    def columns(self, sql: Sql) -> None:
        """For a query whose table is not known: any column of a name that it holds."""
        for name in sql.words() | {name_parts(quoted)[-1] for quoted in re.findall(r'"[^"]+"|`[^`]+`', sql.code)}:
            self.findings.suspect(self.catalog.fields_named(name))

    def unfinished_table(self, sql: Sql) -> None:
        """The text ends inside a table's name."""
        if last := re.search(rf"(?i)\b(?:FROM|JOIN)\s+({DOTTED_NAME}\.?)\Z", sql.code):
            parts = name_parts(last[1] + "_" * last[1].endswith("."))
            self.table((*parts[:-1], "*" if last[1].endswith(".") else parts[-1] + "*"))

    def arguments(self, sql: Sql) -> None:
        """`f(TABLE(sales.orders))` hands the whole table to a function."""
        for name in re.findall(rf"(?i)\bTABLE\s*\(\s*({DOTTED_NAME})\s*\)", sql.code):
            self.table(name_parts(name))

    def row_types(self, sql: Sql, words: set[str]) -> None:
        """`(x::sales.orders).amount` depends on the column, though it reads no table."""
        for name in re.findall(rf"::\s*({DOTTED_NAME})", sql.code):
            for table in self.catalog.find(name_parts(name), widest(self.place)).tables:
                self.findings.suspect(column for column in table.children if column.stored_name in words)
