"""Making contracts for discovered tables, and consumers of their readers."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from django.db import transaction

from governance.connectors import connector_for
from governance.engine import contract as engine
from governance.engine.errors import InputError
from governance.engine.formats import table_contracts, to_odcs
from governance.engine.limits import MAX_SLUG_LENGTH
from governance.models import Connection, Consumer, Contract, Source, Team, Track, User
from governance.notices import vault
from governance.notices.failures import Permanent
from governance.services import documents
from governance.services.connections import registry as connections
from governance.services.connections.syncs import LOCKED
from governance.services.consumers import naming, subscriptions
from governance.services.consumers import registry as consumers
from governance.services.contracts import registry as contracts
from governance.services.discovery import listing
from governance.services.discovery.listing import Row
from governance.services.discovery.suggestions import Suggestions, consuming_logins
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_contracts, lock_named
from governance.services.quality import measuring
from governance.services.usage import discovered, readers

MOST_TABLES = 100  # at once

Schemas = Mapping[int, engine.Contract]  # by the id of the source


class NewConsumer(NamedTuple):
    """A login to subscribe to the new contracts that it reads. The rest is for one that no consumer has claimed."""

    login: str
    team: Team | None = None  # with none, the contract's team keeps it until its own team claims it
    contact: str = ""
    cadence: str = Consumer.Cadence.MONTHLY  # unless someone knows better, it is waited for as a bare login is


class Made(NamedTuple):
    row: Row
    contract: Contract
    consumers: list[Consumer]

    @property
    def consumer_slugs(self) -> list[str]:
        return [consumer.slug for consumer in self.consumers]


def chosen(ids: Sequence[int]) -> list[Row]:
    if not 0 < len(set(ids)) <= MOST_TABLES:
        raise Invalid(f"Choose from 1 to {MOST_TABLES} tables.", field="tables")
    rows = listing.rows(ids)
    if gone := set(ids) - {row.table.pk for row in rows}:
        raise Invalid(f"Discovery has no table with the id {min(gone)}. It may have been dropped.", field="tables")
    return rows


def commands_for(rows: Sequence[Row]) -> dict[Source, list[str]]:
    """What to run for the tables of each source that the server cannot call, and whose columns it does not know."""
    commands = defaultdict(list)
    connected = _connections(rows)
    for row in rows:
        if row.table.source_id not in connected:
            name = ".".join(filter(None, (row.table.schema, row.table.name)))
            commands[row.table.source].append(f"--table {shlex.quote(name)}")
    return {
        source: [
            f"forewarn convert DATABASE --split contracts {' '.join(tables)}",
            "forewarn publish contracts --team TEAM",
        ]
        for source, tables in commands.items()
    }


def _connections(rows: Sequence[Row]) -> dict[int, Connection]:
    found = Connection.objects.filter(source__in={row.table.source_id for row in rows}).exclude(sealed="")
    return {connection.source_id: connection for connection in found.select_related("source")}


def read_schemas(rows: Sequence[Row]) -> Schemas:
    """This calls out, so never call it inside a transaction."""
    _require_no_contract(rows)
    for source, commands in commands_for(rows).items():
        message = f'Forewarn has no connection to "{source}", so it cannot read these tables\' columns.'
        raise Refused(message, [message, f"Connect it, or run this where it can be reached: {' && '.join(commands)}"])
    schemas = {}
    for source_id, connection in _connections(rows).items():
        only = table_contracts.selection_of(row.relation for row in rows if row.table.source_id == source_id)
        try:
            with connector_for(vault.unseal(connection.sealed).url) as connector:
                schemas[source_id] = connector.read_schema(only)
        except Permanent:
            raise Refused(f'Cannot read the tables of "{connection}". {LOCKED}') from None
        except InputError as error:
            raise Refused(f'Cannot read the tables of "{connection}". {error.message}') from error
    return schemas


def _require_no_contract(rows: Sequence[Row]) -> None:
    if reasons := [f"{row.table.label} has the contract {row.contract} already." for row in rows if row.contract]:
        raise Refused(reasons[0], reasons)


@transaction.atomic
def make(
    rows: Sequence[Row],
    schemas: Schemas,
    *,
    actor: User,
    owners: Mapping[int, Team],
    new_consumers: Sequence[NewConsumer] = (),
    managed_in: str = Contract.Managed.BROWSER,
) -> list[Made]:
    """All or none. `owners` has a team for the id of each table, and `schemas` is from `read_schemas`."""
    lock_named(readers.LOCK)
    _require_no_contract(chosen([row.table.pk for row in rows]))  # Someone else may have been quicker.
    made = []
    for source_id, schema in schemas.items():
        own = [row for row in rows if row.table.source_id == source_id]
        for row, document in zip(own, _documents(own, schema), strict=True):
            team = owners[row.table.pk]
            version = contracts.register(actor=actor, team=team, document=document, managed_in=managed_in)
            if actor.is_admin:  # who chose this very table, so its owner need not ask before measuring it
                measuring.allow(version.track.contract, actor=actor)
            made.append(Made(row, version.track.contract, []))
    for new in new_consumers:
        _subscribe(new, made, actor)
    connections.sync_soon(Connection.objects.filter(source__in=list(schemas)))
    for source in {row.table.source for row in rows}:
        if not listing.find(source=source, show=listing.Show.SHARED):
            discovered.withdraw_news(source)
    return made


def _documents(rows: Sequence[Row], schema: engine.Contract) -> list[documents.Document]:
    taken = Contract.objects.values_list("slug", flat=True)
    try:
        drafts = table_contracts.contracts_for([row.relation for row in rows], schema, list(taken))
    except InputError as error:
        raise Refused(error.message) from error
    return [documents.of(to_odcs(draft)) for draft in drafts]


def _subscribe(new: NewConsumer, made: Sequence[Made], actor: User) -> None:
    """As for a consumer that a contract names, it depends on all of it until its own team says otherwise."""
    read = [each for each in made if new.login in consuming_logins(each.row)]
    if not read:
        raise Invalid(f"{new.login} reads none of these tables.", field="consumers")
    theirs = Suggestions().consumers_of(new.login) or [_new_consumer(new, read[0].contract.team, actor)]
    lock_contracts(each.contract.pk for each in read)
    for each in read:
        track = Track.objects.get(contract=each.contract)
        for consumer in theirs:
            subscriptions.enrol(consumer, track, [()], actor=actor)
            each.consumers.append(consumer)


def _new_consumer(new: NewConsumer, keeper: Team, actor: User) -> Consumer:
    if new.contact and new.team is None:
        raise Invalid(f"Name the team of {new.login} too. Without one, nobody is warned for it.", field="consumers")
    consumer = consumers.create(
        actor=actor,
        slug=_free_slug(new.login),
        team=new.team or keeper,
        name=naming.shown_name(new.login),
        contact=new.contact,
        cadence=new.cadence,
        logins=[new.login],
    )
    if new.team is None:
        consumer.unclaimed = True
        consumer.save(update_fields=["unclaimed"])
    return consumer


def _free_slug(login: str) -> str:
    stem = naming.slug_of(login)[: MAX_SLUG_LENGTH - 8] or "login"
    taken = {slug.lower() for slug in Consumer.objects.filter(slug__istartswith=stem).values_list("slug", flat=True)}
    if stem not in taken and stem not in consumers.RESERVED_SLUGS:
        return stem
    return next(slug for number in count(2) if (slug := f"{stem}-{number}") not in taken)
