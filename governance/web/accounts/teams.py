"""Teams, their members and their invitations."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from governance.models import Invitation, Team, User, leavers
from governance.services.accounts import invitations, teams
from governance.services.errors import NOT_A_SLUG
from governance.services.permissions import require_member
from governance.services.reports import activity
from governance.services.text_search import Query
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, paged, posted

LISTED = 12  # contracts and consumers on a team's page; their own lists have the rest


class TeamForm(forms.Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True, "placeholder": "Checkout"}))
    slug = forms.SlugField(
        label="Short name",
        error_messages={"invalid": NOT_A_SLUG},
        max_length=100,
        required=False,
        help_text="Used in addresses and by the API, and cannot change. Left empty, it follows from the name.",
    )
    join = forms.BooleanField(label="Make me a member", required=False, initial=True)


class SettingsForm(forms.Form):
    name = forms.CharField(max_length=200)
    sso_group = forms.CharField(
        label="Sign-on group",
        max_length=255,
        required=False,
        help_text="As your provider spells it. Its people join this team, and leave it, when they next sign in.",
    )


class MemberForm(forms.Form):
    email = forms.EmailField(
        label="Email address",
        max_length=254,
        help_text="Someone with an account joins at once. Anyone else is invited.",
    )


@require_safe
def team_list(request: Request) -> HttpResponse:
    words, show = request.GET.get("q", "").strip()[:200], request.GET.get("show", "")
    shown = {"mine": teams.live().filter(members=request.user), "archived": Team.objects.exclude(archived_at=None)}
    found = shown.get(show, teams.live()).filter(Query(words).every_word("name", "slug"))
    context = {"page": paged(request, teams.with_counts(found)), "q": words, "show": show if show in shown else ""}
    return page(request, "teams/list.html", context)


def new(request: Request) -> HttpResponse:
    form = TeamForm(posted(request))
    if not request.user.is_admin:
        del form.fields["join"]
    if form.is_valid():
        with errors_on(form):
            team = teams.create(**form.cleaned_data, actor=request.user)
            return done(request, f"Created {team}. Next, add its people and a channel for its notices.", team)
    return page(request, "teams/new.html", {"form": form})


@require_safe
def detail(request: Request, slug: str) -> HttpResponse:
    return _team_page(request, get_object_or_404(Team, slug=slug))


def _team_page(request: Request, team: Team, **extra: Any) -> HttpResponse:
    context = {
        "team": teams.with_counts(Team.objects.all()).get(pk=team.pk),
        "memberships": team.memberships.select_related("user").order_by("user__name", "user__email"),
        "invitations": invitations.pending().filter(team=team),
        "contracts": team.contracts.filter(archived_at=None).select_related("owner")[:LISTED],
        "ownerless": leavers.contracts_without_owner().filter(team=team),
        "consumers": team.consumers.filter(archived_at=None)[:LISTED],
        "events": activity.events(team=team)[:8],
        "member_form": MemberForm(),
    }
    return page(request, "teams/detail.html", context | extra)


@never_cache
def add_member(request: Request, slug: str) -> HttpResponse:
    team, form = get_object_or_404(Team, slug=slug), MemberForm(posted(request))
    if request.method == "POST":
        require_member(request.user, team)
    if form.is_valid():
        with errors_on(form, atomic=False):
            if invited := invitations.add_or_invite(team, **form.cleaned_data, actor=request.user):
                return _team_page(request, team, invited=invited)
            return done(request, f"{form.cleaned_data['email']} is in {team}.", team)
    return _team_page(request, team, member_form=form)


@require_POST
def remove_member(request: Request, slug: str, pk: int) -> HttpResponse:
    team, user = get_object_or_404(Team, slug=slug), get_object_or_404(User, pk=pk)
    teams.remove_member(team, user, actor=request.user)
    return done(request, f"{user} is no longer in {team}.", team)


@require_POST
def withdraw_invitation(request: Request, pk: int) -> HttpResponse:
    invitation = get_object_or_404(Invitation, pk=pk)
    invitations.withdraw(invitation, actor=request.user)
    return done(request, f"The invitation of {invitation} no longer works.", invitation.team or "people")


def edit(request: Request, slug: str) -> HttpResponse:
    team = get_object_or_404(Team, slug=slug)
    require_member(request.user, team)
    form = SettingsForm(posted(request), initial={"name": team.name, "sso_group": team.sso_group})
    if not (settings.FOREWARN_OIDC_ISSUER and request.user.is_admin):
        del form.fields["sso_group"]
    if form.is_valid():
        with errors_on(form):
            teams.update(team, **form.cleaned_data, actor=request.user)
            return done(request, f"Saved {team}.", team)
    return page(request, "teams/settings.html", {"team": team, "form": form})


@require_POST
def archive(request: Request, slug: str) -> HttpResponse:
    team = get_object_or_404(Team, slug=slug)
    teams.archive(team, actor=request.user)
    return done(request, f"Archived {team}.", team)


@require_POST
def restore(request: Request, slug: str) -> HttpResponse:
    team = get_object_or_404(Team, slug=slug)
    teams.restore(team, actor=request.user)
    return done(request, f"Restored {team}.", team)


urlpatterns = [
    path("teams/", team_list, name="teams"),
    path("teams/new/", new, name="new-team"),
    path("teams/<slug:slug>/", detail, name="team"),
    path("teams/<slug:slug>/settings/", edit, name="edit-team"),
    path("teams/<slug:slug>/archive/", archive, name="archive-team"),
    path("teams/<slug:slug>/restore/", restore, name="restore-team"),
    path("teams/<slug:slug>/members/", add_member, name="add-member"),
    path("teams/<slug:slug>/members/<int:pk>/remove/", remove_member, name="remove-member"),
    path("invitations/<int:pk>/withdraw/", withdraw_invitation, name="withdraw-invitation"),
]
