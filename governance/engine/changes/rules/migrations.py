"""What SQL scripts and migrations show beyond the shape of the tables that they leave."""

from collections import Counter
from typing import Any

from governance.engine.changes.pairing import Comparison, Pair
from governance.engine.changes.registry import READERS, Finding, Findings, On, rule
from governance.engine.changes.result import Grade
from governance.engine.contract import Contract, Element, Field

_LOST, _VIEWS = "customProperties.valuesLost", "customProperties.views"
_VIEW_COLUMNS = "customProperties.viewColumns"


@rule("values-lost", On.ELEMENT, Grade.RISKY, READERS)
def values_lost(pair: Pair[Any]) -> Findings:
    """The shape is the same, but stored values are gone or mean something else.
    Copy them over, or tell the readers, and raise the change if it breaks them."""
    for cause in Counter(_losses(pair.new)) - Counter(_losses(pair.old)):
        yield Finding(f"{pair.label} loses its values: it is {cause}.", cause)


@rule("view-removed", On.CONTRACT, Grade.BREAKING, READERS, firm=True)
def view_removed(whole: Comparison) -> Findings:
    """Queries that name the view fail. Announce the change first."""
    for name in missing_views(whole.old, whole.new):
        yield Finding(f"View {name} was removed.", name)
    for name in missing_view_columns(whole.old, whole.new):
        yield Finding(f"The view's column {name} was removed.", name)


@rule("enum-reordered", On.FIELD, Grade.RISKY, READERS)
def enum_reordered(pair: Pair[Field]) -> Findings:
    """The database sorts and compares an enum by the order of its values. Keep the order, and add values at the end."""
    old, new = pair.old.allowed_values or (), pair.new.allowed_values or ()
    is_enum = pair.old.physical_type.lower() == pair.new.physical_type.lower() == "enum"
    if is_enum and pair.whole.new_dialect in ("mysql", "postgres") and old != new:
        shared = set(old) & set(new)
        order = [each for each in new if each in shared]
        if order != [each for each in old if each in shared]:
            yield Finding(f"The values of {pair.label} were reordered.", ",".join(map(str, order)))


def missing_views(old: Contract, new: Contract) -> list[str]:
    """The views that one contract holds, and that the other has neither as views nor as tables."""
    if not views_of(old):
        return []
    present = {*views_of(new), *(table.stored_name.rpartition(".")[2].lower() for table in new.tables)}
    return [name for name in views_of(old) if name not in present]


def missing_view_columns(old: Contract, new: Contract) -> list[str]:
    """Each as view.column. One that goes with a table's column of its name needs no notice of its own."""
    before, after = _view_columns(old), _view_columns(new)
    gone = [(view, column) for view in before if after.get(view) for column in sorted(before[view] - after[view])]
    removed = _column_names(old) - _column_names(new) if gone else set()
    return [f"{view}.{column}" for view, column in gone if column not in removed]


def _view_columns(contract: Contract) -> dict[str, set[str]]:
    views = contract.extra.get(_VIEW_COLUMNS)
    listed = views.items() if isinstance(views, dict) else ()
    return {view: {str(each).lower() for each in columns} for view, columns in listed if isinstance(columns, list)}


def _column_names(contract: Contract) -> set[str]:
    return {field.stored_name.lower() for table in contract.tables for field in table.fields}


def views_of(contract: Contract) -> dict[str, Any]:
    views = contract.extra.get(_VIEWS)
    return views if isinstance(views, dict) else {}


def judged(pair: Comparison | Pair[Any]) -> dict[str, None]:
    """The custom properties whose change, if any, these rules have weighed. A new view is no change."""
    if isinstance(pair, Pair):
        return {_LOST: None}
    old, new, missing = views_of(pair.old), views_of(pair.new), missing_views(pair.old, pair.new)
    is_readable = all(isinstance(side.extra.get(_VIEWS, {}), dict) for side in (pair.old, pair.new))
    if is_readable and all(name in missing or new.get(name) == old[name] for name in old):
        return {_VIEWS: None, _VIEW_COLUMNS: None}
    return {_VIEW_COLUMNS: None}


def _losses(element: Element) -> list[str]:
    causes = element.extra.get(_LOST, [])
    return [str(each) for each in causes] if isinstance(causes, list) else [str(causes)]
