"""The pull requests of one change, and the runs of CI that publish them."""

import pytest

from governance.models import Consumer, Contract, Proposal
from governance.services.deprecations import lifecycle
from governance.services.publishing import reviews
from tests.cli.gating.conftest import FILE, REMOVED, check, contract, forewarn
from tests.support.orders import accept_doubts

pytestmark = pytest.mark.slow

ACCOUNT = "      - {name: account_id, logicalType: string%s}\n"
RENAMED = REMOVED + ACCOUNT % ", customProperties: [{property: renamedFrom, value: user_id}]"
PREPARED = contract("1.1.0", more=ACCOUNT % "")


def proposed(repo, text, reference):
    repo.write(FILE, text)
    return check("contracts", "--propose", "--reference", reference)["link"]


@pytest.mark.parametrize("second", ["pull/1", "pull/2"])
def test_the_pull_requests_of_one_rename_share_one_proposal(served, repo, teammate, second):
    link = proposed(repo, RENAMED, "pull/1")
    reviews.approve(Proposal.objects.get(), actor=teammate)
    assert proposed(repo, PREPARED, second) == link
    assert forewarn("publish", "contracts").stdout == "Published orders 1.1.0.\n"
    assert proposed(repo, contract("1.2.0", sunset="2027-03-05", more=ACCOUNT % ""), "pull/3") == link
    assert proposed(repo, RENAMED, "pull/4") == link
    assert Proposal.objects.get().state == Proposal.State.APPROVED


@pytest.mark.parametrize("adds_first", [True, False])
def test_a_rename_that_nobody_proposed_first_has_one_proposal_too(served, repo, clock, adds_first):
    marked = contract("1.2.0", sunset="2027-03-05}, {property: replacedBy, value: account_id", more=ACCOUNT % "")
    links = set()
    for number, text in enumerate([PREPARED, marked] if adds_first else [marked]):
        links |= {proposed(repo, text, f"pull/{number}") for _ in range(2)}
        assert forewarn("publish", "contracts").exit_code == 0
    links.add(proposed(repo, REMOVED + ACCOUNT % "", "pull/9"))
    proposal = Proposal.objects.get()
    assert (len(links), proposal.replacements) == (1, {"orders.user_id": ["orders.account_id"]})
    assert (proposal.state, proposal.conflicts) == (Proposal.State.IN_REVIEW, [])
    clock.advance(days=62)
    accept_doubts()
    assert forewarn("publish", "contracts").stdout == "Published orders 2.0.0.\n"
    assert Proposal.objects.get().state == Proposal.State.PUBLISHED


def test_a_pull_request_that_does_something_else_has_its_own_proposal(served, repo):
    link = proposed(repo, RENAMED, "pull/1")
    assert proposed(repo, PREPARED + "      - {name: note, logicalType: string}\n", "pull/2") != link
    assert proposed(repo, RENAMED.replace("physicalType: int", "physicalType: bigint"), "pull/3") != link


def test_a_later_run_makes_the_retirement_that_a_cancelled_one_missed(served, repo, owner, clock):
    for name in ("accounts", "moved"):
        repo.write(f"contracts/{name}.yaml", contract(id=name))
    repo.commit()
    forewarn("publish", "contracts")
    repo.git("rm", FILE, "contracts/moved.yaml")
    cancelled = repo.commit()
    repo.write("elsewhere/moved.txt", contract("1.1.0", id="moved", more=ACCOUNT % ""))
    forewarn("publish", "elsewhere/moved.txt")
    repo.commit()
    run = ("publish", "contracts", "--retire-deleted", f"git:{cancelled}", "--catch-up")
    early = forewarn(*run)
    assert (early.exit_code, "orders v1 has no file, but is still served" in early.stderr) == (0, True)
    for each in Contract.objects.exclude(slug="accounts"):
        lifecycle.deprecate(each, actor=owner, major=1)
    clock.advance(days=62)
    accept_doubts()
    assert forewarn(*run).stdout == "accounts 1.0.0 is already published.\nRetired orders v1.\n"
    assert forewarn(*run).stdout == "accounts 1.0.0 is already published.\n"


def test_an_exposures_owner_becomes_its_consumers_contact(served, repo):
    exposure = "{name: board, owner: {email: finance@example.com}, depends_on: [\"ref('sales')\"]}"
    repo.write("dbt.yml", f"models: [{{name: sales, columns: [{{name: id}}]}}]\nexposures: [{exposure}]")
    forewarn("convert", "dbt.yml", "--split", "contracts")
    forewarn("publish", "contracts")
    assert Consumer.objects.get(slug="board").contact == "finance@example.com"
