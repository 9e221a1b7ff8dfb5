"""All that the editor holds. It lives in the form, so nothing is stored until it is proposed."""

from typing import Any

from django import forms
from django.http import QueryDict

from governance.engine import editing
from governance.engine.limits import MAX_NOTICE_DAYS
from governance.engine.paths import format_path
from governance.models import Proposal, Version
from governance.services.publishing import drafting, proposals
from governance.services.publishing.previews import Plan
from governance.web.contracts.registering import source_area
from governance.web.encodings import EncodingField
from governance.web.publishing.field_edits import names_in

REPLACES, TABLE = "replaces:", "table:"  # prefixes of inputs, before a path or a table's name
NOTICES = (30, 60, 90)


class EditorForm(forms.Form):
    use_required_attribute = False

    document = forms.CharField(required=False, strip=False, widget=source_area(rows=26))
    upload = forms.Field(required=False)
    encoding = EncodingField()
    title = forms.CharField(required=False, max_length=200, help_text="By default, the main change.")
    rationale = forms.CharField(label="Why", required=False, widget=forms.Textarea({"rows": 2}))
    guide = forms.CharField(
        label="Migration guide",
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="What consumers must do, in Markdown. It goes out with the announcement.",
    )
    notice_days = forms.IntegerField(required=False, min_value=0, max_value=MAX_NOTICE_DAYS)


def starting_data(base: Version, proposal: Proposal | None) -> QueryDict:
    """A proposal that clashes with a newer version is redone from that version, and keeps only its words."""
    data = QueryDict(mutable=True)
    data.update({"base": base.number, "document": base.document})
    if proposal:
        for name in ("title", "rationale", "guide", "rollout", "notice_days", "revision"):
            data[name] = str(getattr(proposal, name) or "")
    if proposal and not proposal.conflicts:
        data["document"] = _unnumbered(proposal)
        if proposal.title == proposals.default_title(drafting.diff_of(proposal)):
            data["title"] = ""  # so that it follows the changes
        data.setlist("raised", proposal.raised)
        data.update({REPLACES + old: ", ".join(new) for old, new in _beyond_renames(proposal).items()})
        if proposal.side_by_side:
            data.update({TABLE + table.name: "" for table in proposal.parsed.tables})
    return data


def _unnumbered(proposal: Proposal) -> str:
    """A number that Forewarn chose must be free to fall again, if the edit takes the breaking change out."""
    diff = drafting.diff_of(proposal)
    text = editing.set_version(proposal.document, proposal.base.number)
    return text if drafting.with_version(text, proposal.base, diff) == proposal.document else proposal.document


def _beyond_renames(proposal: Proposal) -> dict[str, list[str]]:
    changes = drafting.diff_of(proposal).changes
    renames = {format_path(each.path): [format_path(each.new_path)] for each in changes if each.new_path}
    return {old: new for old, new in proposal.replacements.items() if renames.get(old) != new}


def prefixed(data: QueryDict, prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): data.get(name, "").strip() for name in data if name.startswith(prefix)}


def plan_of(data: QueryDict, cleaned: dict[str, Any]) -> Plan:
    return Plan(
        raised=data.getlist("raised"),
        replacements={old: names_in(new) for old, new in prefixed(data, REPLACES).items() if new},
        side_by_side=data.get("rollout") == Proposal.Rollout.SIDE_BY_SIDE,
        table_names=prefixed(data, TABLE),
        notice_days=cleaned.get("notice_days"),
    )


def notice_choices(base: Version, chosen: int | None) -> list[dict[str, Any]]:
    promised = base.parsed.policy.notice_days
    chosen = max(chosen or 0, promised)
    offered = sorted({*NOTICES, promised, chosen})
    return [{"days": days, "too_short": days < promised, "chosen": days == chosen} for days in offered]
