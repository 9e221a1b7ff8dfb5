"""Which contract a discovered table has."""

from collections.abc import Collection, Iterator, Sequence

from governance.engine.contract import Contract
from governance.engine.usage import topics
from governance.engine.usage.catalog import Catalog, ContractState, Home, Place, homes_of
from governance.engine.usage.discovery.tables import STREAMS
from governance.engine.usage.schema.reports import Relation

_KAFKA = "kafka"


def catalog_of(contracts: Sequence[Contract]) -> Catalog:
    """For contracts that are read from files, with the homes that a server would give."""
    catalog = Catalog.build((each.slug, each.semver.major if each.semver else 0, each) for each in contracts)
    homes: dict[str, frozenset[Home]] = {}
    for contract in contracts:
        homes[contract.slug] = homes.get(contract.slug, frozenset()).union(homes_of(contract))
    catalog.states = {slug: ContractState(0, found) for slug, found in homes.items()}
    return catalog


def contract_of(relation: Relation, platform: str, catalog: Catalog, besides: Collection[str] = ()) -> str | None:
    """Its slug. A namesake on another platform or in another database is not this table."""
    return next((slug for slug in _contracts_of(relation, platform, catalog) if slug not in besides), None)


def _contracts_of(relation: Relation, platform: str, catalog: Catalog) -> Iterator[str]:
    if relation.kind in STREAMS:
        for name in topics.names_for(relation.kind, relation.name, is_in_glue=bool(relation.database)):
            yield from (table.contract for table in catalog.listed(name))
        return
    namesakes = catalog.find(relation[:3], Place()).tables
    for table in sorted(namesakes, key=lambda each: each.path[0] != relation.name):  # They may differ in letter case.
        if any(_is_at(relation, platform, home) for home in catalog.states[table.contract].homes):
            yield table.contract


def _is_at(relation: Relation, platform: str, home: Home) -> bool:
    if home.platform == _KAFKA or (platform and home.platform and platform != home.platform):
        return False
    return not relation.database or home.database in ("", relation.database.lower())
