"""`forewarn usage pull`: a connection's sync, run where the database is."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from governance.cli import Undecided, push
from governance.cli.client import Answer, Client, ServerError, connect, server_options
from governance.connectors import connector_for
from governance.engine.errors import InputError
from governance.engine.usage.catalog import Catalog
from governance.engine.usage.options import Options

if TYPE_CHECKING:
    from governance.connectors.base import Connector
    from governance.connectors.syncing import Sync

_REFUSED_FOR_GOOD = (400, 413)  # unlike a pull that another overtook, so the next will fail too


@click.command("pull")
@click.argument("database")
@click.option("--source", metavar="NAME", required=True, help="Names this one database on the server.")
@server_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(database: str, source: str, url: str | None, token: str | None, as_json: bool) -> None:
    """Read a database's catalog, and its reads since the last pull, and send them to the server.

    DATABASE is an address such as postgresql://user@host/name. No secret and no query text is sent, and nothing is
    kept on disk. Exit 2 if a grant or a setting is missing, once what could be read has been sent.
    """
    push.require_source_name(source)
    connector, client = connector_for(database, use_own_settings=True), connect(url, token)
    try:
        with connector:
            receipt = _receipt(list(_pulls(connector, client, source)))
    except InputError as error:
        _tell_failure(client, source, error.message)
        raise
    except ServerError as error:
        if error.status in _REFUSED_FOR_GOOD:
            _tell_failure(client, source, f"The server refused a pull. {error.detail}")
        raise
    click.echo(json.dumps(receipt) if as_json else _summary(receipt))
    for trouble in receipt["troubles"]:
        if trouble["is_current"]:
            click.echo(f"Warning: {trouble['message']} {trouble['remedy']}", err=True)
    if receipt["error"]:
        raise Undecided(f"This pull cannot show that a field is unused. {receipt['error']}")


def _tell_failure(client: Client, source: str, cause: str) -> None:
    with suppress(Undecided):
        client.post("usage/pulls/failed/", {"source": source, "cause": cause[:2_000]})


def _pulls(connector: "Connector", client: Client, source: str) -> Iterator[tuple[int, list[Any], Answer]]:
    """Each stored sync's rows and covered time, with the server's answer. A long history takes several."""
    from governance.connectors import syncing, wire

    while True:
        last = client.get("usage/pulls/", source=source)
        catalog = Catalog.from_json(client.get("usage/catalog/"))
        options = push.with_known(client, source, Options())
        sync = syncing.sync(connector, catalog, options, _plain(last["cursor"]), datetime.now(UTC))
        stored = client.post(
            "usage/pulls/", {"source": source, "serial": last["serial"], "sync": wire.write_sync(sync)}
        )
        yield len(sync.batch.reads) if sync.batch else 0, _covered(sync), stored
        if not sync.has_more:
            return


def _plain(cursor: Answer) -> dict[str, Any]:
    """An Answer takes a key that it lacks for a fault of the server's."""
    return dict(json.loads(json.dumps(cursor)))


def _covered(sync: "Sync") -> list[Any]:
    return [span for each in sync.batch.scan.covered for span in each.spans] if sync.batch else []


def _receipt(pulls: list[tuple[int, list[Any], Answer]]) -> dict[str, Any]:
    from governance.engine.deprecations.coverage import union
    from governance.engine.usage.batch import spans_json

    spans = union(span for _, covered, _ in pulls for span in covered)
    connection = pulls[-1][2]
    return {"source": connection["name"], "rows": sum(rows for rows, _, _ in pulls), "covers": spans_json(spans)} | {
        name: connection[name] for name in ("id", "last_synced_at", "error", "requirements", "troubles")
    }


def _summary(receipt: dict[str, Any]) -> str:
    lines = [f'Daily counts sent as "{receipt["source"]}": {receipt["rows"]:,}.']
    lines += [f"They cover {span['from']} to {span['to']}." for span in receipt["covers"][:10]]
    if not receipt["covers"]:
        lines.append("They cover no time for any contract. A later pull covers the time since this one.")
    return "\n".join(lines)
