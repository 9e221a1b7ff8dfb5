"""Fills an empty PostgreSQL database with a made-up company, for scale.py. Import it after `django.setup()`.

Everything grows with the number of contracts, except the size of a team. Rows are written in bulk, in the shape
that the services give them.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.db import connection, transaction

from governance import models as m
from governance.engine import timeline
from governance.engine.quality.service_levels.objectives import promised
from governance.engine.timeline import Stage
from governance.notices.kinds import Kind
from governance.notices.texts import deprecations as texts
from governance.services import documents
from governance.services.deprecations import assessments, escalation
from governance.services.deprecations.usage_rows import UsageRow
from governance.services.usage.readers import Names

TOPICS = ("orders", "payments", "users", "sessions", "invoices", "stock", "refunds", "clicks", "leads", "trips")
FIELDS = (
    *("user_id", "account_id", "amount_cents", "currency", "status", "created_at", "updated_at", "country", "channel"),
    *("device", "campaign", "discount", "tax_cents", "region", "language", "source", "quantity", "sku", "note", "id"),
)
CONTRACTS_A_TEAM, CONSUMERS_A_TEAM, PEOPLE_A_TEAM = 50, 20, 6
FIELDS_READ = 5
NOW = datetime.now(UTC)
TODAY = NOW.replace(hour=0, minute=0, second=0, microsecond=0)


def slug(number: int) -> str:
    return f"{TOPICS[number // 10 % len(TOPICS)]}_{number}"


def document(name: str, version: str = "1.0.0", fields: tuple[str, ...] = FIELDS) -> str:
    head = f"apiVersion: v3.2.0\nkind: DataContract\nid: {name}\nversion: {version}\nstatus: active\n"
    level = "slaProperties:\n  - {property: latency, value: 2, unit: d}\n"
    lines = (
        f"      - name: {each}\n        logicalType: string\n        description: The {each}.\n" for each in fields
    )
    return f"{head}{level}schema:\n  - name: {name}\n    properties:\n{''.join(lines)}"


def load(size: int) -> None:
    _fill(size)
    connection.cursor().execute("VACUUM ANALYZE")
    escalation.sweep()  # tells the owners what is ready, so that later sweeps have nothing due


def census() -> str:
    counted = {"contracts": m.Contract, "fields": m.FieldEntry, "consumers": m.Consumer}
    counted |= {"subscriptions": m.Subscription, "open deprecations": m.Deprecation, "usage rows": m.DailyRead}
    return ", ".join(f"{model.objects.count():,} {noun}" for noun, model in counted.items())


@transaction.atomic
def _fill(size: int) -> None:
    connection.cursor().execute("SET LOCAL session_replication_role = replica")  # skips the checks of foreign keys
    people = _people(size // CONTRACTS_A_TEAM)
    tracks = _contracts(size, people)
    consumers = _consumers(people)
    _subscriptions(tracks, consumers)
    _sources(tracks)
    _objectives(tracks)
    _proposals(tracks[5::10])
    _run_sql("usage.sql")
    _deprecations(tracks[::10])
    _notices()
    _run_sql("history.sql")


def _run_sql(name: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL scale.fields = '{{{','.join(FIELDS)}}}'")
        cursor.execute(Path(__file__).with_name(name).read_text())


def _people(count: int) -> dict[m.Team, list[m.User]]:
    m.User.objects.create(email="admin@example.com", is_admin=True)
    teams = m.Team.objects.bulk_create(m.Team(slug=f"team-{n}", name=f"Team {n}") for n in range(count))
    people = {team: [m.User(email=f"{team.slug}.{n}@example.com") for n in range(PEOPLE_A_TEAM)] for team in teams}
    m.User.objects.bulk_create(user for users in people.values() for user in users)
    m.Membership.objects.bulk_create(m.Membership(team=team, user=user) for team in teams for user in people[team])
    m.Channel.objects.bulk_create(
        m.Channel(team=team, kind="email", target=f"{team.slug}@example.com") for team in teams
    )
    return people


def _contracts(size: int, people: dict[m.Team, list[m.User]]) -> list[m.Track]:
    owners = [(team, users[0]) for team, users in people.items() for _ in range(CONTRACTS_A_TEAM)]
    contracts = m.Contract.objects.bulk_create(
        m.Contract(slug=slug(n), name=slug(n), description=f"One row for each of {slug(n)}.", team=team, owner=owner)
        for n, (team, owner) in enumerate(owners[:size])
    )
    tracks = m.Track.objects.bulk_create(m.Track(contract=each, major=1) for each in contracts)
    first = {"major": 1, "minor": 0, "patch": 0, "published_at": NOW - timedelta(days=100)}
    versions = m.Version.objects.bulk_create(
        m.Version(contract=it, track=track, document=document(it.slug), published_by=it.owner, **first)
        for it, track in zip(contracts, tracks, strict=True)
    )
    for version in versions:
        version.track.head = version  # usage.sql stores this, and the contract's `latest`
    return tracks


def _consumers(people: dict[m.Team, list[m.User]]) -> list[m.Consumer]:
    """Each has one login. For every ten of them, one more login belongs to nobody."""
    places = [(team, users[n % PEOPLE_A_TEAM]) for team, users in people.items() for n in range(CONSUMERS_A_TEAM)]
    consumers = m.Consumer.objects.bulk_create(
        m.Consumer(slug=f"job-{n}", team=team, contact=user.email, cadence="quarterly" if n % 9 == 8 else "daily")
        for n, (team, user) in enumerate(places)
    )
    logins = [f"svc_{n}" for n in range(len(consumers))] + [f"adhoc_{n}" for n in range(len(consumers) // 10)]
    readers = m.Reader.objects.bulk_create(m.Reader(fingerprint=Names(each).fingerprint, login=each) for each in logins)
    pairs, link = list(zip(consumers, readers, strict=False)), m.Reader.consumers.through
    m.Identity.objects.bulk_create(m.Identity(consumer=it, kind="login", value=reader.login) for it, reader in pairs)
    link.objects.bulk_create(link(consumer=it, reader=reader) for it, reader in pairs)
    return consumers


def _subscriptions(tracks: list[m.Track], consumers: list[m.Consumer]) -> None:
    """A contract with a deprecation has 13 subscribers and any other has 3. A third take the whole contract."""
    places = [(track, k) for n, track in enumerate(tracks) for k in range(3 if n % 10 else 13)]
    found = []
    for number, (track, k) in enumerate(places):
        first = 0 if k < 9 else FIELDS_READ
        fields = [f"{track.contract.slug}.{name}" for name in FIELDS[first : first + FIELDS_READ]] if k % 3 else []
        consumer = consumers[(number * 37 + number // len(consumers)) % len(consumers)]
        found.append(m.Subscription(consumer=consumer, track=track, fields=fields))
    m.Subscription.objects.bulk_create(found, batch_size=5000)


def _sources(tracks: list[m.Track]) -> None:
    """One source for every 250 contracts, with a complete log of each of the last 60 days."""
    admin = m.User.objects.get(is_admin=True)
    for start in range(0, len(tracks), 250):
        ids = [track.contract_id for track in tracks[start : start + 250]]
        source = m.Source.objects.create(name=f"warehouse-{start // 250}", created_by=admin, last_received_at=NOW)
        m.Batch.objects.bulk_create(_batch(source, ids, TODAY - timedelta(days=back)) for back in range(60, 0, -1))
        spans = [[(TODAY - timedelta(days=60)).timestamp(), TODAY.timestamp()]]
        covered = {"spans": spans, "parts": [[0, 0, spans, [], []]]}
        m.Binding.objects.bulk_create(m.Binding(source=source, contract_id=pk, **covered) for pk in ids)


def _batch(source: m.Source, ids: list[int], day: datetime) -> m.Batch:
    end = day + timedelta(days=1)
    covered = {"contracts": [[pk, 0] for pk in ids], "spans": [[day.timestamp(), end.timestamp()]]}
    span = {"covers_from": day, "covers_to": end, "vouches": [covered | {"gaps": [], "holes": []}]}
    return m.Batch(source=source, key=str(day.date()), sent_by=source.created_by, received_at=end, **span)


def _objectives(tracks: list[m.Track]) -> None:
    template = slug(0)
    ((key, terms),) = promised(documents.read(document(template)).parsed).items()
    spec, since = json.dumps(asdict(terms)), NOW - timedelta(days=30)
    m.Objective.objects.bulk_create(
        m.Objective(
            track=track,
            key=key.replace(template, track.contract.slug),
            spec=json.loads(spec.replace(template, track.contract.slug)),
            since=since,
            measured_until=NOW + timedelta(days=30),
            due_at=TODAY + timedelta(days=2),
        )
        for track in tracks
    )
    m.Incident.objects.bulk_create(
        m.Incident(track=it, team=it.contract.team, key="validation", kind="validation", summary="10 rows failed.")
        for it in tracks[7::50]
    )


def _proposals(tracks: list[m.Track]) -> None:
    m.Proposal.objects.bulk_create(
        m.Proposal(
            contract=track.contract,
            base=track.current,
            document=document(track.contract.slug, "2.0.0", FIELDS[:-1]),
            title=f"Drop the id of {track.contract.slug}",
            state="in_review" if n % 2 else "withdrawn",
            grade="breaking",
            author=track.contract.owner,
        )
        for n, track in enumerate(tracks)
    )


def _deprecations(tracks: list[m.Track]) -> None:
    """Each gives 60 days' notice, and began up to 69 days ago."""
    found = []
    for n, track in enumerate(tracks):
        start = NOW - timedelta(days=n * 11 % 70, hours=6)
        sunset, contract = start.date() + timedelta(days=60), track.contract
        plan = timeline.plan(start, sunset, 50, UTC)
        what = {"kind": "field", "field": f"{contract.slug}.user_id", "replacements": [f"{contract.slug}.account_id"]}
        when = {"sunset": sunset, "escalate_at_percent": 50, "stage_told": plan.stage(NOW), **asdict(plan)}
        found.append(m.Deprecation(contract=contract, track=track, announced_by=contract.owner, **what, **when))
    m.Deprecation.objects.bulk_create(found)


