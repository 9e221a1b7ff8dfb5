"""The geometry of lineage/_picture.html. Widths are percentages, so that text keeps its size at any width.

A tree is laid out twice: in columns, and indented for where the columns do not fit. The style sheet shows one.
"""

import re
from dataclasses import dataclass, field
from textwrap import wrap
from typing import NamedTuple

from governance.services.usage.downstream import Reach
from governance.web.lineage import tree
from governance.web.lineage.tree import Node

IN_A_CARD = 14  # nodes
ON_A_PAGE = 500
LETTERS = {2: 26, 3: 26, 4: 26, 5: 22}  # in a line, by the number of columns. The style sheet has a rule for each
LINE, PADDING, GAP = 16, 12, 8
JOINT = 14  # below the top of a box, where lines meet it
TONES = {"field": "bad", "contract": "info", "reader": "warn"}


class Text(NamedTuple):
    y: int
    words: str
    is_name: bool


class Box(NamedTuple):
    node: Node
    x: float
    width: float
    y: int
    height: int
    texts: list[Text]

    @property
    def tone(self) -> str:
        return TONES.get(self.node.kind, "")


class Line(NamedTuple):
    x1: float
    y1: int
    x2: float
    y2: int
    is_dashed: bool = False


@dataclass
class Drawing:
    boxes: dict[Node, Box] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    height: int = 0

    def place(self, node: Node, x: float, width: float, y: int, letters: int) -> Box:
        names = _wrapped(node.name, letters)
        lines = [*names, *(line for note in node.notes for line in _wrapped(note, letters + 2))]
        texts = [Text(PADDING // 2 + LINE * row + 12, words, row < len(names)) for row, words in enumerate(lines)]
        box = self.boxes[node] = Box(node, round(x, 2), round(width, 2), y, PADDING + LINE * len(lines), texts)
        self.height = max(self.height, y + box.height + GAP)
        return box

    def join(self, x: float, y: int, box: Box) -> None:
        """Down from a point, and across to the box."""
        x, joint = round(x, 2), box.y + JOINT
        self.lines += [Line(x, y, x, joint), Line(x, joint, box.x, joint, box.node.is_possible)]


@dataclass(frozen=True)
class Picture:
    nodes: list[Node]  # those that are drawn, for the text equivalent
    indented: Drawing
    in_columns: Drawing | None
    columns: int
    tables: int
    is_whole: bool

    @property
    def has_contracts(self) -> bool:
        return any(node.kind == "contract" for node in self.nodes)

    @property
    def has_guesses(self) -> bool:
        return any(node.is_possible for node in self.nodes)


def draw(name: str, reach: Reach, most: int = IN_A_CARD) -> Picture | None:
    if not reach.hops:
        return None
    root = tree.pruned(tree.of(name, reach), most)
    depths = {node: len(node.path) - 1 for node in root.walk()}
    columns = max(depths.values()) + 1
    return Picture(
        nodes=list(depths),
        indented=_indented(depths, columns),
        in_columns=_in_columns(depths, columns) if columns in LETTERS else None,
        columns=columns,
        tables=len(set(reach.labels.values())),
        is_whole=all(node.kind != "more" for node in depths),
    )


def _indented(depths: dict[Node, int], columns: int) -> Drawing:
    drawing, step = Drawing(), min(6, 30 / columns)
    for node, depth in depths.items():
        x = step * depth
        box = drawing.place(node, x, 100 - x, drawing.height, letters=int((100 - x) * 0.4))
        if node.parent:
            above = drawing.boxes[node.parent]
            drawing.join(x - step / 2, above.y + above.height, box)
    return drawing


def _in_columns(depths: dict[Node, int], columns: int) -> Drawing:
    """A node is level with its first child."""
    drawing, gap = Drawing(), 12 / columns
    width = (100 - gap * (columns - 1)) / columns
    for node, depth in depths.items():
        before = drawing.boxes[node.parent] if node.parent else None
        y = before.y if before and before.node.children[0] is node else drawing.height
        box = drawing.place(node, depth * (width + gap), width, y, letters=LETTERS[columns])
        if before:
            joint = before.y + JOINT
            drawing.lines.append(Line(round(box.x - gap, 2), joint, round(box.x - gap / 2, 2), joint))
            drawing.join(box.x - gap / 2, joint, box)
    return drawing


def _wrapped(text: str, letters: int) -> list[str]:
    """A long name breaks after a dot or an underscore."""
    breakable = re.sub(r"(?<=[._])(?=\w)", "\t", text)
    lines = wrap(breakable, letters, max_lines=3, placeholder="…", expand_tabs=False, replace_whitespace=False)
    return [line.replace("\t", "") for line in lines]
