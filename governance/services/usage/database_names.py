"""Other names that a contract's database has in logs. Logs that show only such a name can then cover it."""

from django.db import transaction

from governance.engine.limits import MAX_NAME_LENGTH
from governance.engine.usage.catalog import homes_of
from governance.models import Contract, DatabaseName, User
from governance.services import audit, heartbeat, tracks
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_contracts
from governance.services.permissions import require_owner
from governance.services.usage import scan_catalog

MOST = 20


def own(contract: Contract) -> list[str]:
    """Those that its documents give. With none, any database's logs can cover it."""
    homes = {home for track in tracks.served(contract) for home in homes_of(track.current.parsed)}
    return sorted({home.database for home in homes} - {""})


@transaction.atomic
def add(contract: Contract, *, name: str, actor: User) -> DatabaseName:
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    name = name.strip().lower()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Invalid(f"Give a name of 1 to {MAX_NAME_LENGTH} characters.", field="name")
    if name in own(contract):
        raise Invalid(f"{contract} already names the database {name}.", field="name")
    added, is_new = contract.database_names.get_or_create(name=name)
    if contract.database_names.count() > MOST:
        raise Refused(f"A contract's database can have {MOST} other names at most.")
    if is_new:
        scan_catalog.follow_database_names(contract, restart=False)
        summary = f"said that the database of {contract} is also called {name}"
        audit.record(actor, "contract.database_named", summary, contract=contract, data={"database": name})
    return added


@transaction.atomic
def remove(name: DatabaseName, *, actor: User) -> None:
    """Coverage so far may have come from that database, so it starts again."""
    contract = name.contract
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    name.delete()
    scan_catalog.follow_database_names(contract, restart=True)
    summary = f"said that {name} is not the database of {contract}, which starts its coverage again"
    audit.record(actor, "contract.database_unnamed", summary, contract=contract, data={"database": name.name})
    heartbeat.soon()
