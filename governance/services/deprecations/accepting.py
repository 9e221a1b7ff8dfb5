"""Accepting one doubt about a deprecation, with a reason, on the record."""

from django.db import transaction

from governance.engine.deprecations.doubts import Doubt
from governance.models import Acceptance, Deprecation, Source, User
from governance.services import audit
from governance.services.deprecations import assessments
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.doubts import DoubtRow
from governance.services.deprecations.lifecycle import hold_open
from governance.services.errors import Refused, require_reason
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import acts_for, require_owner
from governance.services.usage import readers


def find(deprecation: Deprecation, doubt_id: str) -> DoubtRow | None:
    return next((row for row in assessments.assess(deprecation).doubts if row.doubt.id == doubt_id), None)


def source_of(doubt: Doubt) -> Source | None:
    return Source.objects.filter(name=doubt.source).first() if doubt.source else None


def accepts_for_source(actor: User, doubt: Doubt) -> bool:
    """Whether this person's acceptance would hold for every contract that the doubt's source covers."""
    source = source_of(doubt) if doubt.whole_source else None
    if source is None:
        return False
    return acts_for(actor, source.team_id) or (source.team_id is None and source.created_by_id == actor.pk)


def open_to(actor: User, assessment: Assessment) -> set[str]:
    """The ids of the open doubts that this person may accept."""
    is_owner = acts_for(actor, assessment.deprecation.contract.team_id)
    return {doubt.id for doubt in assessment.open_doubts if is_owner or accepts_for_source(actor, doubt)}


def require_right(actor: User, deprecation: Deprecation, row: DoubtRow | None) -> None:
    if not (row and accepts_for_source(actor, row.doubt)):
        require_owner(actor, deprecation.contract)


@transaction.atomic
def accept(deprecation: Deprecation, *, actor: User, doubt_id: str, reason: str) -> Acceptance:
    """It covers the doubt as it stands now. Accepting it again changes nothing."""
    lock_named(readers.LOCK)  # since all of a source's contracts may be locked after this one
    hold_open(deprecation)
    row = find(deprecation, doubt_id)
    require_right(actor, deprecation, row)
    reason = require_reason(reason)
    if row is None:
        raise Refused(f"{deprecation.subject} has no such doubt now: it was cleared, or its facts have changed.")
    if row.acceptance:
        return row.acceptance
    doubt, source = row.doubt, source_of(row.doubt)
    acceptance = Acceptance(
        deprecation=deprecation,
        source=source,
        doubt=doubt.id,
        message=doubt.message,
        covers=list(doubt.covers),
        gaps=[[gap.start.timestamp(), gap.end.timestamp()] for gap in doubt.gaps],
        reason=reason,
        accepted_by=actor,
    )
    if source and accepts_for_source(actor, doubt):
        acceptance.deprecation = None
        lock_contracts(source.bindings.values_list("contract", flat=True))
    acceptance.save()
    _record(acceptance, deprecation, doubt)
    return acceptance


def _record(acceptance: Acceptance, deprecation: Deprecation, doubt: Doubt) -> None:
    summary, team = f"accepted a doubt about {deprecation.subject}", None
    if doubt.is_dependent:
        summary = f"said that the migration of {deprecation.subject} handles a dependent"
    elif acceptance.source and acceptance.deprecation is None:
        summary, team = f'accepted a doubt for all that "{acceptance.source}" covers', acceptance.source.team
    audit.record(
        acceptance.accepted_by,
        "deprecation.doubt_accepted",
        f"{summary}: {doubt.message.removesuffix('.')}",
        reason=acceptance.reason,
        team=team,
        deprecation=deprecation,
        data={"doubt": doubt.id, "message": doubt.message},
    )
