"""Registering many contracts. Each file stands alone, and none can change a contract that exists."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from governance.engine.errors import Severity
from governance.engine.formats.detection import CONTRACT_SUFFIXES
from governance.engine.formats.uploaded import File
from governance.models import Contract, Team, User
from governance.services import documents
from governance.services.accounts import teams
from governance.services.contracts import gate, intake
from governance.services.contracts import registry as contracts
from governance.services.documents import Document
from governance.services.errors import Invalid, Refused, ServiceError
from governance.services.importing.names import Names
from governance.services.importing.report import Report, Result, Row
from governance.services.permissions import acts_for, require_member

MOST_WARNINGS = 5


def run(
    files: Iterable[File],
    *,
    actor: User,
    team: Team | None = None,
    owner: User | None = None,
    managed_in: str = Contract.Managed.GIT,
    dialect: str = "",
    dry_run: bool = False,
) -> Report:
    """`team` and `owner` stand in where a document names none that is known here."""
    importer = _Importer(actor, team, owner, managed_in, dialect, dry_run)
    rows = [importer.row(file) for file in files]
    return Report(rows, importer.notes())


class _Importer:
    def __init__(
        self, actor: User, team: Team | None, owner: User | None, managed_in: str, dialect: str, dry_run: bool
    ) -> None:
        self.actor, self.team, self.owner = actor, team, owner or actor
        self.managed_in, self.dialect, self.dry_run = managed_in, dialect or None, dry_run
        self.teams = Names(teams.live())
        self.people = list(User.objects.filter(is_active=True))
        self.seen: dict[str, tuple[str, str]] = {}  # each new contract's file and text
        self.unknown_teams: set[str] = set()  # named by contracts that went to the default team

    def row(self, file: File) -> Row:
        row = Row(file=file.name, result=Result.ERROR)
        if file.error:
            return replace(row, line=file.line, message=file.error)
        if file.text is None:
            return replace(row, result=Result.SKIPPED, message=f"It does not end in {', '.join(CONTRACT_SUFFIXES)}.")
        try:
            document = documents.read(file.text, file=file.name, dialect=self.dialect)
            row = replace(row, slug=document.parsed.slug)
            return self._known(row, document) or self._register(row, document)
        except ServiceError as error:
            return _failed(row, error)

    def notes(self) -> list[str]:
        if not self.unknown_teams:
            return []
        names = ", ".join(map(repr, sorted(self.unknown_teams)))[:500]
        return [f"Contracts that name a team that does not exist go to the default team, {self.team}: {names}."]

    def _known(self, row: Row, document: Document) -> Row | None:
        if row.slug in self.seen:
            first, text = self.seen[row.slug]
            if text != document.text:
                raise Refused(f"{first} is also {row.slug}. Import one, and publish the other as its next version.")
            return replace(row, result=Result.UNCHANGED, message=f"The same as {first}.")
        if (contract := Contract.objects.filter(slug=row.slug).select_related("team").first()) is None:
            return None
        version = gate.published_as(contract, document)
        if not (version and gate.says_the_same(version, document)):
            advice = "An import never changes a contract: propose the change, or use forewarn publish."
            raise Refused(f"{contract} is already registered, by {contract.team}, and this file differs. {advice}")
        return replace(row, result=Result.UNCHANGED, team=contract.team.name, message=f"{version} is registered.")

    def _register(self, row: Row, document: Document) -> Row:
        team, team_notes = self._team(document)
        require_member(self.actor, team)
        owner, owner_notes = self._owner(document, team)
        if self.dry_run:
            contracts.vet(team=team, document=document, owner=owner)
        else:
            contracts.register(actor=self.actor, team=team, document=document, owner=owner, managed_in=self.managed_in)
        self.seen[row.slug] = (row.file, document.text)
        count = sum(1 for _ in document.parsed.walk())
        message = f"Version {document.semver}, with {count:,} field{'s' * (count != 1)}. Its owner is {owner}."
        warnings = [*team_notes, *owner_notes, *_deprecated(document), *_warnings(document)]
        return replace(row, result=Result.NEW, team=team.name, message=message, warnings=warnings)

    def _team(self, document: Document) -> tuple[Team, list[str]]:
        """The short forms, and many hand-written files, give the team as the owner."""
        named = document.parsed.team
        if found := self.teams.find(named):
            return found, []
        for name in () if named else document.parsed.owners:
            with suppress(Invalid):
                if found := self.teams.find(name):
                    return found, []
        self._require_no_misspelling([named] if named else self._unknown_owners(document))
        unknown = f"There is no team {named[:100]!r}." if named else "It names no team."
        if self.team is None:
            raise Invalid(f"{unknown} Choose a default team.")
        if named:
            self.unknown_teams.add(named[:100])
            return self.team, [f"{unknown} It goes to {self.team}."]
        strangers = self._unknown_owners(document)[:1]
        self.unknown_teams.update(name[:100] for name in strangers)
        return self.team, [f"No team or person is called {name[:100]!r}. It goes to {self.team}." for name in strangers]

    def _unknown_owners(self, document: Document) -> list[str]:
        people = {each.name.lower() for each in self.people}
        return [name for name in document.parsed.owners if "@" not in name and name.lower() not in people]

    def _require_no_misspelling(self, names: list[str]) -> None:
        """The default team is for teams that Forewarn does not know, and not for a slip in the name of one it does."""
        for name in names:
            if meant := self.teams.nearest(name):
                raise Invalid(f"There is no team {name[:100]!r}. Correct it if it means {meant}, or create that team.")

    def _owner(self, document: Document, team: Team) -> tuple[User, list[str]]:
        for name in document.parsed.owners:
            alike = [each for each in self.people if name.lower() in (each.email.lower(), each.name.lower())]
            if len(fit := [each for each in alike if acts_for(each, team.pk)]) == 1:
                return fit[0], []
        owner = self.owner if acts_for(self.owner, team.pk) else self.actor
        passed = [name for name in document.parsed.owners if "@" in name] or [self.owner.email] * (owner != self.owner)
        return owner, [f"{name[:100]} is not a member of {team}, so cannot be its owner." for name in passed[:1]]


def _deprecated(document: Document) -> list[str]:
    marked = [each.name for each in (*document.parsed.tables, *document.parsed.walk()) if each.deprecated]
    return [f"Marked as deprecated, so the notice period starts: {', '.join(marked)[:300]}."] if marked else []


def _warnings(document: Document) -> list[str]:
    """Without the one about a missing owner, whom the import has just named."""
    found = [each for each in intake.problems(document) if each.severity is Severity.WARNING]
    lines = [str(replace(each, file="")) for each in found if "owner" not in each.code]
    left_out = len(lines) - MOST_WARNINGS
    return lines[:MOST_WARNINGS] + ([f"And {left_out:,} more. forewarn lint lists them."] if left_out > 0 else [])


def _failed(row: Row, error: ServiceError) -> Row:
    """The row has columns for the file and the line, so the message need not start with them."""
    if isinstance(error, Invalid):
        return replace(row, line=error.line, message=error.cause[:2_000])
    message = " ".join(error.reasons) if isinstance(error, Refused) else error.message
    return replace(row, line=None, message=message[:2_000])
