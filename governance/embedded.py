"""The web server, a Celery worker and beat as threads of one process. Import this after Django is set up."""

import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from threading import Event, Thread
from typing import Any

from celery.beat import Service
from django.db import connections
from django.utils import timezone
from kombu.exceptions import OperationalError
from waitress import create_server

from governance import large_bodies, schema
from governance.celery import app
from governance.services.ingest import uploads
from governance.wsgi import application

GRACE = 5  # seconds that work in hand gets to finish. Whatever is cut short follows from rows, and is done again.


class CannotRun(Exception):
    pass


def prepare() -> None:
    _require_broker()
    schema.migrate()
    uploads.tidy(timezone.now() + uploads.ORPHANED_AFTER)  # no request is running, so no spool is about to get its row
    # Import every task now, as the views are: threads that import the same modules at once can deadlock.
    os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
    app.loader.import_default_modules()


def serve(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Run until a signal. If one part dies, all stop: pages with no worker behind them would look healthy."""
    connections.close_all()
    # SQLite's driver gives way to other threads at every row. Beside a busy one, each row would wait 5 ms.
    sys.setswitchinterval(0.0005)
    app.set_default()
    # Django decides whether to believe a proxy's headers, and does so only when FOREWARN_URL is HTTPS.
    options: dict[str, Any] = {"ident": "Forewarn", "asyncore_use_poll": True, "clear_untrusted_proxy_headers": False}
    web = create_server(application, sockets=[listener], threads=8, **options)
    web.channel_class = large_bodies.Channel
    worker = app.WorkController(pool_cls="threads", without_mingle=True, without_gossip=True, without_heartbeat=True)
    beat = Service(app, max_interval=1, scheduler_cls=app.conf.beat_scheduler)
    stopping = _on_signal()
    threads = [_start("web server", web.run), _start("worker", worker.start), _start("scheduler", beat.start)]
    on_ready()
    while not stopping.is_set() and all(thread.is_alive() for thread in threads):
        time.sleep(0.2)
    dead = [thread.name for thread in threads if not thread.is_alive()]
    if dead:
        print(f"Error: The {dead[0]} stopped, so Forewarn is stopping too.", file=sys.stderr)
    _stop(web, worker, beat, status=1 if dead else 0)


def _require_broker() -> None:
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except (OperationalError, ValueError) as error:
        cause = str(error) if isinstance(error, OperationalError) else "the address is malformed."
        raise CannotRun(f"Redis cannot be used: {cause} Check REDIS_URL.") from error


def _on_signal() -> Event:
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def _start(name: str, target: Callable[[], Any]) -> Thread:
    thread = Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


def _stop(web: Any, worker: Any, beat: Service, status: int) -> None:
    beat.stop()
    web.accepting = False
    finishing = [
        _start("finishing requests", lambda: web.task_dispatcher.shutdown(cancel_pending=False, timeout=GRACE)),
        _start("finishing jobs", lambda: worker.pool.stop()),
    ]
    deadline = time.monotonic() + GRACE
    for thread in finishing:
        thread.join(max(deadline - time.monotonic(), 0))
    print("Forewarn has stopped.", flush=True)
    os._exit(status)  # an ordinary exit would wait for the worker's threads, however long their jobs take
