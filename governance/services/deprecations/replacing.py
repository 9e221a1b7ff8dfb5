"""Reading and checking the replacements that a deprecation names."""

from collections.abc import Iterable, Sequence

from governance.engine import contract as engine
from governance.engine.changes.pairing import Comparison
from governance.engine.changes.sunsets import likely_meant
from governance.engine.errors import InputError
from governance.engine.paths import FieldPath, contains, format_path, parse_path
from governance.models import Deprecation
from governance.services.errors import Invalid

NAME_THE_REPLACEMENT = "This contract's policy requires dual-writing: name the replacement for {}."


def replacement_path(contract: engine.Contract, replaced: FieldPath, text: str) -> FieldPath:
    """Read a replacement as a person writes it. A bare name is the old field's sibling, and need not exist yet."""
    try:
        written_path = parse_path(text.strip())
    except InputError as error:
        raise Invalid(error.message, field="replacement") from error
    sibling = (*replaced[:-1], *written_path)
    try:
        path = sibling if contract.find(sibling) else contract.resolve(text)
    except InputError:
        # A longer path that starts at no sibling names its own table, which may be in another dataset.
        nested = not contract.find(written_path[:1]) and contract.find(sibling[: len(replaced)])
        path = written_path if len(written_path) > 1 and not nested else sibling
    if not written_path or contains(replaced, path):
        raise Invalid("A replacement must lie outside what it replaces.", field="replacement")
    return path


def unpublished(contract: engine.Contract, replacements: Iterable[FieldPath]) -> list[FieldPath]:
    """Those that the contract lacks. One in a table that it does not have lies in another dataset."""
    return [path for path in replacements if not contract.find(path) and (len(path) == 1 or contract.find(path[:1]))]


def require_meant(
    contract: engine.Contract, replaced: FieldPath, replacements: Sequence[FieldPath], to_come: bool | None
) -> None:
    """Refuse one that is not published, unless it is `to_come`. For None, refuse only what looks misspelt."""
    if to_come:
        return
    for path in replacements:
        missing = f"{contract.slug} has no field {format_path(path)}."
        if meant := likely_meant(contract, path, replacing=replaced):
            advice = f"Did you mean {format_path(meant)}? If not, say that the replacement is still to come."
            raise Invalid(f"{missing} {advice}", field="replacement")
        if to_come is False and unpublished(contract, [path]):
            raise Invalid(f"{missing} Check the spelling, or say that it is still to come.", field="replacement")


def require_proposed_name(deprecation: Deprecation, replacements: Sequence[FieldPath]) -> None:
    """The gate holds a rename to the name that was announced, so announcing another would strand its proposal."""
    proposal = deprecation.proposal
    if not (replacements and proposal and proposal.is_open):
        return
    names = Comparison(proposal.base.parsed, proposal.parsed).renamed_to(deprecation.path)
    if names and not set(names) & set(replacements):
        plan = f'Proposal {proposal.pk}, "{proposal}", renames it to {names[0][-1]}.'
        raise Invalid(f"{plan} Keep that among the replacements, or edit the proposal.", field="replacement")


def require_dual_write(contract: engine.Contract, path: FieldPath, replacements: Sequence[FieldPath]) -> None:
    if not contract.policy.dual_write:
        return
    if not replacements:
        raise Invalid(NAME_THE_REPLACEMENT.format(format_path(path)), field="replacement")
    if missing := [format_path(each) for each in replacements if not contract.find(each)]:
        message = f"This contract's policy requires dual-writing: publish {', '.join(missing)} first."
        raise Invalid(message, field="replacement")
