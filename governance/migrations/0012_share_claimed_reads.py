from typing import Any

from django.db import migrations

from governance.engine.usage.claims import Claim, Directory


def share_claimed_reads(apps: Any, schema_editor: Any) -> None:
    """A claim used to take another team's reads unasked, and to hide any login. Both count again."""
    consumers, identities, readers, handovers = (
        apps.get_model("governance", name) for name in ("Consumer", "Identity", "Reader", "Handover")
    )
    live = consumers.objects.filter(archived_at=None)
    directory = Directory(
        map(Claim._make, identities.objects.filter(consumer__in=live).values_list(*Claim._fields)),
        slugs=dict(live.values_list("id", "slug")),
        teams=dict(live.filter(unclaimed=False).values_list("id", "team")),
    )
    rows = readers.objects.values_list("id", "login", "application", "tags")
    for pk, match in directory.match_all({row[0]: row[1:] for row in rows}).items():
        if match.stray:
            readers.objects.filter(pk=pk).update(stray=True)
        for claim, holder, login in sorted(match.contests):
            readers(pk=pk).consumers.add(holder)
            handovers.objects.get_or_create(claim_id=claim, holder_id=holder, login=login)


class Migration(migrations.Migration):
    dependencies = [("governance", "0011_rules_not_run")]

    operations = [migrations.RunPython(share_claimed_reads, migrations.RunPython.noop, elidable=True)]
