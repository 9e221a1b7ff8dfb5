"""Holding stored rosters against what an assessment says."""

from governance.models import Deprecation
from governance.services import rosters, standings


def outline():
    """What the company-wide lists go by."""
    return [each._replace(assessment=None) for each in rosters.of(Deprecation.objects.all())]


def assert_rosters_are_true():
    live = map(rosters.Roster.of, standings.assess_all(standings.deprecations()))
    assert outline() == [each._replace(assessment=None) for each in live]
