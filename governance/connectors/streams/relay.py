"""Moves a topic's messages to a valid and a dead-letter topic. An offset is committed only after its delivery."""

import json
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from hashlib import sha256
from itertools import compress
from threading import Event
from typing import Any, TypeVar

from governance.connectors.base import CONNECT_SECONDS
from governance.connectors.streams.brokers import Brokers
from governance.connectors.streams.clients import Clients, kafka
from governance.connectors.streams.decoding import Decoder
from governance.connectors.streams.positions import COPIER, VALIDATOR
from governance.connectors.streams.registry import RegistryDown
from governance.engine.quality.batches import Reason
from governance.engine.quality.result import CLOCK_SKEW
from governance.engine.quality.streams import StreamValidator, Totals

REASONS_HEADER, ORIGIN_HEADER = "forewarn-reasons", "forewarn-origin"
MOST_REASONS = 20
BATCH, BATCH_SECONDS = 50_000, 0.25
_FEW = 2_000
_LONGEST_PAUSE = 10  # seconds, between calls to a registry or a broker that is away
_WARN_EVERY = 60  # seconds
_Code, _Message = kafka.KafkaError, kafka.Message
# The group is sharing its partitions out again. Whoever gets them starts from the last commit.
_REBALANCING = (
    _Code.REBALANCE_IN_PROGRESS, _Code.ILLEGAL_GENERATION, _Code.UNKNOWN_MEMBER_ID, _Code._ASSIGNMENT_LOST,
    _Code._MAX_POLL_EXCEEDED,
)  # fmt: skip
_BROKER_AWAY = (
    _Code._TIMED_OUT, _Code._TIMED_OUT_QUEUE, _Code._TRANSPORT, _Code._WAIT_COORD, _Code.REQUEST_TIMED_OUT,
    _Code.NOT_COORDINATOR, _Code.COORDINATOR_NOT_AVAILABLE, _Code.COORDINATOR_LOAD_IN_PROGRESS,
)  # fmt: skip

T = TypeVar("T")
Parts = tuple[bytes | None, bytes | None, Any, int]  # a message's value, key, headers and timestamp


class Stopped(Exception):
    """In the middle of a batch, which is not committed, and so is read again next time."""


class _BrokerAway(Exception):
    """As while it restarts."""


@dataclass(frozen=True, kw_only=True)
class Route:
    source: Brokers
    valid: Brokers | None
    quarantine: Brokers | None
    group: str = ""
    to_end: bool = False

    @property
    def commits(self) -> bool:
        """With nowhere to send messages it only looks, from the start, and leaves no trace."""
        return bool(self.valid or self.quarantine)

    @property
    def group_id(self) -> str:
        """Other outputs make another group, which has delivered nothing yet."""
        outputs = [each.topic if each else "" for each in (self.valid, self.quarantine)]
        digest = sha256(json.dumps(outputs).encode()).hexdigest()[:8]
        return self.group or f"{VALIDATOR}.{self.source.topic[:200]}.{digest}"

    @property
    def note(self) -> str:
        if self.valid and self.valid.hosts != self.source.hosts:
            return COPIER
        return f"{VALIDATOR}:{self.valid.topic if self.valid else ''}"


class _Output:
    def __init__(self, brokers: Brokers, stop: Event) -> None:
        self.topic, self.stop, self.failure = brokers.topic, stop, None
        self.clients = Clients(brokers, VALIDATOR)
        self.producer = self.clients.make(
            kafka.Producer,
            acks="all",
            enable_idempotence=True,  # so that a retry keeps the order
            partitioner="murmur2_random",  # as Java's clients do
            message_max_bytes=100_000_000,  # the broker's own limit decides
            queue_buffering_max_kbytes=2**31 - 1,
            delivery_report_only_error=True,
            on_delivery=self._delivered,
        )
        self.clients.metadata(self.producer, self.topic)

    def _delivered(self, error: Any, message: Any) -> None:
        self.failure = self.failure or error

    def send(self, messages: Iterable[Parts]) -> None:
        """The queue has room for a batch, and is empty before one."""
        produce, topic = self.producer.produce, self.topic
        try:
            for value, key, headers, timestamp in messages:
                produce(topic, value, key, timestamp=timestamp, headers=headers)
        except (kafka.KafkaException, BufferError) as error:
            raise self._lost(error) from None

    def flush(self) -> None:
        while self.producer.flush(CONNECT_SECONDS):
            if self.stop.is_set():
                raise Stopped
        if self.failure:
            raise self._lost(self.failure)

    def _lost(self, cause: Any) -> Exception:
        remedy = "Its offset was not committed, so the next run starts before it."
        return self.clients.error(f"A message could not be written to {self.topic}", cause, remedy)


