"""Reads an Open Data Contract Standard document, 3.0 to 3.2, as people really write it.

Equivalent spellings give equal values. What promises nothing goes in `labels`, and what is not understood in `extra`.
"""

import re
from datetime import date
from pathlib import Path
from typing import Any

from governance.engine.contract import Contract, Semver, Server, Table
from governance.engine.errors import Severity
from governance.engine.formats.odcs import values
from governance.engine.formats.odcs.change_policy import read_policy
from governance.engine.formats.odcs.entry import DocumentContext, Entry
from governance.engine.formats.odcs.identity import parse_version, slug_for
from governance.engine.formats.odcs.schema import read_table
from governance.engine.formats.odcs.service_levels import read_service_levels

_LABELS = ("tags", "tenant", "dataProduct", "support", "context", "authoritativeDefinitions", "contractCreatedTs")
_SQL_SERVERS = "athena bigquery clickhouse databricks duckdb hive mysql oracle postgres presto redshift snowflake trino"
_DIALECTS = {name: name for name in _SQL_SERVERS.split()} | {"sqlserver": "tsql", "synapse": "tsql", "mariadb": "mysql"}


def read_contract(document: Any, *, file: str = "", dialect: str | None = None, by_table: bool = False) -> Contract:
    """With `by_table`, it is a schema that holds many datasets, so the limit on fields is one for each table."""
    entry = Entry(document, DocumentContext(file, by_table=by_table), "A contract", 1)
    _check_standard(entry)
    tables, servers = _tables(entry), _servers(entry)
    own_dialect = entry.custom("dialect", values.word) or _dialect_of(servers)
    return Contract(
        **_identity(entry, tables),
        **_people(entry),
        status=entry.take("status", values.word) or "active",
        description=_description(entry),
        domain=entry.text("domain"),
        consumers=entry.custom("consumers", values.texts, ()),
        consumer_contacts=entry.custom("consumerContacts", _contacts, {}),
        dialect=dialect or own_dialect,
        servers=servers,
        tables=tables,
        service_levels=read_service_levels(entry),
        planned_changes=entry.custom("plannedChanges", _planned_changes, {}),
        policy=read_policy(entry),
        labels=entry.label(_LABELS),
        extra=entry.extra(),
        document=document,
        file=file,
        warnings=tuple(entry.reading.problems),
    )


def _planned_changes(written: Any) -> dict[str, date]:
    plans = values.listed(written)
    if not all(isinstance(each, dict) and each.keys() == {"change", "sunset"} for each in plans):
        raise ValueError("a list, each entry with a change and a sunset")
    return {values.text(each["change"]): values.day(each["sunset"]) for each in plans}


def _contacts(written: Any) -> dict[str, str]:
    if not isinstance(written, dict):
        raise ValueError("a mapping of each consumer to its contact")
    return {name: values.text(contact) for name, contact in written.items() if contact is not None}


def _check_standard(entry: Entry) -> None:
    kind, written = entry.text("kind"), entry.text("apiVersion").strip()
    version_two = re.match(r"v?2\.", written) or isinstance(entry.left.get("dataset"), list)
    if version_two and "schema" not in entry.left:
        raise entry.error("This is ODCS 2, and Forewarn reads ODCS 3. Move the tables from `dataset` to `schema`.")
    if "/" in written:
        message = f"apiVersion {written[:60]!r} is another tool's format, not ODCS. Forewarn reads ODCS v3.0 to v3.2."
        raise entry.error(message, "apiVersion")
    if not (kind or written or entry.left.keys() & {"schema", "slaProperties"}):
        raise entry.error("This is not an ODCS contract: it has no apiVersion, kind or schema.")
    if not re.fullmatch(r"v3\.[0-2]\.\d+", written):
        entry.warn("api-version", "apiVersion should be v3.0.0 to v3.2.0. This was read as ODCS 3.2.", "apiVersion")
    if kind != "DataContract":
        entry.warn("nonstandard", "kind should be DataContract.", "kind")


