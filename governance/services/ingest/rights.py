"""Usage decides when another team's field may go, so not everyone may report it."""

from collections.abc import Collection
from functools import cached_property

from governance.models import Contract, Reader, Source, User
from governance.services.errors import Forbidden
from governance.services.lineage import scopes
from governance.services.lineage.scopes import ReportedReader


class Rights:
    """A team covers its own contracts, and reports its own consumers' reads of any."""

    def __init__(self, actor: User, source: Source) -> None:
        self._actor = actor
        self.are_full = actor.is_admin or source.trusted
        self.hint = f'An administrator can send this, or mark the source "{source}" as trusted.'

    def may_cover(self, team_id: int) -> bool:
        return self.are_full or team_id in self._actor.team_ids

    def may_report(self, contract: Contract, reader_id: int) -> bool:
        return self.may_cover(contract.team_id) or reader_id in self._own_readers

    def reported(self, reader_id: int) -> ReportedReader:
        """For lineage, which names no contract."""
        if self.are_full or reader_id in self._own_readers:
            return ReportedReader(reader_id, scopes.EVERY_TEAM)
        return ReportedReader(reader_id, scopes.written(self._actor.team_ids))

    def require_cover(self, contract_ids: Collection[int]) -> None:
        if self.are_full:
            return
        if foreign := Contract.objects.filter(pk__in=contract_ids).exclude(team__in=self._actor.team_ids).first():
            raise Forbidden(f"Only {foreign.team} can say which logs cover {foreign}. {self.hint}")

    def require_report(self, contract: Contract, login: str, reader_id: int) -> None:
        if not self.may_report(contract, reader_id):
            raise Forbidden(f"Neither {contract} nor the reader {login} is your team's. {self.hint}")

    @cached_property
    def _own_readers(self) -> set[int]:
        return set(Reader.objects.filter(consumers__team__in=self._actor.team_ids).values_list("id", flat=True))
