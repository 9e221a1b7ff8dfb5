"""Home: what needs me. To add a section, list it in SECTIONS and write the template for one of its rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from governance.models import User
from governance.services.connections import registry as connections
from governance.services.consumers import dependencies, handovers
from governance.services.deprecations import assessment_cache, at_risk
from governance.services.quality import incidents
from governance.services.reports import activity, todo
from governance.web.deprecations import progress
from governance.web.reports import first_run
from governance.web.shortcuts import Request, page, paged

LISTED = 6


@dataclass(frozen=True, slots=True)
class Section:
    slug: str  # in the address of its full list
    title: str
    find: Callable[[User], Iterable[Any]]
    row: str  # the template for each thing found, which it knows as `item`
    fill: Callable[[list[Any]], list[Any]] = list  # loads the rest of the few that are shown


SECTIONS = (
    Section("incidents", "Open incidents", incidents.concerning, "home/_incident.html"),
    Section("failures", "Notices that did not arrive", todo.failures, "home/_delivery.html"),
    Section("connections", "Connections that are failing", connections.broken, "home/_connection.html"),
    Section("migrations", "Your migrations", todo.migrations, "home/_migration.html", dependencies.with_deprecations),
    Section("reviews", "Waiting for your review", todo.reviews, "home/_review.html"),
    Section("objections", "Objections to answer", todo.objections, "home/_objection.html"),
    Section("votes", "Your consumers are asked", todo.votes, "home/_vote.html"),
    Section("claims", "Claims on your reads", handovers.waiting_for, "home/_handover.html"),
    Section("more-time", "Requests for more time", todo.requests_for_time, "home/_more_time.html"),
    Section("removals", "Ready or overdue", todo.removals, "home/_removal.html"),
    Section("no-owner", "Contracts whose owner has left", todo.ownerless, "home/_ownerless.html"),
    Section("no-contact", "Consumers whose contact has left", todo.without_contact, "home/_contactless.html"),
)


@require_safe
def home(request: Request) -> HttpResponse:
    found = [(section, list(section.find(request.user))) for section in SECTIONS]
    steps = first_run.steps(request.user)
    context = {
        "sections": [(section, section.fill(items[:LISTED]), len(items)) for section, items in found if items],
        "waiting": sum(len(items) for _, items in found),
        "steps": steps,
        "steps_done": sum(step.done for step in steps),
        "next_step": next((step for step in steps if not step.done), None),
        "events": activity.lately(),
    }
    return page(request, "home/index.html", context | _company())


@require_safe
def waiting(request: Request, section: str) -> HttpResponse:
    """All of one section: exactly what Home counted."""
    chosen = next((each for each in SECTIONS if each.slug == section), None)
    if chosen is None:
        raise Http404
    shown = paged(request, list(chosen.find(request.user)))
    return page(request, "home/section.html", {"section": chosen, "page": shown, "items": chosen.fill(list(shown))})


def _company() -> dict[str, Any]:
    due = assessment_cache.due_by(at_risk.horizon())
    endangered = at_risk.among(due)
    debts = at_risk.debts(endangered)
    return {
        "first_due": None if due else at_risk.open_deprecations().order_by("sunset").first(),
        "open_count": at_risk.open_count(),
        "due_count": len(due),
        "overdue_count": sum(each.overdue for each in due),
        "at_risk_count": len(endangered),
        "at_risk": progress.briefs(endangered[:LISTED]),
        "unwatched": sum(not each.places and not each.covered for each in due),
        "debtors": at_risk.debtors(debts[:LISTED]),
        "team_count": sum(debt.team_id is not None for debt in debts),
        "unowned": sum(len(debt.names) for debt in debts if debt.team_id is None),
        "consumer_count": sum(len(debt.names) for debt in debts),
    }


urlpatterns = [path("", home, name="home"), path("waiting/<slug:section>/", waiting, name="waiting")]
