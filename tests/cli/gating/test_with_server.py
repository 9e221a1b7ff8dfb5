import json
from pathlib import Path

import pytest

from governance.models import Contract, Membership, Proposal, Version
from governance.services.contracts import registry as contracts
from governance.services.deprecations import in_document, lifecycle
from tests.cli.gating.conftest import (
    CREATE,
    DROP,
    FILE,
    REMOVED,
    check,
    contract,
    forewarn,
    reasons,
    token_of,
    undecided,
)
from tests.support.orders import accept_doubts, add_consumer, arrive, cover, read

ALL = ("contracts", "--schema", "migrations")
NOTE = "      - {name: note, logicalType: string}\n"


def published():
    return sorted(f"{version.contract.slug} {version.number}" for version in Version.objects.all())


def test_a_dropped_column_is_blocked_until_its_sunset_has_passed_and_its_reader_has_gone(served, repo, clock, analyst):
    add_consumer(analyst, "finance-dashboard", served, ["user_id"], logins=["finance_ro"])
    repo.write("migrations/V2__drop.sql", DROP)
    assert "hurts finance-dashboard. No notice was given" in reasons(*ALL)
    repo.write(FILE, contract("1.1.0", sunset="2027-03-05"))
    assert forewarn("publish", "contracts").stdout == "Published orders 1.1.0.\n"
    arrive()
    assert "5 Mar 2027" in reasons(*ALL)
    clock.advance(days=61)
    read(served, "finance_ro")
    cover(served)
    assert "finance-dashboard still reads it" in reasons(*ALL)
    clock.advance(days=10)
    cover(served)
    assert "remove it from the contract too" in reasons(*ALL)
    repo.write(FILE, REMOVED)
    assert reasons(*ALL) == ""
    assert forewarn("publish", "contracts").stdout == "Published orders 2.0.0.\n"


def test_the_report_names_the_consumers_hurt(served, repo, analyst):
    add_consumer(analyst, "finance-dashboard", served, ["user_id"])
    repo.write(FILE, REMOVED)
    report = check("contracts")
    assert [(each["path"], each["consumers"]) for each in report["changes"]] == [
        ("orders.user_id", ["finance-dashboard"])
    ]


def test_each_push_updates_one_proposal(served, repo, owner, monkeypatch):
    monkeypatch.setenv("FOREWARN_TOKEN", token_of(owner, "check"))
    assert "link" not in check("contracts", "--propose")
    repo.git("switch", "-c", "tidy")
    repo.write(FILE, REMOVED)
    link = check("contracts", "--propose")["link"]
    repo.write(FILE, REMOVED + NOTE)
    assert link in forewarn("check", "contracts", "--propose").stdout
    proposal = Proposal.objects.get()
    assert (proposal.reference, proposal.document) == ("tidy", REMOVED + NOTE)
    assert link.endswith(proposal.get_absolute_url())


def test_publishing_the_same_content_again_does_nothing(served, repo):
    repo.write(FILE, "# A comment.\n" + contract())
    result = forewarn("publish", "contracts", "--json")
    assert json.loads(result.stdout)["contracts"] == [{"contract": "orders", "version": "1.0.0", "action": "unchanged"}]
    assert (result.exit_code, published()) == (0, ["orders 1.0.0"])


@pytest.mark.parametrize(("text", "said"), [(REMOVED, "deprecate it first"), (contract(more=NOTE), "other content")])
def test_one_blocked_file_keeps_all_from_being_published(served, repo, text, said):
    repo.write("contracts/accounts.yaml", contract(id="accounts"))
    repo.write(FILE, text)
    result = forewarn("publish", "contracts")
    assert (result.exit_code, said in result.stdout, published()) == (1, True, ["orders 1.0.0"])


def test_a_contract_managed_in_the_browser_still_needs_its_review(served, repo, owner):
    repo.write(FILE, contract("1.0.1").replace("name: total", "description: Gross, name: total"))
    forewarn("publish", "contracts")
    contracts.update(served, actor=owner, managed_in="browser")
    repo.write(FILE, contract("1.0.2").replace("name: total", "description: Net, name: total"))
    repo.write("contracts/accounts.yaml", contract(id="accounts"))
    result = forewarn("publish", "contracts")
    assert (result.exit_code, "approved proposal" in result.stdout) == (1, True)
    assert published() == ["orders 1.0.0", "orders 1.0.1"]


def test_a_new_contracts_team_is_given_or_named_or_asked_for(served, repo, owner, finance, outsider):
    Membership.objects.create(team=finance, user=owner)
    repo.write("a.yaml", contract(id="a"))
    repo.write("b.yaml", contract(id="b", more="team: {name: Finance}\n"))
    assert "--team. Choose from checkout, finance" in undecided("publish", "a.yaml", "b.yaml")
    assert "no team 'typo'" in undecided("publish", "a.yaml", "--team", "typo")
    assert "Only elsewhere can publish" in undecided("publish", "a.yaml", "--team", "elsewhere")
    forewarn("publish", "a.yaml", "--team", "checkout")
    forewarn("publish", "b.yaml")
    assert dict(Contract.objects.values_list("slug", "team__slug")) == {
        "a": "checkout",
        "b": "finance",
        "orders": "checkout",
    }


