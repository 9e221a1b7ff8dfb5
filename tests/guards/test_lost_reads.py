"""Claiming a name is the one way in which a team changes what counts for another, so the other is told."""

import pytest

from governance.models import Notice
from governance.services.consumers import registry as consumers
from governance.services.ingest import batches
from governance.services.usage.readers import Names
from tests.support.orders import add_consumer, ago, told


@pytest.fixture(autouse=True)
def reads(owner, dashboard):
    seen = batches.Read("orders", "user_id", Names("finance_ro", "Metabase", ("job:close",)), ago(hours=1))
    batches.record(actor=owner, source="warehouse", batch="1", reads=[seen])


@pytest.mark.parametrize("claim", [{"applications": ["metabase"]}, {"tags": ["job:*"]}])
def test_a_team_hears_once_when_another_takes_its_consumers_reads(outsider, finance, claim):
    consumers.update(add_consumer(outsider, "taker", **claim), actor=outsider, cadence="weekly")
    [notice] = Notice.objects.filter(kind="lost_reads")
    assert (notice.team, notice.subject) == (finance, "Reads of finance-dashboard now count for taker")
    assert notice.message["items"] == ["finance_ro, Metabase, job:close"]


def test_sharing_a_login_or_splitting_ones_own_is_no_news(outsider, analyst):
    add_consumer(outsider, "sharer", logins=["finance_ro"])
    assert told("lost_reads") == []
    add_consumer(analyst, "month-end", tags=["job:close"])
    assert told("lost_reads") == ["sharer"]
