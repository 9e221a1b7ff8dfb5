"""The fault run: `python benchmarks/faults.py [--notices 2000] [--json]`. Needs PostgreSQL, Redis and the dev extra.

Two workers and two beats, started by the commands in deploy/, send notices to a real SMTP server and a stand-in for
Slack. Each notice has a team of its own, so none is bundled. Before each fault the receivers keep what they are sent
but hold back their answers, so it strikes at the worst moment: after a message has arrived, and before it is marked.
"""

import argparse
import asyncio
import json
import os
import re
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import django

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.deployment import Deployment
from tests.support.mail import MailServer
from tests.support.postgres import Postgres
from tests.support.programs import wait_until
from tests.support.redis import Redis
from tests.support.slack import Post, Slack

SLOTS, WORKERS = 7, 2  # each slot of a worker is a sender
HOLD, OUTAGE, RETRY_AFTER = 2.5, 2, 3  # seconds
SETTINGS = {"FOREWARN_DELIVERY_LEASE": "5", "FOREWARN_DELIVERY_BACKOFF": "1,2"}


class Arrivals:
    """What the receivers were sent. Past `quota` notices they keep each one, but do not answer."""

    def __init__(self) -> None:
        self.quota, self.stage = 0, ""
        self.first: dict[int, str] = {}  # notice -> the fault that it arrived just before
        self.copies: dict[int, list[str]] = defaultdict(list)  # notice -> the identity of each copy
        self._lock = Lock()

    def keep(self, text: str, identity: str) -> Callable[[], bool]:
        """Returns whether it may be answered yet."""
        with self._lock:
            for number in set(map(int, re.findall(r"Trial notice (\d+)", text))):
                self.first.setdefault(number, self.stage)
                self.copies[number].append(identity)
            place = len(self.first)
        return lambda: place <= self.quota

    @property
    def held(self) -> int:
        return max(len(self.first) - self.quota, 0)


class HeldMail(MailServer):
    arrivals: Arrivals

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        text = envelope.content.decode()
        may_answer = self.arrivals.keep(text, re.findall(r"Message-ID:\s+(\S+)", text)[0])
        while not may_answer():
            await asyncio.sleep(0.02)
        return "250 OK"


class HeldSlack(Slack):
    def __init__(self, arrivals: Arrivals) -> None:
        super().__init__()
        self._server.handle_error = lambda *_: None  # a killed sender cannot hear its answer
        self.arrivals, self.to_refuse, self.too_soon = arrivals, 0, 0
        self.refused: dict[str, float] = {}

    def receive(self, post: Post) -> tuple[int, str, dict[str, int]]:
        self.too_soon += post.at < self.refused.get(post.path, 0)
        if len(self.refused) < self.to_refuse:
            self.refused[post.path] = post.at + RETRY_AFTER
            return 429, "rate_limited", {"Retry-After": RETRY_AFTER}
        wait_until(self.arrivals.keep(post.text, post.text), "the fault to strike")
        return 200, "ok", {}


@dataclass
class Report:
    notices: int
    lost: int
    unmarked: int  # they arrived, but the database does not say so
    altered: int  # a repeat that is not the same message
    refused_by_slack: int
    sent_before_retry_after: int
    retried_by_email: int
    faults: list[dict[str, Any]]
    seconds: int

    @property
    def passed(self) -> bool:
        wrong = self.lost or self.unmarked or self.altered or self.sent_before_retry_after
        return not wrong and all(fault["repeated"] <= fault["senders"] for fault in self.faults)


