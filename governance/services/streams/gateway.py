"""What the registry gateway lets through. Each function returns if the request may be forwarded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.conf import settings

from governance.connectors.streams.registry import Registry, RegistryDown
from governance.engine import contract as engine
from governance.engine.changes import Diff, Grade
from governance.engine.changes.verdict import Announcements, Verdict
from governance.engine.errors import InputError
from governance.engine.formats import registered
from governance.engine.gate import subjects as rules
from governance.engine.gate.schemas import SchemaCheck
from governance.engine.usage.topics import Subject
from governance.models import Track, User
from governance.services.deprecations import assessments
from governance.services.errors import Refused
from governance.services.reports import scorecard
from governance.services.streams import subjects
from governance.services.usage.dependents import audience

MOST_REASONS = 20

_load = lru_cache(maxsize=64)(registered.load)  # every producer of a topic sends the same schema when it starts


@dataclass(frozen=True)
class _Governed:
    names: list[Subject]  # the subject, and whatever it is an alias of
    tracks: list[Track]


def registry() -> Registry:
    return _registry(settings.FOREWARN_REGISTRY_URL, settings.FOREWARN_REGISTRY_TOKEN)


@lru_cache(maxsize=1)
def _registry(url: str, token: str) -> Registry:
    try:
        return Registry(url, token)
    except InputError as error:
        raise RegistryDown(f"FOREWARN_REGISTRY_URL cannot be used. {error}") from None


def admit_schema(subject: Subject, body: Mapping[str, Any], *, normalize: bool, actor: User | None) -> None:
    """A refusal counts on the scorecard once for each schema. A dry run has no actor, and does not count."""
    governed = _governed(subject)
    if not governed.tracks:
        return
    schema = registry().resolved(body, governed.names[-1].context)
    broken = _broken(governed, _load(schema))
    if broken and registry().holds(governed.names, body, normalize=normalize):
        broken = [(track, check) for track, check in broken if _lacks_what_is_required(check)]
    if not broken:
        return
    sentences, reasons = [], []
    for track, check in broken:
        own = _reasons(track, check)
        if actor:
            text = " ".join([str(subject), schema.text, *(each.text for each in schema.references)])
            scorecard.note_blocked_text(track.contract, text, track.current.number, own, actor=actor)
        sentences += [f"This schema breaks the contract {track.contract} {track.current}.", *own, _see(track)]
        reasons += [*own, _see(track)]
    raise Refused(" ".join(sentences), reasons)


def admit_copy(subject: Subject, version: str, *, actor: User) -> None:
    """Editing a version's tags registers that version's schema again, as the newest."""
    if _governed(subject).tracks:
        body = registry().version(subject, version)
        if body is None:
            raise InputError(f"{subject} has no version {version}.")
        admit_schema(subject, body, normalize=False, actor=actor)


def admit_deletion(subject: Subject) -> None:
    for track in _governed(subject).tracks:
        message = f"{subject} is under the contract {track.contract}, and its readers need every version."
        raise Refused(f"{message} Retire the contract first. {_see(track)}")


def admit_alias(subject: Subject) -> None:
    """The subject that it would stand for could then be changed under its own name, with no check."""
    for track in _binding(subjects.governing([subject], subjects.index())):
        message = f"{subject} is under the contract {track.contract}, so it cannot become an alias."
        raise Refused(f"{message} Name the other subject in the table's custom property subject. {_see(track)}")


def _governed(subject: Subject) -> _Governed:
    known = subjects.index()
    names = registry().with_aliases(subject) if known else [subject]
    return _Governed(names, _binding(subjects.governing(names, known)))


def _binding(tracks: Sequence[Track]) -> list[Track]:
    return [track for track in tracks if not track.current.parsed.is_draft]


def _broken(governed: _Governed, schema: engine.Contract) -> list[tuple[Track, SchemaCheck]]:
    found = []
    for track in governed.tracks:
        check = rules.check(rules.governed(track.current.parsed, governed.names), schema)
        if any(each.grade is Grade.BREAKING for each in check.shortfalls):
            found.append((track, check))
    return found


def _lacks_what_is_required(check: SchemaCheck) -> bool:
    return any(rules.lacks_what_is_required(check.contract, each) for each in check.shortfalls)


def _reasons(track: Track, check: SchemaCheck) -> list[str]:
    announced = [each for each in assessments.open_in([track.contract_id]) if each.track_id == track.pk]
    assessed = assessments.assess_all(announced) if announced else []
    members, users = audience(track), {}
    for change in check.shortfalls[:MOST_REASONS]:
        users[change.path] = tuple(member.name for member in members if member.depends_on(change.path))
    verdict = check.applied(Verdict(Diff()), Announcements(each.as_announcement() for each in assessed), users, False)
    reasons = [reason.message for reason in verdict.reasons]
    if len(reasons) > MOST_REASONS:
        reasons[MOST_REASONS:] = [f"There are {len(reasons) - MOST_REASONS:,} more reasons."]
    return [*reasons, *rules.remarks(check)]


def _see(track: Track) -> str:
    return f"See {settings.FOREWARN_URL}{track.contract.get_absolute_url()}"
