"""`forewarn validate kafka://HOST/TOPIC`: checking a topic's messages as they come."""

import signal
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import Any

import click

from governance.cli import Undecided
from governance.cli.environment import setting
from governance.cli.options import print_warnings
from governance.connectors.streams.brokers import Brokers, topic_name
from governance.connectors.streams.decoding import Decoder
from governance.connectors.streams.registry import Registry
from governance.connectors.streams.relay import Relay, Route
from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.quality.plan import choose_table
from governance.engine.quality.result import Result
from governance.engine.quality.streams import StreamValidator, Totals
from governance.engine.usage.topics import Subject, subjects_of, topics_of

REPORT_SECONDS = 60
_OF_FILES = {
    "encoding": "--encoding",
    "date_format": "--date-format",
    "decimal_comma": "--decimal-comma",
    "references": "--reference",
    "sql_seconds": "--sql-seconds",
}
_OF_VALIDATOR = ("tolerate", "strict", "allow_undeclared")

Report = Callable[[Result], None]


def check_topic(
    url: str,
    contract: Contract,
    reload: Callable[[], Contract],
    options: dict[str, Any],
    as_json: bool,
    report: Report | None,
) -> Result:
    """The result of what it read, at the topic's end or when it is stopped. By then all of that is reported."""
    route, stop = _route(url, options, as_json), Event()
    _refuse_unusable(options, route)
    if route.valid and not route.quarantine:
        _warn("With no --quarantine, a rejected message is only counted, and goes to no other topic.")
    job, server = _Job(contract, route, options), _Server(reload, report, options.get("report_every", REPORT_SECONDS))
    relay = Relay(route, job.validator, _decoder(contract, job.table, options.get("registry")), stop, _warn)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        for totals in relay.batches():
            job.count(totals)
            if not route.to_end:
                job = _kept_up(job, server, relay.is_at_end)
                relay.validator = job.validator
    except InputError:
        with suppress(Undecided):  # what went on before is committed, so no later run would count it
            server.finish(job.end_run())
        raise
    if route.to_end and not relay.is_at_end:
        server.finish(job.end_run() if route.commits else [])
        raise Undecided(f"It was stopped before the topic's end, after {job.whole.messages:,} messages.")
    result = job.validator.result(job.whole, is_partial=not route.to_end)
    server.finish([result] if route.to_end else job.end_run())
    return result


class _Job:
    """The checking of a topic under one text of its contract."""

    def __init__(self, contract: Contract, route: Route, options: dict[str, Any]) -> None:
        self.contract, self.route, self.options = contract, route, options
        topic, rules = route.source.topic, {name: options[name] for name in _OF_VALIDATOR}
        self.table = choose_table(contract, options.get("table") or _table_of(contract, topic), topic)
        self.validator = StreamValidator(contract, table=self.table.name, **rules)
        self.whole, self.run = Totals(), Totals()

    def count(self, totals: Totals) -> None:
        if totals.messages:
            self.whole.add(totals)
            self.run.add(totals)

    def end_run(self) -> list[Result]:
        """The messages since the last run, if there are any."""
        run, self.run = self.run, Totals()
        return [self.validator.result(run, is_partial=True)] if run.messages else []

    def under(self, contract: Contract) -> "_Job":
        """Under an outdated contract, every message that lacks a removed field would be quarantined."""
        topic = self.route.source.topic
        if contract == self.contract or (_table_of(self.contract, topic) and not _table_of(contract, topic)):
            return self
        job = _Job(contract, self.route, self.options)
        _warn(f"The contract changed. Messages are now held against {contract.version}, and counted from here.")
        return job


