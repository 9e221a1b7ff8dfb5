"""What a scan on the server is told of its source. `usage/objects/` tells the same to one that runs elsewhere."""

from dataclasses import replace

from governance.engine.usage.options import Options
from governance.models import Source
from governance.services.usage import kept_queries, source_catalogs


def for_source(source: Source | None, options: Options) -> Options:
    return replace(
        options,
        known=source_catalogs.remembered(source),
        contract_views=source_catalogs.contract_views(),
        keep_queries=kept_queries.wanted_by(source),
    )
