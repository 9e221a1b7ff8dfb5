"""Lists a cluster's consumer groups, with where each stands in each topic."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from governance.connectors.base import CONNECT_SECONDS, STATEMENT_SECONDS
from governance.connectors.streams.clients import kafka
from governance.connectors.streams.positions import Listing, Position

_AT_ONCE = 100  # groups whose offsets are being asked for


def may_see_all(admin: Any) -> bool | None:
    """Without Describe on the cluster, brokers list only some groups, with no error. None if they cannot say."""
    try:
        if admin.list_consumer_groups(request_timeout=CONNECT_SECONDS).result().errors:
            return None
        future = admin.describe_cluster(include_authorized_operations=True, request_timeout=CONNECT_SECONDS)
        rights = future.result().authorized_operations
    except kafka.KafkaException as error:
        return False if error.args[0].code() == kafka.KafkaError.CLUSTER_AUTHORIZATION_FAILED else None
    # A login without Describe is told of no rights, which comes as None. A cluster with no ACLs names them all.
    return any(each.name in ("DESCRIBE", "ALL") for each in rights or ())


def list_groups(admin: Any, partitions: Mapping[str, Collection[int]], named: Collection[str]) -> Listing:
    """`partitions` are those of every topic. `named` groups are asked about even if the cluster does not list them."""
    survey = _Survey(admin, partitions)
    survey.run(named)
    return Listing(dict(survey.positions), survey.failures)


def _note(partition: Any) -> str:
    """confluent-kafka reads past the end of a note that another client wrote, as Kafka Streams does. Ours end well."""
    try:
        return partition.metadata or ""
    except UnicodeDecodeError:
        return ""


class _Survey:
    """librdkafka reports most failures in its results, and raises the others. Each ends up in `failures`."""

    def __init__(self, admin: Any, partitions: Mapping[str, Collection[int]]) -> None:
        self._admin, self._partitions = admin, partitions
        self.positions: defaultdict[tuple[str, str], Position] = defaultdict(Position)
        self.failures: list[str] = []

    def run(self, named: Collection[str]) -> None:
        listed = self._listed()
        self._add_members(listed)
        groups = list(dict.fromkeys([*named, *listed]))
        for start in range(0, len(groups), _AT_ONCE):
            self._add_offsets(groups[start : start + _AT_ONCE], listed)
        self._add_backlogs()

    def _results(self, what: str, futures: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
        for key, future in futures.items():
            try:
                yield key, future.result()
            except kafka.KafkaException as error:
                self._fail(what, error.args[0])

    def _fail(self, what: str, error: Any) -> None:
        self.failures.append(f"{what} ({error.name() if isinstance(error, kafka.KafkaError) else error})")

    def _listed(self) -> set[str]:
        what, groups = "The consumer groups could not all be listed", set()
        for _, result in self._results(what, {"": self._admin.list_consumer_groups(request_timeout=CONNECT_SECONDS)}):
            groups = {each.group_id for each in result.valid}
            for error in result.errors:
                self._fail(what, error)
        return groups

    def _add_members(self, groups: Collection[str]) -> None:
        if not groups:
            return
        futures = self._admin.describe_consumer_groups(sorted(groups), request_timeout=STATEMENT_SECONDS)
        for group, description in self._results("A group's members could not be read", futures):
            for member in description.members:
                for partition in member.assignment.topic_partitions if member.assignment else ():
                    self.positions[group, partition.topic].has_members = True

    def _add_offsets(self, groups: Collection[str], listed: Collection[str]) -> None:
        """A cluster that does not list a group may not list its topics either, so each is asked for by name."""
        every = [kafka.TopicPartition(topic, each) for topic, numbers in self._partitions.items() for each in numbers]
        what = "A group's offsets could not be read"
        futures: dict[str, Any] = {}
        for group in groups:
            asked = kafka.ConsumerGroupTopicPartitions(group, None if group in listed or not every else every)
            futures |= self._admin.list_consumer_group_offsets([asked], request_timeout=STATEMENT_SECONDS)
        for group, result in self._results(what, futures):
            for partition in result.topic_partitions or ():
                if partition.error:
                    self._fail(what, partition.error)
                elif partition.offset >= 0:
                    position = self.positions[group, partition.topic]
                    position.offsets[partition.partition] = partition.offset
                    position.notes.add(_note(partition))

    def _add_backlogs(self) -> None:
        """Messages that retention has deleted are no backlog."""
        from confluent_kafka.admin import OffsetSpec

        topics = {topic for _, topic in self.positions if topic in self._partitions}
        firsts, ends = self._bounds(topics, OffsetSpec.earliest()), self._bounds(topics, OffsetSpec.latest())
        for (_, topic), position in self.positions.items():
            for number in self._partitions.get(topic, ()) if position.offsets else ():
                reached = max(position.offsets.get(number, 0), firsts.get((topic, number), 0))
                position.has_backlog = position.has_backlog or ends.get((topic, number), 0) > reached

    def _bounds(self, topics: Collection[str], which: Any) -> dict[tuple[str, int], int]:
        asked = {kafka.TopicPartition(topic, each): which for topic in topics for each in self._partitions[topic]}
        futures = self._admin.list_offsets(asked, request_timeout=STATEMENT_SECONDS) if asked else {}
        results = self._results("The end of a partition could not be read", futures)
        return {(partition.topic, partition.partition): result.offset for partition, result in results}
