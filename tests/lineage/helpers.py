"""Short ways to send lineage, as logs or as a scan would pack it."""

import csv
import io
import itertools

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from governance.engine.usage.batch import Scan, UsageBatch
from governance.engine.usage.edges import Build, Edge, EdgeKind, Lineage, TableRead
from governance.engine.usage.evidence import Evidence
from governance.engine.usage.names import Names
from governance.engine.usage.schema.objects import location_of
from governance.models import Notice
from governance.services.deprecations import assessments
from governance.services.ingest import scans
from governance.services.usage import downstream
from tests.support.orders import ago
from tests.usage.logs import upload

TABLES = "CREATE TABLE public.orders (id text, user_id text, total int, note text, account_id text);"
_batches = itertools.count(1)


def dbt(model, sql):
    return f'/* {{"app": "dbt", "node_id": "model.shop.{model}"}} */ {sql}'


def logged(actor, *statements, views=None, **options):
    """Upload a log of (login, query) pairs, which ran in the last minute."""
    text = io.StringIO()
    rows = [(ago(seconds=60 - number).isoformat(), *each) for number, each in enumerate(statements)]
    csv.writer(text).writerows([("time", "user", "query"), *rows])
    dump = views and SimpleUploadedFile("schema.sql", (TABLES + views).encode())
    sent = upload(actor, text.getvalue().encode(), views=dump, **options)
    assert not sent.error
    return sent


def edge(source, target, kind="value"):
    *table, column = source.split(".")
    return Edge(location_of(table), (column,), target, EdgeKind(kind))


def build(table, *edges, by="etl", days_ago=0, **more):
    return Build(
        table=location_of(table.split(".")), at=ago(days=days_ago), edges=frozenset(edges), reader=Names(by), **more
    )


def reading(login, column, evidence="named", days_ago=0):
    *table, name = column.split(".")
    return TableRead(location_of(table), name, Names(login), Evidence(evidence), 1, *[ago(days=days_ago)] * 2)


def send(actor, *parts, source="lineage", key=None):
    builds = [each for each in parts if isinstance(each, Build)]
    lineage = Lineage(builds, [each for each in parts if isinstance(each, TableRead)])
    sent = UsageBatch(key or f"lineage-{next(_batches)}", [], Scan(revisions={}), lineage=lineage)
    return scans.record(sent, actor=actor, source=source).batch


def reach(contract, field="user_id"):
    return downstream.reach(contract.tracks.get(), ("orders", field), timezone.now())


def fed(contract, field="user_id"):
    found = reach(contract, field)
    return sorted({f"{found.labels[hop.table]}.{hop.column or ''}" for hop in found.hops})


def assessed(deprecation):
    return assessments.assess(assessments.deprecations().get(pk=deprecation.pk))


def statuses(deprecation):
    return {party.name: party.status.value for party in assessed(deprecation).parties}


def said_to(slug, kind):
    """All the words of the latest such notice."""
    message = Notice.objects.filter(consumer__slug=slug, kind=kind).latest("id").message
    facts = [f"{label}: {value}" for label, value in message["facts"]]
    return "\n".join([message["subject"], message["lead"], message["action"], *facts, *message["items"]])