class Trial:
    def __init__(self, stack: ExitStack) -> None:
        self.arrivals, self.written = Arrivals(), 0
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="forewarn-faults-")))
        self.postgres, self.redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        self.mail, self.slack = stack.enter_context(HeldMail()), stack.enter_context(HeldSlack(self.arrivals))
        self.mail.arrivals = self.arrivals
        settings = {"EMAIL_URL": self.mail.url, "FOREWARN_WEBHOOK_HOSTS": self.slack.host, **SETTINGS}
        self.site = stack.enter_context(Deployment(folder, self.postgres, self.redis, **settings))
        stack.enter_context(chdir(folder))  # away from any .env
        self.site.run("migrate")
        _join(self.site)

    def run(self, notices: int) -> Report:
        began, faults = time.monotonic(), self.faults()
        self.write(notices - WORKERS)
        for number in range(1, WORKERS + 1):
            self.site.start("worker", number)
            self.site.start("beat", number)
        struck = [self.strike(name, fault, senders, notices // 14) for name, fault, senders in faults]
        self.arrivals.stage, self.arrivals.quota = faults[-1][0], notices
        self.drain()
        for number in range(1, WORKERS + 1):
            with self.only(number):
                self.write(1)
                self.drain()
        return self.report(struck, time.monotonic() - began)

    def faults(self) -> list[tuple[str, Callable[[], None], int]]:
        """Each with the senders that it touches. The kills come first, so that no restart mends a later fault."""
        return [
            ("Worker 1 killed", lambda: self.replace_worker(1), SLOTS),
            ("Worker 2 killed", lambda: self.replace_worker(2), SLOTS),
            ("Slack answers 429", lambda: setattr(self.slack, "to_refuse", 10), SLOTS * WORKERS),
            ("Redis flushed", self.redis.flush, SLOTS * WORKERS),
            ("Redis restarted", lambda: self.outage(self.redis), SLOTS * WORKERS),
            ("PostgreSQL restarted", lambda: self.outage(self.postgres), SLOTS * WORKERS),
            ("SMTP server down", lambda: self.outage(self.mail), SLOTS * WORKERS),
        ]

    def strike(self, name: str, fault: Callable[[], None], senders: int, share: int) -> dict[str, Any]:
        self.arrivals.stage, self.arrivals.quota = name, len(self.arrivals.first) + share
        wait_until(lambda: self.arrivals.held, f"messages to be on their way before: {name}", seconds=180)
        time.sleep(HOLD)
        in_flight = self.arrivals.held
        fault()
        print(f"{name}, with {in_flight} messages unanswered", file=sys.stderr)
        return {"fault": name, "senders": senders, "in_flight": in_flight}

    def replace_worker(self, number: int) -> None:
        self.site.kill(f"worker-{number}")
        self.site.start("worker", number)

    def outage(self, server: Postgres | Redis | MailServer) -> None:
        server.stop()
        self.arrivals.quota += 2 * SLOTS * WORKERS  # the senders hear their answers, and go on, while it is away
        time.sleep(OUTAGE)
        server.start()

    @contextmanager
    def only(self, number: int) -> Iterator[None]:
        """Pause the other worker and beat: one that never recovered must not hide behind its twin."""
        others = [name for name in self.site.processes if not name.endswith(f"-{number}")]
        for name in others:
            self.site.signal(name, signal.SIGSTOP)
        yield
        for name in others:
            self.site.signal(name, signal.SIGCONT)

    def write(self, count: int) -> None:
        from django.db import transaction

        from governance.models import Channel, Team
        from governance.notices import outbox, vault
        from governance.notices.kinds import Kind
        from governance.notices.message import Message

        with transaction.atomic():
            for number in range(self.written, self.written + count):
                team = Team.objects.create(slug=f"team-{number}", name=f"Team {number}")
                hook = {"kind": "slack", "sealed": vault.seal(vault.Credentials(self.slack.url(team.slug)))}
                way = {"kind": "email", "target": f"{team.slug}@example.com"} if number % 2 else hook
                Channel.objects.create(team=team, **way)
                message = Message(subject=f"Trial notice {number}", lead=f"Trial notice {number} is due.")
                outbox.notify(f"trial:{number}", Kind.ANNOUNCEMENT, message, team=team)
        self.written += count

    def drain(self) -> None:
        """Wait until nothing is left to send, or nothing has moved for a minute."""
        from django.db import connection

        from governance.services.reports import system_health

        connection.close()  # PostgreSQL may have restarted
        waiting, moved = None, time.monotonic()
        while (now_waiting := system_health.backlog().notices) and time.monotonic() - moved < 60:
            if now_waiting != waiting:
                waiting, moved = now_waiting, time.monotonic()
            time.sleep(0.3)
        if now_waiting or self.site.exited():
            lines = ((name, line) for name in self.site.processes for line in self.site.output(name).splitlines())
            logs = "\n".join(f"{name}: {line}" for name, line in lines if '"level": "info"' not in line)
            sys.exit(f"{logs}\n{now_waiting} notices are stuck. Processes that exited: {self.site.exited()}")

    def report(self, struck: list[dict[str, Any]], seconds: float) -> Report:
        from governance.models import Delivery, Notice

        copies, repeats = self.arrivals.copies, Counter[str]()
        for number, stage in self.arrivals.first.items():
            repeats[stage] += len(copies[number]) - 1
        return Report(
            notices=self.written,
            lost=len(set(range(self.written)) - set(copies)),
            unmarked=Notice.objects.filter(sent_at=None).count(),
            altered=sum(len(set(identities)) > 1 for identities in copies.values()),
            refused_by_slack=len(self.slack.refused),
            sent_before_retry_after=self.slack.too_soon,
            retried_by_email=Delivery.objects.filter(kind="email", failures__gt=0).count(),
            faults=[{**fault, "repeated": repeats[fault["fault"]]} for fault in struck],
            seconds=round(seconds),
        )


def _join(site: Deployment) -> None:
    """Give this process the workers' settings and no others."""
    env = site.env("worker")
    os.environ.clear()
    os.environ.update(env, DJANGO_SETTINGS_MODULE="governance.settings")
    django.setup()


def describe(report: Report) -> str:
    lines = [
        f"{fault['fault']:22} {fault['in_flight']} in flight, {fault['repeated']} repeated, {fault['senders']} allowed"
        for fault in report.faults
    ]
    totals = (f"{name.replace('_', ' ')}: {value}" for name, value in asdict(report).items() if name != "faults")
    return "\n".join([*lines, ", ".join(totals), "Passed." if report.passed else "Failed."])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notices", type=int, default=2000, help="at least 400")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.notices < 400:
        parser.error("fewer than 400 notices would run out before the last fault")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so that the servers are stopped too
    with ExitStack() as stack:
        report = Trial(stack).run(options.notices)
    print(json.dumps(asdict(report)) if options.json else describe(report))
    sys.exit(0 if report.passed else 1)


if __name__ == "__main__":
    main()
