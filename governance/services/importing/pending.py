"""An upload between its preview and its confirmation. Only the person who sent it can see it."""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Model, QuerySet
from django.utils import timezone

from governance.engine.files.uploads.consumer_list import ConsumerList, Entry
from governance.engine.formats.uploaded import File
from governance.models import BulkImport, Team, User
from governance.services.errors import Forbidden, Refused
from governance.services.importing import consumers, contracts
from governance.services.importing.report import Report

KEPT = timedelta(days=1)
Kind = BulkImport.Kind


def of(user: User) -> QuerySet[BulkImport]:
    return BulkImport.objects.filter(user=user, created_at__gt=timezone.now() - KEPT)


def start(upload: list[File] | ConsumerList, *, actor: User, **choices: Any) -> BulkImport:
    """Keep an upload, with its preview. `choices` are the keywords of that kind's `run`."""
    if isinstance(upload, ConsumerList):
        pending = BulkImport(kind=Kind.CONSUMERS, user=actor, content=asdict(upload))
    else:
        pending = BulkImport(kind=Kind.CONTRACTS, user=actor, content=[asdict(file) for file in upload])
    pending.choices = _stored(choices)
    pending.report = _run(pending, actor, dry_run=True).as_json()
    pending.save()
    return pending


def choose(pending: BulkImport, *, actor: User, **choices: Any) -> None:
    """Preview it again with other choices."""
    pending.choices |= _stored(choices)
    pending.report = _run(pending, actor, dry_run=True).as_json()
    _waiting(pending).update(choices=pending.choices, report=pending.report)


def confirm(pending: BulkImport, *, actor: User) -> None:
    """Import the good rows. Each is judged afresh, and a second click finds nothing left to do."""
    if not pending.imported_at:
        report = _run(pending, actor, dry_run=False)
        _waiting(pending).update(report=report.as_json(), content=None, imported_at=timezone.now())


def sweep(now: datetime) -> None:
    if old := list(BulkImport.objects.filter(created_at__lte=now - KEPT).values_list("pk", flat=True)):
        BulkImport.objects.filter(pk__in=old).delete()


def _waiting(pending: BulkImport) -> QuerySet[BulkImport]:
    return BulkImport.objects.filter(pk=pending.pk, imported_at=None)


def _stored(choices: dict[str, Any]) -> dict[str, Any]:
    return {name: value.pk if isinstance(value, Model) else value for name, value in choices.items()}


def _run(pending: BulkImport, actor: User, *, dry_run: bool) -> Report:
    if pending.user_id != actor.pk:
        raise Forbidden("Only the person who uploaded this can import it.")
    if (content := pending.content) is None:
        raise Refused("This has been imported already.")
    choices = {**pending.choices, "actor": actor, "dry_run": dry_run}
    choices["team"] = Team.objects.filter(pk=choices.get("team") or 0).first()
    if pending.kind == Kind.CONSUMERS:
        entries = [Entry(**entry) for entry in content["entries"]]
        return consumers.run(ConsumerList(content["file"], entries, content["notes"]), **choices)
    choices["owner"] = User.objects.filter(pk=choices.get("owner") or 0).first()
    return contracts.run([File(**file) for file in content], **choices)
