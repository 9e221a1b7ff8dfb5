"""Which notice each downstream consumer is due. It cannot make the change, so it is never escalated or waited for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from governance.engine.timeline import Stage
from governance.models import Consumer, Deprecation
from governance.notices import outbox
from governance.notices.kinds import DOWNSTREAM, STAGES, Kind
from governance.notices.texts import deprecations as texts
from governance.services.deprecations import stakes
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.receipts import was_dropped
from governance.services.usage.downstream import Route


class DownstreamDue(NamedTuple):
    consumer: Consumer
    kind: Kind
    key: str
    routes: Sequence[Route]


def due(assessment: Assessment) -> Iterator[DownstreamDue]:
    """The announcement, once, and the final notice where the step that feeds it has not moved."""
    deprecation = assessment.deprecation
    for consumer, routes in assessment.downstream.items():
        notices = assessment.told_downstream.get(consumer.pk, [])
        standing = [each for each in notices if each.kind in STAGES and not was_dropped(each)]
        dropped = sum(map(was_dropped, notices))
        if assessment.stage >= Stage.FINAL and (unmoved := assessment.unmoved(routes)):
            final = _prefix(deprecation, Kind.FINAL, consumer)
            if not any(each.key.startswith(final) for each in standing):
                yield DownstreamDue(consumer, Kind.FINAL, f"{final}{dropped}{DOWNSTREAM}", unmoved)
        elif not standing:
            key = f"{_prefix(deprecation, Kind.ANNOUNCEMENT, consumer)}{dropped}{DOWNSTREAM}"
            yield DownstreamDue(consumer, Kind.ANNOUNCEMENT, key, routes)


def _prefix(deprecation: Deprecation, kind: Kind, consumer: Consumer) -> str:
    return f"deprecation:{deprecation.pk}:{kind}:{deprecation.round}:{deprecation.revision}:{consumer.pk}:"


def write(assessment: Assessment, dues: Sequence[DownstreamDue]) -> None:
    """The caller holds the contract's lock."""
    deprecation = assessment.deprecation
    for consumer, kind, key, routes in dues:
        wording = texts.final_downstream if kind is Kind.FINAL else texts.announcement
        message = wording(deprecation, consumer, stakes.of_routes(assessment, routes))
        outbox.tell_consumer(key, kind, message, consumer, deprecation.contract, deprecation)
