"""The gate's verdict on one file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from governance.cli.environment import public_address
from governance.cli.gating.sources import Source, shown
from governance.cli.reports import Result
from governance.engine.changes import Change
from governance.engine.changes.verdict import Reason, Verdict


@dataclass(frozen=True, slots=True)
class Asked:
    """What the author asks of the gate."""

    strict: bool = False
    side_by_side: bool = False  # it applies to the contracts that have a new major version
    raised: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Outcome:
    source: Source
    verdict: Verdict
    deleted: bool = False
    is_new: bool = False
    side_by_side: bool = False
    proposal: str = ""  # its address

    def adding(
        self, *, changes: Sequence[Change] = (), reasons: Sequence[Reason] = (), warnings: Sequence[str] = ()
    ) -> "Outcome":
        return replace(self, verdict=self.verdict.adding(changes=changes, reasons=reasons, warnings=warnings))


def results(outcomes: Sequence[Outcome], notes: Sequence[str], url: str | None) -> list[Result]:
    """For the reports. Notes about the whole run go with the first file."""
    noted = [outcomes[0].adding(warnings=notes), *outcomes[1:]]
    server = public_address(url)
    return [Result(shown(each.source.path), each.source.slug, each.verdict, each.proposal, server) for each in noted]
