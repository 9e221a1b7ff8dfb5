"""Every format that Forewarn reads or writes.

ODCS is the stored form. Each other format is a module, imported when first needed, with
`read(text, *, file, dialect) -> Imported` and, if it can be exported, `write(contract, *, dialect) -> str`.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from governance.engine.contract import Alteration, Contract
from governance.engine.errors import InputError, Problem
from governance.engine.files.text import check_size, clean, read_text
from governance.engine.formats import subsets
from governance.engine.formats.changelogs import is_changelog
from governance.engine.formats.detection import CONTRACT_SUFFIXES, is_manifest, looks_like_contract, sniff
from governance.engine.formats.odcs import read_contract
from governance.engine.formats.odcs.booleans import with_booleans
from governance.engine.formats.selection import Selection
from governance.engine.formats.yaml_io import dump_yaml, load_yaml
from governance.engine.limits import MAX_MIGRATION_BYTES

FORMATS = ("odcs", "dcs", "sql", "dbt", "avro", "jsonschema", "protobuf", "short")
NEEDS_A_DATABASE = (
    "Code cannot be replayed. Run it on a scratch database, and check that with `forewarn check --schema ADDRESS`. "
    "See docs/ci.md#migrations-written-in-code."
)
EXPORTS = ("odcs", "jsonschema", "avro", "sql", "dbt")
_SQL_SUFFIXES = (".sql", ".ddl")
_SKIPPED_FOLDERS = {"node_modules", "__pycache__", "venv", "dbt_packages", "site-packages"}


@dataclass(frozen=True, slots=True)
class Imported:
    """An ODCS document made from another format, and what was lost or assumed on the way."""

    document: dict[str, Any]
    warnings: list[Problem] = field(default_factory=list)
    alterations: tuple[Alteration, ...] = ()
    may_lack_tables: bool = False  # as migrations in code do


def detect(text: str, file: str = "") -> str:
    """The name of the format, from the file's extension or, failing that, from the text."""
    return sniff(clean(text, file=file), file)[0]


def load(text: str, *, file: str = "", format: str | None = None, dialect: str | None = None) -> Contract:
    check_size(len(text), file=file)
    text = clean(text, file=file)
    if not text.strip():
        raise InputError("This is empty. A contract or a schema was expected.", file=file, line=1)
    if format and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    with only_input_errors(file, "read"):
        if format in (None, "sql") and is_changelog(text):
            return from_import(_module("migrations").read(text, file=file, dialect=dialect), "sql", file)
        format, document = (format, None) if format else sniff(text, file)
        if format == "odcs":
            return read_contract(document or load_yaml(text, file=file), file=file, dialect=dialect)
        return from_import(_module(format).read(text, file=file, dialect=dialect), format, file)


def load_path(
    path: Path | str, *, format: str | None = None, dialect: str | None = None, only: Selection | None = None
) -> Contract:
    """A file in any format, or a folder of migrations."""
    file = str(path)
    with only_input_errors(file, "read"):
        if os.path.isdir(path):
            return from_import(_module("migrations").read_folder(path, dialect=dialect, only=only), "sql", file, only)
        if format in (None, "dbt") and is_manifest(path):
            return from_import(_module("dbt").read_file(Path(path), dialect=dialect, only=only), "dbt", file, only)
        text = read_text(path)
        if format in (None, "sql") and is_changelog(text):
            imported = _module("migrations").read_changelog(path, dialect=dialect, only=only)
            return from_import(imported, "sql", file, only)
        if only and format in (None, "sql") and Path(path).suffix.lower() in _SQL_SUFFIXES:
            return from_import(_module("sql").read(text, file=file, dialect=dialect, only=only), "sql", file, only)
    return load(text, file=file, format=format, dialect=dialect)


def load_schema(path: Path, *, dialect: str | None = None, only: Selection | None = None) -> Contract:
    """A schema to hold against contracts. SQL comes with its views, and with what its migrations dropped."""
    options: dict[str, Any] = {"dialect": dialect, "only": only, "with_past": True}
    with only_input_errors(str(path), "read"):
        if path.is_dir():
            imported = _module("migrations").read_folder(path, **options)
        elif not is_manifest(path) and is_changelog(read_text(path, limit=MAX_MIGRATION_BYTES)):
            imported = _module("migrations").read_changelog(path, **options)
        elif path.suffix.lower() in _SQL_SUFFIXES:
            imported = _module("sql").read(read_text(path, limit=MAX_MIGRATION_BYTES), file=str(path), **options)
        elif _is_dbt(path):
            return from_import(_module("dbt").read_file(path, **options), "dbt", str(path), only)
        else:
            return load_path(path, dialect=dialect)
        return from_import(imported, "sql", str(path), only)


