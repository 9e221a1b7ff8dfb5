"""Other servers with the same data, whose queries a database does not count."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from governance.connectors.base import Trouble
from governance.engine.usage.rollup import storable
from governance.engine.usage.schema.remembered import WINDOW


class Standbys(NamedTuple):
    troubles: list[Trouble]
    remembered: dict[str, str]  # for the cursor: when each was last seen


def standbys(
    names: Iterable[str], before: Mapping[str, str], at: datetime, *, is_standby: bool, knows_cluster: bool = True
) -> Standbys:
    """One that has gone is remembered for as long as its reads would count.

    Without `knows_cluster`, nothing shows that another connection reads one of them, so a person must say so.
    """
    then = "" if knows_cluster else " and then accept this"
    seen = {name: last for name, last in before.items() if at - datetime.fromisoformat(last) < WINDOW}
    seen.update((storable(name), at.isoformat()) for name in names)
    troubles = []
    if known := tuple(sorted(seen)):
        message = f"Queries that run on this server's standbys are not seen: {', '.join(known)}."
        remedy = f"Add a connection for each standby{then}, or accept this if nobody queries them."
        troubles.append(Trouble("standby", message, remedy, is_doubt=True, names=known))
    if is_standby:
        message = "This server is a standby, so queries that run on its primary are not seen."
        troubles.append(Trouble("primary", message, f"Add a connection for the primary{then}.", is_doubt=True))
    return Standbys(troubles, seen)
