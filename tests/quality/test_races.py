import pytest

from governance.models import Run
from governance.services.quality import objectives
from tests.publishing.test_races import overtake
from tests.quality.support import FRESH, promise, report, states

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres_only]


def test_a_run_sent_twice_at_once_is_recorded_once(orders):
    second = overtake(lambda: report(orders, run_id="a"), lambda: report(orders, run_id="a"))
    assert second == Run.objects.get()


def test_a_sweep_does_not_reopen_what_a_run_has_just_recovered(owner, clock):
    orders = promise(owner, FRESH)
    report(orders)
    clock.advance(hours=1)
    overtake(lambda: report(orders), objectives.sweep)
    assert states() == [("freshness", "recovered")]
