"""PostgreSQL's own word on what each column of a view is computed from: the parse tree that it stores in pg_rewrite.

A value edge leads from each column in an output's expression, through subqueries, joins, WITH and set operations. The
keys of a window, the filters of a subquery and the right side of EXCEPT decide rows, and give none.
"""

import re
from collections import defaultdict

from governance.engine.usage.catalog import Catalog, Location, Place
from governance.engine.usage.lineage.files import read_steps
from governance.engine.usage.lineage.graph import Graph
from governance.engine.usage.lineage.scripts import steps_of_file

_TOKEN = re.compile(r"[(){}]|(?:\\.|[^\s(){}\\])+")
RELATION, SUBQUERY, JOIN, FUNCTION, TABLE_FUNCTION, VALUES, CTE = "0123456"
EXISTS, EXCEPT = "0", "3"
_COLUMNS = """
SELECT c.oid, n.nspname, c.relname, a.attnum, a.attname FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
WHERE c.relkind IN ('r', 'v', 'p') AND n.nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY c.oid, a.attnum
"""


def parse_tree(text):
    """A node is a dictionary, with its kind under the empty key."""
    stack, key = [[]], None
    for token in _TOKEN.findall(text):
        top = stack[-1]
        if token in "})":
            stack.pop()
        elif isinstance(top, dict) and "" not in top:
            top[""] = token
        elif isinstance(top, dict) and token.startswith(":"):
            key = token[1:]
        else:
            value = {"{": {}, "(": [], "<>": None}.get(token, token)
            if isinstance(top, list):
                top.append(value)
            elif key:
                top[key] = value
            key = None
            if token in "{(":
                stack.append(value)
    return stack[0][0][0]


class Oracle:
    def __init__(self, connection):
        self.tables, self.columns = {}, defaultdict(dict)
        for oid, schema, name, number, column in connection.execute(_COLUMNS):
            self.tables[oid] = Location("", schema, name.lower())
            self.columns[oid][number] = column.lower()
        rules = connection.execute("SELECT ev_class, ev_action::text FROM pg_rewrite WHERE rulename = '_RETURN'")
        self.views = {oid: parse_tree(tree) for oid, tree in rules if oid in self.tables}

    def edges(self):
        """`{((table, column), (view, column))}`"""
        found = set()
        for oid, query in self.views.items():
            for number, column in self.columns[oid].items():
                self._met = set()
                found |= {(source, (self.tables[oid].name, column)) for source in self._output([query], number)}
        return found

    def _output(self, queries, number):
        """`queries` runs from the view's own to the one whose column this is. Column 0 is the whole row."""
        query = queries[-1]
        if (id(query), number) in self._met:
            return set()
        self._met.add((id(query), number))
        if query["setOperations"]:
            return set().union(*(self._column(queries, each, number) for each in _branches(query["setOperations"])))
        targets = [each for each in query["targetList"] or () if each["resjunk"] == "false"]
        return self._values(queries, [each["expr"] for each in targets if number in (0, int(each["resno"]))])

    def _column(self, queries, index, number):
        entry = queries[-1]["rtable"][index - 1]
        kind = entry["rtekind"]
        if kind == RELATION:
            oid = int(entry["relid"])
            return {(self.tables[oid].name, name) for at, name in self.columns[oid].items() if number in (0, at)}
        if kind == SUBQUERY:
            return self._output([*queries, entry["subquery"]], number)
        if kind == CTE:
            outer = queries[: len(queries) - int(entry["ctelevelsup"])]
            [cte] = (each for each in outer[-1]["cteList"] if each["ctename"] == entry["ctename"])
            return self._output([*outer, cte["ctequery"]], number)
        if kind == JOIN:
            return self._values(queries, _at(entry["joinaliasvars"], number))
        if kind == VALUES:
            return self._values(queries, [_at(row, number) for row in entry["values_lists"]])
        functions = [each for each in entry["functions"] for _ in range(int(each["funccolcount"]))]
        return self._values(queries, _at(functions, number))

    def _values(self, queries, node):
        if isinstance(node, list):
            return set().union(*(self._values(queries, each) for each in node))
        if not isinstance(node, dict):
            return set()
        if node[""] == "VAR":
            outer = queries[: len(queries) - int(node["varlevelsup"])]
            return self._column(outer, int(node["varno"]), int(node["varattno"]))
        if node[""] == "SUBLINK":
            selected = set() if node["subLinkType"] == EXISTS else self._output([*queries, node["subselect"]], 0)
            return selected | self._values(queries, node["testexpr"])
        return self._values(queries, list(node.values()))


def _at(items, number):
    return items[number - 1 : number] if number else items


def _branches(node):
    if node[""] == "RANGETBLREF":
        return [int(node["rtindex"])]
    return _branches(node["larg"]) + ([] if node["op"] == EXCEPT else _branches(node["rarg"]))


def found_edges(scripts, search_path=None):
    """Forewarn's value edges in the same form, and the builds. Possible edges into a column count against precision."""
    place = Place(search_path=search_path)
    steps = [step for name, text in scripts.items() for step in steps_of_file(name, text, place)]
    builds = read_steps(steps, Catalog([])).builds
    edges = [(edge, build) for build in builds for edge in build.edges if edge.target]
    pairs = [(((edge.table.name, edge.column[0]), (build.table.name, edge.target)), edge.kind) for edge, build in edges]
    return {pair for pair, kind in pairs if kind == "value"}, {pair for pair, _ in pairs}, builds


def paths(edges, starts):
    """From each of these columns to every column that it reaches."""
    targets, found = defaultdict(set), set()
    for source, target in edges:
        targets[source].add(target)
    for start in starts:
        waiting = [start]
        while waiting:
            new = {(start, target) for target in targets[waiting.pop()]} - found
            found |= new
            waiting += [target for _, target in new]
    return found


def found_paths(builds, oracle):
    """With the oracle's, from every column of every table that is no view."""
    graph, found, starts = Graph(builds), set(), []
    for oid in oracle.tables.keys() - oracle.views.keys():
        for column in oracle.columns[oid].values():
            starts.append(start := (oracle.tables[oid].name, column))
            hops = graph.follow([oracle.tables[oid]], (column,), by_first_step=False)
            found |= {(start, (hop.table.name, hop.column)) for hop in hops if hop.kind == "value"}
    return found, paths(oracle.edges(), starts)
