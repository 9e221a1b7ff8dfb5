"""The editor. Every button posts the whole form with `do=VERB` or `do=VERB:PATH`, so it works without JavaScript."""

from functools import cached_property
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path

from governance.engine import editing
from governance.engine.errors import InputError
from governance.engine.paths import format_path, parse_path
from governance.models import Deprecation, Proposal, Track
from governance.services.contracts import fields
from governance.services.deprecations import in_document
from governance.services.documents import Document
from governance.services.errors import Invalid, Refused
from governance.services.permissions import require_owner
from governance.services.publishing import drafting, previews, proposals, rollout
from governance.web.contracts.registering import texts_of
from governance.web.contracts.tabs import opened
from governance.web.contracts.versions import version_numbered
from governance.web.forms import errors_on
from governance.web.publishing import editor_form, field_edits
from governance.web.publishing.editor_form import REPLACES, TABLE, EditorForm
from governance.web.publishing.field_edits import FieldEditForm
from governance.web.shortcuts import Request, done, page

FIELDS_ON_A_PAGE = 60
SAVES = ("propose", "draft", "publish")


class Editor:
    """One request's worth of editing. `data` is what the next page will hold."""

    def __init__(self, request: Request, track: Track, proposal: Proposal | None) -> None:
        self.request, self.proposal, self.contract = request, proposal, track.contract
        if request.method == "POST":
            self.data = request.POST.copy()
        else:
            self.data = editor_form.starting_data(track.current, proposal)
            self.data.update({name: request.GET.get(name, "") for name in ("action", "path", "mode")})
        self.base = version_numbered(self.contract, self.data.get("base", ""))
        self.form = EditorForm(self.data)
        self.edit: FieldEditForm | None = None

    @property
    def text(self) -> str:
        return self.data.get("document", "")

    @cached_property
    def document(self) -> Document:
        return previews.read(self.base, self.text)

    @property
    def action(self) -> str:
        action = self.data.get("action", "")
        return action if action in field_edits.INPUTS else ""

    def respond(self) -> HttpResponse:
        verb, _, argument = self.data.get("do", "").partition(":")
        if self.action and self.request.method == "POST":
            self.edit = FieldEditForm(self.data, self.action)
        if self.form.is_valid():
            with errors_on(self.form, input_field=""):
                if verb in SAVES and not self.request.FILES:
                    return self.save(verb)
                self.step(verb, argument)
        fragment = "editor/_verdict.html" if verb == "preview" else "editor/_form.html"
        context = self.verdict() | ({} if verb == "preview" and self.request.htmx else self.workspace())
        return page(self.request, "editor/page.html", context, fragment=fragment)

    def step(self, verb: str, argument: str) -> None:
        if verb != "preview" and (uploads := self.request.FILES.getlist("upload")):
            file, text = texts_of(uploads[:1], self.form.cleaned_data["encoding"]).popitem()
            self.rewrite(previews.read(self.base, text, file=file))
        elif verb in field_edits.INPUTS or verb == "cancel":
            self.data["action"], self.data["path"], self.edit = verb, argument, None
        elif verb == "apply":
            self.apply()
        elif verb in ("mode", "page"):
            self.data[verb] = argument
        elif verb == "undo" and self.data.get("previous"):
            self.data["document"], self.data["previous"] = self.data.get("previous", ""), ""
        elif verb in ("remove", "undeprecate"):
            edit = editing.remove_field if verb == "remove" else editing.undeprecate_field
            self.rewrite(edit(self.document.text, parse_path(argument)))
        elif verb == "renamed":
            self.confirm_rename(argument)

    def apply(self) -> None:
        if self.edit and self.edit.is_valid():
            with errors_on(self.edit):
                element = self.document.parsed.find(parse_path(self.data.get("path", "")))
                given = self.edit.cleaned_data
                self.rewrite(field_edits.apply(self.action, self.document.text, element, given, self.base))

    def confirm_rename(self, old: str) -> None:
        for change in self.preview().impact.diff.changes:
            if change.likely_new_path and format_path(change.path) == old:
                self.rewrite(editing.declare_rename(self.document.text, change.likely_new_path, change.path[-1]))

    def rewrite(self, new: Document | str) -> None:
        self.data["previous"], self.data["action"], self.edit = self.text, "", None
        self.data["document"] = new if isinstance(new, str) else new.text
        self.__dict__.pop("document", None)
        if isinstance(new, Document):  # it carries the importer's warnings
            self.document = new

    def preview(self) -> previews.Preview:
        plan = editor_form.plan_of(self.data, self.form.cleaned_data)
        return previews.preview(self.base, self.document, plan, replacing=self.proposal)

    def save(self, verb: str) -> HttpResponse:
        if self.action:
            raise Refused("A field is still being edited. Apply or cancel that first.")
        actor, preview = self.request.user, self.preview()
        given: dict[str, Any] = {"document": preview.document, "base": self.base, **self.details(preview)}
        if proposal := self.proposal:
            self.require_unmoved(proposal)
            proposals.update(proposal, actor=actor, **given)
            if verb == "propose" and proposal.state == Proposal.State.DRAFT:
                proposals.submit(proposal, actor=actor)
        else:
            proposal = proposals.create(self.contract, actor=actor, submit=verb == "propose", **given)
        if verb == "publish":
            version = rollout.publish(proposal, actor=actor)
            return done(self.request, f"Published {self.contract} {version}.", version)
        return done(self.request, "Sent for review." if verb == "propose" else "Saved.", proposal)

    def details(self, preview: previews.Preview) -> dict[str, Any]:
        if preview.obstacles:
            raise Refused("This cannot be proposed as it stands.", preview.obstacles)
        words = {name: self.form.cleaned_data[name] for name in ("title", "rationale", "guide")}
        plan = {name: getattr(preview.proposal, name) for name in ("rollout", "raised", "replacements")}
        days = self.form.cleaned_data["notice_days"]
        if days == self.base.parsed.policy.notice_days and not (self.proposal and self.proposal.notice_days == days):
            days = None  # the same plan in other words would still cost an approval
        return words | plan | {"notice_days": days}

    def require_unmoved(self, proposal: Proposal) -> None:
        drafting.hold_open(proposal)
        if self.data.get("seen") != editor_form.stamp_of(proposal):
            self.data["seen"] = editor_form.stamp_of(proposal)
            now = proposal.get_state_display().lower()
            raise Refused(
                f"This proposal has changed since you opened it, and is now {now}. Save again to replace it with yours."
            )

    def verdict(self) -> dict[str, Any]:
        context: dict[str, Any] = {
            "contract": self.contract,
            "proposal": self.proposal,
            "base": self.base,
            "data": self.data,
        }
        context |= {"raised": self.data.getlist("raised"), "replaces": editor_form.prefixed(self.data, REPLACES)}
        context["form"] = self.form
        try:
            preview = self.preview()
        except Invalid as error:
            return context | {"unreadable": error, "clashes": isinstance(error.__cause__, editing.Conflict)}
        changes = preview.impact.changes()
        for change in changes:
            change["hint"] = ""  # a button stands in for the advice on YAML
            change["typed"] = self.data.get(REPLACES + change["path"], "")
        return context | {"preview": preview, "impact": preview.impact, "changes": changes}

    def workspace(self) -> dict[str, Any]:
        context = {
            "notices": editor_form.notice_choices(self.base, self.form.cleaned_data.get("notice_days")),
            "tables": [(table, self.table_name(table.name, table.stored_name)) for table in self.base.parsed.tables],
            "is_unsaved": self.is_unsaved(),
            "to_redo": self.proposal and self.proposal.conflicts and drafting.diff_of(self.proposal).changes,
        }
        try:
            table = {} if self.data.get("mode") == "yaml" else self.field_table()
        except (Invalid, InputError):
            table = {}
        if not table:
            self.data["mode"], self.data["action"] = "yaml", ""
        return context | table

    def is_unsaved(self) -> bool:
        """Whether the form holds work that leaving the page would lose."""
        if self.request.method != "POST":
            return False
        start = editor_form.starting_data(self.base, self.proposal)
        kept = ("document", "title", "rationale", "guide")
        return any(str(self.data.get(name, "")).split() != str(start.get(name, "")).split() for name in kept)

    def table_name(self, name: str, stored_name: str) -> str:
        return self.data.get(TABLE + name, previews.suggested_name(self.base, stored_name))

    def field_table(self) -> dict[str, Any]:
        parsed = self.document.parsed
        elements = fields.elements(parsed, self.data.get("q", "")[:200])
        paths, wanted = [format_path(each.path) for each in elements], self.data.get("path", "")
        if self.action and wanted in paths:
            self.data["page"] = str(paths.index(wanted) // FIELDS_ON_A_PAGE + 1)
        elif wanted:
            self.data["action"] = ""
        if self.action and self.edit is None:
            initial = field_edits.initial_for(self.action, parsed.find(parse_path(wanted)))
            self.edit = FieldEditForm(None, self.action, initial=initial)
        shown = Paginator(elements, FIELDS_ON_A_PAGE).get_page(self.data.get("page"))
        rows = field_edits.rows(self.base.parsed, parsed, shown)
        going = self.base.track.deprecations.filter(state=Deprecation.State.OPEN, kind=Deprecation.Kind.FIELD)
        return {
            "going": set(going.values_list("field", flat=True)),
            "called_off": {format_path(each) for each, mark in in_document.corrections(self.base).items() if not mark},
            "page": shown,
            "rows": rows,
            "action": self.action,
            "edit": self.edit,
        }


def new(request: Request, slug: str) -> HttpResponse:
    track = opened(request, slug)
    require_owner(request.user, track.contract)
    if track.retired_at and request.method == "GET":
        raise Refused(f"{track} is retired.")
    return Editor(request, track, None).respond()


def edit(request: Request, pk: int) -> HttpResponse:
    proposal = get_object_or_404(Proposal, pk=pk)
    require_owner(request.user, proposal.contract)
    if not proposal.is_open and request.method == "GET":
        raise Refused(f"This proposal is {proposal.state}.")
    return Editor(request, drafting.target(proposal), proposal).respond()


urlpatterns = [
    path("contracts/<slug:slug>/edit/", new, name="editor"),
    path("proposals/<int:pk>/edit/", edit, name="proposal-edit"),
]
