"""Importing many contracts or consumers: upload, preview, confirm."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.views.decorators.http import require_safe

from governance.engine.errors import InputError
from governance.engine.files.text import check_size, stated
from governance.engine.files.uploads import consumer_list, sheets
from governance.engine.formats import uploaded
from governance.models import BulkImport, Contract, User
from governance.services.accounts import teams
from governance.services.importing import pending
from governance.services.importing.report import Report, Result
from governance.web.contracts.registering import DIALECTS
from governance.web.encodings import EncodingField
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, csv_response, page, paged, posted

Kind = BulkImport.Kind
TONES = {Result.ERROR: "bad", Result.NEW: "ok", Result.UPDATED: "info"}


class ChoicesForm(forms.Form):
    upload = forms.Field(required=False)  # holds the upload's errors; each page draws its own file inputs
    encoding = EncodingField()
    team: forms.ModelChoiceField = forms.ModelChoiceField(
        None, label="Default team", required=False, empty_label="None", help_text="For those with no team of their own."
    )

    def __init__(self, data: Any, user: User, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial or {"team": user.teams.filter(archived_at=None).first()})
        self.fields["team"].queryset = teams.acted_for_by(user)  # type: ignore[attr-defined]

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name not in ("upload", "encoding")}


class ContractChoices(ChoicesForm):
    owner: forms.ModelChoiceField = forms.ModelChoiceField(
        None, label="Default owner", required=False, empty_label="Me", help_text="Where a file names no team member."
    )
    managed_in = forms.ChoiceField(
        label="Where they are changed", choices=Contract.Managed.choices, initial=Contract.Managed.GIT
    )
    dialect = forms.ChoiceField(
        label="SQL dialect", required=False, choices=[("", "Detect it"), *((each, each) for each in DIALECTS.split())]
    )

    def __init__(self, data: Any, user: User, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, user, initial)
        people = User.objects.filter(Q(teams__in=teams.acted_for_by(user)) | Q(is_admin=True), is_active=True)
        self.fields["owner"].queryset = people.distinct()  # type: ignore[attr-defined]


class ConsumerChoices(ChoicesForm):
    create_teams = forms.BooleanField(label="Create the teams that do not exist yet", required=False)


def _files(request: Request) -> list[uploaded.File]:
    """Django drops the folders from a file's name, so a script sends the paths beside the files."""
    loose, inside = request.FILES.getlist("files"), request.FILES.getlist("folder")
    if not (loose or inside):
        raise InputError("Choose a folder, some files or a zip.")
    check_size(sum(each.size or 0 for each in (*loose, *inside)), limit=uploaded.MAX_BYTES)
    paths = request.POST.get("paths", "").splitlines()
    names = [each.name for each in loose] + (paths if len(paths) == len(inside) else [each.name for each in inside])
    return uploaded.gather((name or "", each.read()) for name, each in zip(names, (*loose, *inside), strict=True))


def _sheet(request: Request) -> consumer_list.ConsumerList:
    if not (uploads := request.FILES.getlist("file")):
        raise InputError("Choose a CSV or .xlsx file.")
    return consumer_list.read(uploads[0].read(sheets.MAX_BYTES + 1), file=uploads[0].name or "")


FORMS: dict[str, type[ChoicesForm]] = {Kind.CONTRACTS: ContractChoices, Kind.CONSUMERS: ConsumerChoices}
READERS: dict[str, Callable[[Request], Any]] = {Kind.CONTRACTS: _files, Kind.CONSUMERS: _sheet}


def upload(request: Request, kind: str) -> HttpResponse:
    form = FORMS[kind](posted(request), request.user)
    if form.is_valid():
        with errors_on(form, input_field="upload", atomic=False), stated(form.cleaned_data["encoding"]):
            return redirect(pending.start(READERS[kind](request), actor=request.user, **form.chosen))
    return page(request, f"imports/{kind}.html", {"form": form, "kind": kind})


def preview(request: Request, kind: str, pk: int) -> HttpResponse:
    found = get_object_or_404(pending.of(request.user), pk=pk, kind=kind)
    form = FORMS[kind](request.POST if "choose" in request.POST else None, request.user, found.choices)
    if "confirm" in request.POST:
        pending.confirm(found, actor=request.user)
    elif "create_missing" in request.POST and kind == Kind.CONSUMERS:
        pending.choose(found, actor=request.user, create_teams=True)
    elif form.is_valid():
        pending.choose(found, actor=request.user, **form.chosen)
    else:
        return page(request, "imports/report.html", {"form": form, "kind": kind, **_shown(request, found)})
    return redirect(found)


def _shown(request: Request, found: BulkImport) -> dict[str, Any]:
    report, show = Report.from_json(found.report), request.GET.get("show", "")
    order = {result.value: place for place, result in enumerate(Result)}
    rows = [row for row in report.rows if show not in order or row.result == show]
    if show == "warning":
        rows = [row for row in rows if row.warnings]
    rows.sort(key=lambda row: (order[row.result], not row.warnings))
    toned = [(row, TONES.get(Result(row.result), "neutral")) for row in rows]
    return {"import": found, "report": report, "counts": report.counts, "show": show, "page": paged(request, toned)}


@require_safe
def results(request: Request, kind: str, pk: int) -> HttpResponse:
    report = Report.from_json(get_object_or_404(pending.of(request.user), pk=pk, kind=kind).report)
    columns = ("file", "line", "result", "slug", "team", "message")
    rows = ([*(getattr(row, column) for column in columns), " ".join(row.warnings)] for row in report.rows)
    return csv_response(f"{kind}-import.csv", (*columns, "warnings"), rows)


@require_safe
def template(request: Request) -> HttpResponse:
    return csv_response("consumers.csv", consumer_list.TEMPLATE[0], consumer_list.TEMPLATE[1:])


urlpatterns = [path("consumers/import/template.csv", template, name="consumer-template")]
for _kind in Kind.values:
    urlpatterns += [
        path(f"{_kind}/import/", upload, {"kind": _kind}, name=f"import-{_kind}"),
        path(f"{_kind}/import/<int:pk>/", preview, {"kind": _kind}),
        path(f"{_kind}/import/<int:pk>/results.csv", results, {"kind": _kind}),
    ]
