"""Changing thousands of consumers at once: drafted in memory, written in bulk, and matched to readers one time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from django.db.models import Prefetch

from governance.engine.paths import FieldPath
from governance.models import Consumer, Contract, Event, Identity, Subscription, Team, Track, User
from governance.services import audit
from governance.services.accounts import teams
from governance.services.consumers import registry as consumers
from governance.services.consumers import subscriptions
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import require_member
from governance.services.usage import kept_windows, readers


@dataclass
class Draft:
    """A consumer as it will be. Each method returns a sentence for each thing that it changed."""

    consumer: Consumer
    known_as: set[tuple[str, str]] = field(default_factory=set)
    subscribed: dict[int, Subscription] = field(default_factory=dict)  # by track
    is_new: bool = False
    claimed: bool = False
    stored_cadence: str = Consumer.Cadence.DAILY
    changed: dict[str, str] = field(default_factory=dict)
    new_identities: list[tuple[str, str]] = field(default_factory=list)
    widened: dict[int, Subscription] = field(default_factory=dict)

    @property
    def is_edited(self) -> bool:
        return self.is_new or self.claimed or bool(self.changed or self.new_identities)

    def claim_for(self, team: Team) -> list[str]:
        if not self.consumer.unclaimed:
            return []
        self.consumer.team, self.consumer.unclaimed, self.claimed = team, False, True
        return [f"Claimed for {team}."]

    def describe(self, details: Mapping[str, str]) -> list[str]:
        changed = {name: value for name, value in details.items() if getattr(self.consumer, name) != value}
        for name, value in changed.items():
            setattr(self.consumer, name, value)
        self.changed |= changed
        return [f"{name.capitalize()}: {value[:100].rstrip('.')}." for name, value in changed.items()]

    def identify(self, identities: Iterable[tuple[str, str]]) -> list[str]:
        added = []
        for kind, value in identities:
            if (kind, value.lower()) not in self.known_as:
                self.known_as.add((kind, value.lower()))
                added.append((kind, value))
        self.new_identities += added
        return [f"{kind.capitalize()}: {value}." for kind, value in added]

    def subscribe(self, track: Track, paths: Iterable[FieldPath]) -> list[str]:
        existing = self.subscribed.get(track.pk)
        fields = subscriptions.as_fields([*(existing.paths if existing else ()), *paths])
        if existing and fields == existing.fields:
            return []
        subscription = existing or Subscription(consumer=self.consumer)
        subscription.track, subscription.fields = track, fields
        self.subscribed[track.pk] = self.widened[track.pk] = subscription
        return [f"Subscribes to {_extent(subscription)}."]


class Batch:
    def __init__(self) -> None:
        live = Prefetch("subscriptions", Subscription.objects.filter(ended_at=None))
        everyone = Consumer.objects.select_related("team").prefetch_related("identities", live)
        self._drafts = {each.slug.lower(): _draft_of(each) for each in everyone.iterator(chunk_size=500)}

    @classmethod
    def locked(cls) -> Self:
        """One that can be saved. A new login may reach any contract, so all of them are locked, in order."""
        lock_named("teams")
        lock_named(readers.LOCK)
        lock_contracts(Contract.objects.filter(archived_at=None).values_list("pk", flat=True))
        return cls()

    def find(self, slug: str) -> Draft | None:
        return self._drafts.get(slug.lower())

    def add(self, slug: str, team: Team) -> Draft:
        """A team that is not saved yet is created with the batch."""
        return self._drafts.setdefault(slug.lower(), Draft(Consumer(slug=slug, team=team), is_new=True))

    def save(self, *, actor: User) -> None:
        drafts = [draft for draft in self._drafts.values() if draft.is_edited or draft.widened]
        _settle_teams(drafts, actor)
        _write_consumers(drafts)
        _write_subscriptions([each for draft in drafts for each in draft.widened.values()])
        Event.objects.bulk_create(event for draft in drafts for event in _events(draft, actor))
        if drafts:
            consumers.match_and_tell(*(draft.consumer for draft in drafts))


def _draft_of(consumer: Consumer) -> Draft:
    known_as = {(each.kind, each.value.lower()) for each in consumer.identities.all()}
    subscribed = {each.track_id: each for each in consumer.subscriptions.all()}
    return Draft(consumer, known_as, subscribed, stored_cadence=consumer.cadence)


def _settle_teams(drafts: list[Draft], actor: User) -> None:
    created: dict[str, Team] = {}
    for consumer in (draft.consumer for draft in drafts):
        team = consumer.team
        if team.pk:
            require_member(actor, team)
        else:
            created[team.slug] = created.get(team.slug) or teams.create(name=team.name, slug=team.slug, actor=actor)
            consumer.team = created[team.slug]


def _write_consumers(drafts: list[Draft]) -> None:
    Consumer.objects.bulk_create(draft.consumer for draft in drafts if draft.is_new)
    for draft in drafts:
        if draft.claimed:
            consumers.forget_notices(draft.consumer)
        if not draft.is_new and (draft.claimed or draft.changed):
            kept_windows.keep_before_new_cadence(draft.consumer, draft.stored_cadence)
            draft.consumer.save()
    Identity.objects.bulk_create(
        Identity(consumer=draft.consumer, kind=kind, value=value)
        for draft in drafts
        for kind, value in draft.new_identities
    )


def _write_subscriptions(changed: list[Subscription]) -> None:
    Subscription.objects.bulk_update([each for each in changed if each.pk], ["fields"], batch_size=200)
    Subscription.objects.bulk_create(each for each in changed if not each.pk)


def _events(draft: Draft, actor: User) -> Iterable[Event]:
    consumer = draft.consumer
    if draft.is_new or draft.claimed:
        verb = "claimed" if draft.claimed else "registered"
        yield audit.event(actor, "consumer.created", f"{verb} {consumer}, in an import", consumer=consumer)
    elif draft.is_edited:
        data = {**draft.changed, "added": draft.new_identities}
        yield audit.event(actor, "consumer.updated", f"changed {consumer}, in an import", consumer=consumer, data=data)
    for each in draft.widened.values():
        summary = f"subscribed {consumer} to {_extent(each)}"
        yield audit.event(actor, "subscription.saved", summary, consumer=consumer, contract=each.track.contract)


def _extent(subscription: Subscription) -> str:
    return f"{', '.join(subscription.fields) + ' in' if subscription.fields else 'all of'} {subscription.track}"
