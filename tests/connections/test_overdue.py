"""A connection that nothing syncs is told like one that fails. So is a pull that the server cannot take."""

import json
from datetime import timedelta

import pytest
import time_machine

from governance.connectors import connector_for, syncing
from governance.engine.usage.options import Options
from governance.models import Connection
from governance.services import sweep
from governance.services.connections import overdue, storing
from governance.services.errors import Invalid
from governance.services.usage import coverage, scan_catalog, scan_options, sources
from tests.support.orders import told


def test_a_sync_that_no_worker_takes_is_told_once(shop, clock):
    shop.connect()
    for _ in range(4):
        clock.advance(minutes=20)
        sweep.run()
    assert (shop.connection.failure, told("connection_trouble")) == (overdue.NO_WORKER, [None])
    assert shop.sync().failure == ""


def test_a_server_that_was_down_alarms_nobody_as_it_starts(shop, clock):
    shop.connect()
    for _ in range(2):
        clock.advance(days=3)
        sweep.run()
        shop.sync(seconds=2)
    assert told("connection_trouble") == []


def pull(shop, ahead=timedelta(), url=None):
    last = Connection.objects.first() or Connection()
    options, now = scan_options.for_source(sources.find("shop"), Options()), shop.clock.now + ahead
    with time_machine.travel(now, tick=False), connector_for(url or shop.database.url) as connector:
        sync = syncing.sync(connector, scan_catalog.current(), options, json.loads(last.cursor or "{}"), now)
    return storing.store_pulled(sync, actor=shop.admin, source="shop", serial=last.serial)


def test_pulls_that_stop_are_told(shop, clock):
    pull(shop)
    clock.advance(hours=47)
    sweep.run()
    assert shop.connection.failure == ""
    clock.advance(hours=2)
    sweep.run()
    assert (shop.connection.failure, told("connection_trouble")) == (overdue.NO_PULL, [None])
    assert pull(shop).failure == ""


def test_a_pulling_clock_that_is_a_little_ahead_leaves_no_gap(shop, clock):
    for _ in range(3):
        pull(shop, ahead=timedelta(seconds=20))
        clock.advance(minutes=15)
    assert len(coverage.coverage_of([shop.contract.pk])[shop.contract.pk].spans) == 1
    with pytest.raises(Invalid, match="clock"):
        pull(shop, ahead=timedelta(hours=1))


def test_a_pull_from_another_host_shows_on_the_connection(shop):
    pull(shop)
    url = f"{shop.database.url.replace('127.0.0.1', 'copy.example')}?hostaddr=127.0.0.1"
    assert "copy.example" in pull(shop, url=url).place
