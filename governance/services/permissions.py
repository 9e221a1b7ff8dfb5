"""Who may change what. Everyone signed in may read; a team changes what it owns; an administrator acts for any."""

from governance.models import Consumer, Contract, Team, User
from governance.services.errors import Forbidden


def acts_for(user: User, team_id: int | None) -> bool:
    return user.is_active and (user.is_admin or team_id in user.team_ids)


def require_member(actor: User, team: Team) -> None:
    if not acts_for(actor, team.pk):
        raise Forbidden(f"Only members of {team.name} can do this.")


def require_owner(actor: User, contract: Contract) -> None:
    if not acts_for(actor, contract.team_id):
        raise Forbidden(f"Only {contract.team.name}, which owns {contract.slug}, can do this.")


def require_admin(actor: User) -> None:
    if not (actor.is_active and actor.is_admin):
        raise Forbidden("Only an administrator can do this.")


def speaks_for(user: User, consumer: Consumer) -> bool:
    """Its team can answer for a consumer, and so can the contact that the team named."""
    if consumer.unclaimed:  # the producer only keeps it, and must not clear its own way in its name
        return False
    return acts_for(user, consumer.team_id) or (user.is_active and user.email.lower() == consumer.contact.lower())


def require_speaker(actor: User, consumer: Consumer) -> None:
    if consumer.unclaimed:
        raise Forbidden(f"Nobody can answer for {consumer} until a team claims it.")
    if not speaks_for(actor, consumer):
        raise Forbidden(f"Only {consumer.team.name} or its named contact can answer for {consumer}.")
