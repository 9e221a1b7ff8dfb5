"""Stand-ins for the macros of dbt and dbt_utils. Each gives SQL that uses the same columns as the real one's."""

from collections.abc import Callable, Iterable
from typing import Any

from governance.engine.consumers.templates.rendering import CALL, CODE, OMITTED

PACKAGES = ("dbt", "dbt_utils")
_OF_EXPRESSIONS = (
    "any_value array_append array_concat array_construct bool_or cast_bool_to_text concat current_timestamp "
    "current_timestamp_backcompat date equals generate_surrogate_key hash length position replace right safe_add "
    "safe_divide safe_subtract split_part surrogate_key width_bucket haversine_distance get_url_host get_url_path"
)
_TYPES = "bigint boolean float int numeric string timestamp"


def _call(arguments: Iterable[Any]) -> str:
    parts: list[Any] = []
    for argument in arguments:
        parts += argument if isinstance(argument, list | tuple) else [argument]
    return f"{CALL}({', '.join(map(str, parts))})"


def _of_expressions(*arguments: Any, **named: Any) -> str:
    return _call([*arguments, *named.values()])


def _taking(*expressions: int) -> Callable[..., str]:
    """For a macro whose other arguments are not SQL expressions, but a type or a part of a date."""

    def macro(*arguments: Any, **named: Any) -> str:
        given = [each for position, each in enumerate(arguments) if position in expressions]
        return _call([*given, *(value for name, value in named.items() if name not in ("datepart", "type"))])

    return macro


def _star(*arguments: Any, **named: Any) -> str:
    given = dict(zip(("from", "relation_alias", "except", "prefix", "suffix"), arguments, strict=False)) | named
    if given.get("prefix") or given.get("suffix"):
        return CODE
    owner = f"{given['relation_alias']}." if given.get("relation_alias") else ""
    omitted = ", ".join(f"{OMITTED}{name}" for name in given.get("except") or ())
    return f"{owner}* except ({omitted})" if omitted else f"{owner}*"


def _union(
    relations: Iterable[Any], *_: Any, include: Iterable[Any] = (), exclude: Iterable[Any] = (), **__: Any
) -> str:
    columns = ", ".join(map(str, include)) or _star(None, None, exclude)
    return " union all ".join(f"select {columns} from {each}" for each in relations)


def _pivot(column: Any, *_: Any, **named: Any) -> str:
    return _call([column, named.get("then_value", 1), named.get("else_value", 0)])


def _listagg(measure: Any, delimiter_text: Any = "", order_by_clause: Any = "", limit_num: Any = None) -> str:
    return f"({_call([measure])} within group ({order_by_clause}))" if order_by_clause else _call([measure])


def _deduplicate(relation: Any, partition_by: Any, order_by: Any) -> str:
    return f"select distinct * from {relation} order by {partition_by}, {order_by}"


KNOWN: dict[str, Callable[..., str]] = {
    **dict.fromkeys(_OF_EXPRESSIONS.split(), _of_expressions),
    **{f"type_{name}": lambda: "text" for name in _TYPES.split()},
    **dict.fromkeys(("cast", "safe_cast", "last_day", "get_url_parameter"), _taking(0)),
    "date_trunc": _taking(1),
    "dateadd": _taking(1, 2),
    "datediff": _taking(0, 1),
    "date_spine": lambda *arguments, **named: f"select {_taking(1, 2)(*arguments, **named)} from {CALL}",
    "deduplicate": _deduplicate,
    "except": lambda: "except",
    "group_by": lambda n: f"group by {', '.join(str(each + 1) for each in range(min(n, 2_000)))}",
    "intersect": lambda: "intersect",
    "listagg": _listagg,
    "pivot": _pivot,
    "star": _star,
    "string_literal": lambda value: "''",
    "union_relations": _union,
}
# These use an argument only for its value, so a name in it can be changed as any other.
OF_VALUES = {*_OF_EXPRESSIONS.split(), "cast", "safe_cast", "last_day", "date_trunc", "dateadd", "datediff", "listagg"}
# dbt's own macros need no `dbt.` before them.
_BARE = (
    "any_value bool_or cast cast_bool_to_text concat current_timestamp date_trunc dateadd datediff hash last_day "
    "listagg safe_cast split_part string_literal"
)
GLOBAL = {*_BARE.split(), *(f"type_{name}" for name in _TYPES.split())}
