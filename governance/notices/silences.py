"""The notice that a contract's usage source has gone silent: how it is keyed, and when it stops being true."""

from datetime import UTC, datetime
from hashlib import sha256

from django.utils import timezone

from governance.engine.deprecations.coverage import LONGEST_LAG
from governance.models import Binding, Deprecation, Notice

PREFIX_LENGTH = 46


def key_prefix(contract_id: int, source_name: str) -> str:
    """What the keys of all notices about one source of one contract start with."""
    digest = sha256(f"{contract_id}|{source_name}".encode()).hexdigest()
    return f"source-silent:{digest}"[:PREFIX_LENGTH]


def why_over(notice: Notice) -> str:
    """Or "" while it lasts. It is written once for all the contract's deprecations, so any of them keeps it true."""
    if not Deprecation.objects.filter(contract=notice.contract_id, state=Deprecation.State.OPEN).exists():
        return "No deprecation waits for these logs any more."
    for binding in Binding.objects.filter(contract=notice.contract_id, unbound_at=None).select_related("source"):
        if notice.key.startswith(key_prefix(binding.contract_id, binding.source.name)):
            return "The logs have resumed." if _has_resumed(binding, notice.created_at) else ""
    return "The source was unbound or renamed."


def _has_resumed(binding: Binding, since: datetime) -> bool:
    # Logs can be current for the contract and still silent for a new field, so something must have arrived since.
    received_at = binding.source.last_received_at
    if not (binding.spans and received_at and received_at > since):
        return False
    until = datetime.fromtimestamp(binding.spans[-1][1], UTC)
    return timezone.now() - until <= LONGEST_LAG
