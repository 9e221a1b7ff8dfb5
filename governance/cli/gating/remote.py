"""Asking the server's gate, and turning its answers back into the engine's verdicts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from governance.cli import Undecided
from governance.cli.client import Answer, Client, ServerError
from governance.cli.gating.outcomes import Asked, Outcome
from governance.cli.gating.sources import Reader, Source, shown
from governance.engine import formats
from governance.engine.changes import Bump, Change, Diff, Grade, Side
from governance.engine.changes.verdict import Announcement, Reason, Verdict
from governance.engine.contract import Contract
from governance.engine.errors import InputError
from governance.engine.paths import FieldPath, format_path, parse_path

_NO_VERSION = (
    "This format has no version, so the server reads each edition as 1.0.0. Keep the contract as ODCS "
    "(forewarn convert), and hold this file against it with --schema."
)
_MOST_LOOKUPS = 10


@dataclass(frozen=True, slots=True)
class Remote:
    client: Client
    reader: Reader
    asked: Asked

    def outcome(self, source: Source) -> Outcome:
        contract = self.contract(source) if self.asked.side_by_side else None
        side_by_side = bool(contract and source.major > max(contract["majors"], default=0))
        asked = {"strict": self.asked.strict, "side_by_side": side_by_side, "raised": self.asked.raised}
        with about(source):
            answer = self.client.post("checks/", self.document(source) | asked)
        outcome = Outcome(source, _verdict(answer), is_new=not answer["registered"], side_by_side=side_by_side)
        if not source.is_schema:
            return outcome
        unversioned = [_NO_VERSION] * bool(outcome.verdict.diff.changes)
        return outcome.adding(warnings=[*map(str, source.contract.warnings), *unversioned])

    def removal(self, source: Source) -> Outcome:
        """The verdict on a deleted file."""
        major = self.served_major(source)
        if major is None:
            note = f"{source.slug} v{source.major} was deleted, and the server does not serve it."
            return Outcome(source, Verdict(Diff(warnings=(note,)), consumers_checked=True), deleted=True)
        answer = self.client.post(f"contracts/{source.slug}/check-removal/", {"major": major})
        return Outcome(source, _verdict(answer), deleted=True)

    def contract(self, source: Source) -> Answer | None:
        return self.client.find(f"contracts/{source.slug}/")

    def served_major(self, source: Source) -> int | None:
        """The major that a file stands for: its own or, if that was never published, the one that it continues."""
        contract = self.contract(source)
        majors = contract["majors"] if contract else []
        if source.major in majors:
            return source.major
        return max(majors) if contract and majors and int(contract["version"].split(".")[0]) < source.major else None

    def newest(self, source: Source) -> Contract:
        """The newest version that is published."""
        return formats.load(self.client.get(f"contracts/{source.slug}/")["document"])

    def document(self, source: Source) -> dict[str, Any]:
        """The author's own text, unless it means something else away from its file's name and neighbours."""
        contract, dialect = source.contract, self.reader.dialect
        with suppress(InputError):
            if formats.load(source.text, format=contract.format, dialect=dialect) == contract:
                return {"document": source.text, "format": contract.format} | ({"dialect": dialect} if dialect else {})
        return {"document": formats.to_odcs(replace(contract, document={"id": contract.slug, **contract.document}))}

    def announcements(self, source: Source) -> list[Announcement]:
        major = self.served_major(source)
        rows = self.client.results("deprecations/", contract=source.slug, state="open") if major is not None else []
        return [
            Announcement(
                path=_path(row["field"]), sunset=date.fromisoformat(row["sunset"]), blockers=(*row["blockers"],)
            )
            for row in rows
            if row["major"] == major and not row["change_message"]
        ]

    def users(self, source: Source, paths: Sequence[FieldPath]) -> dict[FieldPath, tuple[str, ...]]:
        """Who depends on each path: those whom the gate names when asked about removing it."""
        from governance.engine import editing

        users: dict[FieldPath, tuple[str, ...]] = {}
        for path in paths[:_MOST_LOOKUPS]:
            with suppress(InputError):
                text = editing.remove_field(formats.to_odcs(source.contract), path)
                verdict = _verdict(self.client.post("checks/", {"document": text}))
                removals = [each for each in verdict.diff.changes if each.path == path]
                users[path] = tuple(sorted({name for each in removals for name in verdict.affected[each.key]}))
        return users


@contextmanager
def about(source: Source) -> Iterator[None]:
    """The server knows nothing of files, so its refusal is given the file's name here."""
    try:
        yield
    except ServerError as error:
        if error.status == 401:
            raise
        raise ServerError(f"{shown(source.path)}: {error.detail}", error.status, error.reasons) from None


def _verdict(answer: Answer) -> Verdict:
    try:
        changes = tuple(map(_change, answer["changes"]))
        affected = {ours.key: (*theirs["consumers"],) for ours, theirs in zip(changes, answer["changes"], strict=True)}
        reasons = _reasons(answer, changes)
    except (TypeError, ValueError, AttributeError) as error:
        raise Undecided(f"The server's verdict could not be read ({error}). Is this command out of date?") from None
    if answer["verdict"] != ("blocked" if reasons else "pass"):
        raise Undecided(f"The server's verdict, {answer['verdict']!r}, does not agree with its reasons.")
    checked = answer.get("consumers_checked") is True
    return Verdict(Diff(changes, (*answer["warnings"],)), reasons, affected, consumers_checked=checked)


def _change(row: Answer) -> Change:
    return Change(
        rule=row["rule"],
        path=_path(row["path"]),
        grade=Grade(row["grade"]),
        bump=Bump(row["bump"]),
        hurts=tuple(map(Side, row["hurts"])),
        message=row["message"],
        remedy=row["remedy"],
        detail=row["key"].removeprefix(f"{row['rule']}|{format_path(_path(row['path']))}|"),
        likely_new_path=_path(row.get("likely_new_path") or "") or None,
        line=row["line"],
    )


def _reasons(answer: Answer, changes: Sequence[Change]) -> tuple[Reason, ...]:
    by_key = {change.key: change for change in changes}
    detailed = {
        each["message"]: Reason(each["code"], each["message"], by_key.get(each["change"]))
        for each in answer.get("reason_details", ())
    }
    return tuple(detailed.get(text) or Reason("gate", text) for text in answer["reasons"])


def _path(text: str) -> FieldPath:
    return parse_path(text) if text else ()
