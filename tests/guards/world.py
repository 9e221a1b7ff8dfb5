"""A company in which every route has something to show or to change."""

import json
from datetime import timedelta
from types import SimpleNamespace

from django.core.files.uploadedfile import SimpleUploadedFile

from governance.connectors import connector_for, syncing, wire
from governance.engine import editing
from governance.engine.files.uploads import consumer_list
from governance.engine.formats import uploaded
from governance.engine.usage.options import Options
from governance.models import Connection, Contract, Delivery, Incident, Source, User
from governance.services import documents, sweep
from governance.services.accounts import invitations, passwords, teams, tokens
from governance.services.connections import registry as connections
from governance.services.connections import syncs
from governance.services.consumers import registry as consumers
from governance.services.consumers import replies
from governance.services.deprecations import lifecycle
from governance.services.importing import pending
from governance.services.ingest import batches, uploads
from governance.services.messaging import channels, deliveries, inbox
from governance.services.publishing import proposals, reviews
from governance.services.reports import calendars
from governance.services.usage import database_names, scan_catalog, sources
from governance.services.usage.readers import Names
from tests.quality.support import FRESH, bad_rows, promise, report
from tests.support.cast import PASSWORD, person
from tests.support.orders import ORDERS, add_consumer, ago, cover, register, with_policy
from tests.usage.logs import files, log
from tests.web import company

BOT_TOKEN = "xoxb-made-up-bot-token"
HOOKS = {"slack": "slack-hook-path", "webhook": "webhook-path"}
PAGERDUTY_KEY = "pagerdutykey" + "0" * 20
SHEET = "consumer,team,logins\nfinance-dashboard,finance,another_ro\n"
FRESH_CONTRACT = ORDERS.replace("orders", "invoices")


def build(clock, slack, database, **people):
    w = SimpleNamespace(**people, today=None, secrets={"bot token": BOT_TOKEN, "password": PASSWORD})
    w.checkout, w.finance = w.owner.teams.get(), w.analyst.teams.get()
    _channels(w, slack)
    _ready_to_go(w)
    vars(w).update(vars(company.build(clock, w.owner, w.teammate, w.analyst)))
    for part in (_proposals, _usage, _handover, _imports, _accounts, _archived):
        part(w)
    _connection(w, database)
    w.more_time = replies.reply(w.rename, consumer=w.dashboard, kind="more_time", actor=w.analyst)
    assert sweep.read_uploads() + sweep.run() == []
    deliveries.deliver()
    w.today, w.incident = clock.today, Incident.objects.first()
    w.failed = Delivery.objects.filter(team=w.finance, state=Delivery.State.FAILED).exclude(alarmed_at=None).first()
    w.notice = inbox.unread(w.analyst).first()
    return w


def log_file():
    text = f"time,user,query\n{ago(hours=1).isoformat()},courier_ro,SELECT note FROM orders\n"
    return SimpleUploadedFile("queries.csv", text.encode())


def widened(contract, name="extra"):
    text = editing.add_field(contract.latest.document, (contract.slug,), name=name, logical_type="string")
    return editing.set_version(text, "1.1.0")


def _channels(w, slack):
    """The webhook fails, with an answer that quotes its secret path, as many servers' do."""
    slack.answer(HOOKS["webhook"], 404, f"Cannot POST /{HOOKS['webhook']}", times=100)
    targets = {kind: slack.url(path) for kind, path in HOOKS.items()} | {"pagerduty": PAGERDUTY_KEY}
    added = {kind: channels.add(w.finance, kind=kind, target=to, actor=w.analyst) for kind, to in targets.items()}
    w.channel = added["slack"].channel
    w.secrets |= {**HOOKS, "pagerduty": PAGERDUTY_KEY, "signing secret": added["webhook"].signing_secret}


def _ready_to_go(w):
    """Deprecations that wait only for a date, which passes while the company is built."""
    hasty = with_policy(noticeDays=1, removeWhen="date")
    w.ready = lifecycle.deprecate(register(w.owner, hasty.replace("orders", "carts")), field="note", actor=w.owner)
    lifecycle.deprecate(register(w.owner, hasty.replace("orders", "baskets")), major=1, actor=w.owner)


