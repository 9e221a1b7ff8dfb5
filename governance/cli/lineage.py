"""`forewarn lineage`: where contracted fields end up, from SQL files or a dbt manifest."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from governance.cli.manifests import manifest_at, read_manifest
from governance.cli.options import encoding_option, json_option, print_warnings
from governance.engine.errors import InputError
from governance.engine.files.text import read_text
from governance.engine.limits import MAX_DUMP_BYTES
from governance.engine.paths import ITEMS, contains, parse_path
from governance.engine.usage.catalog import DIALECTS, Catalog, Contracted, Place
from governance.engine.usage.edges import EdgeKind
from governance.engine.usage.lineage.files import Reading, read_steps
from governance.engine.usage.lineage.graph import Graph, Hop, columns_of
from governance.engine.usage.lineage.scripts import steps_of_file
from governance.engine.usage.schema.objects import Column
from governance.engine.usage.sql.sessions import split_path

_EXISTING = click.Path(exists=True, path_type=Path)
_SQL_SUFFIXES = (".sql", ".ddl", ".psql", ".pgsql")
_DEEPEST_INDENT = 30


class _Field(NamedTuple):
    table: Contracted
    node: Contracted
    column: Column


@click.command("lineage")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_EXISTING)
@click.option(
    "--contracts",
    type=_EXISTING,
    multiple=True,
    required=True,
    help="A contract, or a folder of them. May be repeated.",
)
@click.option(
    "--field", "wanted", metavar="PATH", multiple=True, help="Only this field, such as orders.user_id. May be repeated."
)
@click.option(
    "--dialect",
    type=click.Choice(DIALECTS, case_sensitive=False),
    help="The SQL dialect. The manifest's or the contracts' by default.",
)
@click.option("--search-path", metavar="SCHEMA,...", help="Where unqualified tables are, unless a file says.")
@encoding_option
@json_option
def command(
    paths: Sequence[Path],
    contracts: Sequence[Path],
    wanted: Sequence[str],
    dialect: str | None,
    search_path: str | None,
    as_json: bool,
) -> None:
    """Follow contracted fields into the views and tables that are built from them. Needs no server.

    Each PATH is a SQL file, a folder of them, a dbt manifest or a compiled dbt project. Their order does not matter.
    """
    catalog = _catalog(contracts)
    fields = _fields(catalog, wanted)
    place = Place(
        dialect or catalog.dialect or "postgres", search_path=split_path(search_path) if search_path else None
    )
    readings = _readings(paths, catalog, place, dialect or "")
    graph = Graph(build for reading in readings for build in reading.builds)
    unparsed = [problem for reading in readings for problem in reading.unparsed]
    followed = _followed(graph, catalog, fields)
    sys.stdout.writelines(_json(graph, followed, len(unparsed)) if as_json else _trees(graph, followed))
    print_warnings(problem for reading in readings for problem in reading.warnings)
    for problem in unparsed:
        click.echo(f"error: {problem}", err=True)
    if unparsed:
        sys.exit(2)


def _catalog(paths: Sequence[Path]) -> Catalog:
    from governance.engine.formats import find_contracts, load_path

    contracts = [load_path(file) for file in find_contracts(paths)]
    catalog = Catalog.build((each.slug, each.semver.major if each.semver else 0, each) for each in contracts)
    if not catalog.tables:
        raise InputError("No contract with a table was found.", file=", ".join(map(str, paths)))
    return catalog


def _fields(catalog: Catalog, wanted: Sequence[str]) -> list[_Field]:
    fields = [
        _Field(table, node, column)
        for table in catalog.tables
        for node, column in columns_of(table)
        if node.path[-1] != ITEMS
    ]
    chosen: dict[_Field, None] = {}
    for text in wanted:
        found = [field for field in fields if contains(parse_path(text), field.node.path)]
        if not found:
            raise InputError(f"No contract has the field {text}. Write it with its table, as in orders.user_id.")
        chosen.update(dict.fromkeys(found))
    return list(chosen) or fields


def _readings(paths: Sequence[Path], catalog: Catalog, place: Place, dialect: str) -> list[Reading]:
    files = sorted({file.resolve(): file for path in paths for file in _files(path)}.values())
    readings = [read_manifest(file, catalog, dialect).reading for file in files if manifest_at(file)]
    steps = [
        step
        for file in files
        if not manifest_at(file)
        for step in steps_of_file(str(file), read_text(file, limit=MAX_DUMP_BYTES), place)
    ]
    beside = [build for reading in readings for build in reading.builds]
    return [*readings, read_steps(steps, catalog, beside=beside)]


def _files(path: Path) -> list[Path]:
    """SQL files and manifests. A dbt project stands for its manifest, wherever in the folder it is."""
    if manifest := manifest_at(path):
        return [manifest]
    if not path.is_dir():
        return [path]
    files, folders, met = [], [path], {path.resolve()}
    while folders:
        for each in folders.pop().iterdir():
            if each.name.startswith("."):
                continue
            if each.suffix.lower() in _SQL_SUFFIXES and each.is_file():
                files.append(each)
            elif (each / "dbt_project.yml").is_file():
                files += _files(each)
            elif each.is_dir() and each.resolve() not in met:
                met.add(each.resolve())
                folders.append(each)
    if not files:
        raise InputError("This folder holds no .sql files.", file=str(path))
    return files


Followed = Iterator[tuple[Contracted, list[Hop]]]


def _followed(graph: Graph, catalog: Catalog, fields: Sequence[_Field]) -> Followed:
    """A field that two majors of a contract have is given once."""
    places, given = catalog.places_by_major, set()
    for table, node, column in fields:
        there = places[table.contract, table.major, table.path[0]]
        if (key := (table.contract, node.text, column, *there)) not in given:
            given.add(key)
            yield node, graph.follow(there, column, by_first_step=False)


def _json(graph: Graph, followed: Followed, unparsed: int) -> Iterator[str]:
    """An edge to a line, as they are found, since the paths of a long chain are too many to hold."""
    yield f'{{"unparsed": {unparsed}, "edges": ['
    separator = "\n"
    for field, hops in followed:
        given, paths = set(), dict[Hop | None, str]()
        for hop in hops:
            end = {
                "contract": field.contract,
                "field": field.text,
                "table": graph.label(hop.table),
                "column": hop.column,
                "kind": hop.kind,
            }
            if (key := (end["table"], hop.column, hop.kind)) not in given:
                given.add(key)
                yield f'{separator}  {json.dumps(end)[:-1]}, "through": [{_path(graph, hop, paths)}]}}'
                separator = ",\n"
    yield "\n]}\n"


def _path(graph: Graph, hop: Hop, paths: dict[Hop | None, str]) -> str:
    """`hop.through` as the items of a JSON list. It is made from the path of the hop before, where that is known."""
    before = hop.before
    if before and before in paths and before.table != hop.table:
        path = ", ".join(filter(None, (paths[before], json.dumps(graph.label(before.table)))))
    else:
        path = json.dumps([graph.label(table) for table in hop.through])[1:-1]
    paths[hop] = path
    return path


def _trees(graph: Graph, followed: Followed) -> Iterator[str]:
    is_empty = True
    for field, hops in followed:
        if hops:
            is_empty = False
            yield f"{field.text} ({field.contract})\n"
            yield from _tree(graph, hops)
    if is_empty:
        yield "Nothing here is built from these fields.\n"


def _tree(graph: Graph, hops: list[Hop]) -> Iterator[str]:
    shown, after = set(hops), defaultdict[Hop | None, list[Hop]](list)
    for hop in hops:
        before = hop.before
        while before and before not in shown:
            before = before.before
        after[before].append(hop)
    waiting = [(hop, 1) for hop in reversed(after[None])]
    while waiting:
        hop, depth = waiting.pop()
        name = ".".join(filter(None, (graph.label(hop.table), hop.column)))
        kind = "" if hop.kind is EdgeKind.VALUE else f"  ({hop.kind})"
        yield f"{'  ' * min(depth, _DEEPEST_INDENT)}-> {name}{kind}\n"
        waiting += [(each, depth + 1) for each in reversed(after[hop])]
