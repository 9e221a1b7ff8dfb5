"""What each consumer's notices say of its own part in a deprecation."""

from collections.abc import Iterable, Sequence

from governance.engine.consumers.endings import ending_of
from governance.engine.paths import parse_path
from governance.engine.usage.read_places import ReadPlaces
from governance.models import Consumer, Deprecation
from governance.notices.texts.stakes import Stake
from governance.services.deprecations import read_places
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.usage_rows import UsageRow
from governance.services.usage.downstream import Route, Step


def of_parties(deprecation: Deprecation, parties: Sequence[UsageRow]) -> dict[Consumer, Stake]:
    found = {}
    for party, places in zip(parties, read_places.of([(deprecation, each) for each in parties]), strict=True):
        if party.consumer:
            found[party.consumer] = Stake(places, party.feeds, can_fix(deprecation, party, places))
    return found


def of_everyone(assessment: Assessment, others: Iterable[Consumer]) -> dict[Consumer, Stake]:
    """Also for those downstream, and for `others`, who were told of it and no longer seem to depend on it."""
    found = {}
    for consumer in others:
        found[consumer] = Stake(is_downstream=consumer.pk in assessment.told_downstream)
    for consumer, routes in assessment.downstream.items():
        found[consumer] = of_routes(assessment, routes)
    return found | of_parties(assessment.deprecation, assessment.parties)


def of_routes(assessment: Assessment, routes: Sequence[Route]) -> Stake:
    subject = assessment.deprecation.subject
    return Stake(
        is_downstream=True,
        ends=tuple(dict.fromkeys(route.end for route in routes)),
        paths=tuple(dict.fromkeys(" → ".join((subject, *route.through, route.end)) for route in routes)),
        steps=tuple(dict.fromkeys(_describe(route.steps[0], assessment) for route in routes)),
    )


def _describe(step: Step, assessment: Assessment) -> str:
    what = f"the view {step.table}" if step.build.is_view else f"the job that builds {step.table}"
    runners = [party.label for party in assessment.parties if step.table in party.builds]
    return f"{what} ({runners[0]})" if runners else what


def can_fix(deprecation: Deprecation, party: UsageRow, places: ReadPlaces) -> bool:
    """A fix needs SQL of the consumer's own, and a replacement that the command would write."""
    if deprecation.kind != Deprecation.Kind.FIELD or len(deprecation.replacements) != 1:
        return False
    if party.replicates or not places.may_be_fixed:
        return False
    contract, replacements = deprecation.track.current.parsed, [parse_path(deprecation.replacements[0])]
    return bool(ending_of(contract, contract.find(deprecation.path), deprecation.sunset, replacements).new_column)
