"""Uploading logs, and watching them being read."""

from datetime import datetime
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from governance.engine.usage.catalog import DIALECTS
from governance.models import Source, Upload
from governance.services.ingest import taking_back, uploads
from governance.web.encodings import EncodingField
from governance.web.forms import errors_on
from governance.web.shortcuts import Request, done, page, posted
from governance.web.text_fields import LONGEST_TEXT

BASIC = ("logs", "views", "source", "sampled")


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(each) for each in data or ()]


def _moment(label: str, help_text: str) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"})
    return forms.DateTimeField(label=label, required=False, widget=widget, help_text=help_text)


class UploadForm(forms.Form):
    logs = FilesField(required=False, allow_empty_file=True, max_length=255)
    views = forms.FileField(
        label="Schema dump",
        required=False,
        max_length=255,
        help_text="Such as pg_dump --schema-only writes. It shows the views, functions and triggers that use a field.",
    )
    source = forms.CharField(
        max_length=100,
        widget=forms.TextInput({"list": "known-sources", "placeholder": "warehouse", "autocomplete": "off"}),
        help_text="Names the one database that these logs come from. Use the same name every time.",
    )
    sampled = forms.BooleanField(
        label="The logs leave queries out", required=False, help_text="They cannot show that a field is unused."
    )
    contracts = forms.CharField(
        required=False, max_length=5000, help_text="Look only for these, and cover them even if nobody read them."
    )
    start = _moment("Complete from", "If that is before the first record.")
    end = _moment("Complete until", "If that is after the last record.")
    dialect = forms.ChoiceField(required=False, choices=[("", "Detect it"), *((name, name) for name in DIALECTS)])
    search_path = forms.CharField(required=False, max_length=1000, help_text="The schemas of unqualified tables.")
    encoding = EncodingField()
    time_zone = forms.CharField(required=False, max_length=100, help_text="For times in the logs that have none.")
    date_order = forms.ChoiceField(
        required=False, choices=[("", "Detect it"), ("dmy", "Day first"), ("mdy", "Month first")]
    )
    log_line_prefix = forms.CharField(
        required=False, max_length=200, strip=False, help_text="PostgreSQL's setting, if the user is not found."
    )

    def clean(self) -> None:
        if not self.files:
            self.add_error("logs", "Choose at least one log, or a schema dump.")

    def clean_contracts(self) -> list[str]:
        return list(self.cleaned_data["contracts"].replace(",", " ").split())


def new(request: Request) -> HttpResponse:
    sent = request.FILES if request.method == "POST" else None
    form = UploadForm(posted(request), sent, initial={"source": request.GET.get("source", "")})
    megabytes = settings.FOREWARN_MAX_UPLOAD_SIZE >> 20
    form.fields["logs"].help_text = f"Plain or gzipped, {megabytes} MB in all. They are deleted once they are read."
    if form.is_valid():
        with errors_on(form, atomic=False):
            given = dict(form.cleaned_data)
            return done(request, "", uploads.submit(files=given.pop("logs"), **given, actor=request.user))
    context = {
        "form": form,
        "basic": [form[name] for name in BASIC],
        "more": [field for field in form if field.name not in BASIC],
        "more_is_open": bool(set(form.errors) - set(BASIC)),
        "known": Source.objects.values_list("name", flat=True)[:200],
    }
    return page(request, "sources/upload.html", context)


@require_safe
def detail(request: Request, pk: int) -> HttpResponse:
    upload = get_object_or_404(Upload.objects.select_related("sent_by"), pk=pk)
    if upload.is_finished:
        uploads.tidy(timezone.now())  # a worker with another data folder could not have deleted the spool
    summary = upload.summary or {}
    spans = summary.get("spans", ())
    context = {
        "upload": upload,
        "source": Source.objects.filter(name=upload.source).first(),
        "left_out": sorted(summary.get("left_out", {}).items()),
        "not_covered": sorted(summary.get("not_covered", {}).items()),
        "may_take_back": taking_back.may_take_back(request.user, upload),
        "spans": [[datetime.fromisoformat(span[end]) for end in ("from", "to")] for span in spans],
    }
    return page(request, "sources/uploaded.html", context, fragment="sources/_progress.html")


@require_POST
def take_back(request: Request, pk: int) -> HttpResponse:
    upload = get_object_or_404(Upload, pk=pk)
    taking_back.take_back_upload(upload, reason=request.POST.get("reason", "")[:LONGEST_TEXT], actor=request.user)
    return done(request, "", upload)


urlpatterns = [
    path("sources/upload/", new, name="new-upload"),
    path("sources/uploads/<int:pk>/", detail, name="upload"),
    path("sources/uploads/<int:pk>/take-back/", take_back, name="take-back-upload"),
]
