"""Consumers: finding, registering and editing them, and what each depends on."""

from collections import Counter
from typing import Any

from django import forms
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from governance.models import Consumer, Contract, Subscription, Team, User, leavers
from governance.services import tracks
from governance.services.accounts import teams
from governance.services.consumers import dependencies, handovers, subscriptions
from governance.services.consumers import registry as consumers
from governance.services.deprecations import read_places
from governance.services.errors import NOT_A_SLUG
from governance.services.permissions import require_member, speaks_for
from governance.services.reports import activity
from governance.services.text_search import Query
from governance.web.deprecations.starting import major_in
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, paged, posted
from governance.web.text_fields import LinesField, ProseField

MOST_HANDOVERS = 100  # those that wait come first


class ConsumerForm(forms.Form):
    slug = forms.SlugField(
        label="Name",
        error_messages={"invalid": NOT_A_SLUG},
        max_length=100,
        widget=forms.TextInput({"placeholder": "finance-dashboard"}),
        help_text="Letters, digits and hyphens. It cannot change.",
    )
    name = forms.CharField(label="Shown as", required=False, max_length=300, help_text="Any letters or signs.")
    team = forms.ModelChoiceField(Team.objects.none(), to_field_name="slug", empty_label=None)
    kind = forms.ChoiceField(choices=Consumer.Kind.choices, initial=Consumer.Kind.DASHBOARD)
    cadence = forms.ChoiceField(
        label="How often it runs",
        choices=Consumer.Cadence.choices,
        help_text="Sets how long it must be silent to count as quiet. Reads already seen keep a longer wait.",
    )
    contact = forms.CharField(required=False, max_length=254, help_text="An address gets its notices, and can answer.")
    description = ProseField(rows=2)
    logins = LinesField(help_text="The database logins that it reads as, one a line. * matches anything.")
    applications = LinesField(label="Application names", help_text="These come before logins.")
    tags = LinesField(label="Query tags", help_text="Such as dbt:model.finance.*. These come first.")

    def __init__(self, request: Request, initial: dict[str, Any]) -> None:
        super().__init__(posted(request), initial=initial)
        self.teams = teams.live() if request.user.is_admin else teams.live().filter(members=request.user)
        self.fields["team"].queryset = self.teams  # type: ignore[attr-defined]


def _named(slug: str) -> Consumer:
    return get_object_or_404(Consumer.objects.select_related("team"), slug=slug)


@require_safe
def index(request: Request) -> HttpResponse:
    wanted = {name: request.GET.get(name, "").strip()[:200] for name in ("q", "team", "show")}
    shown = paged(request, _matching(request.user, **wanted).select_related("team").prefetch_related("identities"))
    live = Subscription.objects.filter(consumer__in=list(shown), ended_at=None)
    subscribed = dict(live.order_by().values_list("consumer").annotate(Count("pk")))
    owed = dependencies.outstanding([consumer.pk for consumer in shown])
    counts = Counter(place.consumer_id for _, place in owed)
    firsts = {place.consumer_id: (pk, place) for pk, place in reversed(owed)}
    nearest = {place.consumer_id: of for of, place in dependencies.with_deprecations(firsts.values())}
    rows = [(each, subscribed.get(each.pk, 0), counts[each.pk], nearest.get(each.pk)) for each in shown]
    context = {"page": shown, "rows": rows, "wanted": wanted, "filtered": any(wanted.values()), "teams": teams.live()}
    return page(request, "consumers/index.html", {**context, "deactivated": leavers.deactivated_addresses()})


def _matching(user: User, q: str, team: str, show: str) -> QuerySet[Consumer]:
    live = Consumer.objects.filter(archived_at=None)
    found = {
        "mine": dependencies.spoken_for_by(user),
        "unclaimed": live.filter(unclaimed=True),
        "archived": Consumer.objects.exclude(archived_at=None),
    }.get(show, live)
    found = found.filter(Query(q).consumers())
    return found.filter(team__slug=team) if team else found


def _details(consumer: Consumer) -> dict[str, Any]:
    known_as = {name: consumer.known_as(kind) for name, kind in consumers.IDENTITY_LISTS.items()}
    return {name: getattr(consumer, name) for name in ("team", *consumers.DETAILS)} | known_as


def new(request: Request) -> HttpResponse:
    login, slug = request.GET.get("login", "")[:255], request.GET.get("slug", "")[:100]
    own_team = request.user.teams.filter(archived_at=None).first()
    claiming = Consumer.objects.filter(slug=slug, unclaimed=True).first()
    known_as = {name: request.GET.get(kind, "")[:255] for name, kind in consumers.IDENTITY_LISTS.items()}
    under = request.GET.get("under", "")[:255]  # the login under which its tag or application was seen
    initial = _details(claiming) if claiming else known_as
    form = ConsumerForm(request, initial | {"slug": slug, "contact": request.user.email, "team": own_team})
    if form.is_valid():
        with errors_on(form):
            consumer = consumers.create(**form.cleaned_data, under=under, actor=request.user)
            return done(request, f"{consumer} now belongs to {consumer.team}.", consumer)
    context = {
        "form": form,
        "login": login,
        "under": under,
        "claiming": claiming,
        "existing": Consumer.objects.filter(team__in=form.teams, archived_at=None, unclaimed=False) if login else (),
    }
    return page(request, "consumers/form.html", context)


