"""`forewarn validate kafka://HOST/TOPIC`: checking a topic's messages as they come."""

import signal
import time
from collections.abc import Callable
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
    job = _Job(contract, route.source.topic, options, report)
    relay = Relay(route, job.validator, _decoder(contract, job.table, options.get("registry")), stop, _warn)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    for totals in relay.batches():
        job.count(totals)
        if not route.to_end and job.is_due(relay.is_at_end):
            job = job.next_run(reload)
            relay.validator = job.validator
    if route.to_end and not relay.is_at_end:
        raise Undecided(f"It was stopped before the topic's end, after {job.whole.messages:,} messages.")
    if report and (route.to_end or job.unreported.messages):
        report(job.validator.result(job.unreported))
    return job.validator.result(job.whole)


class _Job:
    """The checking of a topic under one text of its contract. Each stretch of time is reported as one run."""

    def __init__(self, contract: Contract, topic: str, options: dict[str, Any], report: Report | None) -> None:
        self.contract, self.topic, self.options, self.report = contract, topic, options, report
        self.table = choose_table(contract, options.get("table") or _table_of(contract, topic), topic)
        self.validator = StreamValidator(contract, table=self.table.name, **{k: options[k] for k in _OF_VALIDATOR})
        self.whole, self.unreported = Totals(), Totals()
        self.since, self.is_first = time.monotonic(), True

    def count(self, totals: Totals) -> None:
        if totals.messages:
            self.whole.add(totals)
            self.unreported.add(totals)

    def is_due(self, has_caught_up: bool) -> bool:
        """The first run ends when the backlog is read."""
        if self.is_first and has_caught_up and self.unreported.messages:
            return True
        return bool(time.monotonic() - self.since >= self.options.get("report_every", REPORT_SECONDS))

    def next_run(self, reload: Callable[[], Contract]) -> "_Job":
        """Trouble with the server is only a warning, since the stream must not wait for it."""
        self.since, self.is_first = time.monotonic(), False
        try:
            if self.report and self.unreported.messages:
                self.report(self.validator.result(self.unreported))
            self.unreported = Totals()
        except Undecided as error:
            _warn(f"{error.message} Its counts will go with the next run.")
        try:
            return self._under(reload())
        except (Undecided, InputError) as error:
            _warn(f"The contract could not be read again, so version {self.contract.version} stays. {error}")
            return self

    def _under(self, contract: Contract) -> "_Job":
        """Under an outdated contract, every message that lacks a removed field would be quarantined."""
        is_for_another_topic = _table_of(self.contract, self.topic) and not _table_of(contract, self.topic)
        if contract == self.contract or is_for_another_topic:
            return self
        job = _Job(contract, self.topic, self.options, self.report)
        _warn(f"The contract changed. Messages are now held against {contract.version}, and counted from here.")
        return job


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
