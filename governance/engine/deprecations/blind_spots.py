"""The kinds of reader that a platform leaves out of its query history."""

from governance.engine.deprecations.coverage import Coverage, SourceCoverage
from governance.engine.deprecations.doubts import Doubt, doubt_id

HIDDEN = {
    "snowflake": "readers of a share, or short queries on hybrid tables",
    "bigquery": (
        "reads by the Storage Read API or tabledata.list, continuous queries, or jobs in other projects and regions"
    ),
    "databricks": "queries on classic clusters, or in other regions",
    "kafka": "readers that commit no offsets, such as Spark Structured Streaming and share groups",
}


def doubts(coverage: Coverage) -> list[Doubt]:
    return [_doubt(source) for source in coverage.sources if source.platform in HIDDEN]


def _doubt(source: SourceCoverage) -> Doubt:
    record = "list of consumer groups" if source.platform == "kafka" else "query history"
    return Doubt(
        id=doubt_id("hidden-readers", source.source_id, source.platform),
        message=f'The {record} of "{source.name}" does not show {HIDDEN[source.platform]}.',
        remedy="Have any such reader subscribe. The source's team then accepts this once, for all contracts.",
        source=source.name,
        whole_source=True,
    )
