"""Validates a data file, and splits it into valid and quarantined rows."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from decimal import Decimal
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.quality.database import Connection, DatabaseError, connect, stoppable
from governance.engine.quality.destinations import drafts
from governance.engine.quality.outputs import Writer
from governance.engine.quality.plan import choose_table, make_plan
from governance.engine.quality.readers.content import Content, fingerprint, open_content
from governance.engine.quality.readers.delimited import read_csv
from governance.engine.quality.readers.jsonlines import read_jsonl
from governance.engine.quality.readers.spellings import Spelling, respell
from governance.engine.quality.result import Result
from governance.engine.quality.run import Extras, parse_share, run
from governance.engine.quality.source import Format, Source, read_parquet
from governance.engine.quality.verdict import conclude

Location = str | PathLike[str]


def validate_file(
    data: Location,
    contract: Contract,
    *,
    table: str | None = None,
    valid: Location | None = None,
    quarantine: Location | None = None,
    tolerate: str | float | Decimal = 0,
    strict: bool = False,
    allow_undeclared: bool = False,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal_comma: bool = False,
) -> Result:
    """Outputs are written whatever the verdict. After an `InputError`, none has been touched."""
    path, tolerance = Path(data), parse_share(tolerate)
    chosen = choose_table(contract, table, hint=path.name.partition(".")[0])
    # The quarantine goes first: whoever waits for the valid file then finds both.
    wanted = [(write, Path(to)) for write, to in ((Writer.quarantine, quarantine), (Writer.valid, valid)) if to]
    inputs = [path, *([Path(contract.file)] if contract.file else [])]

    def judge(db: Connection, scratch: Path, paths: list[Path]) -> Result:
        content = open_content(path, scratch, encoding)
        with ThreadPoolExecutor(1) as background:
            digest = background.submit(fingerprint, content.path)
            spelling = Spelling(date_format, decimal_comma)
            source = respell(db, _read(db, content, chosen, scratch), contract, chosen, spelling)
            plan = make_plan(db, contract, chosen, source, strict=strict, allow_undeclared=allow_undeclared)
            writer = Writer(db, plan, source)
            copies = {write: write(writer, to, draft) for (write, to), draft in zip(wanted, paths, strict=True)}
            found = run(db, plan, source, Extras(copies.get(Writer.valid, ""), copies.get(Writer.quarantine, "")))
            return conclude(plan, source, found, fingerprint=digest.result(), tolerance=tolerance)

    with _explained(path), drafts([to for _, to in wanted], inputs) as paths, _workspace() as (db, scratch):
        return stoppable(db, lambda: judge(db, scratch, paths))


def _read(db: Connection, content: Content, table: Table, scratch: Path) -> Source:
    if content.format is Format.PARQUET:
        return read_parquet(db, content.path, table)
    if content.format is Format.CSV:
        return read_csv(db, content, table, scratch)
    return read_jsonl(db, content, scratch)


@contextmanager
def _workspace() -> Iterator[tuple[Connection, Path]]:
    with TemporaryDirectory(prefix="forewarn-") as folder, closing(connect(Path(folder))) as db:
        yield db, Path(folder)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Whatever stops the work names the data file and the cause."""
    try:
        yield
    except InputError as error:
        error.file = error.file or str(path)
        raise
    except OSError as error:
        raise InputError(f"{error.strerror or error}.", file=str(error.filename or path)) from error
    except DatabaseError as error:
        raise InputError(_cause(error), file=str(path)) from error


def _cause(error: Exception) -> str:
    said = str(error).partition("\n")[0][:300]
    if "magic bytes" in said or "too small to be a Parquet" in said:
        return "The Parquet file is cut short or damaged."
    if said.startswith("Conversion Error"):
        return (
            f"A value does not fit its column in the output. Give its field a physicalType, or keep the format. {said}"
        )
    return f"The data could not be read or written. {said}"
