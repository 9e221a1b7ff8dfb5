"""The kinds of reader that a platform leaves out of its query history."""

from governance.engine.deprecations.doubts import Doubt, doubt_id

HIDDEN = {
    "snowflake": "readers of a share, or short queries on hybrid tables",
    "bigquery": "reads by the Storage Read API or tabledata.list, or jobs in other projects and regions",
    "databricks": "queries on classic clusters, or in other regions",
}


def doubts(source: str, platform: str) -> list[Doubt]:
    if platform not in HIDDEN:
        return []
    blind_spot = Doubt(
        id=doubt_id("hidden-readers", source, platform),
        message=f'The query history of "{source}" does not show {HIDDEN[platform]}.',
        remedy="Have any such reader subscribe. The source's team then accepts this once, for all contracts.",
        source=source,
        whole_source=True,
    )
    return [blind_spot]
