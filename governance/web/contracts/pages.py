"""The list of contracts, and a contract's Consumers, Activity and Settings tabs."""

from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from governance.models import Contract, Team, Track, User
from governance.services.contracts import fields as field_facts
from governance.services.contracts import gate
from governance.services.contracts import registry as contracts
from governance.services.contracts.fields import Dependence
from governance.services.permissions import require_owner
from governance.services.reports import activity, contract_list
from governance.web import plain_words
from governance.web.contracts import consumer_map
from governance.web.contracts.tabs import opened, tab_page, tab_url
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, paged, posted

SHOW = (
    ("", "All served"),
    ("deprecating", "With a deprecation"),
    ("proposed", "With an open proposal"),
    ("incidents", "With an open incident"),
    ("ownerless", "Owner has left"),
    ("retired", "Retired"),
)


class OwnershipForm(forms.Form):
    team = forms.ModelChoiceField(Team.objects.none(), to_field_name="slug", empty_label=None)
    owner = forms.ModelChoiceField(
        User.objects.none(),
        label="Named owner",
        empty_label=None,
        help_text="A member of the team, who answers for it.",
    )
    managed_in = forms.ChoiceField(
        label="Where it is changed",
        widget=forms.RadioSelect,
        choices=[
            (Contract.Managed.BROWSER, "In the browser: changes are reviewed and published here"),
            (Contract.Managed.GIT, "In git: the pull request is the review, and CI publishes"),
        ],
    )

    def __init__(self, *args: Any, user: User, owner: User | None = None, **kwargs: Any) -> None:
        """The present `owner` is always a choice, or the browser would quietly choose the first person."""
        super().__init__(*args, **kwargs)
        teams = (Team.objects if user.is_admin else user.teams).filter(archived_at=None)
        fit = (Q(teams__in=teams) | Q(is_admin=True)) & Q(is_active=True)
        people = User.objects.filter(fit | Q(pk=owner.pk) if owner else fit).distinct()
        self.fields["team"].queryset, self.fields["owner"].queryset = teams, people  # type: ignore[attr-defined]


@require_safe
def index(request: Request) -> HttpResponse:
    words, team, show = (request.GET.get(name, "").strip()[:200] for name in ("q", "team", "show"))
    teams = list(Team.objects.filter(archived_at=None))
    chosen = request.user.team_ids if team == "mine" else [each.pk for each in teams if each.slug == team]
    found = paged(request, contract_list.search(words, teams=chosen if team else None, show=show))
    context = {"page": found, "rows": contract_list.listings(found, words), "teams": teams, "shows": SHOW}
    return page(request, "contracts/index.html", context | {"filtered": words or team or show})


@require_safe
def consumers(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    found = field_facts.dependences(track)
    needs = track.subscriptions.filter(ended_at=None, freshness_minutes__isnull=False)
    freshness = {each.consumer_id: plain_words.duration((each.freshness_minutes or 0) * 60) for each in needs}
    rows = [(each, freshness.get(each.member.consumer.pk) if each.member.consumer else None) for each in found]
    context = {
        "page": paged(request, rows, 100),
        "picture": consumer_map.draw(map(_node, found)),
        "has_logs": track.contract.bindings.filter(unbound_at=None).exists(),
    }
    return tab_page(request, track, "Consumers", "contracts/consumers.html", context)


def _node(dependence: Dependence) -> consumer_map.Box:
    if (fields := dependence.subscribed) is None:
        return consumer_map.node(dependence.member, "warn", "Reads without a subscription")
    what = "everything" if not fields else fields[0] if len(fields) == 1 else f"{len(fields)} fields"
    return consumer_map.node(dependence.member, "neutral", f"Subscribes to {what}")


@require_safe
def events(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    found = paged(request, activity.events(contract=track.contract))
    return tab_page(request, track, "Activity", "contracts/activity.html", {"page": found, "events": found})


def settings(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    contract = track.contract
    require_owner(request.user, contract)
    initial = {"team": contract.team.slug, "owner": contract.owner_id, "managed_in": contract.managed_in}
    form = OwnershipForm(posted(request), user=request.user, owner=contract.owner, initial=initial)
    if form.is_valid():
        with errors_on(form):
            contracts.update(contract, actor=request.user, **form.cleaned_data)
            return done(request, "Saved.", tab_url(track))
    return tab_page(request, track, "Settings", "contracts/settings.html", {"form": form, "reasons": _blocks(track)})


def _blocks(track: Track) -> list[str]:
    """The gate's reasons, without the change itself, which speaks of the contract as already deleted."""
    reasons = () if track.retired_at else gate.judge(track, None).reasons
    return [reason.advice or reason.message for reason in reasons]


@require_POST
def retire(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    contracts.retire(track.contract, actor=request.user, major=track.major)
    return done(request, f"Retired {track}.", track.contract)


urlpatterns = [
    path("contracts/", index, name="contracts"),
    path("contracts/<slug:slug>/consumers/", consumers, name="contract-consumers"),
    path("contracts/<slug:slug>/activity/", events, name="contract-activity"),
    path("contracts/<slug:slug>/settings/", settings, name="contract-settings"),
    path("contracts/<slug:slug>/retire/", retire, name="contract-retire"),
]
