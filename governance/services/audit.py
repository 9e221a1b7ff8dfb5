"""Writing the audit trail."""

from typing import Any

from governance.models import Consumer, Contract, Deprecation, Event, Proposal, Team, User


def record(actor: User | None, action: str, summary: str, **about: Any) -> Event:
    """Add an event. `about` is the keywords of `event`."""
    added = event(actor, action, summary, **about)
    added.save()
    return added


def event(
    actor: User | None,
    action: str,
    summary: str,
    *,
    reason: str = "",
    team: Team | None = None,
    contract: Contract | None = None,
    consumer: Consumer | None = None,
    proposal: Proposal | None = None,
    deprecation: Deprecation | None = None,
    data: dict[str, Any] | None = None,
) -> Event:
    """An unsaved event. It belongs to the team acted for: the one given, or the consumer's, or the contract's."""
    parent = proposal or deprecation
    contract = contract or (parent.contract if parent else None)
    owned = consumer or contract
    team_id = team.pk if team else owned.team_id if owned else None
    return Event(
        action=action,
        summary=summary,
        reason=reason,
        actor=actor,
        actor_name=str(actor) if actor else "Forewarn",
        as_admin=bool(actor and actor.is_admin and team_id and team_id not in actor.team_ids),
        team_id=team_id,
        contract=contract,
        consumer=consumer,
        proposal=proposal,
        deprecation=deprecation,
        data=data or {},
    )
