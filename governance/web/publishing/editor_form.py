"""All that the editor holds. It lives in the form, so nothing is stored until it is proposed."""

from typing import Any
from zlib import crc32

from django import forms
from django.http import QueryDict

from governance.engine import editing
from governance.engine.changes.pairing import Comparison
from governance.engine.changes.result import Grade
from governance.engine.limits import MAX_NOTICE_DAYS
from governance.engine.paths import format_path, parse_path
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
    if proposal is None:
        return data
    data["seen"] = stamp_of(proposal)
    for name in ("title", "rationale", "guide", "rollout", "notice_days"):
        data[name] = str(getattr(proposal, name) or "")
    if proposal.title == proposals.default_title(proposal, drafting.diff_of(proposal)):
        data["title"] = ""  # so that it follows the changes
    if not proposal.conflicts:
        data["document"] = _unnumbered(proposal)
        data.setlist("raised", proposal.raised)
        data.update({REPLACES + old: ", ".join(new) for old, new in _beyond_renames(proposal).items()})
        if proposal.side_by_side:
            _take_out_moves(data, proposal)
    return data


def stamp_of(proposal: Proposal) -> str:
    """It changes with whatever saving the editor would replace, or undo, without its user having seen it."""
    held = (proposal.revision, proposal.state, proposal.title, proposal.rationale, proposal.guide)
    return str(crc32("\n".join(map(str, held)).encode()))


def _take_out_moves(data: QueryDict, proposal: Proposal) -> None:
    """The tables' new places go back into their inputs, so that they can be changed, and go with the rollout."""
    others = drafting.own_changes(proposal, drafting.diff_of(proposal))
    move_is_the_break = all(change.grade is not Grade.BREAKING for change in others)
    for table in proposal.parsed.tables:
        old = proposal.base.parsed.find(table.path)
        if old is None or old.stored_name == table.stored_name:
            data[TABLE + table.name] = ""
            continue
        data[TABLE + table.name] = table.stored_name
        if not move_is_the_break:
            data["document"] = editing.relocate_table(str(data["document"]), table.name, old.physical_name)


def _unnumbered(proposal: Proposal) -> str:
    """A number that Forewarn chose must be free to fall again, if the edit takes the breaking change out."""
    diff = drafting.diff_of(proposal)
    text = editing.set_version(proposal.document, proposal.base.number)
    return text if drafting.with_version(text, proposal.base, diff) == proposal.document else proposal.document


def _beyond_renames(proposal: Proposal) -> dict[str, list[str]]:
    whole = Comparison(proposal.base.parsed, proposal.parsed)
    renames = {old: list(map(format_path, whole.renamed_to(parse_path(old)))) for old in proposal.replacements}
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