def _proposals(w):
    def propose(contract, text, **more):
        return proposals.create(contract, actor=w.teammate, document=documents.read(text), **more)

    w.objection = w.widen.comments.get()
    w.draft = propose(w.orders, widened(w.orders))
    w.safe = propose(w.orders, widened(w.orders, "other"), submit=True)
    refunds = register(w.owner, ORDERS.replace("orders", "refunds"))
    w.approved = propose(refunds, editing.remove_field(refunds.latest.document, ("refunds", "note")), submit=True)
    reviews.approve(w.approved, actor=w.owner)
    lifecycle.cancel(w.approved.deprecations.get(), actor=w.owner, reason="Not yet.")


def _usage(w):
    w.shipments = promise(w.owner, FRESH, text=ORDERS.replace("orders", "shipments"))
    w.run = report(w.shipments, **bad_rows("shipments.total"))
    w.upload = uploads.submit(actor=w.owner, source="depot", files=[log_file()])
    cover(w.shipments, days=1)
    w.source, w.subscription = Source.objects.get(name="warehouse"), w.dashboard.subscriptions.get()
    sources.unbind(w.source, w.shipments, actor=w.owner, reason="It moved.")
    w.batch = w.source.batches.first()
    w.database_name = database_names.add(w.shipments, name="replica", actor=w.owner)
    for minute in (0, 1):
        times = [ago(hours=back, minutes=minute) for back in range(9, 0, -1)]
        uploads.submit(actor=w.owner, source="two-servers", files=files(log(times, "etl", "SELECT id FROM shipments")))
    w.ignored = consumers.ignore_login(w.orders, actor=w.owner, login="backup", reason="It copies everything.")


def _connection(w, database):
    database.run("CREATE TABLE parcels (id int)")
    w.secrets["database password"] = "database-password"
    w.database_url = database.url.replace("@", ":database-password@")
    w.connection = connections.add(actor=w.admin, name="parcels", url=w.database_url)
    syncs.run_due()
    with connector_for(database.url) as connector:
        w.pulled = wire.write_sync(syncing.sync(connector, scan_catalog.current(), Options(), {}, ago(days=0)))
    w.pulled = json.loads(json.dumps(w.pulled))
    Connection.objects.create(source=w.source, added_by=w.owner, platform="postgres", database=database.name)


def _handover(w):
    add_consumer(w.outsider, "taker", applications=["psql"])
    seen = batches.Read("shipments", "note", Names("finance_ro", "psql"), ago(hours=1))
    batches.record(actor=w.owner, source="laptop", batch="psql", reads=[seen])
    w.handover = w.dashboard.handovers.get()


def _imports(w):
    files, sheet = (
        uploaded.gather([("a.yaml", FRESH_CONTRACT.encode())]),
        consumer_list.read(SHEET.encode(), file="a.csv"),
    )
    w.contract_import = pending.start(files, actor=w.owner, team=w.checkout, managed_in="git")
    w.consumer_import = pending.start(sheet, actor=w.analyst)
    w.outsiders_import = pending.start(sheet, actor=w.outsider)


def _accounts(w):
    w.token, token = tokens.create(name="CI", actor=w.owner, expires_at=ago(days=0) + timedelta(days=1))
    invited = invitations.invite(email="newcomer@example.com", team=w.checkout, actor=w.owner)
    w.invitation = invited.invitation
    w.links = {
        "invitation": invited.link,
        "password": passwords.hand_over_link(w.teammate, actor=w.admin),
        "calendar": calendars.create(actor=w.analyst),
    }
    w.links = {name: link.split("/")[4] for name, link in w.links.items()}
    w.secrets |= {"API token": token, **{f"{name} link": secret for name, secret in w.links.items()}}
    User.objects.filter(pk=w.teammate.pk).update(sso_subject="a subject")
    w.leaver, w.deputy = person("leaver", is_active=False), person("deputy", is_admin=True)
    Contract.objects.filter(slug="refunds").update(owner=w.leaver)


def _archived(w):
    teams.create(slug="idle", name="Idle", actor=w.teammate)
    teams.archive(teams.create(slug="former", name="Former", actor=w.teammate), actor=w.teammate)
    consumers.archive(add_consumer(w.analyst, "old-report"), actor=w.analyst)