def test_a_bare_schema_is_registered_and_then_unchanged(served, repo):
    repo.write("refunds.sql", CREATE.replace("orders", "refunds"))
    assert "Registered refunds" in forewarn("publish", "refunds.sql", "--dialect", "postgres").stdout
    assert "already published" in forewarn("publish", "refunds.sql", "--dialect", "postgres").stdout


def test_after_an_extension_the_file_in_git_and_the_served_one_are_both_already_published(served, repo, clock):
    repo.write(FILE, contract("1.1.0", sunset="2027-03-05"))
    forewarn("publish", "contracts")
    notice = served.deprecations.get()
    lifecycle.extend(notice, actor=served.owner, sunset=notice.sunset.replace(month=6))
    assert "already published" in forewarn("publish", "contracts").stdout
    assert "is now 5 Jun 2027" in forewarn("check", "contracts").output
    repo.write(FILE, in_document.served_text(notice.track.current))
    assert "already published" in forewarn("publish", "contracts").stdout


def test_two_majors_are_served_side_by_side_from_two_files(served, repo):
    repo.write("contracts/v2.yaml", contract("2.0.0", user_id=False, table="orders_v2"))
    assert forewarn("publish", "contracts").exit_code == 1
    assert forewarn("publish", "contracts", "--side-by-side").exit_code == 0
    assert reasons("contracts", "--side-by-side") == reasons("contracts") == ""
    assert served.tracks.filter(retired_at=None).count() == 2


def test_a_deleted_contract_is_retired_once_its_notice_is_served(served, repo, owner, clock):
    repo.git("rm", "-r", "contracts")
    assert "deprecate it first" in reasons("contracts")
    assert "deprecate it first" in reasons("contracts", "--since", "git:main")
    assert forewarn("publish", "contracts", "--retire-deleted", "git:main").exit_code == 1
    lifecycle.deprecate(served, actor=owner, major=1)
    clock.advance(days=62)
    accept_doubts()
    assert reasons("contracts", "--since", "git:main") == ""
    assert forewarn("publish", "contracts", "--retire-deleted", "git:main").stdout == "Retired orders v1.\n"
    assert "is not served" in forewarn("publish", "contracts", "--retire-deleted", "git:main").stdout


def test_a_wrong_token_or_scope_is_undecided_and_never_shown(served, repo, owner):
    said = undecided("check", *ALL, "--token", "fw_not_a_real_token")
    assert "refused FOREWARN_TOKEN" in said and "fw_not" not in said
    repo.write(FILE, contract("1.1.0", more=NOTE))
    assert '"publish" scope' in undecided("publish", "contracts", "--token", token_of(owner, "check"))


def test_settings_come_from_a_dotenv_file_and_a_large_body_arrives(served, repo, owner, live_server, monkeypatch):
    monkeypatch.delenv("FOREWARN_URL")
    monkeypatch.delenv("FOREWARN_TOKEN")
    settings = f'export FOREWARN_URL="{live_server.url}/"\r\nFOREWARN_TOKEN={token_of(owner)} # for CI\r\n'
    Path(".env").write_bytes(settings.encode("utf-8-sig"))
    repo.write(FILE, "# Padding.\n" * 10_000 + REMOVED)
    assert "deprecate it first" in reasons("contracts")


@pytest.mark.parametrize("baseline", [(), ("--against", "git:main")])
def test_side_by_side_does_not_excuse_losing_the_old_table(served, repo, baseline):
    repo.write(FILE, contract("2.0.0", user_id=False, table="orders_v2"))
    repo.write("migrations/V2__next.sql", "ALTER TABLE orders RENAME TO orders_v2;")
    assert "1.0.0 is served side by side" in reasons(*ALL, *baseline, "--side-by-side")
    repo.write("migrations/V2__next.sql", "CREATE TABLE orders_v2 (id text NOT NULL, total int);")
    assert reasons(*ALL, *baseline, "--side-by-side") == ""


@pytest.mark.parametrize("committed", [False, True])
def test_a_file_whose_id_changed_does_not_pass_as_a_new_contract(served, repo, committed):
    repo.write(FILE, contract(id="sales", user_id=False))
    if committed:
        repo.commit()
    assert ("changed from orders to sales" if committed else "orders was deleted") in reasons("contracts")
    assert (forewarn("publish", "contracts").exit_code, published()) == (1, ["orders 1.0.0"])
    repo.write("contracts/kept.yaml", contract())
    assert reasons("contracts") == ""


def test_the_server_says_that_a_planned_change_tells_nobody(served, repo):
    plan = "customProperties: [{property: plannedChanges, value: [{change: x, sunset: 2028-01-01}]}]"
    repo.write(FILE, contract("1.1.0", more=plan))
    assert "tells nobody" in " ".join(check("contracts")["warnings"])
