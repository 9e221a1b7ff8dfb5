"""A contract's Versions tab: each version, its downloads, and the comparison of any two."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from governance.engine import formats
from governance.engine.changes import compare
from governance.engine.formats import subsets
from governance.engine.formats.odcs.identity import parse_version
from governance.engine.quality import exports
from governance.models import Contract, Version
from governance.models.contracts import parse
from governance.services.deprecations import in_document
from governance.web.contracts.tabs import contract_named, opened, tab_page
from governance.web.plain_words import FORMAT_NAMES
from governance.web.shortcuts import Request, paged
from governance.web.text_diff import compare_texts

SUFFIXES = exports.SUFFIXES | {"dbt": ".dbt.yml"}
LEXERS = {"sql": "sql", "avro": "json", "protobuf": "protobuf"}


def version_numbered(contract: Contract, number: str) -> Version:
    if (semver := parse_version(number)) is None:
        raise Http404
    return get_object_or_404(contract.versions, **semver._asdict())


def attachment(filename: str, text: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, filename) or "attachment"}
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)


def _numbers(contract: Contract) -> list[str]:
    return [".".join(map(str, parts)) for parts in contract.versions.values_list("major", "minor", "patch")]


@require_safe
def index(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    found = track.contract.versions.select_related("published_by", "track").defer("document", "source")
    context = {"page": paged(request, found), "numbers": _numbers(track.contract)}
    return tab_page(request, track, "Versions", "versions/index.html", context)


@require_safe
def detail(request: Request, slug: str, number: str) -> HttpResponse:
    contract = contract_named(slug)
    version, numbers = version_numbered(contract, number), _numbers(contract)
    context = {
        "version": version,
        "served_text": in_document.served_text(version),
        "previous": next(iter(numbers[numbers.index(version.number) + 1 :]), None),
        "proposals": version.proposals.defer("document"),
        "exports": [(each, FORMAT_NAMES.get(each, each)) for each in formats.EXPORTS],
        "source_format": FORMAT_NAMES.get(version.source_format, version.source_format),
        "lexer": LEXERS.get(version.source_format, "yaml"),
    }
    return tab_page(request, version.track, "Versions", "versions/detail.html", context)


@require_safe
def download(request: Request, slug: str, number: str, format: str) -> HttpResponse:
    version = version_numbered(contract_named(slug), number)
    if format not in exports.EVERY_EXPORT:
        raise Http404
    text = version.document if "published" in request.GET else in_document.served_text(version)
    if format != "odcs":
        chosen = subsets.only(parse(text), request.GET.get("table"))
        text = exports.export(chosen, format, dialect=request.GET.get("dialect")).text
    return attachment(f"{slug}-{version}{SUFFIXES[format]}", text)


@require_safe
def comparison(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    numbers = _numbers(track.contract)
    old = version_numbered(track.contract, request.GET.get("from") or numbers[:2][-1])
    new = version_numbered(track.contract, request.GET.get("to") or numbers[0])
    context = {
        "old": old,
        "new": new,
        "numbers": numbers,
        "diff": compare(old.parsed, new.parsed, raised=_raised(old, new)).as_json(),
        "lines": compare_texts(old.document, new.document),
    }
    return tab_page(request, track, "Versions", "versions/compare.html", context)


def _raised(old: Version, new: Version) -> list[str]:
    """What was published as breaking stays so, even where only its author knew."""
    between = (each for each in old.contract.versions.defer("document", "source") if old.semver < each.semver)
    published = (change for each in between if each.semver <= new.semver for change in each.changes)
    breaking = {change["key"] for change in published if change["grade"] == "breaking"}
    return [change.key for change in compare(old.parsed, new.parsed).changes if change.key in breaking]


urlpatterns = [
    path("contracts/<slug:slug>/versions/", index, name="contract-versions"),
    path("contracts/<slug:slug>/versions/<number>/", detail, name="version"),
    path("contracts/<slug:slug>/versions/<number>/as/<format>/", download, name="version-download"),
    path("contracts/<slug:slug>/compare/", comparison, name="contract-compare"),
]
