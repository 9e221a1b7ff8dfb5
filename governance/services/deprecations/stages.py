"""Which of a deprecation's stages have really gone out, as against being due."""

from datetime import datetime
from typing import NamedTuple

from governance.notices.kinds import Kind
from governance.services.deprecations.assessments import Assessment


class WentOut(NamedTuple):
    """When the first consumer was sent each. An extension that puts a mark ahead again starts that stage afresh."""

    escalation: datetime | None
    final: datetime | None


def went_out(assessment: Assessment) -> WentOut:
    deprecation = assessment.deprecation
    escalation = _first_sent(assessment, Kind.ESCALATION, deprecation.escalate_at)
    if escalation is None and deprecation.escalate_at <= assessment.now:
        # A short extension moves the mark past an escalation that it does not repeat.
        escalation = _first_sent(assessment, Kind.ESCALATION, deprecation.announced_at)
    return WentOut(escalation, _first_sent(assessment, Kind.FINAL, deprecation.final_at))


def _first_sent(assessment: Assessment, kind: Kind, since: datetime) -> datetime | None:
    notices = [notice for party in assessment.parties for notice in party.notices if notice.kind == kind]
    return min((notice.sent_at for notice in notices if notice.sent_at and notice.created_at >= since), default=None)