class Relay:
    def __init__(
        self, route: Route, validator: StreamValidator, decoder: Decoder, stop: Event, warn: Callable[[str], None]
    ) -> None:
        self.route, self.validator, self.decoder, self.stop, self._warn = route, validator, decoder, stop, warn
        self.clients = Clients(route.source, VALIDATOR)
        self._ends: dict[int, int] = {}  # of the partitions that are not yet done: where each ended when this run began
        self._has_started = False
        self._warned_at = -float(_WARN_EVERY)

    @property
    def is_at_end(self) -> bool:
        """Whether every message that the topic held at the start has gone on, through this or another of the group."""
        return self._has_started and not self._ends

    def batches(self) -> Iterator[Totals]:
        """What each batch counted, once it is delivered and committed. While the topic is idle they are empty."""
        consumer = self.clients.make(
            kafka.Consumer,
            group_id=self.route.group_id,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            enable_partition_eof=True,
            session_timeout_ms=10_000,  # how long the partitions of one that was killed lie idle
            fetch_queue_backoff_ms=20,
        )
        with closing(consumer), suppress(Stopped):
            self._start(consumer)
            valid, quarantine = self._output(self.route.valid), self._output(self.route.quarantine)
            while not self.stop.is_set() and not (self.route.to_end and self.is_at_end):
                yield self._batch(consumer, valid, quarantine)

    def _output(self, brokers: Brokers | None) -> _Output | None:
        return _Output(brokers, self.stop) if brokers else None

    def _start(self, consumer: Any) -> None:
        topic = self.route.source.topic
        found = self.clients.metadata(consumer, topic).topics[topic]
        if found.error:
            raise self.clients.error(f"The topic {topic} cannot be read", found.error)
        try:
            for number in found.partitions:
                first, end = consumer.get_watermark_offsets(kafka.TopicPartition(topic, number), CONNECT_SECONDS)
                if first < end:
                    self._ends[number] = end
        except (kafka.KafkaException, TypeError) as error:
            raise self.clients.error(f"The end of {topic} could not be found", error) from None
        if self.route.commits:
            consumer.subscribe([topic])
        else:
            consumer.assign([kafka.TopicPartition(topic, each, kafka.OFFSET_BEGINNING) for each in found.partitions])
        self._has_started = True

    def _batch(self, consumer: Any, valid: _Output | None, quarantine: _Output | None) -> Totals:
        messages, following = self._read(consumer)
        totals = self._pass_on(messages, valid, quarantine) if messages else Totals()
        totals.fingerprint = f"{self.route.source.topic}{sorted(following.items())}"
        if following and self.route.commits:
            self._patiently(lambda: self._commit(consumer, following))
        elif self._ends and self.route.commits:
            following = self._committed(consumer)
        self._ends = {number: end for number, end in self._ends.items() if following.get(number, -1) < end}
        return totals

    def _read(self, consumer: Any) -> tuple[list[Any], dict[int, int]]:
        """The messages, and by partition the offset that follows them. A transaction's marker takes up one too."""
        events = consumer.consume(BATCH, 0)
        if len(events) < _FEW:  # each batch has a fixed cost
            events += consumer.consume(_FEW, BATCH_SECONDS)
        messages = [each for each in events if each.error() is None]
        last = {message.partition(): message for message in messages}
        following = {number: message.offset() + 1 for number, message in last.items()}
        for event in [each for each in events if each.error()] if len(messages) < len(events) else ():
            if event.error().code() == _Code._PARTITION_EOF:
                following[event.partition()] = max(following.get(event.partition(), 0), event.offset())
            elif event.error().code() not in _REBALANCING:
                raise self.clients.error(f"The topic {self.route.source.topic} cannot be read", event.error())
        if self.clients.last_error and not events:
            self._warn_sometimes(str(self.clients.error("Waiting for the brokers", self.clients.last_error)))
        self.clients.last_error = ""
        return messages, following

    def _pass_on(self, messages: list[Any], valid: _Output | None, quarantine: _Output | None) -> Totals:
        values, headers = list(map(_Message.value, messages)), list(map(_Message.headers, messages))
        rejects, totals = self._judge(messages, values, headers)
        times = [max(moment, 0) for _, moment in map(_Message.timestamp, messages)]
        is_valid = [at not in rejects for at in range(len(messages))]
        totals.sent_at = _newest(compress(times, is_valid))
        if valid:
            parts = zip(values, map(_Message.key, messages), headers, times, strict=True)
            valid.send(compress(parts, is_valid))
        if quarantine:
            quarantine.send(_explained(messages[at], reasons) for at, reasons in rejects.items())
        for output in filter(None, (valid, quarantine)):
            output.flush()
        return totals

    def _judge(
        self, messages: list[Any], values: list[Any], headers: list[Any]
    ) -> tuple[dict[int, tuple[Reason, ...]], Totals]:
        filled = [at for at, value in enumerate(values) if value is not None]
        if len(filled) < len(messages):
            values, headers = [values[at] for at in filled], [headers[at] for at in filled]
        lines = self._patiently(lambda: self.decoder.lines(values, headers))
        records = [_record(messages[at]) for at in filled] if self.validator.has_keys else []
        rejects, totals = self.validator.judge(lines, records, datetime.now(UTC))
        totals.tombstones = len(messages) - len(filled)
        return {filled[line]: reasons for line, reasons in rejects.items()}, totals

    def _patiently(self, attempt: Callable[[], T]) -> T:
        pause = 0.25
        while True:
            try:
                return attempt()
            except (RegistryDown, _BrokerAway) as error:
                self._warn_sometimes(f"{error} Waiting for it.")
            if self.stop.wait(pause):
                raise Stopped
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _commit(self, consumer: Any, following: dict[int, int]) -> None:
        topic, note = self.route.source.topic, self.route.note
        offsets = [kafka.TopicPartition(topic, number, offset, note) for number, offset in following.items()]
        try:
            done = consumer.commit(offsets=offsets, asynchronous=False)
            failure = next((each.error for each in done if each.error), None)
        except kafka.KafkaException as error:
            failure = error.args[0]
        if failure and failure.code() in _REBALANCING:
            self._warn_sometimes("The group's partitions were shared out again, so some messages may go on twice.")
        elif failure:
            problem = self.clients.error(f"The group {self.route.group_id} could not commit its offsets", failure)
            raise _BrokerAway(problem) if failure.code() in _BROKER_AWAY else problem

    def _committed(self, consumer: Any) -> dict[int, int]:
        """How far the whole group has come."""
        partitions = [kafka.TopicPartition(self.route.source.topic, number) for number in self._ends]
        try:
            return {each.partition: each.offset for each in consumer.committed(partitions, CONNECT_SECONDS)}
        except kafka.KafkaException:  # it is asked again after the next idle moment
            return {}

    def _warn_sometimes(self, message: str) -> None:
        if time.monotonic() - self._warned_at >= _WARN_EVERY:
            self._warned_at = time.monotonic()
            self._warn(message)


def _newest(times: Iterable[int]) -> datetime | None:
    """Of these times in milliseconds. One that a producer's clock put in the future says nothing."""
    latest = 1000 * (datetime.now(UTC) + CLOCK_SKEW).timestamp()
    newest = max((each for each in times if each <= latest), default=0)
    return datetime.fromtimestamp(newest / 1000, UTC) if newest else None


def _record(message: Any) -> Hashable:
    """Messages under one key are states of one record. One with no key may still be read again, after a rebalance."""
    return message.key() or f"{message.partition()}/{message.offset()}"


def _explained(message: Any, reasons: Sequence[Reason]) -> Parts:
    """It is dated now, so that its time in the dead-letter topic is not already used up."""
    listed = json.dumps([asdict(reason) for reason in reasons[:MOST_REASONS]])
    origin = f"{message.topic()}/{message.partition()}/{message.offset()}"
    added = [(REASONS_HEADER, listed.encode()), (ORIGIN_HEADER, origin.encode())]
    return message.value(), message.key(), [*(message.headers() or ()), *added], 0
