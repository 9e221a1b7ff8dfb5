"""Turns the changesets that run into scripts. A rollback never counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from governance.engine.formats.migrations.liquibase import changes
from governance.engine.formats.migrations.liquibase.changelog import Changeset, Reader
from governance.engine.formats.migrations.liquibase.elements import Element
from governance.engine.formats.migrations.liquibase.preconditions import Preconditions
from governance.engine.formats.sql import doubts
from governance.engine.formats.sql.script import Script

_RAW = ("sql", "sqlFile", "createProcedure", "createFunction")
_SKIPS = ("MARK_RAN", "CONTINUE")
_TABLE_OPTION = re.compile(
    r"[\s,]*(?:ENGINE|DEFAULT|CHARACTER|CHARSET|COLLATE|TABLESPACE|ROW_FORMAT|WITH)\b[^;]*", re.I
)
_ROUTINE_END = "\0"  # no text holds this


@dataclass
class Runner:
    reader: Reader
    preconditions: Preconditions

    def scripts(self, changeset: Changeset) -> Iterator[Script]:
        """Each script must be replayed before the next is asked for, since preconditions look at the tables."""
        self._account_for_files(changeset.element, changeset.file)
        self._note_review(changeset)
        if not changeset.is_taken:
            self._doubt_unnamed_filters(changeset)
            return
        if not self._is_for_this_database(changeset.element, changeset):
            return
        catalog = self.reader.catalog
        verdicts = [(each, self.preconditions.hold(each)) for each in changeset.element.all("preConditions")]
        self.preconditions.executed.add(changeset.id)
        if any(holds is False and each.get("onFail").upper() in _SKIPS for each, holds in verdicts):
            return
        before = len(catalog.alterations)
        is_conditional = any(holds is None and each.get("onFail").upper() in _SKIPS for each, holds in verdicts)
        for change in changeset.element.children:
            if change.name not in changes.HARMLESS and self._is_for_this_database(change, changeset):
                for script in self._scripts_of(change, changeset):
                    yield replace(script, is_conditional=is_conditional)
        altered = doubts.of_tables(each.table for each in catalog.alterations[before:])
        self._doubt_modified_sql(changeset, altered)
        for conditions, holds in verdicts if altered.names else ():
            self._doubt_preconditions(conditions, holds, changeset)

    def _account_for_files(self, element: Element, changelog: str) -> None:
        """A file that only a rollback or a skipped changeset names is known not to run."""
        if element.get("path") and (file := self.reader.locator.file(element, "path", changelog, required=False)):
            self.reader.folder.accounted.add(file)
        for child in element.children:
            self._account_for_files(child, changelog)

    def _note_review(self, changeset: Changeset) -> None:
        """A mark stands above the changeset or one of its changes, or in its comment."""
        element, lines = changeset.element, self.reader.folder.lines(changeset.file)
        above = [lines[each.line - 2] for each in (element, *element.children) if 1 < each.line <= len(lines)]
        if any(map(doubts.is_marked, [*above, f"-- {element.get('comment')}"])):
            self.reader.catalog.reviewed.add((self.reader.folder.path(changeset.file), changeset.id))

    def _is_for_this_database(self, element: Element, changeset: Changeset) -> bool:
        dbms, catalog = element.get("dbms"), self.reader.catalog
        if self.reader.run.takes_database(dbms):
            return True
        if self.reader.folder.is_dialect_guessed:
            skipped = element.children if element is changeset.element else [element]
            if (reach := self._reach_if_run(skipped, changeset)) != doubts.NO_REACH:
                message = (
                    f"This is only for {dbms}, and the database was guessed to be {catalog.dialect}. Name the dialect."
                )
                self._doubt(message, reach, element, changeset)
        return False

    def _doubt_unnamed_filters(self, changeset: Changeset) -> None:
        """Nobody said what production runs with, so it may well run what asks for a context or a label with an @."""
        element, run = changeset.element, self.reader.run
        asks_for_context = "@" in element.get("contextFilter", "context", "contexts") and not run.contexts
        asks_for_label = "@" in element.get("labels") and not run.labels
        if element.flag("ignore") or not (asks_for_context or asks_for_label):
            return
        if (reach := self._reach_if_run(element.children, changeset)) != doubts.NO_REACH:
            message = "This needs a context or a label to run. "
            message += "A command takes `--liquibase-contexts` and `--liquibase-labels`."
            self._doubt(message, reach, element, changeset)

    def _reach_if_run(self, skipped: list[Element], changeset: Changeset) -> doubts.Reach:
        texts = [self._sql(each, changeset) for each in skipped if each.name in (*_RAW, *changes.WRITERS)]
        return doubts.of_running("\n".join(texts))

    def _scripts_of(self, change: Element, changeset: Changeset) -> Iterator[Script]:
        folder = self.reader.folder
        if change.name not in (*_RAW, *changes.WRITERS):
            table = change.get("tableName") if change.name != "customChange" else ""
            reach = doubts.of_tables([table]) if table and "${" not in table else doubts.ANYWHERE
            self._doubt(
                f"Not understood, and it may change a table: the change {change.name}.", reach, change, changeset
            )
            return
        script = Script(folder.path(changeset.file), self._sql(change, changeset), change.line, changeset.id, False)
        if change.name in _RAW and change.get("path"):
            file = folder.path(self._file(change, changeset))
            script = replace(script, file=file, line=1, is_verbatim=True)
            if (folder.path(changeset.file), changeset.id) in self.reader.catalog.reviewed:
                self.reader.catalog.reviewed.add((file, changeset.id))
        elif change.name in _RAW and change.text_line:
            script = replace(script, line=change.text_line, is_verbatim=True)
        yield _delimited(script, change) if change.name in _RAW else script

    def _file(self, change: Element, changeset: Changeset) -> str:
        return self.reader.locator.file(change, "path", changeset.file) or ""

    def _sql(self, change: Element, changeset: Changeset) -> str:
        if change.get("path"):
            text = self.reader.folder.text(self._file(change, changeset))
            change = replace(change, text=self.reader.expanded(text, changeset.file))
        if change.name in _RAW:
            return (
                change.text
                if change.text.strip()
                else change.get("sql", "procedureText", "procedureBody", "functionBody")
            )
        return changes.WRITERS[change.name](change, changes.Writer(self.reader.catalog, changeset.quotes_all))

    def _doubt_modified_sql(self, changeset: Changeset, altered: doubts.Reach) -> None:
        for modifier in filter(self.reader.run.takes, changeset.element.all("modifySql")):
            edits = [each for each in modifier.children if not _only_tunes(each)]
            if edits:
                text = " ".join(value for each in edits for value in each.attributes.values())
                reach = altered.plus(doubts.of_words(text)).plus(doubts.of_running(text))
                self._doubt(
                    "Not understood, and it may change a table: modifySql rewrites this changeset's SQL.",
                    reach,
                    modifier,
                    changeset,
                )

    def _doubt_preconditions(self, conditions: Element, holds: bool | None, changeset: Changeset) -> None:
        on_fail = conditions.get("onFail").upper() or "HALT"
        if holds is None and on_fail in _SKIPS:
            message = "This changeset was taken to run, but only the database can weigh its preconditions."
            self._doubt(message, doubts.NO_REACH, conditions, changeset)
        elif holds is False and on_fail == "HALT":
            message = "This changeset was taken to run, but its preconditions seem to fail, which would halt Liquibase."
            self._doubt(message, doubts.NO_REACH, conditions, changeset)

    def _doubt(self, message: str, reach: doubts.Reach, element: Element, changeset: Changeset) -> None:
        catalog = self.reader.catalog
        catalog.start(self.reader.folder.path(changeset.file), changeset.id, element.line)
        catalog.draft.root.unmodelled.setdefault("migrations", []).append(f"{changeset.id} {element.name}")
        catalog.doubt(message, reach)


def _delimited(script: Script, change: Element) -> Script:
    """Where a changeset has a delimiter of its own, or none, a semicolon does not end a routine's body."""
    delimiter = change.get("endDelimiter").replace("\\n", "").replace("\\", "")
    if delimiter not in ("", ";"):
        before = r"^[ \t]*" if delimiter.isalpha() else ""
        ending = re.compile(rf"{before}{re.escape(delimiter)}[ \t]*$", re.IGNORECASE | re.MULTILINE)
        return replace(script, text=ending.sub(_ROUTINE_END, script.text), routine_end=_ROUTINE_END)
    if change.name.startswith("create") or not change.flag("splitStatements", True):
        return replace(script, routine_end=_ROUTINE_END)
    return script


def _only_tunes(edit: Element) -> bool:
    return edit.name == "append" and bool(_TABLE_OPTION.fullmatch(edit.get("value")))
