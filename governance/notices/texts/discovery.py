"""What the administrators are told of Discovery."""

from collections.abc import Sequence
from urllib.parse import urlencode

from governance.engine.usage.discovery.tables import Table
from governance.models import Source
from governance.notices.message import Message

_SHOWN = 10  # tables
_LOGINS_SHOWN = 5


def shared_without_contract(source: Source, tables: Sequence[Table]) -> Message:
    what = f"{tables[0].label} is shared, and has"
    if len(tables) > 1:
        what = f"{len(tables):,} tables are shared, and have"
    items = [f"{table.label}, read by {_readers(table)}" for table in tables[:_SHOWN]]
    if len(tables) > _SHOWN:
        items.append(f"and {len(tables) - _SHOWN:,} more")
    return Message(
        subject=f'In "{source}", {what} no contract',
        lead=f'In "{source}", {what} no contract. A change there would reach the readers unannounced.',
        action="Tick those that should have a contract in Discovery.",
        items=tuple(items),
        link="/discovery/?" + urlencode({"source": source.name, "show": "shared"}),
        link_label="Open Discovery",
    )


def _readers(table: Table) -> str:
    logins = sorted(table.readers)
    if len(logins) > _LOGINS_SHOWN:
        return f"{len(logins):,} logins"
    return ", ".join(logins)
