"""Planning what to publish, with every refusal that can be foreseen, and then doing it."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import Any

from governance.cli import Undecided
from governance.cli.client import Answer
from governance.cli.gating.baselines import Survey
from governance.cli.gating.identity import with_former_id
from governance.cli.gating.outcomes import Outcome
from governance.cli.gating.remote import Remote, about
from governance.cli.gating.sources import Source
from governance.engine import formats
from governance.engine.changes import Diff, compare
from governance.engine.changes.verdict import Reason, Verdict
from governance.engine.formats.odcs.identity import parse_version, slugify


class Action(StrEnum):
    REGISTERED = "registered"
    PUBLISHED = "published"
    UNCHANGED = "unchanged"
    RETIRED = "retired"


@dataclass(frozen=True, slots=True)
class Plan:
    outcome: Outcome
    action: Action
    team: str = ""
    needs_review: bool = False
    done: bool = False

    def as_json(self) -> dict[str, str | None]:
        source = self.outcome.source
        return {
            "contract": source.slug,
            "version": source.contract.version,
            "action": self.action if self.done else None,
        }

    def warnings(self) -> list[str]:
        """That a contract was not registered is no longer news once it is."""
        if self.action is Action.REGISTERED:
            return list(map(str, self.outcome.source.contract.warnings))
        return list(self.outcome.verdict.diff.warnings)

    def sentence(self) -> str:
        source = self.outcome.source
        named = f"{source.slug} {source.contract.version}"
        return {
            Action.REGISTERED: f"Registered {named}, owned by {self.team}.",
            Action.PUBLISHED: f"Published {named}.",
            Action.UNCHANGED: f"{named} is {'not served' if self.outcome.deleted else 'already published'}.",
            Action.RETIRED: f"Retired {source.slug} v{source.major}.",
        }[self.action]


@dataclass(frozen=True)
class Publisher:
    remote: Remote
    team: str | None

    def plans(self, survey: Survey) -> list[Plan]:
        """Only publishing shows whether a browser contract's review is complete, so those go first."""
        plans = list(map(self._publication, survey.present))
        plans = [replace(plan, outcome=with_former_id(plan.outcome, survey, self.remote)) for plan in plans]
        plans += map(self._retirement, survey.deleted)
        reviewed = {plan.outcome.source.slug for plan in plans if plan.needs_review}
        _refuse_two_new_majors(plans)
        return sorted(plans, key=lambda plan: plan.outcome.source.slug not in reviewed)

    def overdue(self, deleted: list[Source], survey: Survey) -> list[Plan]:
        """Retirements that an earlier run should have made. One that is blocked is noted, and stops nothing."""
        plans = []
        for source in filter(self._is_still_served, deleted):
            plan = self._retirement(source)
            if plan.outcome.verdict.passed:
                plans.append(plan)
            else:
                cause = plan.outcome.verdict.reasons[0].message
                survey.notes.append(f"{source.slug} v{source.major} has no file, but is still served. {cause}")
        return plans

    def _is_still_served(self, source: Source) -> bool:
        """As it was when its file was deleted. One that has a later version is published from somewhere else."""
        contract = self.remote.contract(source)
        if contract is None or source.major not in contract["majors"] or not self._is_member(contract["team"]):
            return False
        versions = self.remote.client.results(f"contracts/{source.slug}/versions/")
        numbers = [parse_version(each["version"]) for each in versions]
        newest = max((each for each in numbers if each and each.major == source.major), default=None)
        return bool(newest and source.contract.semver and newest <= source.contract.semver)

    def carry_out(self, plan: Plan) -> Plan:
        source = plan.outcome.source
        if plan.action is not Action.UNCHANGED:
            with about(source):
                self.remote.client.post(*self._request(plan, source))
        return replace(plan, done=True)

    def _request(self, plan: Plan, source: Source) -> tuple[str, dict[str, Any]]:
        remote = self.remote
        if plan.action is Action.REGISTERED:
            return "contracts/", remote.document(source) | {"team": plan.team}
        if plan.action is Action.RETIRED:
            return f"contracts/{source.slug}/retire/", {"major": remote.served_major(source)}
        how = {"side_by_side": plan.outcome.side_by_side, "raised": remote.asked.raised}
        return f"contracts/{source.slug}/versions/", remote.document(source) | how

    def _publication(self, source: Source) -> Plan:
        contract, semver = self.remote.contract(source), source.contract.semver
        known = contract and semver
        same_number = self.remote.client.find(f"contracts/{source.slug}/versions/{semver}/") if known else None
        if same_number and _is_the_same(same_number, source):
            return Plan(Outcome(source, Verdict(Diff(), consumers_checked=True)), Action.UNCHANGED)
        outcome = self.remote.outcome(source)
        if contract is None:
            return Plan(outcome, Action.REGISTERED, self._team_for(source) if outcome.verdict.passed else "")
        self._require_member(contract["team"], source)
        if same_number:
            taken = f"Version {semver} is already published with other content. Give this one a new number."
            outcome = outcome.adding(reasons=[Reason("version", taken)])
        return Plan(outcome, Action.PUBLISHED, needs_review=contract["managed_in"] != "git")

    def _retirement(self, source: Source) -> Plan:
        contract = self.remote.contract(source)
        if contract is None or self.remote.served_major(source) is None:
            return Plan(self.remote.removal(source), Action.UNCHANGED)
        self._require_member(contract["team"], source)
        return Plan(self.remote.removal(source), Action.RETIRED)

    @cached_property
    def _me(self) -> Answer:
        return self.remote.client.get("me/")

    @cached_property
    def _teams(self) -> dict[str, str]:
        """Each team's slug, by that and by its name."""
        teams = self.remote.client.results("teams/", archived="false")
        return {slugify(team[key]): team["slug"] for key in ("name", "slug") for team in teams}

    def _team_for(self, source: Source) -> str:
        mine, named = self._me["teams"], self.team or source.contract.team
        team = self._teams.get(slugify(named))
        if self.team and not team:
            raise Undecided(f"The server has no team {self.team!r}. {self._choice()}")
        if not team and len(mine) != 1:
            unknown = f" The server has no team {named!r}." if named else ""
            raise Undecided(f"{source.slug} is new, so name its team with --team.{unknown} {self._choice()}")
        self._require_member(team or mine[0], source)
        return team or mine[0]

    def _choice(self) -> str:
        teams = sorted(set(self._teams.values()) if self._me["is_admin"] else self._me["teams"])
        return f"Choose from {', '.join(teams[:20])}." if teams else "Create or join a team first."

    def _is_member(self, team: str) -> bool:
        return bool(self._me["is_admin"] or team in self._me["teams"])

    def _require_member(self, team: str, source: Source) -> None:
        if not self._is_member(team):
            raise Undecided(f"Only {team} can publish {source.slug}, and this token's owner is not a member of it.")


def _is_the_same(version: Answer, source: Source) -> bool:
    """As it was published, or as it is served, with its deprecations marked as they stand today."""
    texts = {version["document"], version.get("served_document", version["document"])}
    return any(not compare(formats.load(text), source.contract).changes for text in texts)


def _refuse_two_new_majors(plans: list[Plan]) -> None:
    """A new contract in two majors would register the first, and then meet a gate that nobody has asked."""
    new = [plan.outcome.source for plan in plans if plan.action is Action.REGISTERED]
    for first, second in pairwise(new):
        if first.slug == second.slug:
            raise Undecided(f"{first.slug} is new, and is here in two majors. Publish {first.path} by itself first.")
