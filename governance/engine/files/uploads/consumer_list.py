"""A list of consumers, as people keep one in a spreadsheet."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from governance.engine.errors import InputError
from governance.engine.files.tabular import column_key
from governance.engine.files.uploads.sheets import read_sheet

# Each column's headings, the surest first. A plural is accepted too.
HEADINGS = {
    "consumer": "consumer slug consumerslug consumername name consumerid reader dashboard",
    "team": "team consumerteam teamname teamslug owningteam ownerteam department squad",
    "contact": "contact contactemail email emailaddress mail owneremail namedcontact owner",
    "cadence": "cadence frequency schedule howoften refresh",
    "kind": "kind consumertype type",
    "description": "description purpose note comment",
    "logins": "login databaselogin dblogin databaseuser dbuser username serviceaccount user",
    "applications": "application applicationname appname app",
    "tags": "querytag tag",
    "contract": "contract contractid contractslug contractname datacontract dataset table",
    "major": "major majorversion",
    "fields": "field fieldname fieldsused fieldsread column columnname columnsused",
}
TEMPLATE = (
    ("consumer", "team", "contact", "cadence", "kind", "logins", "applications", "tags", "contract", "fields"),
    ("revenue-board", "Finance", "bi@example.com", "daily", "dashboard", "finance_ro", "", "", "orders", "id, total"),
    ("revenue-board", "", "", "", "", "", "", "", "customers", ""),
)
_NOTHING = {"-", "\u2013", "\u2014", "n/a", "#n/a", "null", "\\n"}
_TOTALS = {"total", "totals", "subtotal", "grandtotal"}
_QUOTED_OR_PLAIN = re.compile(r'(?:"[^"]*"|[^,;|\t\n])+')


@dataclass(frozen=True, slots=True)
class Entry:
    line: int
    cells: dict[str, str]  # by the names in HEADINGS, without the empty ones
    error: str = ""

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def items(self, column: str) -> list[str]:
        """A cell that lists several things, parted by commas, semicolons, bars, tabs or line breaks."""
        found = (each.strip() for each in _QUOTED_OR_PLAIN.findall(self.text(column)))
        return list(dict.fromkeys(filter(None, found)))


@dataclass(frozen=True, slots=True)
class ConsumerList:
    file: str
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)


def read(data: bytes, *, file: str = "") -> ConsumerList:
    try:
        sheet = read_sheet(data, _is_header)
    except InputError as error:
        raise InputError(error.message, file=file, line=error.line) from error
    if sheet is None:
        message = 'No header was found. One row must name the columns: "consumer", and others such as "team".'
        raise InputError(message, file=file, line=1)
    if not sheet.rows:
        raise InputError("There are no rows under the header.", file=file)
    places = _places([column_key(heading) for heading in sheet.header])
    entries = [_entry(line, cells, places, len(sheet.header)) for line, cells in sheet.rows if cells != ["```"]]
    return ConsumerList(file, entries, [*sheet.notes, *_unread(sheet.header, places)])


def _places(keys: Sequence[str]) -> dict[str, int]:
    singular = [key.removesuffix("optional").removesuffix("required").removesuffix("s") for key in keys]
    found = {}
    for column, headings in HEADINGS.items():
        spellings = (heading.removesuffix("s") for heading in headings.split())
        if heading := next((each for each in spellings if each in singular), None):
            found[column] = singular.index(heading)
    return found


def _is_header(keys: Sequence[str]) -> bool:
    """Two columns are needed, or a title such as "Consumers" would pass for the header."""
    places = _places(keys)
    return "consumer" in places and len(places) > 1


def _unread(header: Sequence[str], places: dict[str, int]) -> list[str]:
    names = [f'"{heading[:50]}"' for place, heading in enumerate(header) if heading and place not in places.values()]
    return [f"These columns were not read: {', '.join(names[:20])}."] if names else []


def _entry(line: int, cells: list[str], places: dict[str, int], width: int) -> Entry:
    found = {column: _tidy(cells[place]) for column, place in places.items() if place < len(cells)}
    filled = {column: text for column, text in found.items() if text}
    return Entry(line, filled, _fault(filled, cells[width:]))


def _fault(cells: dict[str, str], beyond: list[str]) -> str:
    if any(beyond):
        return "This row has more cells than the header. Put quotes around a cell that lists several things."
    if column_key(cells.get("consumer", "")) in _TOTALS and not cells.keys() & {"team", "contract"}:
        return "This looks like a row of totals. If it is a consumer, name its team."
    return ""


def _tidy(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u200b", "").replace("\ufeff", "").strip()
    return "" if text.lower() in _NOTHING else text
