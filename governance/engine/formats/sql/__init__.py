"""SQL DDL. A script is replayed in order, and the tables that it leaves are the contract."""

from governance.engine.formats import Imported
from governance.engine.formats.draft import Draft
from governance.engine.formats.selection import Selection
from governance.engine.formats.sql import dialects
from governance.engine.formats.sql.catalog import Catalog
from governance.engine.formats.sql.finish import finish
from governance.engine.formats.sql.script import Script, replay
from governance.engine.formats.sql.sections import forward_part
from governance.engine.formats.sql.writing import write

__all__ = ["read", "write"]


def read(
    text: str,
    *,
    file: str = "",
    dialect: str | None = None,
    with_past: bool = False,
    only: Selection | None = None,
    is_live: bool = False,
) -> Imported:
    script = Script(file, forward_part(text))
    dialect = dialects.named(dialect) if dialect else dialects.guess(script.text)
    catalog = Catalog(dialect, Draft(file, with_past=with_past, only=only), is_live)
    replay(script, catalog)
    return finish(catalog, {file: script.text})