def is_migration_folder(path: Path) -> bool:
    """Whether a migration tool runs this folder: it bears one's signs, or a person has named one."""
    return path.is_dir() and bool(_module("migrations").has_a_tool(path))


def load_each(
    path: Path, names: Sequence[str] = (), *, format: str | None = None, dialect: str | None = None
) -> tuple[list[Contract], list[Problem]]:
    """One contract for each table, or for each that is named, and the warnings about them."""
    only = Selection.of(names) if names else Selection()
    if format in (None, "dbt") and not path.is_dir() and _is_dbt(path):
        with only_input_errors(str(path), "read"):
            imports = _module("dbt").read_each(path, dialect=dialect, only=only)
            contracts = [from_import(each, "dbt", str(path)) for each in imports]
        tables = tuple(contract.tables[0] for contract in contracts)
        wanted = {table.name for table in subsets.chosen(Contract(slug="", tables=tables, file=str(path)), names)}
        contracts = [each for each in contracts if each.tables[0].name in wanted]
        return contracts, [warning for each in contracts for warning in each.warnings]
    whole = load_path(path, format=format, dialect=dialect, only=only)
    return subsets.with_tables(whole, [[table] for table in subsets.chosen(whole, names)]), list(whole.warnings)


def _is_dbt(path: Path) -> bool:
    if is_manifest(path):
        return True
    text = read_text(path)
    return not is_changelog(text) and detect(text, str(path)) == "dbt"


def load_files(files: Mapping[str, str], *, dialect: str | None = None) -> Contract:
    """SQL migrations, given as file names and their texts."""
    with only_input_errors("", "read"):
        return from_import(_module("migrations").read_files(files, dialect=dialect), "sql", "")


def to_odcs(contract: Contract) -> str:
    return dump_yaml(with_booleans(dict(contract.document)))


def stored_text(text: str, contract: Contract) -> str:
    """What the registry keeps: the author's own ODCS with its comments, or the conversion of anything else."""
    return clean(text) if contract.format == "odcs" else to_odcs(contract)


def export(contract: Contract, to: str, *, dialect: str | None = None) -> str:
    if to not in EXPORTS:
        raise InputError(f"A contract cannot be exported as {to!r}. Choose from {', '.join(EXPORTS)}.")
    with only_input_errors(contract.file, "exported"):
        return to_odcs(contract) if to == "odcs" else _module(to).write(contract, dialect=dialect)


def find_contracts(paths: Iterable[Path | str]) -> list[Path]:
    """The files named, and the contracts inside the folders named. A broken contract is found too."""
    found: list[Path] = []
    for path in map(Path, paths):
        found.extend(_contracts_in(path) if os.path.isdir(path) else [path])
    return list(dict.fromkeys(found))


def _contracts_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=_refuse_folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS)
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in CONTRACT_SUFFIXES and looks_like_contract(path):
                yield path


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"Cannot read this folder: {error.strerror}.", file=str(error.filename))


def _module(format: str) -> Any:
    return import_module(f"{__name__}.{format}")


def from_import(imported: Imported, format: str, file: str, only: Selection | None = None) -> Contract:
    contract = read_contract(imported.document, file=file, by_table=only is not None)
    if not (contract.tables or imported.may_lack_tables) and format not in ("short", "dcs"):
        raise InputError(f"No table was found in this, read as {format}.", file=file)
    warnings = [replace(each, file=each.file or file) for each in imported.warnings]
    contract = replace(contract, format=format, alterations=imported.alterations)
    return replace(contract, warnings=(*warnings, *contract.warnings))


@contextmanager
def only_input_errors(file: str, verb: str) -> Iterator[None]:
    """Parsers meet shapes that nobody foresaw. That must end as "could not decide", never as a crash or a pass."""
    try:
        yield
    except InputError as error:
        error.file = error.file or file
        raise
    except RecursionError as error:
        raise InputError(f"This is nested too deeply to be {verb}.", file=file) from error
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise InputError(f"This could not be {verb}: it has an unexpected shape ({cause}).", file=file) from error