def _notices() -> None:
    assessed = assessments.assess_all(assessments.deprecations())
    parties = [(each.deprecation, party) for each in assessed for party in each.parties if party.consumer]
    m.Notice.objects.bulk_create((notice for pair in parties for notice in _stages_of(*pair)), batch_size=2000)
    m.Reply.objects.bulk_create(
        m.Reply(deprecation=of, consumer=party.consumer, kind="migrated", author=of.announced_by)
        for of, party in parties[::2]
        if party.consumer and not party.status.remains
    )


def _stages_of(deprecation: m.Deprecation, party: UsageRow) -> Iterator[m.Notice]:
    assert party.consumer
    message = texts.announcement(deprecation, party.consumer)
    about = {"team": party.consumer.team, "consumer": party.consumer, "contract": deprecation.contract}
    says = {"subject": message.subject, "message": message.as_json(), "deprecation": deprecation}
    marks = (deprecation.announced_at, deprecation.escalate_at, deprecation.final_at)
    for stage, kind, at in zip(Stage, (Kind.ANNOUNCEMENT, Kind.ESCALATION, Kind.FINAL), marks, strict=False):
        if stage == Stage.ANNOUNCED or (stage <= deprecation.stage_told and party.status.remains):
            key = f"deprecation:{deprecation.pk}:{kind}:1:1:{party.consumer.pk}"
            yield m.Notice(key=key, kind=kind, created_at=at, routed_at=at, sent_at=at, **about, **says)
