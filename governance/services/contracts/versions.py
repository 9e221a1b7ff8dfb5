"""Recording a version that has passed the gate, with all that follows from it."""

from django.utils import timezone
from django.utils.text import slugify

from governance.engine import contract as engine
from governance.engine.changes.verdict import Verdict
from governance.engine.limits import MAX_SLUG_LENGTH
from governance.engine.paths import format_path
from governance.models import Consumer, Contract, FieldEntry, Proposal, Track, User, Version
from governance.notices import outbox
from governance.notices.kinds import Kind
from governance.notices.texts import proposals as texts
from governance.services import audit
from governance.services.consumers import naming, subscriptions
from governance.services.contracts import carry_forward, gate
from governance.services.deprecations import from_document
from governance.services.documents import Document
from governance.services.locks import lock_contracts, lock_named
from governance.services.quality import objectives
from governance.services.text_search import fold
from governance.services.usage import readers, scan_catalog
from governance.services.usage.dependents import audience


def lock(contract: Contract, document: Document) -> None:
    """Take what publishing a document needs, and read the contract again."""
    if document.parsed.consumers:
        lock_named(readers.LOCK)
    lock_contracts([contract.pk])
    contract.refresh_from_db()


def clashes(track: Track, document: Document) -> list[str]:
    """Versions never change and never go backwards, even in a draft, which the gate lets through."""
    if gate.published_as(track.contract, document):
        return [f"Version {document.semver} is already published with other content. Give this one a new number."]
    if document.semver < track.current.semver:
        return [f"Version {document.semver} is older than the current {track.current}."]
    return []


def add(
    track: Track, document: Document, verdict: Verdict, *, actor: User, proposal: Proposal | None = None
) -> Version:
    """Make a document the head of a track. The caller holds the locks, and the verdict is a pass."""
    base = track.head.parsed if track.head else None
    if base:
        _tell_affected(track, document, verdict)
    version = _store(track, document, verdict, actor)
    _index_fields(track, document.parsed)
    scan_catalog.index(track, base, verdict.diff.changes)
    summary, data = f"published {track.contract} {version}", {"version": version.number, "grade": version.grade}
    audit.record(actor, "version.published", summary, contract=track.contract, data=data)
    if base:
        carry_forward.carry_forward(track, verdict.diff, actor=actor)
    _enrol_named_consumers(track, base, document.parsed, actor)
    if base and document.parsed.status == "retired" and base.status != "retired":
        carry_forward.close_track(track, actor=actor, proposal=proposal)
    else:
        from_document.follow(track, base, document.parsed, actor=actor)
        objectives.follow(track, verdict.diff)
    return version


def _store(track: Track, document: Document, verdict: Verdict, actor: User) -> Version:
    contract, parsed, semver = track.contract, document.parsed, document.semver
    version = contract.versions.create(
        track=track,
        major=semver.major,
        minor=semver.minor,
        patch=semver.patch,
        document=document.text,
        source=document.source,
        source_format=parsed.format,
        grade=verdict.diff.grade if contract.latest else "",
        changes=verdict.as_json()["changes"] if contract.latest else [],
        published_by=actor,
        published_at=timezone.now(),
    )
    track.head, track.major, track.remove_when = version, semver.major, parsed.policy.remove_when
    track.save()
    if not contract.tracks.filter(retired_at=None, major__gt=track.major).exists():
        contract.latest, contract.name, contract.description = version, parsed.name or parsed.slug, parsed.description
        contract.archived_at = None
        contract.save(update_fields=["latest", "name", "description", "archived_at"])
    return version


def _index_fields(track: Track, parsed: engine.Contract) -> None:
    track.entries.update(removed=True)
    entries = {
        field.path: FieldEntry(
            track=track,
            path=format_path(field.path),
            name=field.name,
            type=field.physical_type or field.logical_type,
            meaning=" ".join(filter(None, (field.business_name, field.description))),
        )
        for field in parsed.walk()
    }
    for entry in entries.values():
        entry.folded = fold(f"{entry.path} {entry.meaning}")
    FieldEntry.objects.bulk_create(
        entries.values(),
        update_conflicts=True,
        unique_fields=["track", "path"],
        update_fields=["name", "type", "meaning", "folded", "removed"],
    )


def _tell_affected(track: Track, document: Document, verdict: Verdict) -> None:
    for member in audience(track) if verdict.diff.notable else ():
        theirs = member.as_dependent().reached_by(verdict.diff)
        if member.consumer and theirs:
            key = f"published:{track.contract_id}:{document.semver}:{member.consumer.pk}"
            message = texts.published(track.contract, document.semver, member.consumer, theirs)
            outbox.tell_consumer(key, Kind.PUBLISHED, message, member.consumer, track.contract)


def _enrol_named_consumers(track: Track, base: engine.Contract | None, new: engine.Contract, actor: User) -> None:
    """A consumer that the document names depends on all of it, until its own team says otherwise."""
    names = [name for name in new.consumers if not base or name not in base.consumers]
    for name in names:
        shown = naming.shown_name(name)
        slug = naming.slug_of(name) if shown else slugify(name.replace(".", "-"))[:MAX_SLUG_LENGTH]
        if not slug:
            continue
        consumer = Consumer.objects.filter(slug__iexact=slug).first()
        if consumer is None:
            contact = " ".join(new.consumer_contacts.get(name, "").split())[:254]
            consumer = Consumer.objects.create(
                slug=slug, name=shown, team=track.contract.team, contact=contact, unclaimed=True
            )
        if not consumer.archived_at and not track.subscriptions.filter(consumer=consumer, ended_at=None).exists():
            subscriptions.enrol(consumer, track, [()], actor=actor)
    if names:
        readers.rematch()
