from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from governance.models import Notice
from governance.services.messaging.deliveries import deliver


def test_senders_that_race_with_a_writer_send_each_notice_once(transactional_db, slack, add_channel, tell):
    if connection.vendor != "postgresql":
        pytest.skip("needs row locks: run with FOREWARN_TEST_DATABASE=postgres")
    names = ["a", "b", "c"]
    for name in names:
        add_channel("webhook", slack.url(name))

    def work(job):
        try:
            return [job() for _ in range(40)]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [tell, deliver, deliver, deliver]))
    deliver()
    written = sorted(Notice.objects.values_list("id", flat=True))
    for name in names:
        assert sorted(notice["id"] for post in slack.to(name) for notice in post.json["data"]["notices"]) == written
