"""Registering many consumers. Rows only add: an empty cell clears nothing, and no subscription is narrowed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from governance.engine import contract as engine
from governance.engine.errors import InputError
from governance.engine.files.uploads.consumer_list import ConsumerList, Entry
from governance.engine.formats.odcs.identity import slugify
from governance.engine.paths import FieldPath
from governance.models import Consumer, Contract, Team, Track, User
from governance.services.accounts import teams
from governance.services.consumers import naming
from governance.services.consumers.batch import Batch, Draft
from governance.services.errors import Invalid, Refused, ServiceError
from governance.services.importing import cells
from governance.services.importing.names import Names
from governance.services.importing.report import Report, Result, Row
from governance.services.locks import bulk_transaction
from governance.services.permissions import require_member
from governance.services.tracks import served_track


def run(
    listed: ConsumerList, *, actor: User, team: Team | None = None, create_teams: bool = False, dry_run: bool = False
) -> Report:
    """`team` takes the new consumers whose rows name none."""
    if dry_run:
        return _Planner(listed, Batch(), actor, team, create_teams).report()
    with bulk_transaction():
        batch = Batch.locked()
        report = _Planner(listed, batch, actor, team, create_teams).report()
        batch.save(actor=actor)
    return report


class _Planner:
    """Applies each row to a batch in memory. A row is checked whole before any of it is applied."""

    def __init__(self, listed: ConsumerList, batch: Batch, actor: User, team: Team | None, create_teams: bool) -> None:
        self.listed, self.batch, self.actor, self.default, self.create_teams = listed, batch, actor, team, create_teams
        self.teams, self.contracts = Names(Team.objects.all()), Names(Contract.objects.all())
        self.missing: dict[str, Team] = {}
        self.said: dict[tuple[str, str], tuple[str, int]] = {}  # by consumer and detail: the value, and its line
        self.served = cache(self._served)
        # Any of a consumer's rows may name its team. The first to do so speaks for those that do not.
        stated = [entry for entry in reversed(listed.entries) if entry.text("team") and not entry.error]
        self.stated = {naming.key(entry.text("consumer")): entry.text("team") for entry in stated}
        named = Consumer.objects.exclude(name="").values_list("name", "slug")
        self.slugs = {naming.key(name): slug for name, slug in named}

    def report(self) -> Report:
        rows = [self._row(entry) for entry in self.listed.entries]
        missing = {team.name for team in self.missing.values()}
        if self.create_teams:  # a team that only bad rows name is not created
            missing &= {row.team for row in rows}
        return Report(rows, self.listed.notes, sorted(missing))

    def _row(self, entry: Entry) -> Row:
        row = Row(file=self.listed.file, line=entry.line, result=Result.ERROR, message=entry.error)
        try:
            row = replace(row, slug=self._slug(entry))
            return row if entry.error else self._apply(row, entry)
        except (ServiceError, InputError) as error:
            return replace(row, message=error.message)

    def _slug(self, entry: Entry) -> str:
        """A registered consumer is found by its slug, or else by the name that it is shown as."""
        name, slug = entry.text("consumer"), cells.slug(entry)
        if self.batch.find(slug):
            return slug
        # One that was imported before names were kept has only a checksum of its name.
        checksummed = slugify(name[: naming.LONGEST_NAME])
        if re.search(r"-[0-9a-f]{8}$", checksummed) and self.batch.find(checksummed):
            return checksummed
        return self.slugs.get(naming.key(name), slug)

    def _apply(self, row: Row, entry: Entry) -> Row:
        known = self.batch.find(row.slug)
        team = self._team(entry.text("team") or self.stated.get(naming.key(entry.text("consumer")), ""), known)
        details, identities, uses = self._details(row.slug, entry), cells.identities(entry), self._uses(entry)
        draft = known or self.batch.add(row.slug, team)
        if not draft.consumer.name and (name := naming.shown_name(entry.text("consumer"))):
            details = {"name": name, **details}
        changes = [*draft.claim_for(team), *draft.describe(details), *draft.identify(identities)]
        changes += [change for track, paths in uses for change in draft.subscribe(track, paths)]
        self.said |= {(row.slug, name): (value, entry.line) for name, value in details.items()}
        result = Result.NEW if not known or (draft.is_new and changes) else Result.UPDATED
        return replace(
            row,
            slug=draft.consumer.slug,
            result=result if changes or not known else Result.UNCHANGED,
            team=team.name,
            message=" ".join(changes),
            warnings=[] if known else list(_doubts(team, entry)),
        )

    def _team(self, name: str, known: Draft | None) -> Team:
        present = known.consumer.team if known and not known.consumer.unclaimed else None
        if known and known.consumer.archived_at:
            raise Refused(f"{known.consumer} is archived. Restore it first.")
        team = (self.teams.find(name) or self._missing(name)) if name else present or self.default
        if team is None:
            raise Invalid("This row names no team. Add one, or choose a default team.")
        if known and present and team.slug != present.slug:
            raise Refused(f"{known.consumer} belongs to {present}, not {team}. An import does not move a consumer.")
        self._require_usable(team)
        return team

    def _missing(self, name: str) -> Team:
        slug = naming.slug_of(name, "team").replace("_", "-")
        if slug in teams.RESERVED_SLUGS or len(name) > 200 or not any(map(str.isalnum, name)):
            raise Invalid(f"A team cannot be called {name[:100]!r}.")
        return self.missing.setdefault(slug, Team(slug=slug, name=" ".join(name.split())))

    def _require_usable(self, team: Team) -> None:
        """Anyone may start a team, so one that does not exist yet needs only their say-so."""
        if team.archived_at:
            raise Refused(f"The team {team} is archived.")
        if team.pk:
            require_member(self.actor, team)
        elif not self.create_teams:
            raise Invalid(f"There is no team {team.name!r}. Correct it, or have the missing teams created.")

    def _details(self, slug: str, entry: Entry) -> dict[str, str]:
        details = cells.details(entry)
        for name, value in details.items():
            earlier, line = self.said.get((slug, name), (value, 0))
            if earlier.lower() != value.lower() and name != "description":
                raise Invalid(f"Line {line} gives {slug} the {name} {earlier}, and this row gives {value}.")
        return {name: value for name, value in details.items() if (slug, name) not in self.said}

    def _uses(self, entry: Entry) -> list[tuple[Track, list[FieldPath]]]:
        names, fields = entry.items("contract"), cells.fields(entry)
        if fields and len(names) != 1:
            raise Invalid("A row with fields must name exactly one contract. Give each contract its own row.")
        served = (self.served(name, cells.major(entry)) for name in names)
        return [(track, _paths(parsed, fields)) for track, parsed in served]

    def _served(self, name: str, major: int | None) -> tuple[Track, engine.Contract]:
        if (contract := self.contracts.find(name)) is None:
            raise Invalid(f"There is no contract {name[:100]!r}. Import the contracts first, or check its id.")
        track = served_track(contract, major)
        return track, track.current.parsed


def _paths(parsed: engine.Contract, fields: Iterable[str]) -> list[FieldPath]:
    return [parsed.resolve(text) for text in fields] or [()]


def _doubts(team: Team, entry: Entry) -> Iterator[str]:
    if not (team.pk or entry.text("contact")):
        yield f"It has no contact, and {team} is new. Give that team members or a channel, so that notices arrive."
    if len(entry.cells) == 1:
        yield "This row has only a name. Check that it is a consumer, and not a footnote."
