"""Turning what a person pastes or uploads into the document that they mean."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from governance.engine import formats
from governance.engine.editing.draft import Draft
from governance.engine.errors import Problem, Severity
from governance.engine.formats import migration_options
from governance.engine.formats.changelogs import is_changelog
from governance.services import documents
from governance.services.documents import Document
from governance.services.errors import Invalid

WHOLE_CONTRACTS = ("odcs", "dcs", "short")  # the other formats describe tables and nothing else
PROSE = ("description", "businessName", "classification", "tags", "examples", "authoritativeDefinitions")


def from_migrations(files: Mapping[str, str], *, dialect: str | None = None, tool: str = "") -> Document:
    with documents.as_invalid("upload"), migration_options.stated(tool=tool):
        if not any(name.lower().endswith((".sql", ".ddl")) or is_changelog(text) for name, text in files.items()):
            message = "None of these is SQL. Several files are read as migrations; bring other files one at a time."
            raise Invalid(message, field="upload")
        parsed = formats.load_files(files, dialect=dialect)
        return Document(formats.to_odcs(parsed), parsed)


def named(document: Document, **given: str) -> Document:
    """The document with another `id`, `name` or `version`. An empty one changes nothing."""
    if not (wanted := {key: value for key, value in given.items() if value}):
        return document
    with documents.as_invalid():
        draft = Draft(document.text)
        draft.data.update(wanted)
        renamed = documents.of(draft.text())
    if document.parsed.format == "odcs":
        return renamed
    parsed = replace(renamed.parsed, format=document.parsed.format, warnings=document.parsed.warnings)
    return Document(renamed.text, parsed, document.source)


def problems(document: Document) -> list[Problem]:
    """Errors first. The document need not name an owner, since a registered contract always has one."""
    found = dict.fromkeys([*document.problems, *document.parsed.warnings])
    kept = [each for each in found if each.code != "missing-owner"]
    return sorted(kept, key=lambda each: each.severity is not Severity.ERROR)


def laid_over(contract_text: str, document: Document) -> Document:
    """A contract with its tables replaced by a schema's. Its terms, and what it says fields mean, stay."""
    if document.parsed.format in WHOLE_CONTRACTS:
        return document
    with documents.as_invalid():
        draft, tables = Draft(contract_text), Draft(document.text).children(())
        _keep_prose(draft.children(()), tables)
        draft.data["schema"] = tables
        merged = documents.of(draft.text())
    return Document(merged.text, replace(merged.parsed, warnings=document.parsed.warnings), document.source)


def _keep_prose(old: Any, new: list[dict[str, Any]]) -> None:
    known = {str(each.get("name")): each for each in old if isinstance(each, dict)} if isinstance(old, list) else {}
    for node in new:
        before = known.get(node["name"], {})
        node.update({key: before[key] for key in PROSE if key in before and key not in node})
        _keep_prose(before.get("properties"), node.get("properties", []))
