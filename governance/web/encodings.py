"""The choice of encoding that stands beside every file input."""

from django import forms

from governance.engine.files.text import ENCODINGS


class EncodingField(forms.ChoiceField):
    def __init__(self) -> None:
        hint = "For text files that are not UTF-8."
        super().__init__(label="Encoding", choices=list(ENCODINGS.items()), required=False, help_text=hint)
