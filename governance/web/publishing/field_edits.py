"""The editor's field table: its rows, and the small form that each of its buttons opens."""

from collections.abc import Iterable
from typing import Any

from django import forms

from governance.engine import contract as engine
from governance.engine import editing
from governance.engine.changes.pairing import Comparison
from governance.engine.errors import InputError
from governance.engine.formats.odcs.schema import LOGICAL_TYPES
from governance.engine.paths import ITEMS, FieldPath
from governance.models import Version
from governance.services.publishing import previews
from governance.web.forms import DateInput
from governance.web.plain_words import Shown

INPUTS = {
    "add": ("name", "logical_type", "physical_type", "description", "required"),
    "rename": ("name",),
    "retype": ("logical_type", "physical_type"),
    "describe": ("description", "classification", "required"),
    "deprecate": ("replaced_by", "sunset"),
}


class FieldEditForm(forms.Form):
    prefix = "edit"
    use_required_attribute = False

    name = forms.CharField(max_length=255, widget=forms.TextInput({"class": "mono", "autocomplete": "off"}))
    logical_type = forms.ChoiceField(label="Kind", choices=[(each, each) for each in LOGICAL_TYPES])
    physical_type = forms.CharField(
        label="Database type", required=False, widget=forms.TextInput({"class": "mono", "placeholder": "varchar(40)"})
    )
    description = forms.CharField(label="Meaning", required=False, widget=forms.Textarea({"rows": 2}))
    classification = forms.CharField(required=False, help_text="Such as public, internal or restricted.")
    required = forms.BooleanField(label="Required: never null", required=False)
    replaced_by = forms.CharField(required=False, help_text="A field's name, or several with commas.")
    sunset = forms.DateField(required=False, widget=DateInput, help_text="By default, the earliest that is allowed.")

    def __init__(self, data: Any, action: str, *, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial)
        self.fields = {name: self.fields[name] for name in INPUTS[action]}
        self.fields[INPUTS[action][0]].widget.attrs["autofocus"] = True
        if action == "rename":
            self.fields["name"].label = "New name"


def initial_for(action: str, element: engine.Element | None) -> dict[str, Any]:
    if action == "add" or element is None:
        return {"logical_type": "string"}
    known = {name: getattr(element, name, None) for name in FieldEditForm.base_fields}
    return known | {"replaced_by": ", ".join(element.replaced_by)}


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def apply(action: str, text: str, element: engine.Element | None, given: dict[str, Any], base: Version) -> str:
    """The document, which was made from `base`, after the edit. Only Add can do without an element."""
    if action == "add":
        return editing.add_field(text, element.path if element else (), **given)
    if element is None:
        raise InputError("That field is no longer in the document.")
    if action == "rename":
        return previews.renamed(base, text, element.path, given["name"])
    if action == "retype":
        return editing.retype_field(text, element.path, **_without_stale_type(element, given))
    if action == "describe":
        return editing.describe_field(text, element.path, **given)
    return editing.deprecate_field(
        text, element.path, sunset=given["sunset"], replaced_by=names_in(given["replaced_by"])
    )


def _without_stale_type(element: engine.Element, given: dict[str, Any]) -> dict[str, Any]:
    """A database type that was left as it stood would contradict the new kind."""
    other_kind = getattr(element, "logical_type", "") not in ("", given["logical_type"])
    return given | {"physical_type": ""} if other_kind and given["physical_type"] == element.physical_type else given


def rows(base: engine.Contract, edited: engine.Contract, elements: Iterable[engine.Element]) -> list[dict[str, Any]]:
    before: dict[FieldPath, engine.Element] = {pair.new.path: pair.old for pair in Comparison(base, edited).pairs}
    return [
        {
            "field": Shown(each),
            "mark": _change_label(before.get(each.path), each),
            "is_named": each.name != ITEMS,
            "holds_fields": len(each.path) == 1 or getattr(each, "logical_type", "") == "object",
        }
        for each in elements
    ]


def _change_label(old: engine.Element | None, new: engine.Element) -> str:
    if old is None:
        return "New"
    if old.name != new.name:
        return f"Was {old.name}"
    return "Changed" if old.path == new.path and not new.fields and old != new else ""
