"""With no server, git is the only witness of when a sunset was announced."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta, tzinfo

from governance.cli.gating.git import DEEPEN, Commit
from governance.cli.gating.snapshots import Snapshot
from governance.cli.gating.sources import Source
from governance.engine.changes.verdict import Announcement
from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.gate import written_announcements
from governance.engine.paths import format_path
from governance.engine.timeline import written


@dataclass(frozen=True, slots=True)
class Origin:
    """The commit since which a contract has said, without a break, that something ends by its sunset."""

    commit: str
    day: date
    notice_days: int
    certain: bool  # a shallow clone shows only that it was said no later than this

    @property
    def earliest_sunset(self) -> date:
        return self.day + timedelta(days=min(self.notice_days, (date.max - self.day).days))


@dataclass(frozen=True, slots=True)
class Revision:
    commit: Commit
    source: Source


@dataclass(slots=True)
class History:
    snapshot: Snapshot
    zone: tzinfo
    _parents: dict[tuple[str, str, int], list[Revision]] = field(default_factory=dict)

    def verified(self, base: Source, announcement: Announcement) -> Announcement:
        """An announcement in the baseline, blocked if it was backdated."""
        origin = self._origin(self._revision(self.snapshot.commit, base), announcement)
        if announcement.sunset >= origin.earliest_sunset or (announcement.blockers and not origin.certain):
            return announcement
        _require_certain(origin, base, announcement)
        blocker = (
            f"its sunset, {written(announcement.sunset)}, is backdated: commit {origin.commit[:8]} set it on "
            f"{written(origin.day)}, which is less than {origin.notice_days} days' notice. Keep it for now, and "
            f"merge a sunset of {written(origin.earliest_sunset)} or later"
        )
        return replace(announcement, blockers=(blocker,))

    def set_in_time(self, new: Source, announcement: Announcement) -> bool:
        """Whether a sunset that the baseline lacks was committed with the whole notice period ahead of it."""
        head = self.snapshot.repository.head()
        committed = self._versions(head, new) if head else []
        revision = next((each for each in committed if _says(each.source.contract, announcement)), None)
        if revision is None:
            return False
        origin = self._origin(revision, announcement)
        if announcement.sunset < origin.earliest_sunset:
            _require_certain(origin, new, announcement)
        return announcement.sunset >= origin.earliest_sunset

    def _origin(self, revision: Revision, announcement: Announcement) -> Origin:
        while True:
            parents = self._before(revision)
            earlier = next((each for each in parents if _says(each.source.contract, announcement)), None)
            if earlier is None:
                break
            revision = earlier
        # The policy that was in force judges it, or one commit could shorten the notice and use that at once.
        days = max(each.source.contract.policy.notice_days for each in parents or [revision])
        commit, repository = revision.commit, self.snapshot.repository
        return Origin(commit.id, commit.at.astimezone(self.zone).date(), days, not repository.is_cut_off(commit))

    def _before(self, revision: Revision) -> list[Revision]:
        commit, source = revision.commit, revision.source
        key = (commit.id, source.slug, source.major)
        if key not in self._parents:
            self._parents[key] = [each for at in commit.parents for each in self._versions(at, source, commit.id)]
        return self._parents[key]

    def _versions(self, commit: str, source: Source, later: str = "") -> list[Revision]:
        """The contract at a commit: in the same file, or else in one that differs in `later` or the working tree."""
        repository = self.snapshot.repository
        snapshot = replace(self.snapshot, commit=commit, label=commit[:8])
        try:
            found = [each for each in snapshot.at(repository.name_of(source.path)) if each.slug == source.slug]
            found = found or snapshot.among(repository.changed(commit, later), [source.slug])
        except InputError:
            return []  # a version that cannot be read announced nothing
        return [self._revision(commit, each) for each in _same_line(found, source)]

    def _revision(self, commit: str, source: Source) -> Revision:
        repository = self.snapshot.repository
        return Revision(repository.last_change(commit, repository.name_of(source.path)), source)


def _same_line(found: list[Source], source: Source) -> Iterator[Source]:
    return (each for each in found if each.is_schema == source.is_schema and each.major <= source.major)


def _says(contract: Contract, announcement: Announcement) -> bool:
    said = [] if contract.is_draft else written_announcements(contract, today=date.min)
    return any(each.covers(announcement) for each in said)


def _require_certain(origin: Origin, source: Source, announcement: Announcement) -> None:
    if not origin.certain:
        subject = announcement.change_key or format_path(announcement.path) or source.slug
        message = f"This clone is too shallow to show when the sunset of {subject} was set. {DEEPEN}"
        raise InputError(message, file=source.contract.file)
