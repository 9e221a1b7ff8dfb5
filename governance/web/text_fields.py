"""Form fields for text of several lines."""

from typing import Any

from django import forms

LONGEST_TEXT = 20_000
MOST_LINES = 200


class ProseField(forms.CharField):
    def __init__(self, *, rows: int = 3, required: bool = False, **options: Any) -> None:
        super().__init__(required=required, max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": rows}), **options)


class LinesField(forms.CharField):
    """A list of names, one a line."""

    def __init__(self, **options: Any) -> None:
        widget = forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"})
        super().__init__(required=False, max_length=LONGEST_TEXT, widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        names = [line.strip() for line in super().clean(value).splitlines() if line.strip()]
        if len(names) > MOST_LINES:
            raise forms.ValidationError(f"Give at most {MOST_LINES} lines.")
        return names
