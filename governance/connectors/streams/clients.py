"""librdkafka's clients. Importing this module needs the extra."""

from typing import Any

from governance.connectors.base import CONNECT_SECONDS, ConnectorError
from governance.connectors.streams.brokers import Brokers
from governance.engine.errors import MissingExtra

try:
    import confluent_kafka as kafka
except ImportError as error:
    raise MissingExtra("kafka", "Reading Kafka") from error


class Clients:
    """Makes clients of one cluster. librdkafka retries for ever and tells why only in passing, so that is kept."""

    def __init__(self, brokers: Brokers, name: str = "forewarn") -> None:
        self.brokers, self.name = brokers, name
        self.last_error = ""

    def make(self, kind: Any, **settings: Any) -> Any:
        """Write a setting's dots as underscores. The address has the last word."""
        own = {name if name == "on_delivery" else name.replace("_", "."): value for name, value in settings.items()}
        common = {"bootstrap.servers": self.brokers.hosts, "client.id": self.name, "enable.metrics.push": False}
        try:
            return kind(common | own | self.brokers.settings | {"log_level": 0, "error_cb": self._note})
        except kafka.KafkaException as error:
            raise self.error("A setting in the address cannot be used", error) from None

    def admin(self) -> Any:
        from confluent_kafka.admin import AdminClient

        return self.make(AdminClient)

    def _note(self, error: Any) -> None:
        if error.code() != kafka.KafkaError._ALL_BROKERS_DOWN or not self.last_error:
            self.last_error = error.str()

    def metadata(self, client: Any, topic: str | None = None) -> Any:
        try:
            return client.list_topics(topic, timeout=CONNECT_SECONDS)
        except kafka.KafkaException as error:
            client.poll(0)
            remedy = "Check the hosts, the login and the TLS settings."
            raise self.error("The brokers could not be reached", self.last_error or error, remedy) from None

    def error(self, what: str, cause: Any, remedy: str = "") -> ConnectorError:
        if isinstance(cause, kafka.KafkaException):
            cause = cause.args[0]
        said = cause.str() if isinstance(cause, kafka.KafkaError) else str(cause)
        if password := self.brokers.settings.get("sasl.password"):
            said = said.replace(password, "***")
        return ConnectorError(f"{what}: {said.rstrip('.')}.", remedy=remedy, place=self.brokers.place)