def _tables(entry: Entry) -> tuple[Table, ...]:
    tables = tuple(read_table(entry.inner(each, "A table")) for each in entry.children("schema", "name"))
    if not any(table.fields for table in tables):
        entry.warn("no-fields", "This contract declares no fields, so no change to a field can be checked.", "schema")
    return tables


def _identity(entry: Entry, tables: tuple[Table, ...]) -> dict[str, Any]:
    id, name, version = entry.text("id"), entry.text("name"), entry.text("version").strip()
    product = entry.left.get("dataProduct")
    slug = slug_for(id, name, product if isinstance(product, str) else "", tables[0].name if tables else "")
    slug = slug or slug_for(Path(entry.reading.file).name.split(".")[0])
    if not slug:
        raise entry.error("This contract has no id. Give it one, such as `id: orders`.")
    if not id:
        entry.warn("missing-id", f"This contract has no id, so it is known as {slug}. Add `id: {slug}`.")
    return {"slug": slug, "id": id, "name": name, "version": version, "semver": _semver(entry, version)}


def _semver(entry: Entry, version: str) -> Semver | None:
    semver = parse_version(version)
    if semver is None:
        cause = f"The version {version[:60]!r} is not a semantic version" if version else "This contract has no version"
        entry.warn("bad-version", f"{cause}. Write one like 1.0.0.", "version", Severity.ERROR)
    elif str(semver) != version:
        entry.warn("loose-version", f"The version {version} was read as {semver}. Write it that way.", "version")
    return semver


def _description(entry: Entry) -> str:
    if not isinstance(entry.left.get("description"), dict):
        return entry.text("description").strip()
    parts = entry.inner(entry.left.pop("description"), "description")
    purpose = parts.text("purpose").strip()
    entry.labels |= {f"description.{key}": value for key, value in parts.extra().items()}
    return purpose


def _people(entry: Entry) -> dict[str, Any]:
    """`team` is a list of members in ODCS 3.0, and an object that holds them from 3.1."""
    written = entry.left.pop("team", [])
    shaped = {"members" if isinstance(written, list) else "name": written}
    team = entry.inner(written if isinstance(written, dict) else shaped, "team")
    members = values.listed(team.left.pop("members", None))
    owners = [name for each in members if (name := _owner(each, entry))]
    owners += entry.custom("owner", values.texts, ())
    entry.labels.get("team.members", []).sort(key=str)
    name = team.text("name")
    entry.labels |= {f"team.{key}": value for key, value in team.extra().items()}
    return {"team": name, "owners": tuple(dict.fromkeys(owners))}


def is_owner(member: Any) -> bool:
    """Whether a team member is a present owner: "owner", "Data Owner" and "product_owner" all count."""
    return isinstance(member, dict) and "owner" in str(member.get("role")).lower() and not member.get("dateOut")


def _owner(source: Any, contract: Entry) -> str:
    member = contract.inner({"username": source} if isinstance(source, str) else source, "A team member")
    name = (member.text("username") or member.text("name") or member.text("email")) if is_owner(source) else ""
    if name:
        del member.left["role"]
    contract.note("team.members", member.extra())
    return name


def _servers(contract: Entry) -> tuple[Server, ...]:
    return tuple(_server(contract.inner(each, "A server"), contract) for each in contract.children("servers", "server"))


def _server(entry: Entry, contract: Entry) -> Server:
    name, kind = entry.text("server") or entry.text("name"), entry.take("type", values.word, "")
    database = entry.text("database") or entry.text("catalog") or entry.text("project")
    schema, environment = entry.text("schema") or entry.text("dataset"), entry.text("environment")
    contract.note("servers", entry.label(("id", "description")))
    return Server(name, "postgres" if kind == "postgresql" else kind, environment, database, schema, entry.extra())


def _dialect_of(servers: tuple[Server, ...]) -> str:
    """The production server's, or else the first that has one."""
    ranked = sorted(servers, key=lambda server: not (server.environment or server.name).lower().startswith("prod"))
    return next((_DIALECTS[server.type] for server in ranked if server.type in _DIALECTS), "")
