"""The frame that every tab of a contract shares.

To add a tab, list it in TABS, call `opened` and `tab_page` in its view, and extend contracts/base.html.
"""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404

from governance.models import Contract, Deprecation, Proposal, Track, leavers
from governance.web.shortcuts import Request, page

TABS = [
    ("Fields", ""),
    ("Consumers", "consumers/"),
    ("Versions", "versions/"),
    ("Usage", "usage/"),
    ("Health", "health/"),
    ("Activity", "activity/"),
]


def contract_named(slug: str) -> Contract:
    return get_object_or_404(Contract.objects.select_related("team", "owner"), slug=slug)


def opened(request: Request, slug: str) -> Track:
    """The major that `?major=` names; by default the newest one served or, failing that, the last one retired."""
    tracks = list(contract_named(slug).tracks.all())
    if wanted := request.GET.get("major"):
        tracks = [track for track in tracks if str(track.major) == wanted] or _once_numbered(tracks, wanted)
    if not tracks:
        raise Http404
    return max(tracks, key=lambda track: (track.retired_at is None, track.major))


def _once_numbered(tracks: list[Track], major: str) -> list[Track]:
    """An in-place major renumbers its track, and older links must still open."""
    return [track for track in tracks if major in map(str, track.versions.values_list("major", flat=True))]


def tab_url(track: Track, tab: str = "") -> str:
    return f"{track.contract.get_absolute_url()}{tab}{major_query(track)}"


def major_query(track: Track) -> str:
    return "" if track.head_id == track.contract.latest_id else f"?major={track.major}"


def tab_page(request: Request, track: Track, tab: str, template: str, context: dict[str, Any]) -> HttpResponse:
    """Render a page under the tab whose label is `tab`."""
    contract = track.contract
    running = track.deprecations.filter(state=Deprecation.State.OPEN, kind=Deprecation.Kind.VERSION)
    frame = {
        "owner_has_left": leavers.has_no_owner(track.contract),
        "contract": contract,
        "track": track,
        "head": track.current,
        "major_query": major_query(track),
        "tabs": [(label, tab_url(track, address), label == tab) for label, address in TABS],
        "tab_url": contract.get_absolute_url() + dict(TABS).get(tab, f"{tab.lower()}/"),
        "current_tab": tab,
        "served": list(contract.tracks.filter(retired_at=None)),
        "retirement": running.first(),
        "open_proposals": contract.proposals.filter(state__in=Proposal.OPEN).count(),
    }
    return page(request, template, frame | context)
