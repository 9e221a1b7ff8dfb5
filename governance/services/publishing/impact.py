"""What a proposal's changes do to the people who depend on its contract. Nothing here writes."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils import timezone

from governance.engine import compatibility_view
from governance.engine.changes.result import Change, Diff, Grade
from governance.engine.changes.verdict import Verdict
from governance.engine.paths import format_path, parse_path
from governance.models import Comment, Proposal, Version
from governance.services.publishing import drafting, objections, rivals, rollout
from governance.services.usage import downstream
from governance.services.usage.dependents import Member, audience
from governance.services.usage.downstream import Route, Subject


@dataclass(frozen=True)
class Effect:
    member: Member
    changes: list[Change]  # the risky and breaking ones that reach it, worst first
    vote: Comment | None  # its latest word on the present changes

    @property
    def grade(self) -> Grade:
        return self.changes[0].grade if self.changes else Grade.NONE


@dataclass(frozen=True)
class Impact:
    proposal: Proposal
    diff: Diff
    effects: list[Effect]  # one for every consumer and unregistered login, reached or not
    has_logs: bool
    verdict: Verdict | None  # None where the proposal is closed, or clashes with a newer version or a rival
    clashes: list[rivals.Clash]
    obstacles: list[str]  # what else blocks it, that no review or notice would cure

    @property
    def is_stuck(self) -> bool:
        return bool(self.proposal.conflicts or self.clashes or self.obstacles)

    @property
    def reached(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.changes]

    @property
    def broken(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.grade is Grade.BREAKING]

    @cached_property
    def downstream(self) -> list[Route]:
        """Who uses what is derived from a field that it breaks."""
        track, now = self.proposal.base.track, timezone.now()
        paths = list(dict.fromkeys(change.path for change in self.diff.changes if change.needs_notice))
        reaches = downstream.reaches([Subject(track, path, now) for path in paths])
        return [route for reach in reaches for route in reach.listed]

    @property
    def needs_notice(self) -> bool:
        return not self.proposal.base.parsed.is_draft and any(change.needs_notice for change in self.diff.changes)

    @property
    def is_announced(self) -> bool:
        return bool(
            self.needs_notice and self.verdict and not self.verdict.unannounced and not self.proposal.side_by_side
        )

    @property
    def is_served(self) -> bool:
        reasons = self.verdict.reasons if self.verdict else ()
        return self.is_announced and all(reason.code != "not-ready" for reason in reasons)

    @property
    def notice_days(self) -> int:
        return max(self.proposal.notice_days or 0, self.proposal.base.parsed.policy.notice_days)

    def changes(self) -> list[dict[str, Any]]:
        """As the gate gives them, with their replacements."""
        users = defaultdict(list)
        for effect in self.reached:
            for change in effect.member.as_dependent().reached_by(self.diff):
                users[change.key].append(effect.member.label)
        return [self._described(change, users[change.key]) for change in self.diff.changes]

    def _described(self, change: Change, users: list[str]) -> dict[str, Any]:
        named = self.proposal.replacements.get(format_path(change.path), []) if change.removes else []
        return change.as_json() | {
            "consumers": users,
            "replacements": [] if change.new_path and named == [format_path(change.new_path)] else named,
            "removes": change.removes,
        }


def of(proposal: Proposal, diff: Diff | None = None) -> Impact:
    """The proposal need not be saved."""
    diff = diff or drafting.diff_of(proposal)
    votes = _votes(proposal) if proposal.pk else {}
    effects = [
        Effect(
            member,
            member.as_dependent().reached_by(diff, side_by_side=proposal.side_by_side),
            votes.get(member.consumer.pk) if member.consumer else None,
        )
        for member in audience(proposal.base.track)
    ]
    has_logs = proposal.contract.bindings.filter(unbound_at=None).exists()
    clashes = rivals.clashes(proposal, diff) if proposal.is_open else []
    if clashes or proposal.conflicts or not (diff.changes and proposal.is_open):
        return Impact(proposal, diff, effects, has_logs, None, clashes, [])
    verdict = rollout.verdict_on(proposal)
    return Impact(proposal, diff, effects, has_logs, verdict, [], rollout.obstacles(proposal, verdict))


def _votes(proposal: Proposal) -> dict[int | None, Comment]:
    """An edit asks everyone again, but an objection stands until it is answered."""
    present = proposal.comments.filter(kind__in=Comment.VOTES, revision=proposal.revision)
    return {vote.consumer_id: vote for vote in (*present, *objections.blocking(proposal))}


def shipped_first(proposal: Proposal) -> Version | None:
    """The version that has brought the proposal's replacements since it was opened."""
    wanted = {path for those in proposal.replacements.values() for path in those}
    since = proposal.base.track.versions.filter(published_at__gte=proposal.created_at, major=proposal.base.major)
    for version in since.defer("document", "source").reverse() if wanted else ():
        if any(change["path"] in wanted and change["rule"].endswith("added") for change in version.changes):
            return version
    return None


def view_sql(proposal: Proposal, diff: Diff) -> str | None:
    """The compatibility view. A split has no single column to stand in for the old one."""
    renames = {parse_path(old): parse_path(new[0]) for old, new in proposal.replacements.items() if len(new) == 1}
    old, new = proposal.base.parsed, proposal.parsed
    return compatibility_view.sql(old, new, diff, side_by_side=proposal.side_by_side, renames=renames)
