"""What an owner can do to a running deprecation. Each has a page that says what will follow, and a form."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST

from governance.models import Deprecation
from governance.services.consumers import registry as consumers
from governance.services.contracts import registry as contracts
from governance.services.deprecations import assessments, lifecycle
from governance.services.errors import Refused
from governance.services.permissions import require_owner
from governance.services.publishing import proposals
from governance.web.deprecations import progress
from governance.web.deprecations.pages import deprecation_or_404
from governance.web.deprecations.starting import GUIDE_HELP, REPLACEMENT_HELP, to_come_field
from governance.web.forms import DateInput, errors_on
from governance.web.shortcuts import Request, done, page, posted
from governance.web.text_fields import LinesField, ProseField

USUAL_EXTENSION = timedelta(days=30)


class ExtendForm(forms.Form):
    sunset = forms.DateField(label="New sunset", widget=DateInput)
    reason = ProseField(help_text="Consumers read this.")


class ShortenForm(ExtendForm):
    reason = ProseField(required=True, help_text="Consumers read this, and it goes on the record.")


class CancelForm(forms.Form):
    reason = ProseField(help_text="Consumers read this.")


class OverrideForm(forms.Form):
    reason = ProseField(required=True, help_text="The consumers that remain read this, and it goes on the record.")


class AmendForm(forms.Form):
    replacement = LinesField(help_text=REPLACEMENT_HELP, show_hidden_initial=True)
    replacement_to_come = to_come_field()
    guide = ProseField(label="Migration guide", rows=12, help_text=GUIDE_HELP, show_hidden_initial=True)

    def clean(self) -> dict[str, Any]:
        """Only what was edited, so that a page left open does not put back what a teammate has since corrected."""
        wanted = (*self.changed_data, "replacement_to_come")
        return {name: value for name, value in self.cleaned_data.items() if name in wanted}


class IgnoreForm(forms.Form):
    login = forms.CharField(max_length=255)
    reason = ProseField(required=True, help_text="For example: a backup job, which copies whatever is there.")


@dataclass(frozen=True)
class Action:
    title: str
    consequence: str
    form: type[forms.Form]
    run: Callable[..., Any]
    outcome: str
    style: str = "primary"


def _ignore(deprecation: Deprecation, **given: Any) -> None:
    consumers.ignore_login(deprecation.contract, **given)


ACTIONS = {
    "extend": Action(
        "Extend the notice",
        "Everyone affected is told the new date. If the escalation mark moves ahead of today, it happens again.",
        ExtendForm,
        lifecycle.extend,
        "Extended the notice. Everyone affected will be told.",
    ),
    "shorten": Action(
        "Shorten the notice",
        "This breaks the date that consumers were promised, so it is recorded as an override. Everyone is told.",
        ShortenForm,
        lifecycle.shorten,
        "Brought the sunset forward. Everyone affected will be told.",
        "danger",
    ),
    "cancel": Action(
        "Cancel the deprecation",
        "Nothing goes away, and everyone is told so. Deprecating it again starts a new notice period.",
        CancelForm,
        lifecycle.cancel,
        "Cancelled the deprecation. Everyone affected will be told.",
        "danger",
    ),
    "override": Action(
        "Override and stop waiting",
        "The change may then go ahead, and break the consumers that remain. They are told, with your reason.",
        OverrideForm,
        lifecycle.override,
        "Recorded the override. The consumers that remain will be told.",
        "danger",
    ),
    "amend": Action(
        "Amend the notice",
        "Everyone affected is sent the new guide or replacement.",
        AmendForm,
        lifecycle.amend,
        "Amended the notice.",
    ),
    "ignore": Action(
        "Ignore this login",
        "Its reads stop holding up every deprecation of this contract, and it is not warned. You can undo this.",
        IgnoreForm,
        _ignore,
        "That login no longer holds up this contract's deprecations.",
        "danger",
    ),
}


def act(request: Request, pk: int, name: str) -> HttpResponse:
    deprecation, action = _owned(request, pk), ACTIONS[name]
    form = action.form(posted(request), initial=_initial(request, deprecation, name))
    if deprecation.kind != Deprecation.Kind.FIELD:
        form.fields.pop("replacement", None)
        form.fields.pop("replacement_to_come", None)
    if form.is_valid():
        with errors_on(form):
            action.run(deprecation, **form.cleaned_data, actor=request.user)
            return done(request, action.outcome, deprecation)
    context = {"deprecation": deprecation, "action": action, "form": form}
    blockers = assessments.assess(deprecation).blockers if name == "override" else ()
    return page(request, "deprecations/action.html", {**context, "blockers": blockers})


def _owned(request: Request, pk: int) -> Deprecation:
    deprecation = deprecation_or_404(pk)
    require_owner(request.user, deprecation.contract)
    return deprecation


def _initial(request: Request, deprecation: Deprecation, name: str) -> dict[str, Any]:
    later = request.GET.get("until") or max(deprecation.sunset, timezone.localdate()) + USUAL_EXTENSION
    return {
        "sunset": later if name == "extend" else None,
        "replacement": deprecation.replacements,
        "guide": deprecation.guide,
        "login": request.GET.get("login", ""),
    }


def remove(request: Request, pk: int) -> HttpResponse:
    """Carry the change out: retire the major, or go to the proposal that removes the field."""
    deprecation = _owned(request, pk)
    assessment, form = assessments.assess(deprecation), forms.Form(posted(request))
    if form.is_valid() and not assessment.blockers:
        with errors_on(form):
            return _carry_out(request, deprecation)
    context = {"deprecation": deprecation, "assessment": assessment, "form": form}
    refused = 409 if request.method == "POST" else None
    return page(request, "deprecations/remove.html", {**context, "noun": progress.noun_of(deprecation)}, status=refused)


def _carry_out(request: Request, deprecation: Deprecation) -> HttpResponse:
    if not deprecation.is_open:
        raise Refused(f"The deprecation of {deprecation.subject} is {deprecation.state}.")
    if deprecation.kind == Deprecation.Kind.VERSION:
        track = contracts.retire(deprecation.contract, major=deprecation.track.major, actor=request.user)
        return done(request, f"Retired {track}.", deprecation)
    proposal = proposals.propose_removal(deprecation, actor=request.user)
    return done(request, f"This proposal carries out the change to {deprecation.subject}, once published.", proposal)


@require_POST
def heed(request: Request, pk: int) -> HttpResponse:
    deprecation = deprecation_or_404(pk)
    consumers.unignore_login(deprecation.contract, login=request.POST.get("login", ""), actor=request.user)
    return done(request, "That login's reads count again.", deprecation)


urlpatterns = [
    *(path(f"deprecations/<int:pk>/{name}/", act, {"name": name}, name=f"deprecation-{name}") for name in ACTIONS),
    path("deprecations/<int:pk>/remove/", remove, name="deprecation-remove"),
    path("deprecations/<int:pk>/heed/", heed, name="deprecation-heed"),
]
