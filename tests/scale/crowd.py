"""Makes every list longer: those of the whole installation, and those of one contract, consumer, source and so on."""

import json
from datetime import timedelta

from django.utils import timezone

from governance import models as m
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import deprecations as texts
from governance.services import audit, documents
from governance.services.deprecations import lifecycle
from governance.services.ingest import batches
from governance.services.publishing import proposals
from governance.services.usage import scan_catalog
from governance.services.usage.readers import Names
from tests.support.orders import ORDERS, add_consumer, register, with_policy

WIDE = with_policy(
    ORDERS + "".join(f"      - {{name: f{number}, logicalType: string}}\n" for number in range(100)),
    noticeDays=20,
    removeWhen="either",
)
UNREAD_TABLE = {"kind": "table", "readers": "[]", "reader_count": 0, "reads": 0}
UNREAD_TABLE |= {"is_listed": True, "is_shared": False, "was_shared": False}


def copy(row, **changes):
    values = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    twin = type(row)(**values | {"id": None})
    for name, value in changes.items():
        setattr(twin, name, value)
    twin.save()
    return twin


class Crowd:
    def __init__(self, owner):
        self.owner, self.team, self.size = owner, owner.teams.get(), 0
        self.orders = register(owner, WIDE)
        self.track = self.orders.tracks.get()
        self.hub = add_consumer(owner, "hub", self.orders, logins=["hub"])
        self.deprecation = lifecycle.deprecate(self.orders, field="user_id", actor=owner)
        changed = documents.read(WIDE.replace("      - {name: note, logicalType: string}\n", ""))
        self.proposal = proposals.create(self.orders, document=changed, actor=owner)
        self.incident = self._incident(self.track)
        self.source = batches.record(actor=owner, source="warehouse", batch="first", reads=[]).source

    def grow_to(self, size):
        reads = [read for number in range(self.size, size) for read in self._add(number)]
        covers = batches.Covers(timezone.now() - timedelta(days=1), timezone.now(), {read.contract for read in reads})
        batches.record(actor=self.owner, source="warehouse", batch=str(size), reads=reads, covers=covers)
        scan_catalog.of_contracts()  # which writes the entries that publishing would have
        self.size = size

    def _add(self, number):
        """Each row has relatives of its own, so that fetching them one by one shows."""
        user, team = self._people(number)
        track, consumer = self._contract(number, user, team), self._consumer(number, team)
        m.Subscription.objects.create(consumer=self.hub, track=track)
        self._changes(number, user, track, consumer)
        self._health(number, user, track)
        self._notices(number, team, track.contract, consumer)
        self._logs(number, user, team, track.contract)
        seen = [("orders", f"f{number}", f"job_{number}"), ("orders", "user_id", f"job_{number}")]
        seen += [("orders", "user_id", f"stranger_{number}"), (track.contract.slug, "*", "hub")]
        return [batches.Read(slug, field, Names(login), timezone.now()) for slug, field, login in seen]

    def _people(self, number):
        user = m.User.objects.create(email=f"person-{number}@example.com")
        team = m.Team.objects.create(slug=f"team-{number}", name=f"Team {number}")
        m.Membership.objects.bulk_create(m.Membership(team=each, user=user) for each in (team, self.team))
        until, address = timezone.now() + timedelta(days=1), f"new-{number}@example.com"
        m.Invitation.objects.create(email=address, team=self.team, digest=number, invited_by=user, expires_at=until)
        m.Token.objects.create(user=self.owner, name=f"token {number}", digest=number, scopes=["read"])
        return user, team

    def _contract(self, number, user, team):
        contract = copy(self.orders, slug=f"orders-{number}", team=team, owner=user, latest=None)
        track = copy(self.track, contract=contract, head=None)
        contract.latest = track.head = copy(self.track.head, contract=contract, track=track, document=ORDERS)
        contract.save()
        track.save()
        copy(self.track.head, major=0, minor=number, grade="safe", published_by=user)
        return track

    def _consumer(self, number, team):
        consumer = m.Consumer.objects.create(slug=f"job-{number}", team=team)
        m.Identity.objects.create(consumer=consumer, kind="login", value=f"job_{number}")
        claim = m.Identity.objects.create(consumer=consumer, kind="tag", value=f"tag_{number}")
        m.Handover.objects.create(claim=claim, holder=self.hub, login="hub")
        m.Subscription.objects.create(consumer=consumer, track=self.track, fields=["orders.user_id", "orders.note"])
        return consumer

    def _changes(self, number, user, track, consumer):
        contract = track.contract
        copy(self.deprecation, field=f"orders.f{number}")
        theirs = copy(self.deprecation, contract=contract, track=track, announced_by=user)
        m.Reply.objects.create(deprecation=self.deprecation, consumer=consumer, kind="more_time", author=user)
        proposal = copy(self.proposal, contract=contract, base=track.head, author=user, state="in_review")
        copy(self.proposal, author=user, state="in_review").editors.add(user)
        self.proposal.comments.create(kind="object", author=user, consumer=consumer, revision=1, text="Not yet.")
        about = {"contract": contract, "consumer": consumer, "proposal": proposal, "deprecation": theirs}
        audit.record(user, "proposal.object", "objected", **about)
        audit.record(user, "proposal.object", "objected", **about | {"contract": self.orders})

    def _health(self, number, user, track):
        for each in (track, self.track):
            run = m.Run.objects.create(track=each, table="orders", key=number, passed=False, reported_by=user)
            self._incident(each, key=f"promise-{number}", run=run)
            m.BlockedCheck.objects.create(contract=each.contract, team=self.team, digest=number, actor=user)

    def _incident(self, track, key="validation", **more):
        details = {"kind": "validation", "summary": "Ten rows failed.", "alerted_at": timezone.now(), **more}
        return m.Incident.objects.create(track=track, team=track.contract.team, key=key, **details)

    def _notices(self, number, team, contract, consumer):
        channel = m.Channel.objects.create(team=self.team, kind="email", target=f"team-{number}@example.com")
        about = {"team": team, "people": [self.owner.email], "consumer": consumer, "contract": self.orders}
        message = texts.announcement(self.deprecation, consumer)
        notice = outbox.notify(
            f"notice-{number}", Kind.ANNOUNCEMENT, message, dedup_key=self.incident.dedup_key, **about
        )
        ended = {"state": "failed", "finished_at": timezone.now(), "alarmed_at": timezone.now()}
        m.Delivery.objects.create(team=self.team, channel=channel, kind="email", **ended).notices.add(notice)

    def _logs(self, number, user, team, contract):
        source = m.Source.objects.create(name=f"source-{number}", created_by=user, team=team)
        connection = m.Connection.objects.create(source=source, place="postgresql://db/shop", added_by=user)
        connection.troubles.create(kind="reset", message="Reset.", since=timezone.now(), last_at=timezone.now())
        writers = json.dumps([[f"job_{number}", 1, 0, []]])
        m.DiscoveredTable.objects.create(source=source, name=f"t{number}", writers=writers, **UNREAD_TABLE)
        m.DatabaseName.objects.create(contract=self.orders, name=f"replica_{number}")
        m.Binding.objects.create(source=source, contract=self.orders)
        m.Batch.objects.create(source=self.source, key=f"batch-{number}", sent_by=user)
        m.Upload.objects.create(source="warehouse", spool=number, files=["a.csv"], state="failed", sent_by=self.owner)
        m.IgnoredLogin.objects.create(contract=contract, login=f"backup_{number}", reason="Backups.", ignored_by=user)
