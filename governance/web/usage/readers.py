"""Logins that read a contract and belong to nobody, each to be claimed or ignored."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from governance.models import Consumer, Contract, Identity, IgnoredLogin
from governance.services.consumers import registry as consumers
from governance.services.errors import Invalid
from governance.services.permissions import acts_for
from governance.services.text_search import Query
from governance.services.usage import unregistered
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, paged, posted
from governance.web.text_fields import LONGEST_TEXT


class ClaimForm(forms.Form):
    consumer = forms.ModelChoiceField(Consumer.objects.none(), to_field_name="slug", empty_label="Choose one")
    value = forms.CharField(max_length=255, widget=forms.TextInput({"class": "mono"}), help_text="* matches anything.")
    login = forms.CharField(
        label="Under the login",
        required=False,
        max_length=255,
        widget=forms.TextInput({"class": "mono"}),
        help_text="The claim holds under this login only. Enter * for any.",
    )

    def __init__(self, request: Request, kind: Identity.Kind) -> None:
        super().__init__(posted(request), initial=request.GET.dict())
        live = Consumer.objects.filter(archived_at=None, unclaimed=False)
        self.theirs = live if request.user.is_admin else live.filter(team__in=request.user.team_ids)
        self.fields["consumer"].queryset = self.theirs  # type: ignore[attr-defined]
        self.fields["value"].label = kind.label
        if kind == Identity.Kind.LOGIN:
            del self.fields["login"]


@require_safe
def index(request: Request) -> HttpResponse:
    wanted = {name: request.GET.get(name, "").strip()[:255] for name in ("q", "contract", "show")}
    teams = request.user.team_ids if wanted["show"] == "mine" else None
    context: dict[str, Any] = {"wanted": wanted}
    if wanted["show"] == "ignored":
        ignored = IgnoredLogin.objects.filter(Query(wanted["q"]).every_word("login")).select_related(
            "contract", "ignored_by"
        )
        ignored = ignored.filter(contract__slug=wanted["contract"]) if wanted["contract"] else ignored
        context["page"] = paged(request, ignored.order_by("login", "id"))
    else:
        found = unregistered.strangers(contract=wanted["contract"], teams=teams, words=wanted["q"])
        context["page"] = paged(request, found, 25)
        context["rows"] = [_row(request, each) for each in context["page"]]
    return page(request, "readers/index.html", context)


def _row(request: Request, stranger: unregistered.UnregisteredLogin) -> dict[str, Any]:
    parts = {Identity.Kind.APPLICATION: stranger.applications, Identity.Kind.TAG: stranger.tags}
    return {
        "stranger": stranger,
        "contracts": sorted(seen.slug for seen in stranger.contracts),
        "owned": sorted(seen.slug for seen in stranger.contracts if acts_for(request.user, seen.team_id)),
        "parts": [(kind, value) for kind, values in parts.items() for value in sorted(values)],
    }


def claim(request: Request) -> HttpResponse:
    named = request.GET.get("kind")
    kind = Identity.Kind(named) if named in Identity.Kind.values else Identity.Kind.LOGIN
    form = ClaimForm(request, kind)
    if form.is_valid():
        with errors_on(form):
            consumers.claim(**form.cleaned_data, kind=kind, actor=request.user)
            return done(request, "Reads by {value} now count for {consumer}.".format(**form.cleaned_data), "readers")
    context = {"form": form, "kind": kind, "value": request.GET.get("value", ""), "has_any": form.theirs.exists()}
    return page(request, "readers/claim.html", context | {"under": request.GET.get("login", "")})


@require_POST
@transaction.atomic
def ignore(request: Request) -> HttpResponse:
    login, reason = request.POST.get("login", ""), request.POST.get("reason", "")[:LONGEST_TEXT]
    slugs: list[str] = request.POST.getlist("contracts")
    chosen = Contract.objects.filter(slug__in=slugs).order_by("pk")
    if not chosen:
        raise Invalid("Tick the contracts that need not wait for this login.")
    for contract in chosen:
        consumers.ignore_login(contract, login=login, reason=reason, actor=request.user)
    return done(request, f"{login} is now ignored.", "readers")


@require_POST
def heed(request: Request, pk: int) -> HttpResponse:
    ignored = get_object_or_404(IgnoredLogin, pk=pk)
    consumers.unignore_login(ignored.contract, login=ignored.login, actor=request.user)
    return done(request, f"Reads of {ignored.contract} by {ignored.login} count again.", "readers")


urlpatterns = [
    path("readers/", index, name="readers"),
    path("readers/claim/", claim, name="claim-reader"),
    path("readers/ignore/", ignore, name="ignore-reader"),
    path("readers/ignored/<int:pk>/heed/", heed, name="heed-reader"),
]
