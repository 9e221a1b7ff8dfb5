"""What every stand-in holds: a database `shop`, and in it the schema `sales`."""

from typing import NamedTuple

SECRET = "s3cret/p@ss"
ODD_TABLE = 'it\'s "odd"; DROP `TABLE` x --\\'
ODD_COLUMN = "a\"b`c', d"
ODD_COMMENT = "The buyer's id: \\ */ ');"


class Column(NamedTuple):
    table: str
    name: str
    is_text: bool = False
    is_required: bool = False
    comment: str | None = None


COLUMNS = [
    Column("orders", "id", is_required=True),
    Column("orders", "user_id", is_text=True, comment=ODD_COMMENT),
    Column("orders", "amount"),
    Column("lines", "order_id"),
    Column("buyers", "buyer", is_text=True),
    Column(ODD_TABLE, ODD_COLUMN),
]
TABLES = {"orders": "One row for each order.", "lines": None, ODD_TABLE: None}
BUYERS = "SELECT user_id AS buyer FROM sales.orders"  # the view
TURNOVER = "SELECT SUM(amount) FROM sales.orders WHERE id <> 0 AND 'it''s' <> ''"  # the function
