"""What every kind of channel says about itself. Pages, routing and the sender know a kind through this alone."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from governance.notices import hosts
from governance.notices.letter import Entry, Letter
from governance.notices.vault import Credentials


@dataclass(frozen=True, slots=True, repr=False)
class Target:
    """Where a channel leads, split into what may be shown and what is stored encrypted."""

    shown: str
    credentials: Credentials | None = None
    signing_secret: str = ""  # made by Forewarn, and shown once

    @classmethod
    def of_url(cls, url: str, signing_secret: str = "") -> "Target":
        return cls(f"{hosts.require_allowed(url).netloc}/…", Credentials(url, signing_secret), signing_secret)


@dataclass(frozen=True, slots=True, kw_only=True)
class Transport:
    name: str  # as in "escalated, Slack + email"
    icon: str
    send: Callable[[Letter], None]  # returns only if the destination accepted it, and else raises NotSent
    # Checks what a person typed, and raises Permanent with the remedy. None where a team cannot add this kind.
    read_target: Callable[[str], Target] | None = None
    # Why a stored channel would accept messages and lose them, or "".
    why_unusable: Callable[[Credentials], str] = lambda credentials: ""
    is_set_up: Callable[[], bool] = lambda: True  # until then its messages wait
    not_set_up: str = ""  # the badge that says so
    only: Collection[str] | None = None  # the kinds of notice that it takes, if not all
    note: str = ""  # shown beside its name
    to_people: bool = False  # whether its target is a person's address, and so no secret
    room: int = 1  # how much one message holds, in the units of `size`
    size: Callable[[Entry], int] = lambda entry: 1
    pause: float = 0  # seconds between two messages to one destination
    shown_as: Literal["email", "slack", "json"] = "email"  # in the delivery log
    as_json: Callable[[Letter], object] | None = None

    def takes(self, notice_kind: str) -> bool:
        return self.only is None or notice_kind in self.only
