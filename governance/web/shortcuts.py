"""What views share: rendering, paging, redirecting and exporting."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render, resolve_url
from django.utils.cache import patch_vary_headers
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from governance.models import User


class Request(HttpRequest):
    """The type of a request that got past the sign-in check."""

    user: User
    htmx: HtmxDetails


def posted(request: HttpRequest) -> Any:
    """A form's data. `request.POST or None` would take an empty POST for a GET."""
    return request.POST if request.method == "POST" else None


def page(
    request: HttpRequest,
    template: str,
    context: dict[str, Any] | None = None,
    *,
    fragment: str = "",
    status: int | None = None,
) -> HttpResponse:
    """Render the page, or only `fragment` for htmx. A form with errors in the context makes the status 400."""
    context = context or {}
    htmx = HtmxDetails(request)
    partial = fragment and htmx and not htmx.boosted and not htmx.history_restore_request
    failed = request.method == "POST" and any(isinstance(v, forms.BaseForm) and v.errors for v in context.values())
    # Browsers log every 4xx as an error, and a live form is often wrong while someone types.
    status = status or (400 if failed and not htmx else 200)
    response = render(request, fragment if partial else template, context, status=status)
    patch_vary_headers(response, ["HX-Request"])
    return response


def paged(request: HttpRequest, items: Any, per_page: int = 50) -> Page:
    """The page that `?page=` asks for, or the nearest. Draw its links with components/pager.html."""
    return Paginator(items, per_page).get_page(request.GET.get("page"))


def next_url(request: HttpRequest, default: Any = "/") -> str:
    """Where `next` points, if that is on this site."""
    wanted = request.POST.get("next") or request.GET.get("next") or ""
    return wanted if is_local(wanted) else resolve_url(default)


def is_local(url: str) -> bool:
    plain = url.startswith("/") and url.isprintable() and len(url) < 2000
    return plain and url_has_allowed_host_and_scheme(url, allowed_hosts=None)


def done(request: HttpRequest, message: str, to: Any) -> HttpResponse:
    """Say what happened, and go to `next` or else to `to`: a model, a route's name or a path."""
    if message:
        messages.success(request, message)
    url = next_url(request, to)
    if HtmxDetails(request):
        return HttpResponseClientRedirect(url)
    return HttpResponseRedirect(url)


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> HttpResponse:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    # Without a byte-order mark, Excel reads accents in the machine's own code page. Scripts prefer to have none.
    body = text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")
    disposition = content_disposition_header(True, filename) or "attachment"
    return HttpResponse(body, content_type="text/csv; charset=utf-8", headers={"Content-Disposition": disposition})


def _cell(value: Any) -> Any:
    """A leading apostrophe makes a spreadsheet show what it would otherwise run."""
    if value is None or isinstance(value, int | float):
        return value
    text = value.isoformat(timespec="seconds") if isinstance(value, datetime) else str(value)
    runs = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    return f"'{text}" if runs else text
