"""All that is derived from one field, on a page of its own."""

from django.http import HttpResponse
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from governance.engine.paths import format_path
from governance.models import Deprecation
from governance.services import tracks
from governance.services.deprecations import assessments
from governance.services.usage import downstream
from governance.web.contracts.tabs import opened
from governance.web.lineage import picture
from governance.web.shortcuts import Request, page, paged


@require_safe
def detail(request: Request, slug: str) -> HttpResponse:
    """With no `field`, it follows every table of the major. Under a deprecation, it shows who has been told."""
    track, written = opened(request, slug), request.GET.get("field", "")
    place = tracks.resolve_field(track, written) if written else ()
    name = format_path(place) or str(track)
    running = assessments.deprecations().filter(track=track, field=format_path(place), state=Deprecation.State.OPEN)
    deprecation = running.order_by("sunset").first()
    assessment = assessments.assess(deprecation) if deprecation else None
    reach = assessment.reach if assessment else downstream.reach(track, place, timezone.now())
    context = {
        "contract": track.contract,
        "name": name,
        "subject": deprecation,
        "reached": assessment and assessment.reached,
        "lineage": picture.draw(name, reach, picture.ON_A_PAGE),
        "page": paged(request, reach.listed, 100),
    }
    return page(request, "lineage/detail.html", context)


urlpatterns = [path("contracts/<slug:slug>/downstream/", detail, name="downstream")]
