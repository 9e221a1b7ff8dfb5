"""Taking in lineage: what a scan or an OpenLineage event shows of derived tables, and dbt manifests."""

from collections.abc import Sequence
from hashlib import sha256

from governance.engine.usage import edges
from governance.engine.usage.edges import Build, Lineage
from governance.engine.usage.names import Names
from governance.models import Batch, User
from governance.services.ingest import receiving, slots
from governance.services.ingest.rights import Rights
from governance.services.lineage import builds, derived_reads
from governance.services.lineage.scopes import ReportedReader
from governance.services.locks import bulk_transaction


def store(batch: Batch, lineage: Lineage, actor: User) -> None:
    """Call it in the batch's transaction, which holds the readers' lock."""
    if not (lineage.builds or lineage.reads):
        return
    named = {each.reader for each in lineage.builds} | {each.reader for each in lineage.reads}
    ids, rights = slots.reader_ids({names for names in named if names.login}), Rights(actor, batch.source)
    readers: dict[Names, ReportedReader] = {names: rights.reported(pk) for names, pk in ids.items()}
    builds.store(batch, lineage.builds, readers)
    derived_reads.store(batch, lineage.reads, readers)


def record_manifest(*, actor: User, source: str, project: str, models: Sequence[Build]) -> Batch:
    """It is a batch, so that it can be taken back. It covers no time, and replaces the project's earlier manifests."""
    digest = sha256(repr((project, edges.write_lineage(Lineage(models)))).encode()).hexdigest()
    with bulk_transaction():
        found = receiving.source(source, actor)
        batch = receiving.batch(found, f"manifest-{digest[:24]}", actor, f"dbt manifest of {project}")
        builds.store(batch, models, {}, project=project)
    return batch
