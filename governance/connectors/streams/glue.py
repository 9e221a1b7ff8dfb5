"""One registry of AWS Glue. Its schemas have no references, and are usually named after their topics."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from governance.connectors.base import CONNECT_SECONDS, STATEMENT_SECONDS, ConnectorError, Relation, Requirement
from governance.connectors.streams.subjects import SchemaRegistry, Version
from governance.engine.errors import InputError, MissingExtra
from governance.engine.formats.registered import Registered, format_of

_FORM = "A Glue address looks like glue://KEY:SECRET@eu-west-1/REGISTRY, and may end in ?session_token= and &endpoint=."
_PLACE = re.compile(r"([a-z]+(?:-[a-z]+)+-\d+)(?:/([\w$#.-]*))?/?", re.ASCII)
_GRANTS = "Allow glue:ListSchemas and glue:GetSchemaVersion on the registry and its schemas."


class Glue(SchemaRegistry):
    def __init__(self, url: str) -> None:
        login, _, rest = url.partition("://")[2].rpartition("@")
        place, _, query = rest.partition("?")
        self._options = {name: unquote(value) for name, _, value in (each.partition("=") for each in query.split("&"))}
        found = _PLACE.fullmatch(unquote(place))
        if not found or not self._options.keys() <= {"", "session_token", "endpoint"}:
            raise InputError(_FORM)
        self._key, _, self._secret = map(unquote, login.partition(":"))
        self._region, self._name = found[1], found[2] or "default-registry"
        self.place = f"glue://{self._region}/{self._name}"
        self._listed: list[str] = []

    def connect(self) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise MissingExtra("glue", "Reading AWS Glue") from None
        if not ((self._key and self._secret) or self.uses_own_settings):
            raise ConnectorError("The address has no access key, and the server never uses its own.", remedy=_FORM)
        config = Config(connect_timeout=CONNECT_SECONDS, read_timeout=STATEMENT_SECONDS, retries={"mode": "standard"})
        with self._explained():
            token = self._options.get("session_token")
            session = boto3.Session(self._key or None, self._secret or None, token, self._region)
            self._glue = session.client("glue", endpoint_url=self._options.get("endpoint"), config=config)
            pages = self._glue.get_paginator("list_schemas").paginate(RegistryId={"RegistryName": self._name})
            self._listed = [each["SchemaName"] for page in pages for each in page.get("Schemas", ())]

    def close(self) -> None:
        self._glue.close()

    def requirements(self) -> list[Requirement]:
        return [Requirement("List the registry's schemas", True)]

    def relations(self) -> list[Relation]:
        return [Relation(self._name, "", name, "subject") for name in self._listed]

    def newest(self, subject: str) -> Version | None:
        latest = self._version(subject, LatestVersion=True)
        if latest is None or _is_in_use(latest):
            return latest
        earlier = (self.numbered(subject, number) for number in range(latest.number - 1, 0, -1))
        return next(filter(None, earlier), None)

    def numbered(self, subject: str, number: int) -> Version | None:
        version = self._version(subject, VersionNumber=number)
        return version if version and _is_in_use(version) else None

    def _version(self, subject: str, **which: Any) -> Version | None:
        schema = {"RegistryName": self._name, "SchemaName": subject}
        with self._explained():
            try:
                body = self._glue.get_schema_version(SchemaId=schema, SchemaVersionNumber=which)
            except self._glue.exceptions.EntityNotFoundException:
                return None
        return Version(body["VersionNumber"], body["SchemaVersionId"], body)

    def resolved(self, subject: str, version: Version) -> Registered:
        return Registered(format_of(version.body["DataFormat"]), version.body["SchemaDefinition"])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """AWS's own messages can quote a signature or a token, so only their codes are shown."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except ClientError as error:
            code = error.response.get("Error", {}).get("Code", "an error")
            remedy = _GRANTS if "AccessDenied" in code else "Check the key, the region and the registry's name."
            raise ConnectorError(f"Glue answered {code}.", remedy=remedy, place=self.place) from None
        except (BotoCoreError, ValueError) as error:
            raise ConnectorError(f"Glue could not be asked ({type(error).__name__}).", place=self.place) from None


def _is_in_use(version: Version) -> bool:
    """Glue also keeps the versions that it refused."""
    return bool(version.body["Status"] == "AVAILABLE")