@require_POST
def claim(request: Request) -> HttpResponse:
    consumer, login = _named(request.POST.get("consumer", "")), request.POST.get("login", "")
    consumers.claim(consumer, value=login, actor=request.user)
    return done(request, f"Reads by {login} now count for {consumer}.", consumer)


@require_safe
def detail(request: Request, slug: str) -> HttpResponse:
    consumer = _named(slug)
    migrations = dependencies.migrations([consumer.pk])
    context = {
        "consumer": consumer,
        "contact_has_left": leavers.has_no_contact(consumer),
        "identities": consumer.identities.all(),
        "handovers": handovers.involving(consumer).order_by("-state", "id")[:MOST_HANDOVERS],
        "may_answer": speaks_for(request.user, consumer),
        "migrations": list(zip(migrations, read_places.of(migrations), strict=True)),
        "downstream": dependencies.downstream_of(consumer),
        "dependencies": dependencies.of(consumer),
        "events": activity.events(consumer=consumer)[:6],
    }
    return page(request, "consumers/detail.html", context)


def edit(request: Request, slug: str) -> HttpResponse:
    consumer = _named(slug)
    require_member(request.user, consumer.team)
    form = ConsumerForm(request, _details(consumer))
    del form.fields["slug"]
    # Its team may be archived. If that were not a choice, the browser would quietly choose the first.
    form.fields["team"].queryset = Team.objects.filter(Q(pk__in=form.teams) | Q(pk=consumer.team_id))  # type: ignore[attr-defined]
    if form.is_valid():
        with errors_on(form):
            consumers.update(consumer, **form.cleaned_data, actor=request.user)
            return done(request, f"Saved {consumer}.", consumer)
    return page(request, "consumers/form.html", {"form": form, "consumer": consumer})


@require_POST
def archive(request: Request, slug: str) -> HttpResponse:
    consumer = _named(slug)
    consumers.archive(consumer, reason=request.POST.get("reason", "")[:2000], actor=request.user)
    return done(request, f"Archived {consumer}.", consumer)


@require_POST
def restore(request: Request, slug: str) -> HttpResponse:
    consumer = _named(slug)
    consumers.restore(consumer, actor=request.user)
    return done(request, f"Restored {consumer}. Subscribe it again to what it needs.", consumer)


@require_POST
def subscribe_to_reads(request: Request, slug: str) -> HttpResponse:
    consumer = _named(slug)
    require_member(request.user, consumer.team)
    contract = get_object_or_404(Contract, slug=request.POST.get("contract", ""))
    track = tracks.served_track(contract, major_in(request.POST.get("major", "")))
    if missing := dependencies.undeclared(consumer, track):
        fields = [] if "" in missing else missing
        subscriptions.subscribe(consumer, contract, fields=fields, major=track.major, actor=request.user)
    return done(request, f"{consumer} now subscribes to what it was seen reading in {contract}.", consumer)


@require_POST
def unsubscribe(request: Request, slug: str, pk: int) -> HttpResponse:
    subscription = get_object_or_404(Subscription, consumer__slug=slug, pk=pk)
    subscriptions.unsubscribe(subscription, actor=request.user)
    message = f"Unsubscribed from {subscription.track}. It still counts wherever it is seen reading."
    return done(request, message, subscription.consumer)


@require_POST
def drop_field(request: Request, slug: str, pk: int) -> HttpResponse:
    subscription = get_object_or_404(Subscription, consumer__slug=slug, pk=pk)
    field, had_everything = request.POST.get("field", ""), not subscription.fields
    subscriptions.drop_field(subscription, field=field, actor=request.user)
    message = f"Unsubscribed from {field}. It still counts wherever it is seen reading."
    if had_everything:
        message += " It now lists the other fields, so one that is added later is not included."
    return done(request, message, subscription.consumer)


urlpatterns = [
    path("consumers/", index, name="consumers"),
    path("consumers/new/", new, name="new-consumer"),
    path("consumers/new/login/", claim, name="claim-login"),
    path("consumers/<slug:slug>/", detail, name="consumer"),
    path("consumers/<slug:slug>/edit/", edit, name="edit-consumer"),
    path("consumers/<slug:slug>/archive/", archive, name="archive-consumer"),
    path("consumers/<slug:slug>/restore/", restore, name="restore-consumer"),
    path("consumers/<slug:slug>/subscribe-to-reads/", subscribe_to_reads, name="subscribe-to-reads"),
    path("consumers/<slug:slug>/subscriptions/<int:pk>/end/", unsubscribe, name="end-subscription"),
    path("consumers/<slug:slug>/subscriptions/<int:pk>/drop-field/", drop_field, name="drop-field"),
]
