"""The list of incidents, and one incident."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_safe

from governance.models import Incident, Team
from governance.services.quality import incidents
from governance.web.contracts.tabs import tab_url
from governance.web.shortcuts import Request, page, paged

FILTERS = {"state": "state", "kind": "kind", "team": "team__slug", "contract": "track__contract__slug"}


@require_safe
def index(request: Request) -> HttpResponse:
    wanted = {column: value for name, column in FILTERS.items() if (value := request.GET.get(name, "").strip())}
    found = incidents.listed().filter(**wanted).alias(ended=incidents.HAS_ENDED).order_by("ended", "-opened_at", "-id")
    context = {
        "page": paged(request, found),
        "filtered": bool(wanted),
        "states": Incident.State.choices,
        "kinds": Incident.Kind.choices,
        "teams": Team.objects.filter(archived_at=None),
    }
    return page(request, "incidents/index.html", context)


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    incident = get_object_or_404(incidents.listed(), pk=pk)
    context = {
        "incident": incident,
        "contract": incident.track.contract,
        "health_url": tab_url(incident.track, "health/"),
        "page": paged(request, incidents.notices(incident).defer("message")),
        "is_drift": incident.kind in Incident.DRIFT,
    }
    return page(request, "incidents/detail.html", context)


urlpatterns = [path("incidents/", index, name="incidents"), path("incidents/<int:pk>/", detail, name="incident")]
