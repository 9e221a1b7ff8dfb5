"""The form that starts a deprecation."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone

from governance.engine.paths import format_path
from governance.engine.timeline import written
from governance.models import Contract, Deprecation, Track
from governance.services import tracks
from governance.services.deprecations import lifecycle
from governance.services.errors import Invalid
from governance.services.permissions import require_owner
from governance.services.usage import downstream
from governance.services.usage.coverage import coverage_of
from governance.services.usage.dependents import audience
from governance.web.forms import DateInput, errors_on
from governance.web.shortcuts import Request, done, page, posted
from governance.web.text_fields import LinesField, ProseField

PRESETS = (30, 60, 90)
WHOLE = "*"
REPLACEMENT_HELP = "The field to read instead. For a split, give several, one a line."
GUIDE_HELP = "What a consumer must change, in Markdown. It is shown wherever a notice links."


def to_come_field() -> forms.BooleanField:
    return forms.BooleanField(label="The replacement is still to come: it is not published yet", required=False)


class DeprecationForm(forms.Form):
    field = forms.ChoiceField(label="What goes away")
    replacement = LinesField(help_text=REPLACEMENT_HELP)
    replacement_to_come = to_come_field()
    days = forms.TypedChoiceField(coerce=int, required=False, empty_value=None)
    sunset = forms.DateField(
        label="Or a date", required=False, widget=DateInput, help_text="If given, it is used instead."
    )
    reason = ProseField(rows=2, help_text="Why it goes. Consumers read this.")
    guide = ProseField(label="Migration guide", rows=6, help_text=GUIDE_HELP)

    def __init__(self, data: Any, track: Track, chosen: str) -> None:
        promised = track.current.parsed.policy.notice_days
        super().__init__(data, initial={"field": chosen, "days": promised})
        self.periods = [
            (days, lifecycle.earliest_sunset(days), days >= promised) for days in sorted({*PRESETS, promised})
        ]
        self.fields["field"].choices = _subjects(track)  # type: ignore[attr-defined]
        self.fields["days"].choices = [(days, days) for days, _, _ in self.periods]  # type: ignore[attr-defined]
        self.fields["sunset"].widget.attrs["min"] = lifecycle.earliest_sunset(promised).isoformat()

    def arguments(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        days = given.pop("days")
        given["sunset"] = given["sunset"] or (lifecycle.earliest_sunset(days) if days is not None else None)
        return given | {"field": "" if given["field"] == WHOLE else given["field"]}


def _subjects(track: Track) -> list[Any]:
    tables = track.current.parsed.tables
    fields = [(f"Fields of {table.name}", [(format_path(each.path),) * 2 for each in table.walk()]) for table in tables]
    wholes = [(format_path(table.path), f"The table {table.name}") for table in tables]
    return [("", "Choose…"), *fields, ("More than a field", [*wholes, (WHOLE, f"All of {track}")])]


def new(request: Request) -> HttpResponse:
    if not (slug := request.GET.get("contract")):
        return _choose_contract(request)
    contract = get_object_or_404(Contract.objects.select_related("team"), slug=slug)
    require_owner(request.user, contract)
    track = tracks.served_track(contract, major_in(request.GET.get("major", "")))
    chosen = _chosen(track, (posted(request) or request.GET).get("field", ""))
    form = DeprecationForm(posted(request), track, chosen)
    if form.is_valid():
        with errors_on(form):
            started = lifecycle.deprecate(contract, major=track.major, **form.arguments(), actor=request.user)
            return done(
                request, f"Deprecated {started.subject}, with its sunset on {written(started.sunset)}.", started
            )
    context = {"form": form, "contract": contract, "track": track, **_who_is_told(track, chosen)}
    return page(request, "deprecations/new.html", context, fragment="deprecations/_audience.html")


def major_in(text: str) -> int | None:
    if text and not (text.isascii() and text.isdigit() and len(text) < 10):
        raise Invalid("A major version is a whole number, such as 2.", field="major")
    return int(text) if text else None


def _choose_contract(request: Request) -> HttpResponse:
    live = Contract.objects.filter(archived_at=None)
    owned = live if request.user.is_admin else live.filter(team__in=request.user.team_ids)
    return page(request, "deprecations/choose.html", {"slugs": owned.values_list("slug", flat=True)})


def _chosen(track: Track, text: str) -> str:
    """The choice as the form spells it. A field that is not there is no choice at all."""
    try:
        return text if text in ("", WHOLE) else format_path(tracks.resolve_field(track, text))
    except Invalid:
        return ""


def _who_is_told(track: Track, chosen: str) -> dict[str, Any]:
    if not chosen:
        return {}
    target = () if chosen == WHOLE else tracks.resolve_field(track, chosen)
    members = [member for member in audience(track) if member.depends_on(target)]
    told = {member.consumer for member in members}
    routes = [each for each in downstream.reach(track, target, timezone.now()).listed if each.consumer not in told]
    same = track.deprecations.filter(state=Deprecation.State.OPEN, field=format_path(target), change_key="")
    return {
        "chosen": chosen,
        "members": [(member, member.subscribes_to(target), bool(member.uses_of(target))) for member in members],
        "downstream": list(downstream.by_consumer(routes).items()),
        "has_logs": bool(coverage_of([track.contract_id])[track.contract_id].spans),
        "existing": same.first(),
    }


urlpatterns = [path("deprecations/new/", new, name="new-deprecation")]
