"""From the tables that were ticked in Discovery to their contracts and consumers, on one page."""

from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import path

from governance.engine.usage.names import Names
from governance.models import Consumer, Contract, Team, User
from governance.services.accounts import teams
from governance.services.consumers import naming
from governance.services.discovery import contracting, listing
from governance.services.discovery.contracting import Made, NewConsumer
from governance.services.discovery.listing import Row
from governance.services.discovery.suggestions import OfferedReader, Suggestions, team_named
from governance.services.errors import Invalid
from governance.services.permissions import acts_for
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, posted

MOST_READERS = 200  # that are offered at once


class ContractsForm(forms.Form):
    """Teams are typed by name, so that one which does not exist yet needs no other page."""

    managed_in = forms.ChoiceField(
        label="Changes are made", choices=Contract.Managed.choices, initial=Contract.Managed.BROWSER
    )

    def __init__(self, request: Request, rows: Sequence[Row]) -> None:
        super().__init__(posted(request))
        self._user, self.rows, suggestions = request.user, rows, Suggestions()
        readers = suggestions.readers_of(rows)
        self.offered, self.not_offered = readers[:MOST_READERS], readers[MOST_READERS:]
        usual = _usual_team(self._user, rows)
        for row in rows:
            initial = self._suggested(suggestions.owner_of(row)) or usual
            self.fields[f"owner-{row.table.pk}"] = _team_field(f"Team that owns {row.table.label}", initial=initial)
        for reader in self.offered:
            self._add_reader(reader, self._suggested(suggestions.team_by_name(reader.login)))

    def _suggested(self, team: Team | None) -> str:
        return team.name if team and acts_for(self._user, team.pk) else ""

    def _add_reader(self, reader: OfferedReader, team: str) -> None:
        login, is_ticked = reader.login, not reader.only_reads_its_own
        tick = forms.CheckboxInput({"aria-label": f"Subscribe {login}"})
        self.fields[f"reader-{_key(login)}"] = forms.BooleanField(required=False, initial=is_ticked, widget=tick)
        if not reader.consumers:
            self.fields[f"team-{_key(login)}"] = _team_field(f"Team of {login}", required=False, initial=team)
            contact = forms.EmailInput({"aria-label": f"Contact for {login}", "placeholder": "name@example.com"})
            self.fields[f"contact-{_key(login)}"] = forms.EmailField(required=False, max_length=254, widget=contact)
            self.fields[f"cadence-{_key(login)}"] = forms.ChoiceField(
                choices=Consumer.Cadence.choices,
                initial=NewConsumer(login).cadence,
                widget=forms.Select({"aria-label": f"How often {login} runs"}),
            )

    def table_lines(self) -> Iterator[tuple[Row, forms.BoundField]]:
        for row in self.rows:
            yield row, self[f"owner-{row.table.pk}"]

    def reader_lines(self) -> Iterator[dict[str, Any]]:
        for reader in self.offered:
            names = {part: f"{part}-{_key(reader.login)}" for part in ("reader", "team", "contact", "cadence")}
            yield {"offered": reader} | {part: self[name] for part, name in names.items() if name in self.fields}

    @transaction.atomic
    def save(self, schemas: contracting.Schemas) -> list[Made]:
        owners = {}
        for row, field in self.table_lines():
            owners[row.table.pk] = self._team(self.cleaned_data[field.name], field.name, join=True)
        ticked = [each.login for each in self.offered if self.cleaned_data[f"reader-{_key(each.login)}"]]
        return contracting.make(
            self.rows,
            schemas,
            actor=self._user,
            owners=owners,
            new_consumers=list(map(self._consumer, ticked)),
            managed_in=self.cleaned_data["managed_in"],
        )

    def _consumer(self, login: str) -> NewConsumer:
        field = f"team-{_key(login)}"
        if field not in self.fields:
            return NewConsumer(login)
        contact, team = self.cleaned_data[f"contact-{_key(login)}"], None
        if self.cleaned_data[field] or contact:  # A contact is told only as part of a team.
            team = self._team(self.cleaned_data[field] or login[:100], field, join=False)
        return NewConsumer(login, team, contact, self.cleaned_data[f"cadence-{_key(login)}"])

    def _team(self, name: str, field: str, *, join: bool) -> Team:
        """An administrator stays out of a consumer's new team, or a notice to them would count as telling it."""
        try:
            team = team_named(name) or teams.create(
                name=name, slug=naming.slug_of(name, "team"), join=join, actor=self._user
            )
        except Invalid as error:
            raise Invalid(error.message, field=field) from error
        if not acts_for(self._user, team.pk):
            raise Invalid(f"You are not in {team}. Name a team of your own.", field=field)
        return team


def _key(login: str) -> str:
    """For the names of a login's fields, which must not shift if a sync finds another reader meanwhile."""
    return Names(login).fingerprint[:12]


def _team_field(label: str, **options: Any) -> forms.CharField:
    widget = forms.TextInput({"aria-label": label, "list": "teams", "autocomplete": "off"})
    return forms.CharField(max_length=100, widget=widget, **options)


def _usual_team(user: User, rows: Sequence[Row]) -> str:
    """Where the writer's team is not known: the person's own, or one named after the busiest writer or the source."""
    if own := teams.live().filter(members=user).first():
        return own.name
    if writers := [writer for row in rows for writer in row.writers]:
        return max(writers, key=lambda writer: writer.statements).login[:100]
    return rows[0].table.source.name if rows else ""


def new(request: Request) -> HttpResponse:
    ids = [int(each) for each in request.GET.getlist("table") if each.isascii() and each.isdigit() and len(each) < 18]
    rows = [row for row in listing.rows(ids[: contracting.MOST_TABLES]) if not row.contract]
    if not rows:
        messages.info(request, "Tick the tables that should get a contract.")
        return redirect("discovery")
    commands = contracting.commands_for(rows)
    form = ContractsForm(request, [row for row in rows if row.table.source not in commands])
    if form.rows and form.is_valid():
        with errors_on(form, atomic=False):
            made = form.save(contracting.read_schemas(form.rows))
            return done(request, _summary(made), made[0].contract if len(made) == 1 else "discovery")
    context = {"form": form, "commands": commands.items(), "teams": teams.acted_for_by(request.user)}
    return page(request, "discovery/contracts.html", context)


def _summary(made: Sequence[Made]) -> str:
    what = f"the contract {made[0].contract}" if len(made) == 1 else f"{len(made)} contracts"
    subscribed = {consumer for each in made for consumer in each.consumers}
    if not subscribed:
        return f"Made {what}."
    summary = f"Made {what}, with {len(subscribed)} consumer{pluralize(len(subscribed))}."
    if unclaimed := sum(consumer.unclaimed for consumer in subscribed):
        summary += f" Nobody is warned for {unclaimed} of them until a team claims {pluralize(unclaimed, 'it,them')}."
    return summary


urlpatterns = [path("discovery/contracts/", new, name="discovery-contracts")]
