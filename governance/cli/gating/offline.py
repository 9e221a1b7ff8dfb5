"""Asking the gate with no server. The notice is what the baseline says, as far as git bears it out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from governance.cli.environment import setting
from governance.cli.gating.baselines import Step, Survey
from governance.cli.gating.history import History
from governance.cli.gating.outcomes import Asked, Outcome
from governance.cli.gating.sources import Source
from governance.engine import gate
from governance.engine.changes.verdict import Announcement, Announcements, Reason, Verdict
from governance.engine.files.moments import find_zone

NO_HISTORY = "A sunset in the baseline was taken on trust: only git:REF or a server can show when it was set."
NO_VERSION = "The version bump was not checked: this format has no version."
_ONLY_NOW = "only this change announces it, so merge the announcement first, and wait for its sunset"


@dataclass(frozen=True, slots=True)
class Offline:
    asked: Asked
    today: date
    history: History | None
    earlier: Sequence[Source]

    @classmethod
    def of(cls, survey: Survey, asked: Asked) -> "Offline":
        zone = find_zone(setting("FOREWARN_TIME_ZONE") or "UTC")
        history = History(survey.snapshot, zone) if survey.snapshot else None
        return cls(asked, datetime.now(zone).date(), history, survey.earlier)

    def outcome(self, step: Step) -> Outcome:
        old, new, source = step.old, step.new, step.new or step.old
        assert source
        known = gate.written_announcements(old.contract, today=self.today) if old else []
        verdict = self._judge(step, known)
        by_subject = Announcements(known)
        used = {each for change in verdict.diff.changes if change.needs_notice for each in by_subject.excusing(change)}
        checked = [self._verified(old, each) if each in used else each for each in known] if old else []
        if new and any(reason.code == "backdated" for reason in verdict.reasons):
            checked += self._committed_in_time(new, by_subject)
        verdict = verdict if checked == known else self._judge(step, checked)
        if old and new and not source.is_schema:
            verdict = replace(verdict, reasons=tuple(self._with_how(each, old) for each in verdict.reasons))
        outcome = Outcome(source, verdict, deleted=new is None, is_new=old is None, side_by_side=self._beside(step))
        notes = [gate.NOT_CHECKED, *[NO_HISTORY] * bool(used and not self.history)]
        notes += [] if old else [f"{source.slug} is not in the baseline, so it was checked as a new contract."]
        return _unversioned(outcome).adding(warnings=notes)

    def announcements(self, step: Step) -> list[Announcement]:
        """What the contract will have announced once this change is in, and whether each may take effect now."""
        served = gate.written_announcements(step.old.contract, today=self.today) if step.old else []
        written = gate.written_announcements(step.new.contract, today=self.today) if step.new else []
        served = [each for each in served if not each.change_key]
        paths = {each.path for each in served}
        later = [each for each in written if each.path not in paths and not each.change_key]
        return served + [replace(each, blockers=each.blockers or (_ONLY_NOW,)) if step.old else each for each in later]

    def _judge(self, step: Step, announcements: list[Announcement]) -> Verdict:
        old, new, asked = step.old, step.new, self.asked
        return gate.judge(
            old.contract if old else None,
            new.contract if new else None,
            today=self.today,
            announcements=announcements,
            other_majors=self._other_majors(old) if old else (),
            raised=asked.raised,
            strict=asked.strict,
            side_by_side=self._beside(step),
        )

    def _other_majors(self, old: Source) -> list[gate.Major]:
        """The baseline's other files of this contract stand for what a server would serve."""
        others = [each for each in self.earlier if each.slug == old.slug and each.major != old.major]
        versioned = [each for each in others if not each.is_schema]
        return [
            gate.Major(each.major, None if each.contract.status == "retired" else each.contract) for each in versioned
        ]

    def _with_how(self, reason: Reason, old: Source) -> Reason:
        """With no server to press Deprecate on, the notice is written in the contract."""
        if reason.code != "unannounced" or not reason.change:
            return reason
        day = self.today + timedelta(days=old.contract.policy.notice_days)
        if reason.change.removes and reason.change.path:
            how = f"it marked deprecated: true, with the custom property sunset: {day}"
        else:
            entry = json.dumps({"change": reason.change.key, "sunset": str(day)}, ensure_ascii=False)
            how = f"{entry} in the contract's custom property plannedChanges"
        return replace(reason, message=f"{reason.message} With no server, first merge {how} (or a later date).")

    def _beside(self, step: Step) -> bool:
        return bool(self.asked.side_by_side and step.old and step.new and step.new.major > step.old.major)

    def _verified(self, old: Source, announcement: Announcement) -> Announcement:
        return self.history.verified(old, announcement) if self.history else announcement

    def _committed_in_time(self, new: Source, known: Announcements) -> Iterator[Announcement]:
        """A branch's sunset is judged from its commit, so that review time does not turn it red. It excuses nothing."""
        for each in gate.written_announcements(new.contract, today=self.today):
            if self.history and not known.cover(each) and self.history.set_in_time(new, each):
                yield replace(each, blockers=(_ONLY_NOW,), replacements=())


def _unversioned(outcome: Outcome) -> Outcome:
    """Nobody can bump the version of a SQL or Avro file, so demanding it would block every change."""
    reasons: tuple[Reason, ...] = tuple(each for each in outcome.verdict.reasons if each.code != "version")
    if not outcome.source.is_schema or reasons == outcome.verdict.reasons:
        return outcome
    return replace(outcome, verdict=replace(outcome.verdict, reasons=reasons)).adding(warnings=[NO_VERSION])
