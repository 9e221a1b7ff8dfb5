"""Teams and their members."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import Count, IntegerField, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.text import slugify

from governance.models import Channel, Consumer, Contract, Membership, Team, User
from governance.models.compiled import compiled
from governance.notices import routing
from governance.services import audit
from governance.services.accounts import departures
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_named
from governance.services.permissions import require_admin, require_member
from governance.services.text_search import fold

RESERVED_SLUGS = {"new"}  # /teams/new/ is a page


@compiled
def by_ids(ids: Collection[int]) -> QuerySet[Team]:
    return Team.objects.filter(pk__in=ids).order_by()


def live() -> QuerySet[Team]:
    return Team.objects.filter(archived_at=None)


def acted_for_by(user: User) -> QuerySet[Team]:
    """The teams to offer in a form: the person's own, or all of them for an administrator."""
    return live() if user.is_admin else live().filter(members=user)


def with_counts(teams: QuerySet[Team]) -> QuerySet[Team]:
    return teams.annotate(
        member_count=_count(Membership.objects.all()),
        contract_count=_count(Contract.objects.filter(archived_at=None)),
        consumer_count=_count(Consumer.objects.filter(archived_at=None)),
        channel_count=_count(Channel.objects.filter(archived_at=None)),
    )


def _count(rows: QuerySet[Any]) -> Coalesce:
    """A subquery each, since four joins would multiply one another's rows."""
    counted = rows.filter(team=OuterRef("pk")).order_by().values("team").annotate(n=Count("pk")).values("n")
    return Coalesce(Subquery(counted, output_field=IntegerField()), 0)


@transaction.atomic
def create(*, name: str = "", slug: str = "", join: bool = False, actor: User) -> Team:
    """Anyone may start a team, and is its first member. An administrator is one only if they `join`."""
    slug = slug or slugify(name)[:100]
    if not slug or slug in RESERVED_SLUGS:
        raise Invalid("Choose another short name, of letters, digits and hyphens.", field="slug")
    lock_named("teams")
    if taken := Team.objects.filter(slug__iexact=slug).first():
        raise Invalid(f'The {"archived " if taken.archived_at else ""}team {taken} is "{slug}" already.', field="slug")
    _require_free(name or slug)
    team = Team.objects.create(slug=slug, name=name or slug)
    if join or not actor.is_admin:
        enrol(team, actor)
    audit.record(actor, "team.created", f"created the team {team}", team=team)
    return team


def _require_free(name: str, besides: Team | None = None) -> None:
    """People choose teams by name, and so do imports. An archived team keeps its own, since it can be restored."""
    wanted = fold(name).split()
    for other in Team.objects.all():
        if other != besides and fold(other.name).split() == wanted:
            which = "An archived team" if other.archived_at else "Another team"
            raise Invalid(f"{which} is called {other} already. Choose another name.", field="name")


@transaction.atomic
def update(team: Team, *, name: str | None = None, sso_group: str | None = None, actor: User) -> None:
    require_member(actor, team)
    if name and name != team.name:
        lock_named("teams")
        _require_free(name, besides=team)
        audit.record(actor, "team.renamed", f"renamed the team {team} to {name}", team=team)
        team.name = name
    if sso_group is not None and sso_group != team.sso_group:
        require_admin(actor)
        audit.record(actor, "team.mapped", f"set the sign-on group of {team} to {sso_group or 'none'}", team=team)
        team.sso_group = sso_group
    team.save(update_fields=["name", "sso_group"])


@transaction.atomic
def archive(team: Team, *, actor: User) -> None:
    require_member(actor, team)
    if belongings := _belongings(team):
        raise Refused(f"{team} cannot be archived until what it owns is moved or archived.", belongings)
    if live().filter(pk=team.pk).update(archived_at=timezone.now()):
        team.invitations.filter(closed_at=None).update(closed_at=timezone.now())
        audit.record(actor, "team.archived", f"archived the team {team}", team=team)
    team.refresh_from_db()


@transaction.atomic
def restore(team: Team, *, actor: User) -> None:
    require_member(actor, team)
    if Team.objects.filter(pk=team.pk).exclude(archived_at=None).update(archived_at=None):
        audit.record(actor, "team.restored", f"restored the team {team}", team=team)
    team.refresh_from_db()


@transaction.atomic
def add_member(team: Team, user: User, *, actor: User) -> None:
    require_member(actor, team)
    require_live(team)
    if not user.is_active:
        raise Invalid(f"{user} is deactivated. An administrator can reactivate them.", field="email")
    if enrol(team, user):
        audit.record(actor, "team.member_added", f"added {user} to {team}", team=team)


@transaction.atomic
def remove_member(team: Team, user: User, *, actor: User) -> None:
    require_member(actor, team)
    lock_named(f"team {team.pk}")
    if not actor.is_admin and not team.members.exclude(pk=user.pk).exists() and _belongings(team):
        raise Refused(f"{team} would have nobody left to answer for what it owns. Add someone else first.")
    release(team, user, actor=actor)


def require_live(team: Team) -> None:
    if team.archived_at:
        raise Refused(f"{team} is archived. Restore it first.")


def enrol(team: Team, user: User, *, from_sso: bool = False) -> bool:
    """Returns whether they are new to it. The caller has checked the permission."""
    vars(user).pop("team_ids", None)
    _, is_new = Membership.objects.get_or_create(team=team, user=user, defaults={"from_sso": from_sso})
    if is_new:
        routing.release_stranded(team)
    return is_new


def release(team: Team, user: User, *, actor: User | None) -> None:
    """End a membership, if there is one. The caller has checked the permission."""
    if not team.memberships.filter(user=user).exists():
        return
    summary = f"left {team}" if user == actor else f"removed {user} from {team}"
    event = audit.record(actor, "team.member_removed", summary, team=team)
    team.memberships.filter(user=user).delete()
    vars(user).pop("team_ids", None)
    departures.tell_of_owner(user.owned_contracts.filter(team=team), f"is no longer in {team}", event)


def _belongings(team: Team) -> list[str]:
    contracts = team.contracts.filter(archived_at=None).values_list("slug", flat=True)[:10]
    consumers = team.consumers.filter(archived_at=None).values_list("slug", flat=True)[:10]
    return [f"It owns the contract {slug}." for slug in contracts] + [f"It owns the consumer {s}." for s in consumers]
