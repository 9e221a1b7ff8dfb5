"""What each consumer's notices say of its own part in a deprecation."""

from collections.abc import Iterable, Sequence

from governance.engine.consumers.endings import ending_of
from governance.engine.paths import parse_path
from governance.engine.usage.read_places import ReadPlaces
from governance.models import Consumer, Deprecation
from governance.notices.texts.stakes import CHECK_COMMAND, FIX_COMMAND, Stake, in_a_line
from governance.services.deprecations import read_places
from governance.services.deprecations.assessments import Assessment
from governance.services.deprecations.usage_rows import UsageRow
from governance.services.usage.downstream import Route


def of_parties(deprecation: Deprecation, parties: Sequence[UsageRow]) -> dict[Consumer, Stake]:
    found = {}
    for party, places in zip(parties, read_places.of([(deprecation, each) for each in parties]), strict=True):
        if party.consumer:
            found[party.consumer] = Stake(places, party.feeds, command_for(deprecation, party, places))
    return found


def of_everyone(assessment: Assessment, others: Iterable[Consumer]) -> dict[Consumer, Stake]:
    """Also for those downstream, and for `others`, who were told of it and no longer seem to depend on it."""
    found = {}
    for consumer in others:
        found[consumer] = Stake(is_downstream=consumer.pk in assessment.told_downstream)
    for consumer, routes in assessment.downstream.items():
        found[consumer] = of_routes(assessment, routes)
    return found | of_parties(assessment.deprecation, assessment.parties)


def of_remaining(assessment: Assessment) -> dict[Consumer, Stake]:
    """Whom the change would hurt today, downstream or not."""
    found = {}
    for consumer, routes in assessment.downstream.items():
        if unmoved := assessment.unmoved(routes):
            found[consumer] = of_routes(assessment, unmoved)
    return found | of_parties(assessment.deprecation, assessment.remaining)


def of_routes(assessment: Assessment, routes: Sequence[Route]) -> Stake:
    subject = assessment.deprecation.subject
    return Stake(
        is_downstream=True,
        is_possible=all(route.is_possible for route in routes),
        ends=tuple(dict.fromkeys(route.end for route in routes)),
        paths=tuple(dict.fromkeys(_path(subject, route) for route in routes)),
        steps=tuple(dict.fromkeys(step.label for route in routes for step in route.first_steps)),
    )


def _path(subject: str, route: Route) -> str:
    path = " → ".join((subject, *route.through, route.end))
    return f"{path}, read by {in_a_line(route.places)}" if route.places else path


def command_for(deprecation: Deprecation, party: UsageRow, places: ReadPlaces) -> str:
    """For a consumer with SQL of its own: the one that makes its change or, where none could, finds the lines."""
    if deprecation.kind != Deprecation.Kind.FIELD or deprecation.is_on_a_topic:
        return ""
    if party.replicates or not places.may_be_fixed:
        return ""
    contract, replacements = deprecation.track.current.parsed, list(map(parse_path, deprecation.replacements))
    ending = ending_of(contract, contract.find(deprecation.path), deprecation.sunset, replacements)
    return FIX_COMMAND if ending.new_column else CHECK_COMMAND
