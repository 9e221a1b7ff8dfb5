"""The administrators' pages about people."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django.views.generic import RedirectView

from governance.models import User, leavers
from governance.services.accounts import invitations, passwords, people, teams
from governance.services.permissions import require_admin
from governance.services.reports import activity
from governance.services.text_search import Query
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, paged, posted

ACTIONS: dict[str, tuple[Callable[..., None], str]] = {
    "promote": (partial(people.set_admin, is_admin=True), "is an administrator"),
    "demote": (partial(people.set_admin, is_admin=False), "is no longer an administrator"),
    "deactivate": (people.deactivate, "is deactivated"),
    "reactivate": (people.reactivate, "is active again, and needs a new password and their teams back"),
    "unlink": (people.unlink_sign_on, "will be matched by address at their next sign-on"),
}


class InvitationForm(forms.Form):
    email = forms.EmailField(label="Email address", max_length=254)
    team = forms.ModelChoiceField(teams.live(), required=False, empty_label="No team yet", to_field_name="slug")


@never_cache
def people_list(request: Request) -> HttpResponse:
    require_admin(request.user)
    form, invited = InvitationForm(posted(request)), None
    if form.is_valid():
        with errors_on(form, atomic=False):
            invited = invitations.invite(**form.cleaned_data, actor=request.user)
            form = InvitationForm()
    words = request.GET.get("q", "").strip()[:200]
    found = User.objects.filter(Query(words).every_word("name", "email")).order_by("-is_active", "email")
    listed = paged(request, found.prefetch_related(Prefetch("teams", teams.live())))
    context = {"page": listed, "q": words, "form": form, "invited": invited, "invitations": invitations.pending()}
    return page(request, "people/list.html", context)


def detail(request: Request, pk: int, **extra: Any) -> HttpResponse:
    require_admin(request.user)
    person = get_object_or_404(User, pk=pk)
    context = {
        "person": person,
        "teams": person.teams.filter(archived_at=None),
        "tokens": person.tokens.filter(revoked_at=None),
        "owned": person.owned_contracts.filter(archived_at=None).count(),
        "left": leavers.contracts_without_owner().filter(owner=person).exists(),
        "events": activity.events(actor=person)[:10],
    }
    return page(request, "people/detail.html", context | extra)


@require_POST
def act(request: Request, pk: int, action: str) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    service, outcome = ACTIONS[action]
    service(person, actor=request.user)
    lost_this_page = person == request.user and not person.is_admin
    return done(request, f"{person} {outcome}.", "/" if lost_this_page else f"/admin/people/{pk}/")


@never_cache
@require_POST
def password_link(request: Request, pk: int) -> HttpResponse:
    return detail(request, pk, link=passwords.hand_over_link(get_object_or_404(User, pk=pk), actor=request.user))


urlpatterns = [
    path("admin/", RedirectView.as_view(pattern_name="people", http_method_names=["get", "head"])),
    path("admin/people/", people_list, name="people"),
    path("admin/people/<int:pk>/", require_safe(detail), name="person"),
    path("admin/people/<int:pk>/password-link/", password_link, name="password-link"),
    *(path(f"admin/people/<int:pk>/{name}/", act, {"action": name}, name=f"{name}-person") for name in ACTIONS),
]