class _Server:
    """Reports runs and reads the contract again in a thread of its own, since the stream must not wait for either."""

    def __init__(self, reload: Callable[[], Contract], report: Report | None, seconds: float) -> None:
        self._reload, self._report, self._seconds = reload, report, seconds
        self.unsent: deque[Result] = deque()  # each is sent again as it was, so that it is recorded once
        self.call: Future[Contract] | None = None
        self._thread = ThreadPoolExecutor(1)
        self._called_at, self._is_first = time.monotonic(), True

    def is_due(self, has_caught_up: bool) -> bool:
        """The first run ends when the backlog is read."""
        has_waited = time.monotonic() - self._called_at >= self._seconds
        return self.call is None and (has_waited or (self._is_first and has_caught_up))

    def start_call(self) -> None:
        self._called_at, self._is_first = time.monotonic(), False
        self.call = self._thread.submit(self._send_and_reload)

    def _send_and_reload(self) -> Contract:
        try:
            self._send()
        except Undecided as error:
            _warn(f"{error.message} It will be sent again.")
        return self._reload()

    def _send(self) -> None:
        while self.unsent:
            if self._report:
                self._report(self.unsent[0])
            self.unsent.popleft()

    def finish(self, runs: list[Result]) -> None:
        self._thread.shutdown()
        self.unsent += runs
        self._send()


def _kept_up(job: _Job, server: _Server, has_caught_up: bool) -> _Job:
    """The job for the next batch. While one run cannot be sent, the next goes on growing."""
    if server.is_due(has_caught_up and job.run.messages > 0):
        if not server.unsent:
            server.unsent += job.end_run()
        server.start_call()
    if not (server.call and server.call.done()):
        return job
    call, server.call = server.call, None
    try:
        following = job.under(call.result())
    except (Undecided, InputError) as error:
        _warn(f"The contract could not be read again, so version {job.contract.version} stays. {error}")
        return job
    if following is not job:
        server.unsent += job.end_run()
    return following


def _refuse_unusable(options: dict[str, Any], route: Route) -> None:
    for name, option in _OF_FILES.items():
        if options.get(name):
            raise click.UsageError(f"{option} is for files, not for a topic.")
    if not route.to_end and (options["data_time"] or options["expected_rows"] is not None):
        raise click.UsageError("--expected-rows and --data-time describe one run. Add --to-end.")


def _route(url: str, options: dict[str, Any], as_json: bool) -> Route:
    source = Brokers.parse(url, setting("FOREWARN_KAFKA_PASSWORD"))
    if not source.topic:
        raise click.UsageError("Name the topic, as in kafka://HOST/TOPIC.")
    valid, quarantine = (_output(options.get(name), source) for name in ("valid", "quarantine"))
    topics = [(each.hosts, each.topic) for each in (source, valid, quarantine) if each]
    if len(set(topics)) < len(topics):
        raise click.UsageError("The topic, --valid and --quarantine must be three different topics.")
    # Whoever asks for one JSON object, or sends the messages nowhere, is waiting for an answer.
    follows = options.get("follow", bool(valid or quarantine) and not as_json)
    return Route(source=source, valid=valid, quarantine=quarantine, group=options.get("group", ""), to_end=not follows)


def _output(text: str | None, source: Brokers) -> Brokers | None:
    """A topic's name, or an address. One on the same hosts has the same login."""
    if text is None:
        return None
    if "://" not in text:
        return replace(source, topic=topic_name(text))
    other = Brokers.parse(text)
    topic = topic_name(other.topic)
    return replace(source, topic=topic) if other.hosts == source.hosts and "@" not in text else other


def _table_of(contract: Contract, topic: str) -> str | None:
    return next((table.name for table in contract.tables if topic in topics_of(contract, table)), None)


def _decoder(contract: Contract, table: Table, url: str | None) -> Decoder:
    registry = Registry(url) if url else None
    if registry is None and setting("FOREWARN_REGISTRY_URL"):
        registry = Registry(setting("FOREWARN_REGISTRY_URL"), setting("FOREWARN_REGISTRY_TOKEN"))
    formats = {str(each.settings.get("format")).lower() for each in contract.servers if each.type.lower() == "kafka"}
    context = max((Subject.parse(each).context for each in subjects_of(contract, table)), default="")
    return Decoder(registry, context=context, needs_registry=not formats.isdisjoint(("avro", "protobuf")))


def _warn(message: str) -> None:
    print_warnings([message])
