"""Probes and Prometheus metrics. They need no token, so they give only counts and ages."""

import math
from collections.abc import Iterator

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import re_path
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from governance.services.reports import system_health


@login_not_required
@require_safe
@never_cache
def alive(request: HttpRequest) -> HttpResponse:
    """The process answers. It asks nothing of the database, since a restart would not mend that."""
    return JsonResponse({"status": "ok"})


@login_not_required
@require_safe
@never_cache
def ready(request: HttpRequest) -> HttpResponse:
    try:
        problems = system_health.problems()
    except DatabaseError:
        problems = ["The database cannot be used."]
    return JsonResponse(
        {"status": "failing" if problems else "ok", "problems": problems}, status=503 if problems else 200
    )


@login_not_required
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    registry = CollectorRegistry()
    registry.register(FromDatabase())
    return HttpResponse(generate_latest(registry), content_type="text/plain; version=0.0.4; charset=utf-8")


class FromDatabase(Collector):
    """Read on each scrape, so every web process gives the same figures."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, backlog, swept = timezone.now(), system_health.backlog(), system_health.last_sweep()
        waited = (now - (backlog.oldest or now)).total_seconds()
        sweep_age = (now - swept).total_seconds() if swept else math.inf
        for name, meaning, value in (
            ("notice_backlog", "Notices with a destination still to reach.", backlog.notices),
            ("delivery_backlog", "Messages that are waiting to be sent.", backlog.deliveries),
            ("deliveries_in_trouble", "Failed or long-delayed messages that nobody has handled.", backlog.in_trouble),
            ("oldest_undelivered_notice_age_seconds", "How long the oldest notice in the backlog has waited.", waited),
            ("sweep_age_seconds", "Time since a sweep last finished with no failed step.", sweep_age),
            ("sweep_failed_steps", "Steps that failed in the latest sweep.", len(system_health.failed_steps())),
        ):
            yield GaugeMetricFamily(f"forewarn_{name}", meaning, value=value)


urlpatterns = [
    re_path(r"^healthz/?$", alive, name="healthz"),
    re_path(r"^readyz/?$", ready, name="readyz"),
    re_path(r"^metrics/?$", metrics, name="metrics"),
]
