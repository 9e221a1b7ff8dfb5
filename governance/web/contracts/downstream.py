"""All that is derived from one field, on a page of its own."""

from django.http import HttpResponse
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from governance.engine.paths import format_path
from governance.services import tracks
from governance.services.usage import downstream
from governance.web.contracts.tabs import opened
from governance.web.lineage import picture
from governance.web.shortcuts import Request, page, paged


@require_safe
def detail(request: Request, slug: str) -> HttpResponse:
    """With no `field`, it follows every table of the major."""
    track, written = opened(request, slug), request.GET.get("field", "")
    place = tracks.resolve_field(track, written) if written else ()
    name, reach = format_path(place) or str(track), downstream.reach(track, place, timezone.now())
    context = {
        "contract": track.contract,
        "name": name,
        "lineage": picture.draw(name, reach, picture.ON_A_PAGE),
        "page": paged(request, reach.listed, 100),
    }
    return page(request, "lineage/detail.html", context)


urlpatterns = [path("contracts/<slug:slug>/downstream/", detail, name="downstream")]
