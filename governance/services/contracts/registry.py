"""Registering a contract, changing its settings, and retiring its versions."""

from django.db import transaction

from governance.engine.changes.verdict import Verdict
from governance.models import Contract, Team, Track, User, Version, leavers
from governance.services import audit, documents
from governance.services.contracts import carry_forward, gate, versions
from governance.services.documents import Document
from governance.services.errors import Invalid, Refused
from governance.services.locks import lock_contracts, lock_named
from governance.services.permissions import acts_for, require_member, require_owner
from governance.services.tracks import served_track
from governance.services.usage.readers import LOCK as READERS

RESERVED_SLUGS = ("new", "import")


@transaction.atomic
def register(
    *, actor: User, team: Team, document: Document, owner: User | None = None, managed_in: str = Contract.Managed.GIT
) -> Version:
    """Register a contract with its first version. The named owner is the actor unless given."""
    require_member(actor, team)
    owner, parsed = owner or actor, document.parsed
    lock_named(READERS)  # also keeps two registrations of one slug apart
    verdict = vet(team=team, document=document, owner=owner)
    contract = Contract.objects.create(slug=parsed.slug, team=team, owner=owner, managed_in=managed_in)
    audit.record(actor, "contract.registered", f"registered {contract}, with {owner} as its owner", contract=contract)
    track = Track.objects.create(contract=contract, major=document.semver.major)
    return versions.add(track, document, verdict, actor=actor)


def vet(*, team: Team, document: Document, owner: User) -> Verdict:
    """Refuse whatever registering would, and change nothing."""
    parsed = document.parsed
    _require_fit_owner(owner, team)
    documents.require_sound(document)
    if parsed.slug in RESERVED_SLUGS:
        raise Invalid(f"{parsed.slug!r} cannot be a contract's id. Choose another.", field="document")
    if existing := Contract.objects.filter(slug=parsed.slug).first():
        raise Refused(f"{existing} is already registered, by {existing.team}. Publish a new version, or change the id.")
    gate.require_pass(verdict := gate.judge(None, parsed))
    return verdict


def _require_fit_owner(owner: User, team: Team) -> None:
    if team.archived_at:
        raise Invalid(f"{team} is archived.", field="team")
    if not acts_for(owner, team.pk):
        raise Invalid(f"The named owner must be an active member of {team}.", field="owner")


@transaction.atomic
def retire(contract: Contract, *, actor: User, major: int | None = None) -> Track:
    """Stop serving a major, once its deprecation is ready. Retiring the last one archives the contract."""
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    contract.refresh_from_db()
    track = served_track(contract, major)
    gate.require_pass(gate.judge(track, None))
    carry_forward.close_track(track, actor=actor)
    return track


@transaction.atomic
def update(
    contract: Contract,
    *,
    actor: User,
    team: Team | None = None,
    owner: User | None = None,
    managed_in: str | None = None,
) -> None:
    """Hand a contract to another owner or team, or change where it is managed."""
    require_owner(actor, contract)
    lock_contracts([contract.pk])
    contract.refresh_from_db()
    before = _settings(contract)
    if team and team != contract.team:
        require_member(actor, team)
    if managed_in not in (None, *Contract.Managed.values):
        raise Invalid("Choose browser or git.", field="managed_in")
    if team not in (None, contract.team) or owner not in (None, contract.owner):
        _require_fit_owner(owner or contract.owner, team or contract.team)
    contract.team, contract.owner = team or contract.team, owner or contract.owner
    contract.managed_in = managed_in or contract.managed_in
    contract.save(update_fields=["team", "owner", "managed_in"])
    after = _settings(contract)
    if changed := [f"{name} from {before[name]} to {value}" for name, value in after.items() if value != before[name]]:
        data = {"from": before, "to": after}
        audit.record(
            actor, "contract.updated", f"changed {contract}: {'; '.join(changed)}", contract=contract, data=data
        )


def left_by(leaver: User, actor: User) -> list[Contract]:
    """The contracts that this person left without an owner, and that the actor may hand to another."""
    found = leavers.contracts_without_owner().filter(owner=leaver).select_related("team")
    return [contract for contract in found if acts_for(actor, contract.team_id)]


@transaction.atomic
def take_over(leaver: User, *, actor: User, owner: User | None = None) -> list[Contract]:
    """Name one owner, the actor by default, for all of `left_by` that they can act for. Returns those."""
    owner = owner or actor
    lock_contracts(contract.pk for contract in left_by(leaver, actor))
    left = left_by(leaver, actor)
    if not left:
        raise Refused(f"{leaver} has left no contract of your teams without an owner.")
    taken = [contract for contract in left if acts_for(owner, contract.team_id)]
    if not taken:
        raise Invalid(f"{owner} is not an active member of any team that owns these contracts.", field="owner")
    for contract in taken:
        update(contract, actor=actor, owner=owner)
    return taken


def _settings(contract: Contract) -> dict[str, str]:
    return {"team": contract.team.slug, "owner": contract.owner.email, "management": contract.managed_in}
