"""Setting the uses in a file against what is going, and listing every use for the consumer's subscriptions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from governance.engine.consumers.endings import Ending, Endings
from governance.engine.consumers.queries.uses import BY_ALIAS_LIST, Use
from governance.engine.consumers.reading import Reading
from governance.engine.paths import format_path
from governance.engine.usage.evidence import Evidence

NOT_LISTED = "The contract has no such column, so it may be gone."


@dataclass(frozen=True, slots=True, eq=False)
class Hit:
    """A use of something that is going or gone."""

    use: Use
    ending: Ending
    evidence: Evidence
    line: int
    part: int  # the number of its statement
    star_number: tuple[int, int] = (0, 0)  # for a use by a star: its statement's number, and its own

    @property
    def is_alias_list(self) -> bool:
        return self.use.obstacle == BY_ALIAS_LIST


class LineUse(NamedTuple):
    contract: str
    major: int
    field: str  # a table, where none of its fields is used
    line: int
    evidence: Evidence


def hits_in(reading: Reading, endings: Endings) -> Iterator[Hit]:
    for number, part in enumerate(reading.parts):
        for use in part.uses:
            star = part.statement.stars.index(use.star) if part.statement and use.star else 0
            for ending in _endings_of(use, endings):
                is_inside = len(ending.path) > len(use.node.path) and not use.unlisted
                if is_inside and use.star:  # A view is tied to whole columns.
                    continue
                evidence = Evidence.STAR if is_inside and use.evidence is Evidence.NAMED else use.evidence
                yield Hit(use, ending, evidence, part.rendering.line(use.offset), number, (number, star))


def _endings_of(use: Use, endings: Endings) -> list[Ending]:
    node = use.node
    if use.unlisted:
        return _of_unlisted(use, endings)
    if len(node.path) == 1:
        return [each for each in endings.of_table(node) if each.field or not _goes_on(use, endings)]
    return endings.of_field(node) or endings.lost_with_major(node)


def _goes_on(use: Use, endings: Endings) -> bool:
    """Whether another major serves the table in the same place."""
    others = [each for each in use.namesakes if each.contract == use.node.contract and each is not use.node]
    return any(not endings.of_table(each) for each in others)


def _of_unlisted(use: Use, endings: Endings) -> list[Ending]:
    table = use.node
    if removed := endings.removed_from(table, use.unlisted):
        return [removed]
    if endings.knows_history or use.may_be_elsewhere or not table.children:
        return []
    path = format_path((*table.path, use.unlisted))
    return [
        Ending(table.contract, table.major, path, gone=True, column=use.unlisted, obstacle=NOT_LISTED, is_assumed=True)
    ]


def all_uses(reading: Reading) -> list[LineUse]:
    found = []
    for part in reading.parts:
        named = {(use.node.contract, use.node.path[:1]) for use in part.uses if len(use.node.path) > 1}
        for use in part.uses:
            node = use.node
            if not use.unlisted and not (len(node.path) == 1 and (node.contract, node.path) in named):
                line = part.rendering.line(use.offset)
                found.append(LineUse(node.contract, node.major, node.text, line, use.evidence))
    return list(dict.fromkeys(found))
