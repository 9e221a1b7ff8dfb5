"""The demo's own routes: its sign-in link, the bar's buttons, and what went out while the clock moved."""

from datetime import timedelta
from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from governance.demo import clock, company, days, stage, tour
from governance.models import Delivery, Notice
from governance.notices.kinds import Kind
from governance.notices.letter import Letter
from governance.services.errors import Invalid, Refused
from governance.web.messaging.deliveries import as_slack
from governance.web.shortcuts import Request, done, page

LEAPS = {"day": timedelta(days=1), "week": timedelta(weeks=1)}
MOST_SHOWN = 60


def bar(request: HttpRequest) -> dict[str, Any]:
    """Functions, which a template calls only if it shows them."""
    return {
        "demo": {
            "company": company.NAME,
            "roles": tour.ROLES,
            "role": lambda: _role_of(request),
            "now": timezone.now,
            "days_ahead": lambda: round((timezone.now() - clock.real_now()) / LEAPS["day"]),
            "next_halfway": days.next_halfway,
            "steps": tour.steps,
        }
    }


def _role_of(request: HttpRequest) -> tour.Role | None:
    handle = getattr(request.user, "email", "").removesuffix(f"@{company.DOMAIN}")
    return next((role for role in tour.ROLES.values() if role.handle == handle), None)


def _become(request: HttpRequest, role: tour.Role) -> None:
    person = company.person(role.handle)
    if not person.is_active:
        raise Refused(f"{person} was deactivated. Reset the demo, or start it again, to bring them back.")
    login(request, person)


@login_not_required
@never_cache
@require_safe
def enter(request: HttpRequest, secret: str) -> HttpResponse:
    if not constant_time_compare(secret, stage.secret()):
        raise Http404
    _become(request, tour.ROLES["owner"])
    return redirect("/")


@require_POST
def switch(request: Request) -> HttpResponse:
    role = tour.ROLES.get(request.POST.get("role", ""))
    if role is None:
        raise Invalid(f"Choose one of {', '.join(tour.ROLES)}.")
    _become(request, role)
    return done(request, f"You are now {request.user}. {role.about}.", "/")


@require_POST
def move(request: Request) -> HttpResponse:
    by, mark = request.POST.get("by", ""), days.next_halfway()
    if by in LEAPS:
        end = timezone.now() + LEAPS[by]
    elif by == "mark" and mark:
        end = mark.escalate_at + days.MOMENT
    else:
        raise Invalid("Move the clock by a day or a week, or to a 50% mark that is still ahead.")
    newest = Notice.objects.values_list("id", flat=True).first()
    days.pass_until(end)
    return redirect(f"/demo/sent/?after={newest}")


@require_safe
def sent(request: Request) -> HttpResponse:
    after = _number(request.GET.get("after", ""))
    notices = Notice.objects.filter(pk__gt=after, team__isnull=False).select_related("team", "consumer")
    # The newest escalations lead, and among them those to the consumer whom the visitor can be.
    listed = sorted(notices[:MOST_SHOWN], key=_prominence)
    asked = _number(request.GET.get("notice", ""))
    chosen = next((notice for notice in listed if notice.pk == asked), listed[0] if listed else None)
    context = {"notices": listed, "chosen": chosen, "after": after, **(_as_received(chosen) if chosen else {})}
    return page(request, "demo/sent.html", context)


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _prominence(notice: Notice) -> tuple[bool, int, bool]:
    playable = notice.consumer is not None and notice.consumer.slug == "revenue-dashboard"
    return notice.kind != Kind.ESCALATION, -clock.day_of(notice.created_at), not playable


def _as_received(notice: Notice) -> dict[str, Any]:
    carried = notice.deliveries.filter(team__isnull=False)
    email, slack = (carried.filter(kind=kind).first() for kind in (Delivery.Kind.EMAIL, Delivery.Kind.SLACK))
    return {"email": email, "delivery": slack, "slack": as_slack(Letter.of(slack)) if slack else None}


@require_POST
def reset(request: Request) -> HttpResponse:
    role = _role_of(request) or tour.ROLES["owner"]
    stage.reset()
    request.session.flush()  # its row went with the rest
    _become(request, role)
    return done(request, "The demo is as it was at the start.", "/")


urlpatterns = [
    path("demo/enter/<str:secret>/", enter, name="demo-enter"),
    path("demo/role/", switch, name="demo-role"),
    path("demo/clock/", move, name="demo-clock"),
    path("demo/sent/", sent, name="demo-sent"),
    path("demo/reset/", reset, name="demo-reset"),
]
