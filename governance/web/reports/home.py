"""Home: what needs me. To add a section, list it in SECTIONS and write the template for one of its rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from governance.models import User
from governance.services.consumers import dependencies, handovers
from governance.services.deprecations import assessment_cache, at_risk
from governance.services.quality import incidents
from governance.services.reports import activity, todo
from governance.web.deprecations import progress
from governance.web.reports import first_run
from governance.web.shortcuts import Request, page

LISTED = 6


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    find: Callable[[User], Iterable[Any]]
    row: str  # the template for each thing found, which it knows as `item`
    more: str  # the page that lists them all
    fill: Callable[[list[Any]], list[Any]] = list  # loads the rest of the few that are shown


SECTIONS = (
    Section("Open incidents", incidents.concerning, "home/_incident.html", "/incidents/?state=open"),
    Section("Notices that did not arrive", todo.failures, "home/_delivery.html", "/deliveries/?show=attention"),
    Section(
        "Your migrations",
        todo.migrations,
        "home/_migration.html",
        "/usage/?mine=1&status=remaining",
        dependencies.with_deprecations,
    ),
    Section("Waiting for your review", todo.reviews, "home/_review.html", "/proposals/"),
    Section("Objections to answer", todo.objections, "home/_objection.html", "/proposals/"),
    Section("Your consumers are asked", todo.votes, "home/_vote.html", "/proposals/"),
    Section("Claims on your reads", handovers.waiting_for, "home/_handover.html", "/consumers/?show=mine"),
    Section("Requests for more time", todo.requests_for_time, "home/_more_time.html", "/deprecations/?mine=1"),
    Section("Ready or overdue", todo.removals, "home/_removal.html", "/deprecations/?mine=1"),
    Section("Contracts whose owner has left", todo.ownerless, "home/_ownerless.html", "/contracts/"),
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


urlpatterns = [path("", home, name="home")]
