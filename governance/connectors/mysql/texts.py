"""The statement that performance_schema shows, as SQL that can be analysed."""

import re
from typing import NamedTuple

from governance.connectors.mysql.requirements import Setup
from governance.connectors.mysql.statistics import Sample
from governance.engine.usage.sql import unclear
from governance.engine.usage.sql.sqltext import Sql

_FLAGS = re.IGNORECASE | re.DOTALL
_TYPED = ("DATE ?", "TIME ?", "TIMESTAMP ?", "(_charset) ?")  # constants
_TOKEN = re.compile(
    r"`(?:[^`]|``)*`|\(\.\.\.\)|\(unknown\)|@\?|, \.\.\.|\bSQL_TSI_| \. |\bSYSTEM_USER\b(?! \()"
    r"|(?:\b(?:DATE|TIME|TIMESTAMP)|\(_charset\)) \?"
)
_AS_SQL = {"(...)": "(?)", "(unknown)": "?", "@?": "?", ", ...": "", "SQL_TSI_": "", " . ": ".", "SYSTEM_USER": "user"}
_AS_SQL.update(dict.fromkeys(_TYPED, "?"))
_DIGEST_NAME = re.compile(r"`(.+?)`(?= |$)")
_COUNTED_TOKEN = re.compile(r"`(?:[^`]|``)*`|\S+")
_PREPARED = re.compile(r"EXECUTE (?=(?:SELECT|WITH|TABLE|INSERT|REPLACE|UPDATE|DELETE|CALL|SET|DO|CREATE|\()[ (])")
_READS_NOTHING = re.compile(r"\s*(?:SHOW|GRANT|DROP|CREATE\s+TABLE\s+[^(]*\()", _FLAGS)
_LONGEST_TOKEN = 260  # bytes. A digest ends at the first token that does not fit.


class Text(NamedTuple):
    sql: str
    is_cut: bool = False

    @property
    def hides_reads(self) -> bool:
        """Whether the part that is lost may name a table that it reads."""
        if not self.is_cut:
            return False
        sql = Sql.read(self.sql, "mysql")
        is_harmless = _READS_NOTHING.match(sql.mask) and "select" not in sql.words()
        return not (is_harmless or unclear.only_inserts_values(sql))


def as_sent(text: bytes, setup: Setup) -> Text:
    """A cut falls between two characters, so up to three bytes early."""
    return Text(text.decode(errors="replace"), len(text) >= setup.longest_text - 3)


def of_digest(text: str, setup: Setup) -> Text:
    """Nothing marks a digest that was cut, so one that is nearly as long as it may be counts as cut."""
    sql = _TOKEN.sub(lambda token: _AS_SQL.get(token[0], token[0]), _DIGEST_NAME.sub(_escaped, text))
    tokens = _COUNTED_TOKEN.findall(text)
    stored = sum(len(token.encode()) + 2 if token[0] == "`" else 2 for token in tokens)
    margin = min(_LONGEST_TOKEN, setup.longest_digest // 14)
    is_cut = max(stored, len(text.encode())) >= setup.longest_digest - margin
    return Text(_PREPARED.sub("", sql, count=1) if executes(text) else sql, is_cut)


def _escaped(name: re.Match[str]) -> str:
    """A digest does not double a backtick inside a name."""
    return "`" + name[1].replace("``", "`").replace("`", "``") + "`"


def executes(digest_text: str) -> bool:
    """MySQL gives each run of a prepared statement that statement's digest, after the word EXECUTE."""
    return bool(_PREPARED.match(digest_text))


def of_sample(sample: Sample, setup: Setup) -> Text:
    """One run's text stands for all with its digest, unless they may differ in a JSON path, or beyond its end."""
    sent, digest = as_sent(sample.text, setup), of_digest(sample.digest_text, setup)
    if digest.is_cut or sent.is_cut or not sent.sql or "$" in sent.sql:
        return digest
    return sent
