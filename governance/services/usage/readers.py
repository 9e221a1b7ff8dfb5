"""Matching the readers in logs to consumers: by query tag, then application name, then login."""

from collections.abc import Collection, Iterable

from governance.engine.usage.claims import Claim, Contest, Directory, Match, is_named
from governance.engine.usage.names import Names as Names
from governance.models import Binding, Consumer, FieldUse, Handover, Identity, Reader, Subscription
from governance.services.locks import lock_contracts
from governance.services.usage import contested_reads, kept_windows

Link = tuple[int, int]  # the ids of a reader and a consumer
LOCK = "readers"
"""Held while readers are created or matched, so that a new reader cannot miss a new identity."""


def _directory() -> Directory:
    live = Consumer.objects.filter(archived_at=None).order_by()
    claims = Identity.objects.filter(consumer__archived_at=None).order_by()
    accepted = Handover.objects.filter(state=Handover.State.ACCEPTED).values_list(*Contest._fields)
    rows = list(live.values_list("id", "slug", "team", "unclaimed"))
    return Directory(
        map(Claim._make, claims.values_list(*Claim._fields)),
        slugs={pk: slug for pk, slug, _, _ in rows},
        teams={pk: team for pk, _, team, unclaimed in rows if not unclaimed},
        accepted=set(map(Contest._make, accepted)),
    )


def reader_ids(wanted: Collection[Names]) -> dict[Names, int]:
    """Find or create readers. The caller holds `LOCK`."""
    prints = {names: names.clipped().fingerprint for names in wanted}
    known = dict(Reader.objects.filter(fingerprint__in=prints.values()).values_list("fingerprint", "id"))
    if new := {mark: names.clipped() for names, mark in prints.items() if mark not in known}:
        known |= _create(new)
    return {names: known[mark] for names, mark in prints.items()}


def _create(new: dict[str, Names]) -> dict[str, int]:
    directory = _directory()
    matches = {mark: directory.match(*names) for mark, names in new.items()}
    created = Reader.objects.bulk_create(
        Reader(fingerprint=mark, login=login, application=application, tags=sorted(tags), stray=matches[mark].stray)
        for mark, (login, application, tags) in new.items()
    )
    links = _links({reader.pk: matches[reader.fingerprint] for reader in created})
    first_seen = Consumer.objects.filter(pk__in={consumer for _, consumer in links}, readers=None)
    if subscribed := _subscribed_by(first_seen.values_list("id", flat=True)):
        lock_contracts(subscribed)  # they can now be quiet there
    _link(links)
    contested_reads.ask({contest for match in matches.values() for contest in match.contests})
    if any(match.loose for match in matches.values()):
        rematch()
    return {reader.fingerprint: reader.pk for reader in created}


def rematch() -> None:
    """Match every reader again, after identities changed. The caller holds `LOCK`."""
    directory, stored = _directory(), Reader.consumers.through.objects
    rows = list(Reader.objects.values_list("id", "stray", "login", "application", "tags"))
    matches = directory.match_all({row[0]: row[2:] for row in rows})
    flipped = {pk for pk, stray, *_ in rows if stray != matches[pk].stray}
    had = {(reader, consumer): pk for pk, reader, consumer in stored.values_list("id", "reader", "consumer")}
    due = _links(matches)
    lost, gained = had.keys() - due, due - had.keys()
    _lock_affected(lost | gained, flipped)
    kept_windows.keep_for_lost(lost)
    unregistered = (matches.keys() - {reader for reader, _ in had}) | {pk for pk, stray, *_ in rows if stray}
    kept_windows.keep_as_unregistered([pk for pk in unregistered if _is_held_by_name_alone(matches[pk])])
    stored.filter(pk__in=[had[link] for link in lost]).delete()
    _link(gained)
    Reader.objects.bulk_update([Reader(pk=pk, stray=matches[pk].stray) for pk in flipped], ["stray"], batch_size=500)
    contested_reads.settle({contest for match in matches.values() for contest in match.contests})


def _is_held_by_name_alone(match: Match) -> bool:
    return bool(match.consumers) and not (match.stray or match.has_own_login)


def only_login_with(kind: str, value: str) -> str:
    """The login under which this tag or application name was seen, in lower case. Blank unless there is just one."""
    logins = set()
    for login, application, tags in Reader.objects.values_list("login", "application", "tags"):
        if is_named(value, tags if kind == Identity.Kind.TAG else [application]):
            logins.add(login.lower())
    return logins.pop() if len(logins) == 1 else ""


def contracts_read_by(readers: Iterable[int]) -> set[int]:
    """With those on whose sources they were seen replicating, or running what could not be understood."""
    used = FieldUse.objects.filter(reader__in=readers).values_list("track__contract", flat=True)
    sighted = Binding.objects.filter(source__batches__sightings__reader__in=readers).values_list("contract", flat=True)
    return {*used.order_by().distinct(), *sighted.order_by().distinct()}


def _lock_affected(changed: set[Link], more_readers: set[int]) -> None:
    read = contracts_read_by({reader for reader, _ in changed} | more_readers)
    lock_contracts(read | _subscribed_by({consumer for _, consumer in changed}))


def _subscribed_by(consumers: Iterable[int]) -> set[int]:
    live = Subscription.objects.filter(consumer__in=consumers, ended_at=None).order_by()
    return set(live.values_list("track__contract", flat=True))


def _links(matches: dict[int, Match]) -> set[Link]:
    return {(reader, consumer) for reader, match in matches.items() for consumer in match.consumers}


def _link(pairs: Iterable[Link]) -> None:
    link = Reader.consumers.through
    link.objects.bulk_create(link(reader_id=reader_id, consumer_id=consumer_id) for reader_id, consumer_id in pairs)
