"""A column's name in text that cannot be resolved, such as a macro, a dbt test or a trigger."""

import re
from collections.abc import Iterable, Iterator

from governance.engine.consumers.endings import Endings
from governance.engine.consumers.queries.uses import Use
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.sql.findings import Ref


def mentions(text: str, offset: int, tables: Iterable[Ref], endings: Endings, obstacle: str) -> Iterator[Use]:
    """Each word that is a column of one of the tables, or was one. `text` starts at `offset` in the rendering."""
    for table, certain in tables:
        evidence = Evidence.NAMED if certain else Evidence.POSSIBLE
        columns = {each.stored_name: each for each in table.children}
        names = sorted({*columns, *endings.removed_columns(table)}, key=len, reverse=True)
        if not names:
            continue
        for word in re.finditer(rf"(?i)(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", text):
            name, place = word[0].lower(), offset + word.start()
            if name in columns:
                yield Use(columns[name], evidence, place, obstacle)
            else:
                yield Use(table, evidence, place, obstacle, unlisted=name, may_be_elsewhere=True)
