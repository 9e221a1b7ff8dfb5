"""What a sample holds: a made-up company, built through the real services. Import this after Django is set up."""

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import override_settings

from governance.engine import editing
from governance.models import Team
from governance.services import documents, sweep
from governance.services.accounts import invitations, preferences, tokens
from governance.services.contracts import registry as contracts
from governance.services.deprecations import lifecycle
from governance.services.ingest import uploads
from governance.services.messaging import channels, deliveries
from governance.services.publishing import proposals, reviews, rollout
from governance.services.reports import scorecard
from tests.quality.support import FRESH, bad_rows, promise, report
from tests.support.cast import person
from tests.support.orders import ORDERS, ago, register
from tests.web import company

HOOKS = "127.0.0.1:9"
AWKWARD = 'Café\t"東京" \\N \\. 🙂\r\nsecond line\u2028'


@override_settings(FOREWARN_DEMO=True, FOREWARN_WEBHOOK_HOSTS=[HOOKS])  # messages are captured, and none is sent
def fill(clock):
    """Returns the secret of an administrator's API token."""
    checkout, finance = (Team.objects.create(slug=name.lower(), name=name) for name in ("Checkout", "Finance"))
    owner, teammate, analyst = person("owner", checkout), person("teammate", checkout), person("analyst", finance)
    for kind, target in {"slack": f"http://{HOOKS}/s", "webhook": f"http://{HOOKS}/w", "pagerduty": "k" * 32}.items():
        channels.add(finance, kind=kind, target=target, actor=analyst)
    built = company.build(clock, owner, teammate, analyst)
    clock.advance(microseconds=123_456)
    reviews.comment(built.widen, actor=owner, text=AWKWARD)
    _rename_a_field(owner, teammate)
    ddl = documents.read("CREATE TABLE ledger (id bigint PRIMARY KEY, amount numeric(10, 2) NOT NULL);")
    contracts.register(actor=analyst, team=finance, document=ddl)
    invitations.invite(email="newcomer@example.com", team=finance, actor=analyst)
    _run_a_pipeline(owner)
    preferences.update(actor=analyst, digest=True)
    assert sweep.read_uploads() + sweep.run() == []
    deliveries.deliver()
    lifecycle.extend(built.rename, actor=owner, sunset=built.rename.sunset.replace(month=6), reason=AWKWARD)
    return tokens.create(name="sample", actor=person("admin", is_admin=True))[1]


def _run_a_pipeline(owner):
    text = ORDERS.replace("orders", "shipments")
    shipments = promise(owner, FRESH, text=text)
    report(shipments, latency={"p95": 0.1 + 0.2}, **bad_rows("shipments.total"))
    scorecard.note_blocked(shipments, documents.read(text), ["A service level was dropped."], actor=owner)
    queries = ["CREATE TABLE marts.notes AS SELECT note FROM shipments", "SELECT note FROM marts.notes"]
    log = "time,user,query\n" + "".join(f"{ago(hours=1).isoformat()},courier_ro,{query}\n" for query in queries)
    uploads.submit(actor=owner, source="depot", files=[SimpleUploadedFile("queries.csv", log.encode())])


def _rename_a_field(owner, teammate):
    refunds = register(owner, ORDERS.replace("orders", "refunds"))
    wider = editing.add_field(refunds.latest.document, ("refunds",), name="cause", logical_type="string")
    rollout.publish(proposals.create(refunds, actor=owner, document=documents.read(wider), submit=True), actor=owner)
    refunds.refresh_from_db()
    renamed = editing.rename_field(refunds.latest.document, ("refunds", "user_id"), "account_id")
    reviews.approve(
        proposals.create(refunds, actor=owner, document=documents.read(renamed), submit=True), actor=teammate
    )
