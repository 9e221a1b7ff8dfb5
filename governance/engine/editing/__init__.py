"""Text-to-text edits of an ODCS document that keep its comments, key order and layout.

Each edit changes plain data, and `layout.rewrite` then changes only the text of what differs.
"""

from governance.engine.editing.edits import (
    Mark,
    add_field,
    declare_rename,
    deprecate_field,
    describe_field,
    relocate_table,
    remove_field,
    rename_field,
    retype_field,
    set_marks,
    set_owner,
    set_version,
    undeprecate_field,
)
from governance.engine.editing.merge import Conflict, rebase
from governance.engine.editing.renames import rename_published
from governance.engine.editing.replacements import placed_as_shipped, with_replacements

__all__ = [
    "Conflict",
    "Mark",
    "add_field",
    "declare_rename",
    "deprecate_field",
    "describe_field",
    "placed_as_shipped",
    "rebase",
    "relocate_table",
    "remove_field",
    "rename_field",
    "rename_published",
    "retype_field",
    "set_marks",
    "set_owner",
    "set_version",
    "undeprecate_field",
    "with_replacements",
]
