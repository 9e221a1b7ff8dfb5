"""The kinds of statement, told by their first word, and the functions that run SQL from a string."""

import re

from governance.engine.usage.catalog import WORD
from governance.engine.usage.sql.sqltext import Sql

QUERY_VERBS = {"select", "with", "table", "values", "from", "insert", "update", "delete", "merge", "replace"}
READ_NOTHING = re.compile(
    r"abort|analy[sz]e|checkpoint|close|cluster|comment|commit|deallocate|desc|describe|discard|end|fetch|flush"
    r"|get|grant|import|kill|list|listen|load|lock|ls|move|msck|notify|optimize|put|reassign|reindex|release|remove"
    r"|reset|revoke|rollback|savepoint|security|show|start|truncate|uncache|undrop|unlisten|unlock|unset|use|vacuum"
    r"|xa"
)
SCRIPT_VERBS = {"begin", "if", "else", "elseif", "for", "while", "loop", "repeat", "let", "return", "assert", "set"}
RUNS_STRINGS = re.compile(
    r"\w+_to_xml\w*|dblink\w*|crosstab\d?|ts_stat|ts_rewrite|connectby|external_query|to_query|table_changes|procedure"
    r"|query_reference"
)


def verb_of(sql: Sql) -> str:
    word = WORD.search(sql.mask)
    return word[0].lower() if word else ""
