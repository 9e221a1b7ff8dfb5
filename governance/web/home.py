"""Home: what needs me. To add a section, list it in SECTIONS and write the template for one of its rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from governance.models import Deprecation, User
from governance.services import activity, attention, deliveries, incidents, outlook, rosters
from governance.web import first_run
from governance.web.progress import Progress
from governance.web.shortcuts import Request, page

LISTED = 6


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    find: Callable[[User], Iterable[Any]]
    row: str  # the template for each thing found, which it knows as `item`
    more: str  # the page that lists them all


SECTIONS = (
    Section("Open incidents", incidents.concerning, "home/_incident.html", "/incidents/?state=open"),
    Section("Notices that did not arrive", deliveries.in_trouble, "home/_delivery.html", "/deliveries/?show=attention"),
    Section("Your migrations", attention.migrations, "home/_migration.html", "/usage/?mine=1&status=remaining"),
    Section("Waiting for your review", attention.reviews, "home/_review.html", "/proposals/"),
    Section("Objections to answer", attention.objections, "home/_objection.html", "/proposals/"),
    Section("Your consumers are asked", attention.votes, "home/_vote.html", "/proposals/"),
    Section("Requests for more time", attention.requests_for_time, "home/_more_time.html", "/deprecations/?mine=1"),
    Section("Ready or overdue", attention.removals, "home/_removal.html", "/deprecations/?mine=1"),
    Section("Contracts whose owner has left", attention.ownerless, "home/_ownerless.html", "/contracts/"),
)


@require_safe
def home(request: Request) -> HttpResponse:
    found = [(section, list(section.find(request.user))) for section in SECTIONS]
    steps = first_run.steps(request.user)
    context = {
        "sections": [(section, items[:LISTED], len(items)) for section, items in found if items],
        "waiting": sum(len(items) for _, items in found),
        "steps": steps,
        "steps_done": sum(step.done for step in steps),
        "next_step": next((step for step in steps if not step.done), None),
        "events": activity.events().exclude(contract=None)[:5],
    }
    return page(request, "home/index.html", context | _company())


def _company() -> dict[str, Any]:
    due = rosters.of(Deprecation.objects.filter(outlook.due_soon()))
    at_risk = outlook.at_risk(due)
    debtors = outlook.debtors(at_risk)
    return {
        "first_due": outlook.open_deprecations().order_by("sunset").first,
        "open_count": outlook.open_deprecations().count(),
        "due_count": len(due),
        "overdue_count": sum(each.overdue for each in due),
        "at_risk_count": len(at_risk),
        "at_risk": [Progress.of(each) for each in rosters.assessed(at_risk[:LISTED])],
        "unwatched": sum(not each.places and not each.covered for each in due),
        "debtors": debtors[:LISTED],
        "team_count": sum(debtor.team is not None for debtor in debtors),
        "unowned": sum(len(debtor.names) for debtor in debtors if debtor.team is None),
        "consumer_count": sum(len(debtor.names) for debtor in debtors),
    }


urlpatterns = [path("", home, name="home")]
