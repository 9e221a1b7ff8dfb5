"""Whoever ran a query, as a log knows them."""

import json
from hashlib import sha256
from typing import NamedTuple

from governance.engine.limits import MAX_NAME_LENGTH

MAX_TAGS = 20


class Names(NamedTuple):
    login: str
    application: str = ""
    tags: tuple[str, ...] = ()

    def clipped(self) -> "Names":
        """Cut to what can be stored and claimed. One odd name must not cost a batch its other reads."""
        tags = tuple(tag[:MAX_NAME_LENGTH] for tag in self.tags[:MAX_TAGS])
        return Names(self.login[:MAX_NAME_LENGTH], self.application[:MAX_NAME_LENGTH], tags)

    @property
    def fingerprint(self) -> str:
        return sha256(json.dumps([self.login, self.application, sorted(self.tags)]).encode()).hexdigest()
