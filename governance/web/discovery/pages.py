"""Discovery: every table of every source, the most shared first."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from governance.services.discovery import listing
from governance.services.discovery.listing import Show
from governance.web.shortcuts import Request, page, paged

SHOWS = {
    Show.ALL: "Every table",
    Show.SHARED: "Shared, no contract",
    Show.NO_CONTRACT: "No contract",
    Show.CONTRACT: "Has a contract",
}


@require_safe
def index(request: Request) -> HttpResponse:
    sources, kinds = listing.sources(), listing.kinds()
    wanted: dict[str, Any] = {
        "words": request.GET.get("q", ""),
        "source": next((each for each in sources if each.name == request.GET.get("source")), None),
        "kind": next((each for each in kinds if each == request.GET.get("kind")), ""),
        "show": next((each for each in Show if each == request.GET.get("show")), Show.ALL),
    }
    shown = paged(request, listing.find(**wanted))
    rows, unprotected = listing.rows(shown), 0
    if wanted["show"] is not Show.SHARED:
        unprotected = listing.count_unprotected(wanted["source"])
    context = {
        "wanted": wanted,
        "page": shown,
        "rows": rows,
        "can_tick": any(not row.contract for row in rows),
        "sources": sources,
        "kinds": kinds,
        "shows": SHOWS.items(),
        "unprotected": unprotected,
        "caveats": [each for each in listing.caveats().items() if wanted["source"] in (None, each[0])],
    }
    return page(request, "discovery/index.html", context)


urlpatterns = [path("discovery/", index, name="discovery")]
