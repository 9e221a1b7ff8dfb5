"""Validates a data file, and splits it into valid and quarantined rows."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal
from os import PathLike
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from governance.engine.contract import Contract, Table
from governance.engine.errors import InputError
from governance.engine.files.scratch import scratch_folder
from governance.engine.quality.database import Connection, DatabaseError, allow_for_width, connect, stoppable
from governance.engine.quality.plan import choose_table, make_plan
from governance.engine.quality.readers.content import Content, fingerprint, open_content
from governance.engine.quality.readers.delimited import read_csv
from governance.engine.quality.readers.jsonlines import read_jsonl
from governance.engine.quality.readers.parquet import as_pattern, read_parquet
from governance.engine.quality.readers.spellings import Spelling, respell
from governance.engine.quality.references import Rows, other_table
from governance.engine.quality.result import Result
from governance.engine.quality.run import Extras, parse_share, run
from governance.engine.quality.source import Format, Source
from governance.engine.quality.sql_rules.answers import SECONDS
from governance.engine.quality.sql_rules.sandbox import Sandbox
from governance.engine.quality.verdict import conclude
from governance.engine.quality.writers.destinations import drafts
from governance.engine.quality.writers.outputs import Writer
from governance.engine.quality.writers.parquet_types import refuse_wide_decimals

Location = str | PathLike[str]

_ONLY_FOR_CSV = "--date-format and --decimal-comma are for CSV. Give the field a format in the contract."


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
    references: Mapping[str, Location] | None = None,
    sql_seconds: float = SECONDS,
    now: datetime | None = None,
) -> Result:
    """Outputs are written whatever the verdict. After an `InputError`, none has been touched.

    `references` are the files of other tables, by name, for foreign keys and `sql` rules.
    """
    path, tolerance = Path(data), parse_share(tolerate)
    chosen = choose_table(contract, table, hint=path.name.partition(".")[0])
    others = [(other_table(contract, chosen, name), Path(file)) for name, file in (references or {}).items()]
    # The quarantine goes first: whoever waits for the valid file then finds both.
    wanted = [(write, Path(to)) for write, to in ((Writer.quarantine, quarantine), (Writer.valid, valid)) if to]
    inputs = [*(file for _, file in others), *([Path(contract.file)] if contract.file else [])]
    spelling = Spelling(date_format, decimal_comma)

    def judge(work: _Workspace, paths: list[Path]) -> Result:
        content = open_content(path, work.scratch, encoding)
        with ThreadPoolExecutor(1) as background:
            digest = background.submit(fingerprint, content.path)
            source = work.read(content, chosen, spelling)
            if wanted and source.format is Format.PARQUET:
                refuse_wide_decimals(work.db, as_pattern(content.path))
            given = [work.read_other(other, file, encoding, spelling) for other, file in others]
            formats = {source.format, *(rows.source.format for rows in given)}
            if spelling != Spelling() and Format.CSV not in formats:
                raise InputError(_ONLY_FOR_CSV)
            plan = make_plan(
                work.db, contract, chosen, source, strict=strict, allow_undeclared=allow_undeclared, others=given
            )
            allow_for_width(work.db, columns=len(plan.nodes), rows=source.rows)
            writer = Writer(work.db, plan, source)
            copies = {write: write(writer, to, draft) for (write, to), draft in zip(wanted, paths, strict=True)}
            extras = Extras(copies.get(Writer.valid, ""), copies.get(Writer.quarantine, ""))
            found = run(work.db, plan, source, extras, now)
            answers = Sandbox(contract, [plan.rows(source), *given], work.connect, sql_seconds).run(plan.queries)
            outcomes = [*answers, *writer.warnings]
            return conclude(plan, source, found, outcomes, fingerprint=digest.result(), tolerance=tolerance)

    with (
        _explained(path),
        drafts([to for _, to in wanted], path, inputs) as paths,
        scratch_folder(Path(gettempdir())) as scratch,
        closing(_Workspace(contract, scratch)) as work,
    ):
        return stoppable(work.databases, lambda: judge(work, paths))


class _Workspace:
    """The databases of one validation, and the folder in which its files are unpacked."""

    def __init__(self, contract: Contract, scratch: Path) -> None:
        self.contract, self.scratch = contract, scratch
        self.databases: list[Connection] = []
        self.db = self.connect()

    def connect(self) -> Connection:
        self.databases.append(connect(self._new_folder()))
        return self.databases[-1]

    def close(self) -> None:
        self.db.close()

    def read(self, content: Content, table: Table, spelling: Spelling) -> Source:
        if content.format is Format.PARQUET:
            source = read_parquet(self.db, content.path, table)
        elif content.format is Format.CSV:
            source = read_csv(self.db, content, table, self._new_folder())
        else:
            source = read_jsonl(self.db, content, self._new_folder())
        return respell(self.db, source, self.contract, table, spelling)

    def read_other(self, table: Table, path: Path, encoding: str | None, spelling: Spelling) -> Rows:
        with _explained(path):
            content = open_content(path, self._new_folder(), encoding)
            return Rows.bind(self.contract, table, self.read(content, table, spelling))

    def _new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))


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
