"""The type that a database gets for each of Liquibase's own. Any other is passed on as it is written."""

import re

from governance.engine.formats.sql.dialects import MYSQL, TSQL

_WRITTEN = re.compile(r"(?:java\.sql\.types\.)?(\w+)\s*(\([^()]*\))?", re.IGNORECASE)
_SYNONYMS = {"bool": "boolean", "integer": "int", "varchar2": "varchar", "nvarchar2": "nvarchar", "longvarchar": "clob"}
_LONG_TEXT = ("clob", "text", "longtext", "mediumtext", "tinytext")
_BYTES = ("longblob", "mediumblob", "tinyblob", "longvarbinary")

# `{}` stands for the size, where the database is given it.
_POSTGRES = {
    "tinyint": "smallint",
    "smallint": "smallint",
    "int": "integer",
    "bigint": "bigint",
    "double": "double precision",
    "number": "numeric{}",
    "currency": "decimal",
    "blob": "oid",
    **dict.fromkeys((*_BYTES, "binary", "varbinary"), "bytea"),
    **dict.fromkeys((*_LONG_TEXT, "nclob"), "text"),
    "nchar": "char{}",
    "nvarchar": "varchar{}",
    "datetime": "timestamp{}",
}
_MYSQL = {
    "boolean": "tinyint",
    "int": "int",
    "bigint": "bigint",
    "number": "numeric{}",
    "currency": "decimal",
    **dict.fromkeys(("clob", "nclob"), "longtext"),
    "timestamptz": "timestamp",
    "uuid": "char(36)",
}
_TSQL = {
    "boolean": "bit",
    **dict.fromkeys(("int", "mediumint"), "int"),
    "bigint": "bigint",
    "double": "float(53)",
    "number": "numeric{}",
    "currency": "money",
    **dict.fromkeys((*_BYTES, "blob"), "varbinary(max)"),
    **dict.fromkeys(_LONG_TEXT, "varchar(max)"),
    "nclob": "nvarchar(max)",
    "datetime": "datetime",
    **dict.fromkeys(("timestamp", "timestamptz"), "datetime2{}"),
    "uuid": "uniqueidentifier",
}
_ORACLE = {
    "tinyint": "number(3)",
    "smallint": "number(5)",
    "int": "integer",
    "bigint": "number(38,0)",
    "double": "double precision",
    "numeric": "number{}",
    "currency": "number(15,2)",
    **dict.fromkeys(_BYTES, "blob"),
    **dict.fromkeys(("binary", "varbinary"), "raw{}"),
    **dict.fromkeys(_LONG_TEXT, "clob"),
    "varchar": "varchar2{}",
    "nvarchar": "nvarchar2{}",
    "datetime": "timestamp{}",
    "time": "date",
    "uuid": "raw(16)",
}
_BY_DIALECT = {"postgres": _POSTGRES, "oracle": _ORACLE, **dict.fromkeys(MYSQL, _MYSQL), **dict.fromkeys(TSQL, _TSQL)}


def database_type(written: str, dialect: str) -> str:
    found = _WRITTEN.fullmatch(written.strip())
    if not found:
        return written
    name, size = _SYNONYMS.get(found[1].lower(), found[1].lower()), found[2] or ""
    return _BY_DIALECT.get(dialect, {}).get(name, name + "{}").replace("{}", size)
