"""For whose contracts a reader's doings count.

Lineage names no contract when it arrives, so the sender's rights are noted on each row, and applied when it is used.
"""

from collections.abc import Iterable
from typing import NamedTuple

EVERY_TEAM = ""


class ReportedReader(NamedTuple):
    id: int
    teams: str  # as `written` gives them, or EVERY_TEAM


def written(team_ids: Iterable[int]) -> str:
    return f",{','.join(map(str, sorted(team_ids)))},"


def includes(teams: str, team_id: int) -> bool:
    return teams == EVERY_TEAM or f",{team_id}," in teams
