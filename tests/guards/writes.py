"""One good request for every route that writes. A new route must be added here, or its test fails."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile

from governance.engine import editing
from governance.engine.deprecations.doubts import doubt_id
from governance.engine.usage import edges
from governance.engine.usage.catalog import Location
from governance.engine.usage.schema import wire
from governance.engine.usage.schema.reports import Report
from governance.models import Source
from governance.web.publishing.editor_form import stamp_of
from tests.guards.routes import API
from tests.guards.world import FRESH_CONTRACT, SHEET, log_file, widened
from tests.support.cast import PASSWORD
from tests.support.orders import ago

WHY = {"reason": "Because.", "text": "Because."}
NEW_PASSWORD = "staple battery horse"


@dataclass
class Write:
    method: str
    address: str
    body: dict = field(default_factory=dict)
    by: str = "owner"  # who may do it; empty where only a password or a link's secret would
    scope: str = "write"  # the narrowest that allows it
    own: str = ""  # the tables in which anyone who is signed in may keep something of their own by it
    shared: bool = False  # both the contract's owner and its consumer may do it
    idle: bool = False  # it changes nothing here, even for someone who may do it

    def __str__(self):
        return f"{self.method.upper()} {self.address}"

    @property
    def is_json(self):
        return self.method != "get" and self.address.startswith(API) and self.address != f"{API}uploads/"

    def send(self, client):
        cookies, call = deepcopy(client.cookies), getattr(client, self.method)
        if self.is_json:
            answer = call(self.address, json.dumps(self.body), content_type="application/json")
        else:
            answer = call(self.address, deepcopy(self.body))  # sending a file reads it to its end
        client.cookies = cookies  # so that signing out, or a new password, does not reach the next request
        return answer


def page(address, body=None, **terms):
    return Write("post", f"/{address}", body or {}, **terms)


def api(call, body=None, **terms):
    method, _, route = call.rpartition(" ")
    return Write(method.lower() or "post", API + route, body or {}, **terms)


def both(address, body=None, **terms):
    """For a page and an API route that are spelt alike."""
    return [page(address, body, **terms), api(address, body, **terms)]


def everything(w):
    parts = (_contracts, _proposals, _deprecations, _consumers, _usage, _connections, _discovery)
    parts += (_imports, _teams, _notices, _people, _accounts)
    return [write for part in parts for write in part(w)]


def _contracts(w):
    new = {"team": "checkout", "document": FRESH_CONTRACT}
    handed = {"team": "checkout", "owner": w.teammate.pk, "managed_in": "git"}
    broken = editing.remove_field(w.orders.latest.document, ("orders", "total"))
    return [
        page("contracts/new/", new | handed | {"register": ""}),
        api("contracts/", new, scope="publish"),
        page("contracts/orders/settings/", handed),
        api("PATCH contracts/orders/", {"managed_in": "git"}),
        page(f"people/{w.leaver.pk}/take-over/", {"owner": w.teammate.pk}),
        api(f"people/{w.leaver.pk}/take-over/"),
        page("contracts/baskets/retire/"),
        api("contracts/baskets/retire/", scope="publish"),
        api("contracts/shipments/versions/", {"document": widened(w.shipments)}, scope="publish"),
        api("checks/", {"document": broken}, scope="check"),
        api("contracts/orders/check-removal/", scope="check", idle=True),
        api("runs/", {"contract": "shipments", "rows": 5}, scope="runs"),
    ]


def _proposals(w):
    edited = {"document": widened(w.orders, "more"), "base": "1.0.0"}
    vote = {"consumer": "finance-dashboard", "kind": "acknowledge"}
    widen = f"proposals/{w.widen.pk}/"
    return [
        page("contracts/orders/edit/", edited | {"do": "propose"}),
        api("proposals/", edited | {"contract": "orders"}, scope="check"),
        page(f"proposals/{w.draft.pk}/edit/", edited | {"do": "draft", "seen": stamp_of(w.draft)}),
        api(f"PATCH proposals/{w.draft.pk}/", edited),
        *both(f"proposals/{w.draft.pk}/submit/"),
        *both(f"proposals/{w.safe.pk}/publish/"),
        *both(f"proposals/{w.approved.pk}/announce/"),
        *(write for verb in ("approve", "reject", "withdraw") for write in both(f"{widen}{verb}/", WHY)),
        page(f"{widen}comment/", WHY, shared=True),
        api(f"{widen}comments/", WHY, shared=True),
        page(f"{widen}vote/", vote, by="analyst"),
        api(f"{widen}votes/", vote, by="analyst"),
        page(f"{widen}answer/", WHY | {"comment": w.objection.pk}),
        api(f"{widen}comments/{w.objection.pk}/answer/", WHY),
    ]


def _deprecations(w):
    rename, reply = f"deprecations/{w.rename.pk}/", {"consumer": "finance-dashboard", "kind": "migrated"}
    return [
        page("deprecations/new/?contract=orders", {"field": "orders.total"}),
        api("deprecations/", {"contract": "orders", "field": "total"}),
        *both(f"{rename}extend/", {"sunset": str(w.rename.sunset + timedelta(days=9))}),
        *both(f"{rename}shorten/", WHY | {"sunset": str(w.rename.sunset - timedelta(days=9))}),
        *both(f"{rename}cancel/", WHY),
        *both(f"deprecations/{w.overdue.pk}/override/", WHY),
        *both(f"deprecations/{w.overdue.pk}/doubts/{doubt_id('no-logs')}/accept/", WHY),
        page(f"{rename}amend/", {"guide": "Other words."}),
        api(f"PATCH {rename}", {"guide": "Other words."}),
        page(f"deprecations/{w.ready.pk}/remove/"),
        api(f"deprecations/{w.ready.pk}/propose-removal/"),
        page(f"{rename}consumers/finance-dashboard/", reply, by="analyst"),
        api(f"{rename}replies/", reply, by="analyst"),
        *both(f"{rename}replies/{w.more_time.pk}/decline/", WHY),
        page(f"{rename}ignore/", WHY | {"login": "etl_legacy"}),
        page("readers/ignore/", WHY | {"login": "etl_legacy", "contracts": "orders"}),
        api("ignored-logins/", WHY | {"login": "etl_legacy", "contract": "orders"}),
        page(f"{rename}heed/", {"login": "backup"}),
        page(f"readers/ignored/{w.ignored.pk}/heed/"),
        api(f"DELETE ignored-logins/{w.ignored.pk}/"),
    ]


def _consumers(w):
    details, dashboard = {"team": "finance", "kind": "job", "cadence": "weekly"}, "consumers/finance-dashboard/"
    claim = {"consumer": "finance-dashboard", "login": "etl_legacy", "value": "etl_legacy"}
    wanted = {"consumer": "finance-dashboard", "contract": "payments"}
    used = {"contract": "orders", "field": "orders.total", "file": "models/revenue.sql", "line": 4}
    writes = [
        page("consumers/new/", details | {"slug": "forecast"}),
        api("consumers/", details | {"slug": "forecast"}),
        page(f"{dashboard}edit/", details),
        api(f"PATCH {dashboard}", details),
        *both(f"{dashboard}archive/"),
        *both("consumers/old-report/restore/"),
        page("consumers/new/login/", claim),
        page("readers/claim/", claim),
        api(f"{dashboard}claim/", claim),
        *both(f"handovers/{w.handover.pk}/accept/"),
        *both(f"handovers/{w.handover.pk}/decline/"),
        page(f"{dashboard}subscribe-to-reads/", {"contract": "orders"}),
        page("contracts/payments/", wanted | {"everything": ""}),
        api("subscriptions/", wanted),
        api(f"{dashboard}code/", {"uses": [used]}, scope="usage"),
        page(f"{dashboard}subscriptions/{w.subscription.pk}/end/"),
        page(f"{dashboard}subscriptions/{w.subscription.pk}/drop-field/", {"field": "user_id"}),
        api(f"subscriptions/{w.subscription.pk}/drop-field/", {"field": "user_id"}),
        api(f"DELETE subscriptions/{w.subscription.pk}/"),
    ]
    return _by("analyst", writes)


def _usage(w):
    source, now = f"sources/{w.source.pk}/", ago(days=0).isoformat()
    two_servers = f"sources/{Source.objects.get(name='two-servers').pk}/"
    covers = {"contracts": ["orders"], "from": ago(days=90).isoformat(), "to": now}
    read = {"contract": "orders", "field": "note", "reader": "someone", "at": now}
    event = {"eventType": "COMPLETE", "eventTime": now, "run": {"runId": "1"}, "job": {"namespace": "a", "name": "b"}}
    models = edges.write_lineage(edges.Lineage([edges.Build(table=Location("", "marts", "sales"), at=ago(days=1))]))
    event["inputs"] = [{"namespace": "postgres://db:5432", "name": "shop.public.orders"}]
    return [
        api("usage/", {"source": "warehouse", "batch": w.batch.key, "replace": True}, scope="usage"),
        api("usage/objects/", {"source": "warehouse", "report": wire.write_report(Report())}, scope="usage"),
        api("usage/", {"source": "other", "batch": "1", "covers": covers}, scope="usage"),
        api("usage/", {"source": "other", "batch": "1", "reads": [read]}, scope="usage"),
        api("usage/manifests/", {"source": "warehouse", "project": "shop", "lineage": models}, scope="usage"),
        api("lineage", event, scope="usage"),
        api("lineage/", event, scope="usage"),
        page("sources/upload/", {"source": "warehouse", "logs": log_file()}),
        api("uploads/", {"source": "warehouse", "files": log_file()}, scope="usage"),
        page("sources/new/", {"name": "lake", "trusted": "on"}, by="admin"),
        api("sources/", {"name": "lake", "trusted": True}, by="admin"),
        page(f"{source}settings/", {"name": "warehouse", "team": "elsewhere", "trusted": "on"}, by="admin"),
        api(f"PATCH {source}", {"team": "elsewhere", "trusted": True}, by="admin"),
        page(f"{source}settings/", {"name": "lake"}),
        api(f"PATCH {source}", {"name": "lake"}),
        page(f"{source}merge/", {"into": "depot"}),
        api(f"{source}merge/", {"into": "depot"}),
        page(f"{source}batches/{w.batch.pk}/take-back/", WHY),
        api(f"DELETE {source}batches/{w.batch.key}/", scope="usage"),
        page(f"sources/uploads/{w.upload.pk}/take-back/", WHY),
        api(f"DELETE uploads/{w.upload.pk}/", scope="usage"),
        page(f"{two_servers}servers/2/gone/", WHY),
        api(f"{two_servers}server-gone/", WHY | {"server": 2}),
        page("contracts/orders/database-names/", {"name": "replica"}),
        api("database-names/", {"contract": "orders", "name": "replica"}),
        page(f"database-names/{w.database_name.pk}/remove/"),
        api(f"DELETE database-names/{w.database_name.pk}/"),
        page(f"{source}contracts/orders/unbind/", WHY),
        api(f"{source}unbind/", WHY | {"contract": "orders"}),
        page(f"{source}contracts/shipments/bind/"),
        api(f"{source}bind/", {"contract": "shipments"}),
    ]


def _discovery(w):
    table = w.connection.source.discovered.get(name="parcels").pk
    return [
        page(f"discovery/contracts/?table={table}", {f"owner-{table}": "Checkout", "managed_in": "browser"}),
        api("discovered/contracts/", {"tables": [table], "team": "checkout"}),
    ]


def _connections(w):
    connection, address = f"connections/{w.connection.pk}/", {"url": w.database_url}
    writes = [
        page("connections/new/", address),
        api("connections/", address),
        api("connections/test/", address, idle=True),
        page(f"{connection}settings/", address | {"every_minutes": 5}),
        api(f"PATCH {connection}", address),
        *both(f"{connection}sync/"),
        page(f"{connection}remove/"),
        api(f"DELETE {connection}"),
    ]
    return [
        *_by("admin", writes),
        *both("contracts/orders/measuring/", {"on": "yes"}),
        api("usage/pulls/", {"source": "warehouse", "serial": 0, "sync": w.pulled}, scope="usage"),
        api("usage/pulls/failed/", {"source": "warehouse", "cause": "It is down."}, scope="usage"),
    ]


def _imports(w):
    contract, sheet = SimpleUploadedFile("a.yaml", FRESH_CONTRACT.encode()), SimpleUploadedFile("a.csv", SHEET.encode())
    files = [{"name": "a.yaml", "text": FRESH_CONTRACT}]
    return [
        page("contracts/import/", {"files": contract, "team": w.checkout.pk, "managed_in": "git"}),
        page(f"contracts/import/{w.contract_import.pk}/", {"confirm": ""}),
        api("contracts/import/", {"files": files, "team": "checkout"}, scope="publish"),
        page("consumers/import/", {"file": sheet}, by="analyst", own="bulkimport"),
        page(f"consumers/import/{w.consumer_import.pk}/", {"confirm": ""}, by="analyst"),
        page(f"consumers/import/{w.outsiders_import.pk}/", {"confirm": ""}, by="outsider", own="bulkimport"),
        api("consumers/import/", {"file": {"name": "a.csv", "text": SHEET}}, by="analyst"),
    ]


def _teams(w):
    return [
        page("teams/new/", {"name": "Growth"}, own="team membership event"),
        api("teams/", {"slug": "growth"}, own="team membership event"),
        page("teams/checkout/settings/", {"name": "Tills"}),
        api("PATCH teams/checkout/", {"name": "Tills"}),
        api("PATCH teams/elsewhere/", {"sso_group": "everyone"}, by="admin"),
        *both("teams/idle/archive/", by="teammate"),
        *both("teams/former/restore/", by="teammate"),
        *both("teams/checkout/members/", {"email": w.outsider.email}),
        *both("teams/checkout/members/", {"email": "stranger@example.com"}),
        page(f"teams/checkout/members/{w.teammate.pk}/remove/"),
        api(f"DELETE teams/checkout/members/{w.teammate.pk}/"),
        api("invitations/", {"email": "stranger@example.com", "team": "checkout"}),
        page(f"invitations/{w.invitation.pk}/withdraw/"),
        api(f"DELETE invitations/{w.invitation.pk}/"),
    ]


def _notices(w):
    channel, new = f"channels/{w.channel.pk}/", {"team": "finance", "kind": "email", "target": "other@example.com"}
    writes = [
        page("teams/finance/channels/new/", new),
        api("channels/", new),
        *both(f"{channel}test/"),
        page(f"{channel}rename/", {"name": "#alerts"}),
        api(f"PATCH {channel}", {"name": "#alerts"}),
        page(f"{channel}remove/"),
        api(f"DELETE {channel}"),
        page(f"{channel}preferences/"),
        api(f"PATCH {channel}preferences/", {"quiet": ["proposal_news"]}),
        *both(f"deliveries/{w.failed.pk}/retry/", shared=True),
        *both(f"deliveries/{w.failed.pk}/dismiss/", shared=True),
        *both(f"inbox/{w.notice.pk}/read/"),
        *both("inbox/clear/", own="inboxitem"),
    ]
    return _by("analyst", writes)


def _people(w):
    teammate = f"people/{w.teammate.pk}/"
    writes = [
        page("admin/people/", {"email": "stranger@example.com"}),
        api("invitations/", {"email": "stranger@example.com"}),
        page(f"admin/{teammate}password-link/"),
        api(f"{teammate}password-link/"),
        page(f"admin/{teammate}unlink/"),
        api(f"{teammate}unlink/"),
        page(f"admin/{teammate}deactivate/"),
        page(f"admin/people/{w.leaver.pk}/reactivate/"),
        page(f"admin/people/{w.outsider.pk}/promote/"),
        page(f"admin/people/{w.deputy.pk}/demote/"),
        api(f"PATCH people/{w.outsider.pk}/", {"is_admin": True}),
        api(f"PATCH {teammate}", {"is_active": False}),
        api(f"PATCH {teammate}", {"name": "Another"}),
    ]
    return _by("admin", writes)


def _accounts(w):
    newcomer = {"name": "Someone", "email": "someone@example.com", "password": NEW_PASSWORD}
    return [
        page("account/", {"name": "Another"}, own="user event"),
        api("PATCH me/", {"name": "Another", "is_admin": True}, own="user event"),
        page("account/password/", {"current": PASSWORD, "password": NEW_PASSWORD}, own="user event"),
        api("me/password/", {"current": PASSWORD, "password": NEW_PASSWORD}, own="user event"),
        page("account/tokens/", {"name": "CI", "scopes": "write", "days": 30}, own="token event"),
        api("tokens/", {"name": "CI", "scopes": ["write"]}, own="token event"),
        page(f"account/tokens/{w.token.pk}/revoke/"),
        api(f"DELETE tokens/{w.token.pk}/"),
        page("account/notifications/", {"digest": "on"}, own="preferences event"),
        api("PATCH me/preferences/", {"digest": True}, own="preferences event"),
        page("account/calendar/", own="preferences event"),
        api("me/calendar/", own="preferences event"),
        page("account/calendar/revoke/", by="analyst"),
        api("DELETE me/calendar/", by="analyst"),
        page("sign-in/", {"email": w.owner.email, "password": NEW_PASSWORD}, by=""),
        page("sign-out/", by=""),
        page("first-visit/", {"email": w.owner.email}, by=""),
        page("password/", {"email": w.owner.email}, by=""),
        *(page(f"{door}/fwl_{'0' * 40}/", newcomer, by="") for door in ("password", "setup", "invitation")),
    ]


def _by(who, writes):
    for write in writes:
        write.by = who
    return writes
