"""A contract's Fields tab, subscribing from it, and each field's own page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from governance.engine.contract import Element
from governance.engine.errors import InputError
from governance.engine.paths import format_path, parse_path
from governance.models import Consumer, Deprecation, Track, User
from governance.services.consumers import subscriptions
from governance.services.contracts import fields as field_facts
from governance.services.quality import service_levels
from governance.services.usage import downstream
from governance.web import plain_words
from governance.web.contracts import topics
from governance.web.contracts.tabs import opened, tab_page, tab_url
from governance.web.forms import errors_on
from governance.web.lineage import picture
from governance.web.plain_words import Shown, field_url
from governance.web.shortcuts import Request, done, paged, posted

FIELDS_ON_A_PAGE = 150
FRESHNESS = (5, 15, 30, 60, 180, 360, 720, 1440, 10080)  # minutes


class SubscribeForm(forms.Form):
    consumer = forms.ModelChoiceField(Consumer.objects.none(), to_field_name="slug", empty_label=None)
    freshness_minutes = forms.TypedChoiceField(
        label="It needs data no older than",
        choices=[("", "Any age"), *((each, plain_words.duration(each * 60)) for each in FRESHNESS)],
        coerce=int,
        empty_value=None,
        required=False,
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        live = Consumer.objects.filter(archived_at=None, unclaimed=False)
        self.mine = live if user.is_admin else live.filter(team__in=user.team_ids)
        self.fields["consumer"].queryset = self.mine  # type: ignore[attr-defined]


def fields(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    form = SubscribeForm(posted(request), user=request.user, initial={"consumer": request.GET.get("consumer")})
    ticked = [] if "everything" in request.POST else request.POST.getlist("fields")
    if form.is_valid() and not ticked and "everything" not in request.POST:
        form.add_error(None, "Tick the fields that it reads, or subscribe to everything.")
    if form.is_valid():
        with errors_on(form):
            return _subscribe(request, track, ticked, **form.cleaned_data)
    parsed = track.current.parsed
    found = paged(request, field_facts.elements(parsed, request.GET.get("q", "")[:200]), FIELDS_ON_A_PAGE)
    context = {
        "form": form,
        "ticked": set(ticked),
        "page": found,
        "rows": _rows(track, list(found)),
        "levels": [plain_words.service_level(level) for level in parsed.service_levels],
        "policy": list(plain_words.policy(parsed.policy)),
        "topics": topics.enforcement(track),
    }
    return tab_page(request, track, "Fields", "contracts/fields.html", context)


def _subscribe(request: Request, track: Track, ticked: list[str], consumer: Consumer, **needs: Any) -> HttpResponse:
    made = subscriptions.subscribe(
        consumer, track.contract, actor=request.user, fields=ticked, major=track.major, **needs
    )
    for warning in service_levels.warnings_for(made):
        messages.warning(request, warning)
    what = f"{len(made.fields)} of the fields in" if made.fields else "all of"
    return done(request, f"{consumer} now subscribes to {what} {track}.", tab_url(track, "consumers/"))


def _rows(track: Track, elements: Sequence[Element]) -> list[dict[str, Any]]:
    readers = field_facts.readers(track, [each.path for each in elements if len(each.path) > 1])
    running = defaultdict(list)
    for deprecation in track.deprecations.filter(state=Deprecation.State.OPEN):
        running[deprecation.path].append(deprecation)
    return [
        {
            "field": Shown(each),
            "url": field_url(track.contract, format_path(each.path)),
            "readers": readers.get(each.path, []),
            "deprecations": running[each.path],
        }
        for each in elements
    ]


@require_safe
def field(request: Request, slug: str, written: str) -> HttpResponse:
    track = opened(request, slug)
    try:
        place = parse_path(written)
    except InputError as error:
        raise Http404 from error
    element = track.current.parsed.find(place)
    history = list(field_facts.history(track, place))
    if element is None and not track.entries.filter(path=written).exists() and not any(not c for _, c in history):
        raise Http404
    deprecations = field_facts.deprecations_of(track, place)
    context = {
        "path": written,
        "field": element and Shown(element),
        "history": history,
        "dependences": field_facts.dependences(track, place),
        "lineage": picture.draw(written, downstream.reach(track, place, timezone.now())),
        "deprecations": deprecations,
        "is_deprecated": any(each.is_open and each.path == place and not each.field_stays for each in deprecations),
    }
    return tab_page(request, track, "Fields", "contracts/field.html", context)


urlpatterns = [
    path("contracts/<slug:slug>/", fields, name="contract"),
    path("contracts/<slug:slug>/fields/<path:written>/", field, name="contract-field"),
]
