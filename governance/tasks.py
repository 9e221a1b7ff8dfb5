"""The periodic jobs. Each is safe to repeat, to lose, and to run on many workers at once."""

from datetime import timedelta

from governance.celery import app
from governance.services import heartbeat
from governance.services import sweep as sweeping
from governance.services.connections import syncs
from governance.services.messaging import deliveries

SETTLE = timedelta(seconds=2)
TURN = 10  # seconds of sending before the slot is given back


@app.task(name="forewarn.sweep")
def sweep() -> None:
    sweeping.run()


@app.task(name="forewarn.uploads")
def uploads() -> None:
    sweeping.read_uploads()


@app.task(name="forewarn.sync")
def sync() -> None:
    syncs.run_due()


@app.task(name="forewarn.deliver")
def deliver() -> None:
    if heartbeat.take_request():
        sweep.delay()
    deliveries.deliver(settle=SETTLE, seconds=TURN)
