"""The files and lines in which a consumer's code uses contracted fields, as `forewarn consumer check` reports them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db import transaction

from governance.models import CodeUse, Consumer, Track, User, bulk
from governance.services.locks import lock_named
from governance.services.permissions import require_speaker


class FileUse(NamedTuple):
    contract: str
    major: int | None  # without it, every served major
    field: str  # a written path
    file: str
    line: int
    evidence: str = "named"


@transaction.atomic
def record(
    consumer: Consumer,
    uses: Iterable[FileUse],
    *,
    actor: User,
    repository: str = "",
    files_checked: Collection[str] | None = None,
) -> None:
    """Replace what is known of the files that were checked, or with None, of the whole repository."""
    require_speaker(actor, consumer)
    lock_named(f"code:{consumer.pk}")
    earlier = consumer.code_uses.filter(repository=repository)
    if files_checked is None:
        earlier.delete()
    else:
        for files in bulk.chunks(files_checked, 500):
            earlier.filter(file__in=files).delete()
    found = list(dict.fromkeys(uses))
    tracks: defaultdict[tuple[str, int | None], list[int]] = defaultdict(list)
    served = Track.objects.filter(contract__slug__in={use.contract for use in found}, retired_at=None)
    for slug, major, pk in served.values_list("contract__slug", "major", "pk"):
        tracks[slug, major].append(pk)
        tracks[slug, None].append(pk)
    rows = []
    for use in found:
        place = {"field": use.field, "file": use.file, "line": use.line, "evidence": use.evidence}
        for track_id in tracks[use.contract, use.major]:
            rows.append(CodeUse(consumer=consumer, repository=repository, track_id=track_id, **place))
    CodeUse.objects.bulk_create(rows, batch_size=1_000)
