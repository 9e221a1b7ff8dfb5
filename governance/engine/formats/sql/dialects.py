"""What differs between SQL dialects, and which one a script is written in."""

import re

from governance.engine.errors import InputError

MYSQL = ("mysql", "doris", "starrocks", "singlestore")
SPARK = ("spark", "spark2", "databricks", "hive")
TSQL = ("tsql", "fabric")
FOLDS_UP = ("snowflake", "oracle", "exasol")
FOLDS_DOWN = ("postgres", "materialize", "risingwave")
BACKSLASH_ESCAPES = (*MYSQL, *SPARK, "snowflake", "bigquery", "clickhouse", "redshift")
DOUBLE_QUOTED_TEXT = (*MYSQL, *SPARK, "bigquery")
BRACKET_NAMES = (*TSQL, "sqlite")
KNOWN = (
    *MYSQL, *SPARK, *TSQL, *FOLDS_UP, *FOLDS_DOWN,
    "athena", "bigquery", "clickhouse", "dremio", "drill", "druid", "duckdb", "dune", "presto", "redshift", "sqlite",
    "teradata", "trino",
)  # fmt: skip
DEFAULT_SCHEMAS = ("public", "dbo", "main", "default")

_OTHER_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql", "synapse": "tsql", "mariadb": "mysql"}
_NOISE = re.compile(r"--[^\n]*|'[^'\n]*'")
# The first match wins, so what only one dialect writes comes before what several do.
_SIGNS = (
    ("postgres", r"\bpg_catalog\b|\bOWNER TO\b|\s(?:big|small)serial\b|\sjsonb\b|\sbytea\b|\bplpgsql\b"),
    ("clickhouse", r"\bENGINE\s*=\s*\w*MergeTree|\b(?:Nullable|LowCardinality)\("),
    ("sqlite", r"\bPRIMARY KEY AUTOINCREMENT\b|\bWITHOUT ROWID\b|^PRAGMA\b"),
    ("mysql", r"\bAUTO_INCREMENT\b|\bENGINE\s*=|/\*!\d|\s(?:UNSIGNED|MEDIUMINT|(?:LONG|MEDIUM|TINY)TEXT)\b"),
    ("tsql", r"^[ \t]*GO\s*?$|\bdbo\]?\.|\bTABLE\s+\[|\s(?:UNIQUEIDENTIFIER|DATETIME2|NONCLUSTERED|sp_rename)\b"),
    ("tsql", r"CHAR\s*\(MAX\)|\sNVARCHAR\b"),
    ("oracle", r"\sN?VARCHAR2\b"),
    ("redshift", r"\s(?:DISTKEY|SORTKEY|DISTSTYLE)\b"),
    ("bigquery", r"\s(?:INT64|FLOAT64|BIGNUMERIC)\b|\bOPTIONS\s*\(\s*description|`[\w-]+\.[\w-]+\.[\w-]+`"),
    ("databricks", r"\bUSING\s+(?:DELTA|PARQUET|ICEBERG)\b|\bTBLPROPERTIES\b|\bSTORED AS\b|\s(?:STRUCT|MAP|ARRAY)<"),
    ("snowflake", r"\sTIMESTAMP_[NL]?TZ\b|\w\s+VARIANT\b|\sNUMBER\s*\(|\bTRANSIENT TABLE\b"),
    ("teradata", r"\bMULTISET TABLE\b|\sBYTEINT\b"),
    ("mysql", r"`"),
)


def named(dialect: str) -> str:
    name = _OTHER_NAMES.get(dialect.strip().lower(), dialect.strip().lower())
    if name not in KNOWN:
        raise InputError(f"{dialect[:40]!r} is not a SQL dialect. Use one of: {', '.join(sorted(KNOWN))}.")
    return name


def known(dialect: str) -> str:
    """sqlglot's name for a dialect, or nothing where it is no SQL dialect."""
    name = _OTHER_NAMES.get(dialect.lower(), dialect.lower())
    return name if name in KNOWN else ""


def guess(text: str) -> str:
    """The dialect that a script gives itself away as. Plain SQL is read as PostgreSQL."""
    code = _NOISE.sub("", text)
    return next((name for name, sign in _SIGNS if re.search(sign, code, re.IGNORECASE | re.MULTILINE)), "postgres")
