"""How forms look, and how a service's refusal lands on one."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from django import forms
from django.db import transaction
from django.forms.renderers import TemplatesSetting

from governance.engine.errors import InputError
from governance.services.errors import Invalid, Refused


class Renderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


class DateInput(forms.DateInput):
    input_type = "date"

    def __init__(self, attrs: dict[str, Any] | None = None) -> None:
        super().__init__(attrs, format="%Y-%m-%d")


class PasswordField(forms.CharField):
    def __init__(self, *, new: bool = False, label: str = "Password") -> None:
        widget = forms.PasswordInput({"autocomplete": "new-password" if new else "current-password"})
        advice = "At least 10 characters, and not a common one." if new else ""
        super().__init__(label=label, max_length=1000, strip=False, widget=widget, help_text=advice)


@contextmanager
def errors_on(form: forms.BaseForm, *, input_field: str = "document", atomic: bool = True) -> Iterator[None]:
    """Run services as one transaction. If they refuse, the form says why and the view carries on below the block.

    Pass `atomic=False` around a preview, or anything slow: on SQLite a transaction holds up every other writer.

    if form.is_valid():
        with errors_on(form):
            team = teams.create(**form.cleaned_data, actor=request.user)
            return done(request, f"Created {team}.", team)
    return page(request, "teams/new.html", {"form": form})
    """
    try:
        with transaction.atomic() if atomic else nullcontext():
            yield
    except Invalid as error:
        _add(form, error.field, error.message)
    except InputError as error:
        _add(form, input_field, str(error))
    except Refused as error:
        for reason in dict.fromkeys([error.message, *error.reasons]):
            form.add_error(None, reason)


def _add(form: forms.BaseForm, field: str, message: str) -> None:
    form.add_error(field if field in form.fields else None, message)
