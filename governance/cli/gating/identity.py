"""A file whose id changed looks new to the server. Git shows which contract it used to be."""

from contextlib import suppress
from dataclasses import replace

from governance.cli.gating.baselines import Survey
from governance.cli.gating.git import Repository
from governance.cli.gating.outcomes import Outcome
from governance.cli.gating.remote import Remote
from governance.cli.gating.sources import Source
from governance.engine import formats
from governance.engine.changes.verdict import Reason
from governance.engine.errors import InputError
from governance.engine.files.text import decode

_MOST_EDITIONS = 50


def with_former_id(outcome: Outcome, survey: Survey, remote: Remote) -> Outcome:
    """Block a new contract that took the place of one which is still served and may not go yet."""
    former = _former(outcome.source) if outcome.is_new else None
    if former is None or former.slug in {each.slug for each in (*survey.present, *survey.deleted)}:
        return outcome
    said = f"The id in this file changed from {former.slug} to {outcome.source.slug}."
    reasons = remote.removal(former).verdict.reasons
    return outcome.adding(reasons=[Reason("id", f"{said} {each.message} Or put the id back.") for each in reasons])


def _former(source: Source) -> Source | None:
    try:
        repository = Repository.holding(source.path)
        name = repository.name_of(source.path)
        commits = repository.editions(name, _MOST_EDITIONS)
    except InputError:
        return None  # it is not kept in git
    for _, content in (found for commit in commits for found in repository.read(commit, [name])):
        with suppress(InputError):
            if (contract := formats.load(decode(content), file=name)).slug != source.slug:
                return replace(source, contract=contract)
    return None
