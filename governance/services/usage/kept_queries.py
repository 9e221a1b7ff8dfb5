"""Queries that read a deprecated field, for sources that opt in. They have no literal or comment."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from django.db.models import Exists, Max, OuterRef, Q

from governance.engine.paths import overlaps, parse_path
from governance.engine.usage import batch
from governance.engine.usage.names import Names
from governance.models import Batch, Consumer, Deprecation, KeptQuery, Source, User

MOST_KEPT = 50  # for one reader and deprecation


def wanted_by(source: Source | None) -> tuple[tuple[str, str], ...]:
    """For a scan: the contract and field of each open deprecation. Without these, no text leaves it."""
    if source is None or not source.keeps_queries:
        return ()
    return tuple(Deprecation.objects.filter(state=Deprecation.State.OPEN).values_list("contract__slug", "field"))


def store(stored: Batch, queries: Sequence[batch.KeptQuery], ids: Mapping[Names, int]) -> None:
    """The caller holds the contracts' locks, so no deprecation ends meanwhile."""
    if not (queries and stored.source.keeps_queries):
        return
    running = defaultdict(list)
    slugs = {query.contract for query in queries}
    for each in Deprecation.objects.filter(contract__slug__in=slugs, state=Deprecation.State.OPEN):
        running[each.contract.slug].append(each)
    new = []
    for query in queries:
        for deprecation in running[query.contract]:
            if overlaps(deprecation.path, parse_path(query.field)):
                about = {"deprecation": deprecation, "batch": stored, "reader_id": ids[query.reader]}
                new.append(KeptQuery(text=query.text, last_at=query.at, **about))
    KeptQuery.objects.bulk_create(new, batch_size=500)
    _drop_repeats({each.deprecation_id for each in new}, {each.reader_id for each in new})


def _drop_repeats(deprecation_ids: Collection[int], reader_ids: Collection[int]) -> None:
    rows = KeptQuery.objects.filter(deprecation__in=deprecation_ids, reader__in=reader_ids).order_by("-last_at", "pk")
    texts: defaultdict[tuple[int, int], set[str]] = defaultdict(set)
    spare = []
    for pk, deprecation_id, reader_id, text in rows.values_list("pk", "deprecation", "reader", "text"):
        had = texts[deprecation_id, reader_id]
        if text in had or len(had) >= MOST_KEPT:
            spare.append(pk)
        had.add(text)
    KeptQuery.objects.filter(pk__in=spare).delete()


def drop_unless_wanted(source: Source) -> None:
    if not source.keeps_queries:
        KeptQuery.objects.filter(batch__source=source).delete()


def visible_to(viewer: User, deprecation: Deprecation, consumer: Consumer | None = None) -> list[dict[str, object]]:
    """The latest first. The contract's team sees all, and another team those that are its own consumers' alone.

    Anyone can claim another team's login or tag, and its reads then count for both. That must not show them its text.
    """
    found = deprecation.kept_queries.all()
    whose = Q(reader__consumers=consumer) if consumer else Q()
    if deprecation.contract.team_id not in viewer.team_ids:
        owners = Consumer.objects.filter(readers=OuterRef("reader"), unclaimed=False)
        found = found.filter(Exists(owners.filter(team__in=viewer.team_ids)), reader__stray=False)
        found = found.exclude(Exists(owners.exclude(team__in=viewer.team_ids)))
    rows = found.filter(whose).values_list("text", "reader__login").annotate(at=Max("last_at")).order_by("-at", "text")
    return [{"text": text, "reader": login, "last_read_at": at} for text, login, at in rows]
