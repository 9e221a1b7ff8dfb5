"""Holding cached assessments against fresh ones."""

from governance.models import Deprecation
from governance.services.deprecations import assessment_cache, assessments


def outline():
    """What the company-wide lists go by."""
    return [each._replace(assessment=None) for each in assessment_cache.of(Deprecation.objects.all())]


def assert_cache_is_true():
    live = map(assessment_cache.Outline.of, assessments.assess_all(assessments.deprecations()))
    assert outline() == [each._replace(assessment=None) for each in live]
