"""Bringing a new contract: paste or upload, preview, register."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse, QueryDict
from django.urls import path

from governance.engine import formats
from governance.engine.errors import Severity
from governance.engine.files.text import check_size, clean, decode, stated
from governance.engine.files.uploads.archives import unzip
from governance.engine.formats.migration_options import TOOLS
from governance.engine.limits import MAX_DOCUMENT_BYTES, MAX_MIGRATION_BYTES
from governance.models import Contract
from governance.services import documents
from governance.services.contracts import fields, intake
from governance.services.contracts import registry as contracts
from governance.services.documents import Document
from governance.services.errors import Invalid
from governance.web.contracts.pages import OwnershipForm
from governance.web.encodings import EncodingField
from governance.web.forms import errors_on
from governance.web.plain_words import FORMAT_NAMES, Shown
from governance.web.shortcuts import Request, done, page

DIALECTS = "postgres mysql snowflake bigquery redshift databricks spark hive trino clickhouse duckdb oracle tsql sqlite"
EXAMPLE = "CREATE TABLE orders (\n  id uuid PRIMARY KEY,\n  user_id bigint NOT NULL,\n  placed_at timestamptz\n);"
FIELDS_PREVIEWED = 200


def source_area(**attrs: Any) -> forms.Textarea:
    return forms.Textarea({"class": "mono", "spellcheck": "false", "wrap": "off", "data-source": True, **attrs})


class SourceForm(forms.Form):
    document = forms.CharField(
        label="Paste a schema or a contract",
        required=False,
        strip=False,
        widget=source_area(rows=14, placeholder=EXAMPLE),
    )
    upload = forms.Field(required=False)
    encoding = EncodingField()
    origin = forms.CharField(required=False, widget=forms.HiddenInput)  # "checksum:name" of the file in `document`
    format = forms.ChoiceField(
        required=False,
        choices=[("", "Detect it"), *((each, FORMAT_NAMES.get(each, each)) for each in formats.FORMATS)],
    )
    dialect = forms.ChoiceField(
        label="SQL dialect", required=False, choices=[("", "Detect it"), *((each, each) for each in DIALECTS.split())]
    )
    migration_tool = forms.ChoiceField(
        required=False, choices=[("", "Detect it"), *TOOLS.items()], help_text="To change it, upload the files again."
    )
    id = forms.CharField(required=False, max_length=100, help_text="Its address, which cannot change later.")
    name = forms.CharField(required=False, max_length=200)
    version = forms.CharField(required=False, max_length=50)


def texts_of(uploads: Sequence[UploadedFile], encoding: str) -> dict[str, str]:
    found: dict[str, str] = {}
    with documents.as_invalid("upload"), stated(encoding):
        check_size(sum(each.size or 0 for each in uploads), limit=MAX_DOCUMENT_BYTES)
        for upload in uploads:
            if (name := upload.name or "") in found:
                raise Invalid(f"Two of the files are called {name}. Rename one.", field="upload")
            found[name] = decode(upload.read(), file=name)
    return found


def _unzipped(upload: UploadedFile, encoding: str) -> dict[str, str]:
    """A folder of migrations. A browser sends loose files without their folders, which most tools need."""
    with documents.as_invalid("upload"), stated(encoding):
        check_size(upload.size or 0, limit=MAX_DOCUMENT_BYTES)
        members = unzip(upload.read(), file=upload.name or "", limit=MAX_MIGRATION_BYTES, wanted=_may_be_a_migration)
        return {name: decode(content, file=name) for name, content in members if content is not None}


def _may_be_a_migration(name: str) -> bool:
    is_hidden = any(part.startswith((".", "__MACOSX", "__pycache__")) for part in name.split("/"))
    return not is_hidden and not name.lower().endswith((".csv", ".png", ".pdf", ".jar", ".class"))


def new(request: Request) -> HttpResponse:
    data = request.POST.copy()
    form = SourceForm(data if request.method == "POST" else None)
    initial = {"owner": request.user.pk, "managed_in": Contract.Managed.BROWSER}
    ownership = OwnershipForm(data if "team" in data else None, user=request.user, initial=initial)
    uploads, document = request.FILES.getlist("upload"), None
    if form.is_valid():
        with errors_on(form):
            document = _read(form.cleaned_data, uploads, data)
    if document and "register" in data and not uploads and ownership.is_valid():
        with errors_on(ownership):
            version = contracts.register(actor=request.user, document=document, **ownership.cleaned_data)
            return done(request, f"Registered {version.contract} {version}.", version.contract)
    has_team = ownership.fields["team"].queryset.exists()  # type: ignore[attr-defined]
    context = {"form": form, "ownership": ownership, "has_team": has_team}
    return page(request, "contracts/new.html", context | (_preview(document, form) if document else {}))


def _read(given: dict[str, Any], uploads: list[UploadedFile], data: QueryDict) -> Document:
    """Read the upload or else the text. An upload goes into `data`, as no browser would send it a second time."""
    is_archive = len(uploads) == 1 and (uploads[0].name or "").lower().endswith(".zip")
    files = _unzipped(uploads[0], given["encoding"]) if is_archive else texts_of(uploads, given["encoding"])
    dialect = given["dialect"] or None
    if is_archive or len(files) > 1 or (files and given["migration_tool"]):
        document = intake.from_migrations(files, dialect=dialect, tool=given["migration_tool"])
        data["document"], data["format"] = document.text, ""
    else:
        file, text = next(iter(files.items()), None) or _pasted(given)
        data["document"], data["origin"] = text, f"{crc32(text.encode())}:{file}"
        document = documents.read(text, file=file, format=given["format"] or None, dialect=dialect)
    return intake.named(document, id=given["id"], name=given["name"], version=given["version"])


def _pasted(given: dict[str, Any]) -> tuple[str, str]:
    """The file's name helps to read it, but only for as long as the text is that file's."""
    text = clean(given["document"])
    checksum, _, file = given["origin"].partition(":")
    return file if checksum == str(crc32(text.encode())) else "", text


def _preview(document: Document, form: SourceForm) -> dict[str, Any]:
    parsed, problems = document.parsed, intake.problems(document)
    for name, value in (("id", parsed.id), ("name", parsed.name), ("version", parsed.version)):
        form.fields[name].widget.attrs["placeholder"] = value
    elements = fields.elements(parsed)
    return {
        "parsed": parsed,
        "format": FORMAT_NAMES.get(parsed.format, parsed.format),
        "fields": [Shown(each) for each in elements[:FIELDS_PREVIEWED]],
        "field_count": len(elements) - len(parsed.tables),
        "left_out": max(len(elements) - FIELDS_PREVIEWED, 0),
        "problems": problems,
        "unsound": any(each.severity is Severity.ERROR for each in problems),
        "taken": Contract.objects.filter(slug=parsed.slug).first(),
    }


urlpatterns = [path("contracts/new/", new, name="contract-new")]
