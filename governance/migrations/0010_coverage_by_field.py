"""Stored coverage counts for the fields that its contract had when it arrived.

A contract's revisions so far are the ids of its versions, which only grow.
"""

from collections import defaultdict
from typing import Any

from django.db import migrations

from governance.engine.paths import format_path, parse_path

ROTATION_GAP = 15 * 60
SCANNED_KEY = r"^log-[0-9a-f]{24}$"

Published = dict[int, list[tuple[float, int]]]  # by contract: when each version came, and its id


def upgrade(apps: Any, schema_editor: Any) -> None:
    def rows(name: str) -> Any:
        return apps.get_model("governance", name).objects.using(schema_editor.connection.alias)

    published = _note_fields(rows("Version"), rows("Track"))
    for source in rows("Source").all():
        _note_coverage(source, published)
    rows("Batch").filter(key__regex=SCANNED_KEY).update(scanned=True)
    rows("Source").filter(batches__scanned=True).update(scanned=True)
    rows("CatalogEntry").update(homes="")  # which has each written again before a scan gets it
    for upload in rows("Upload").filter(state="done"):
        during = (upload.created_at, upload.finished_at)
        own = rows("Batch").filter(source__name=upload.source, scanned=True, received_at__range=during)
        own.filter(label=", ".join(upload.files)[:200]).update(upload=upload)


def _note_fields(versions: Any, tracks: Any) -> Published:
    published: Published = defaultdict(list)
    looked_for: dict[int, dict[str, int]] = {}
    revisions = {}
    history = versions.order_by("pk").values_list("pk", "contract", "track", "published_at", "changes")
    for pk, contract_id, track_id, published_at, changes in history.iterator():
        if track_id in looked_for:
            looked_for[track_id] = _after(looked_for[track_id], changes, pk)
        else:
            looked_for[track_id] = {"": pk} if published[contract_id] else {}
        published[contract_id].append((published_at.timestamp(), pk))
        revisions[track_id] = pk
    for track_id, revision in revisions.items():
        tracks.filter(pk=track_id).update(revision=revision, looked_for=looked_for[track_id])
    return published


def _after(looked_for: dict[str, int], changes: list[dict[str, Any]], revision: int) -> dict[str, int]:
    new_names = {}
    for change in changes:
        if change["rule"] in ("field-renamed", "table-renamed"):
            detail = change["key"].removeprefix(f"{change['rule']}|{change['path']}|")
            new_names[parse_path(change["path"])] = detail.split(" as ")[0]
    found = {}
    for text, since in looked_for.items():
        path = parse_path(text)
        found[format_path(tuple(new_names.get(path[: at + 1], part) for at, part in enumerate(path)))] = since
    for change in changes:
        if change["rule"] in ("field-added", "required-field-added", "table-added"):
            found[change["path"]] = revision
    return found


def _note_coverage(source: Any, published: Published) -> None:
    spans: defaultdict[int, defaultdict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for batch in source.batches.exclude(covers_from=None):
        entries = []
        for number, (contract_ids, covered) in enumerate(batch.vouches, start=1):
            # Only the last of a batch's merged copies has its time of arrival. None came before its own end.
            arrived = batch.received_at.timestamp() if number == len(batch.vouches) else covered[-1][1]
            revisions = [[pk, _revision_at(published[pk], arrived)] for pk in contract_ids]
            entries.append({"contracts": revisions, "spans": covered, "gaps": [], "holes": []})
            for pk, revision in revisions:
                spans[pk][revision] += covered
        batch.vouches = entries
        batch.save(update_fields=["vouches"])
    for binding in source.bindings.all():
        settled: list[Any] = [[0, 0, binding.settled, [], []]] if binding.settled else []
        parts = [[0, revision, _joined(each), [], []] for revision, each in spans[binding.contract_id].items()]
        binding.settled, binding.parts = settled, settled + parts
        binding.save(update_fields=["settled", "parts"])


def _revision_at(published: list[tuple[float, int]], moment: float) -> int:
    return max((pk for at, pk in published if at <= moment), default=0)


def _joined(spans: list[list[float]]) -> list[list[float]]:
    joined: list[list[float]] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] < ROTATION_GAP:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined


class Migration(migrations.Migration):
    dependencies = [("governance", "0009_notices_that_stay_true")]

    operations = [migrations.RunPython(upgrade, migrations.RunPython.noop, elidable=True)]
