"""Sources: their coverage and gaps, their contracts and their batches."""

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from governance.models import Batch, Contract, Source, Team, Upload
from governance.services.accounts import teams
from governance.services.errors import Invalid
from governance.services.ingest import merging, servers, taking_back
from governance.services.permissions import require_admin
from governance.services.text_search import Query
from governance.services.usage import catalog_contents, sources
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, paged, posted
from governance.web.text_fields import LONGEST_TEXT
from governance.web.usage.coverage_strip import DAYS, Strip

BATCHES_ON_A_PAGE = 10


class SourceForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="As given to --source. A former name goes on working.")
    team = forms.ModelChoiceField(
        Team.objects.none(),
        to_field_name="slug",
        required=False,
        empty_label="No team",
        help_text="Its members can send logs under this name.",
    )
    trusted = forms.BooleanField(
        required=False, help_text="Lets it report on every team's contracts. Its word decides when their fields may go."
    )
    keeps_queries = forms.BooleanField(
        label="Keep queries that read a deprecated field",
        required=False,
        help_text="Without their literals and comments. Only the consumer's team and the contract's team see them, "
        "and they are deleted when the deprecation ends, or when this is turned off.",
    )

    def __init__(self, request: Request, source: Source | None = None) -> None:
        initial = {name: getattr(source, name) for name in self.base_fields} if source else {}
        super().__init__(posted(request), initial=initial)
        self.fields["team"].queryset = teams.live()  # type: ignore[attr-defined]
        if not request.user.is_admin:
            del self.fields["team"], self.fields["trusted"]


@require_safe
def index(request: Request) -> HttpResponse:
    shown = paged(request, sources.everything())
    context = {
        "page": shown,
        "rows": [(each, Strip(each.covered)) for each in sources.overviews(shown)],
        "uploads": Upload.objects.select_related("sent_by").defer("summary")[:5],
        "days": DAYS,
    }
    return page(request, "sources/index.html", context)


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    source, words = get_object_or_404(sources.everything(), pk=pk), request.GET.get("q", "").strip()[:100]
    [overview] = sources.overviews([source])
    bindings = source.bindings.filter(Query(words).every_word("contract__slug")).select_related("contract")
    shown = paged(request, bindings.order_by("contract__slug"), 25)
    received = source.batches.select_related("sent_by").defer("vouches", "marks").order_by("-received_at", "-id")
    context = {
        "source": source,
        "overview": overview,
        "catalog": catalog_contents.summary(source),
        "strip": Strip(overview.covered),
        "page": shown,
        "words": words,
        "rows": [(binding, Strip(sources.covered_by(binding))) for binding in shown],
        "batches": Paginator(received, BATCHES_ON_A_PAGE).get_page(request.GET.get("batches")),
        "servers": servers.rows(source),
        "may_send": sources.may_send(request.user, source),
        "days": DAYS,
    }
    return page(request, "sources/detail.html", context)


def new(request: Request) -> HttpResponse:
    require_admin(request.user)
    form = SourceForm(request)
    if form.is_valid():
        with errors_on(form):
            source = sources.create(**form.cleaned_data, actor=request.user)
            return done(request, f"Created {source}.", source)
    return page(request, "sources/form.html", {"form": form})


def edit(request: Request, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    sources.require_sender(request.user, source)
    form = SourceForm(request, source)
    if form.is_valid():
        with errors_on(form):
            sources.update(source, **form.cleaned_data, actor=request.user)
            return done(request, f"Saved {source}.", source)
        source.refresh_from_db()
    others = [each for each in Source.objects.exclude(pk=pk) if sources.may_send(request.user, each)]
    return page(request, "sources/form.html", {"form": form, "source": source, "others": others})


@require_POST
def merge(request: Request, pk: int) -> HttpResponse:
    source, into = get_object_or_404(Source, pk=pk), sources.find(request.POST.get("into", ""))
    if into is None:
        raise Invalid("Choose the source that stays.", field="into")
    merging.merge(source, into=into, actor=request.user)
    return done(request, f"Merged {source} into {into}. Logs sent under either name now arrive here.", into)


@require_POST
def take_back(request: Request, pk: int, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch.objects.select_related("source"), source=pk, pk=batch_id)
    taking_back.take_back_batch(batch, reason=request.POST.get("reason", "")[:LONGEST_TEXT], actor=request.user)
    return done(request, "Took the batch back, with its reads and coverage.", batch.source)


@require_POST
def server_gone(request: Request, pk: int, server: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    servers.retire(source, server, reason=request.POST.get("reason", "")[:LONGEST_TEXT], actor=request.user)
    return done(request, f"{source} no longer waits for the logs of server {server}.", source)


@require_POST
def unbind(request: Request, pk: int, slug: str) -> HttpResponse:
    source, contract = get_object_or_404(Source, pk=pk), get_object_or_404(Contract, slug=slug)
    sources.unbind(source, contract, reason=request.POST.get("reason", "")[:LONGEST_TEXT], actor=request.user)
    return done(request, f"{contract} no longer waits for logs from {source}.", source)


@require_POST
def bind(request: Request, pk: int, slug: str) -> HttpResponse:
    source, contract = get_object_or_404(Source, pk=pk), get_object_or_404(Contract, slug=slug)
    sources.bind_again(source, contract, actor=request.user)
    return done(request, f"{contract} waits for logs from {source} again.", source)


urlpatterns = [
    path("sources/", index, name="sources"),
    path("sources/new/", new, name="new-source"),
    path("sources/<int:pk>/", detail, name="source"),
    path("sources/<int:pk>/settings/", edit, name="edit-source"),
    path("sources/<int:pk>/merge/", merge, name="merge-source"),
    path("sources/<int:pk>/batches/<int:batch_id>/take-back/", take_back, name="take-back-batch"),
    path("sources/<int:pk>/servers/<int:server>/gone/", server_gone, name="server-gone"),
    path("sources/<int:pk>/contracts/<slug:slug>/unbind/", unbind, name="unbind-source"),
    path("sources/<int:pk>/contracts/<slug:slug>/bind/", bind, name="bind-source"),
]
