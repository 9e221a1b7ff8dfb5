import pytest
from celery import Celery
from kombu import Connection
from kombu.common import ignore_errors

from governance.celery import LONGEST_QUEUE, Beat, app


def test_beat_adds_nothing_to_a_queue_that_no_worker_empties(redis_server):
    with Celery(set_as_current=False, broker=redis_server.url, fixups=[]) as idle:
        idle.conf.update(beat_schedule=app.conf.beat_schedule, result_expires=None)
        beat = Beat(idle)
        assert {name: entry.is_due().is_due for name, entry in beat.schedule.items()} == {
            "sweep": True,
            "deliver": True,
            "uploads": True,
            "sync": True,
        }
        for _ in range(3 * LONGEST_QUEUE):
            beat.apply_entry(beat.schedule["deliver"], producer=beat.producer)
        beat.connection.release()
    assert redis_server.client.llen("forewarn.deliver") == LONGEST_QUEUE


def test_a_worker_can_drop_a_dead_connection_that_still_holds_a_message(redis_server):
    """These are the calls that Celery makes when Redis goes away. An error in them ends the worker."""
    with Connection(redis_server.url, transport_options={"polling_interval": 30}) as connection:
        queue = connection.SimpleQueue("jobs")
        queue.put("look")
        assert not queue.get(timeout=30).acknowledged
        control = connection.SimpleQueue("control", channel=connection.channel())
        with pytest.raises(control.Empty):
            control.get(timeout=0.01)  # which leaves a read outstanding on both channels
        redis_server.stop()
        connection.collect(socket_timeout=1)
        ignore_errors(connection, connection.close)
        assert queue.channel.closed
