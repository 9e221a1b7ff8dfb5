"""PostgreSQL ties a view to every column that a `*` inside it stands for. Listing the columns in use frees the rest."""

from collections.abc import Mapping

from sqlglot import exp

from governance.engine.consumers.fixes.edits import Edit, Unfixable, in_file, span_of, written
from governance.engine.consumers.queries.references import Star, stars_of
from governance.engine.consumers.queries.statement import Statement
from governance.engine.consumers.queries.uses import lacking, surely_lacks
from governance.engine.consumers.templates.rendering import Span

_LINE_WIDTH = 100


def place_of(star: Star, statement: Statement) -> Span:
    """In the file, with the table's name before it."""
    assert star.node is not None
    parts = star.node.parts if isinstance(star.node, exp.Column) else [star.node]
    return in_file(Span(span_of(parts[0], statement).start, span_of(parts[-1], statement).end), statement)


def columns_in_use(star: Star, statement: Statement) -> dict[str, str]:
    """Those that anything names through the star, in the table's order, each as it is written."""
    assert star.node is not None
    if star.joins_tables or star.taken.open or any((star.node.find(exp.Star) or star.node).args.values()):
        raise Unfixable("This `*` ties the view to it, and takes more than one table's plain columns. List them.")
    if not statement.shows_every_name or any(join.method for join in statement.tree.find_all(exp.Join)):
        raise Unfixable("This `*` ties the view to it, and it cannot be told which columns are in use. List them.")
    used = {name: name for name, _ in star.taken.columns if name in statement.lost_words}
    for reference in statement.references:
        is_listed = any(star in stars_of(ref.node) for ref in reference.columns)
        if is_listed or any(star in stars_of(ref.node) for each in lacking(reference) for ref in each.rest):
            if not is_listed and not surely_lacks(reference, statement.dialect):
                raise Unfixable(f"This `*` ties the view to it, and may give {reference.name}. List its columns.")
            used[reference.name.lower()] = _spelling(reference.identifier, statement)
    return {name: used[name] for name, _ in star.taken.columns if name in used} | used


def _spelling(identifier: exp.Expr, statement: Statement) -> str:
    try:
        return written(identifier, statement)
    except Unfixable:
        return identifier.sql(statement.dialect, comments=False)


def listing(place: Span, columns: Mapping[str, str], source: str) -> Edit:
    """On one line where that fits, and otherwise one column to a line."""
    owner = source[place.start : place.end - 1]
    names = [owner + each for each in columns.values()] or ["1"]
    before = source[source.rfind("\n", 0, place.start) + 1 : place.start]
    text = ", ".join(names)
    if len(before) + len(text) <= _LINE_WIDTH:
        return Edit(*place, text, adds_names=True)
    margin = "\n" + before[: len(before) - len(before.lstrip())]
    if not before.strip():
        return Edit(*place, f",{margin}".join(names), adds_names=True)
    text = f",{margin}    ".join(names)
    if source[place.end : place.end + 5].lower() == " from":
        return Edit(place.start, place.end + 1, text + margin, adds_names=True)
    return Edit(*place, text, adds_names=True)
