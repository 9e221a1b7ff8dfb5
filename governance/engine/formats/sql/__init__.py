"""SQL DDL. A script is replayed in order, and the tables that it leaves are the contract."""

from collections.abc import Sequence

from governance.engine.formats import Imported
from governance.engine.formats.draft import Draft
from governance.engine.formats.sql import dialects, doubts
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.finish import finish
from governance.engine.formats.sql.script import replay
from governance.engine.formats.sql.sections import forward_part
from governance.engine.formats.sql.writer import write

__all__ = ["read", "read_scripts", "write"]


def read(text: str, *, file: str = "", dialect: str | None = None, with_past: bool = False) -> Imported:
    return read_scripts([(file, forward_part(text))], Draft(file, with_past=with_past), dialect)


def read_scripts(scripts: Sequence[tuple[str, str]], draft: Draft, dialect: str | None) -> Imported:
    """Replay scripts, each given as its name and its text."""
    whole = draft.file
    catalog = Catalog(dialects.named(dialect) if dialect else dialects.guess("\n".join(s for _, s in scripts)), draft)
    for draft.file, text in scripts:
        catalog.schema, catalog.quoted_ddl = "", []
        replay(text, catalog)
    draft.file, catalog.line = whole, None
    draft.warnings = doubts.with_reviews(draft.warnings, scripts)
    draft.has_lines = [name for name, _ in scripts] == [whole]
    return finish(catalog)
