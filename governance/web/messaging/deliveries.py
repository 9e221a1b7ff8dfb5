"""The delivery log, and each message as its recipient sees it."""

import json
from html import unescape
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_POST, require_safe

from governance.models import Delivery
from governance.notices import slack_blocks
from governance.notices.letter import Letter
from governance.notices.transports import TRANSPORTS, email
from governance.services.messaging import deliveries
from governance.services.reports import system_health
from governance.web.shortcuts import Request, done, page, paged

# An email needs inline styles, so it is framed apart from the page, with everything else switched off.
EMAIL_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'; "
    "sandbox allow-top-navigation-by-user-activation"
)
TABS = ((None, "All"), ("attention", "Need my attention"), ("pending", "Waiting"), ("failed", "Failed"))


@require_safe
def index(request: Request) -> HttpResponse:
    show, team = request.GET.get("show", ""), request.GET.get("team", "")
    rows = deliveries.in_trouble(request.user) if show == "attention" else deliveries.visible_to(request.user)
    if show in Delivery.State.values:
        rows = rows.filter(state=show)
    if team:
        rows = rows.filter(team__slug=team)
    context = {"page": paged(request, rows), "show": show, "team": team, "last_sweep": system_health.last_sweep()}
    return page(request, "deliveries/index.html", {**context, "tabs": TABS})


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    delivery = get_object_or_404(deliveries.visible_to(request.user), pk=pk)
    letter, transport = Letter.of(delivery), TRANSPORTS[delivery.kind]
    form = request.GET.get("as") if request.GET.get("as") in ("email", "slack") else transport.shown_as
    context = {
        "delivery": delivery,
        "letter": letter,
        "form_shown": form,
        "slack": as_slack(letter) if form == "slack" else None,
        "json": json.dumps(transport.as_json(letter), indent=2, ensure_ascii=False) if transport.as_json else "",
        "may_handle": deliveries.may_handle(request.user, delivery),
        "may_dismiss": deliveries.may_dismiss(request.user, delivery),
        "dismissed_for": delivery.dismissed_for.all(),
    }
    return page(request, "deliveries/detail.html", context)


@require_safe
@xframe_options_sameorigin
def as_email(request: Request, pk: int) -> HttpResponse:
    letter = Letter.of(get_object_or_404(deliveries.visible_to(request.user), pk=pk))
    html = email.as_html(letter).replace("<head>", '<head><base target="_top">', 1)
    return HttpResponse(html, headers={"Content-Security-Policy": EMAIL_POLICY})


@require_POST
def retry(request: Request, pk: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery, pk=pk)
    deliveries.retry(delivery, actor=request.user)
    if delivery.state == Delivery.State.SKIPPED:
        return done(request, "Its notices now have other deliveries.", "deliveries")
    return done(request, "It will be tried again in a few seconds, and stays flagged until it arrives.", delivery)


@require_POST
def dismiss(request: Request, pk: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery, pk=pk)
    deliveries.dismiss(delivery, actor=request.user)
    return done(request, "Dismissed. It stays in the log as failed, and any other team still sees it.", delivery)


def as_slack(letter: Letter) -> list[dict[str, Any]]:
    """The very lines that Slack gets, less their markup."""
    shown = []
    for entry in letter.entries:
        title, *lines, _link = slack_blocks.lines(entry)
        body = [(line.startswith("> "), unescape(line.removeprefix("> "))) for line in lines]
        shown.append({"title": unescape(title[1:-1]), "lines": body, "entry": entry})
    return shown


urlpatterns = [
    path("deliveries/", index, name="deliveries"),
    path("deliveries/<int:pk>/", detail, name="delivery"),
    path("deliveries/<int:pk>/email/", as_email, name="delivery-email"),
    path("deliveries/<int:pk>/retry/", retry, name="delivery-retry"),
    path("deliveries/<int:pk>/dismiss/", dismiss, name="delivery-dismiss"),
]
