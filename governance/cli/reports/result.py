"""What every report is made from."""

from dataclasses import dataclass

from governance.engine.changes.result import Bump, Change, Diff, Grade
from governance.engine.changes.verdict import Reason, Verdict


@dataclass(frozen=True, slots=True)
class Result:
    """One file's changes and, if it went through the gate, its verdict."""

    file: str
    slug: str
    outcome: Diff | Verdict
    link: str = ""  # its proposal or its page
    server: str = ""  # where the rule reference is served

    @property
    def diff(self) -> Diff:
        return self.outcome.diff if isinstance(self.outcome, Verdict) else self.outcome

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return self.outcome.reasons if isinstance(self.outcome, Verdict) else ()

    @property
    def failed(self) -> bool:
        return bool(self.reasons) if isinstance(self.outcome, Verdict) else self.diff.grade is Grade.BREAKING

    def rule_link(self, rule: str) -> str:
        return f"{self.server}/rules/#{rule}" if self.server else f"docs/rules.md#{rule}"

    def fails_on(self, change: Change) -> bool:
        """Whether a change is itself the failure. At the gate only reasons are: a break may have served its notice."""
        return isinstance(self.outcome, Diff) and change.grade is Grade.BREAKING

    def hurt_by(self, change: Change) -> str:
        names = self.outcome.affected.get(change.key, ()) if isinstance(self.outcome, Verdict) else ()
        return " and ".join(change.hurts) + (f" ({', '.join(names)})" if names else "")

    def advice(self, change: Change) -> str:
        hurt = self.hurt_by(change).strip()
        return " ".join(filter(None, (change.hint, hurt and f"Hurts {hurt}.", change.remedy)))

    def explain(self, change: Change) -> str:
        return f"{change.message} {self.advice(change)}".strip()

    def place(self, change: Change | None) -> tuple[str, int | None]:
        """The file and line at which a finding points."""
        if change is None:
            return self.file, None
        return change.file or self.file, change.line

    @property
    def summary(self) -> str:
        count = len(self.diff.changes)
        needs = "no new version" if self.diff.bump is Bump.NONE else f"a {self.diff.bump} version"
        found = f"{count} change{'s' * (count != 1)}, {self.diff.grade}, needing {needs}"
        verdict = ("blocked; " if self.failed else "passed; ") if isinstance(self.outcome, Verdict) else ""
        return f"{self.slug}: {verdict}{found if count else 'no changes'}."


def one_line(text: str) -> str:
    """A contract's own text must not start a line or move the cursor, since CI runners and terminals obey both."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
