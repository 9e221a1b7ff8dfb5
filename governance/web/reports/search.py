"""The search page, and the suggestions under the top bar."""

from collections import Counter

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

from governance.services.reports import search
from governance.web.shortcuts import Request, page, paged

LISTED = 200  # of each kind
SUGGESTED = 4


@require_safe
def results(request: Request) -> HttpResponse:
    text, kind = request.GET.get("q", "").strip(), request.GET.get("kind", "")
    if request.htmx.target == "suggestions":
        context = {"text": text, "hits": search.search(text, limit=SUGGESTED)}
        return page(request, "search/_suggestions.html", context)
    hits = search.search(text, limit=LISTED)
    counts = Counter(hit.kind for hit in hits)
    kinds = [(name, f"{counts[name]}{'+' if counts[name] == LISTED else ''}") for name in search.KINDS if counts[name]]
    shown = [hit for hit in hits if kind not in counts or hit.kind == kind]
    context = {"text": text, "page": paged(request, shown), "kind": kind if kind in counts else "", "kinds": kinds}
    return page(request, "search/index.html", context | {"cut": LISTED if LISTED in counts.values() else 0})


urlpatterns = [path("search/", results, name="search")]
