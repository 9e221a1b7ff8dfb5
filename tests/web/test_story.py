"""A field's whole deprecation, from an empty installation to its removal."""

import csv
import re
from datetime import timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from governance.engine import editing
from governance.models import Contract, Deprecation, User
from governance.services import documents, sweep
from governance.services.accounts import people
from governance.services.errors import Refused
from governance.services.messaging import deliveries
from governance.services.publishing import proposals, reviews, rollout
from tests.support.cast import PASSWORD
from tests.support.mail import text_of
from tests.support.orders import ORDERS, add_consumer, ago, cover, read, register, seen_once, told

PUBLIC = Path(__file__).resolve().parents[3] / "shared/cases/public/odcs"
TEAMS = {"Checkout": ["owner", "teammate"], "Finance": ["analyst"], "Risk": ["scientist"]}
# Its team's member, how often it runs, and what the logs will make of it.
CONSUMERS = {
    "finance-dashboard": ("analyst", "Daily", "active"),
    "tax-report": ("analyst", "Quarterly", "unknown"),
    "fraud-model": ("scientist", "Daily", "migrated"),
    "chargeback-alerts": ("scientist", "Daily", "quiet"),
}


class Story:
    """Each method is one chapter, told in clicks. Only the clock and the two periodic jobs are driven from outside."""

    def __init__(self, page, sign_in, clock, smtp, slack):
        self.page, self.sign_in, self.clock, self.smtp, self.slack = page, sign_in, clock, smtp, slack

    def be(self, name, at):
        self.sign_in(User.objects.get(email=f"{name}@example.com")).goto(at)

    def press(self, name, role="button"):
        self.page.get_by_role("main").get_by_role(role, name=name).first.click()

    def fill(self, label, text):
        self.page.get_by_role("main").get_by_label(label).first.fill(text)

    def sees(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text, timeout=20_000)

    def jobs_run(self):
        """What each team's mailbox and Slack channel got from one round of the jobs."""
        self.smtp.messages.clear()
        self.slack.posts.clear()
        assert sweep.run() == []
        deliveries.deliver()
        teams = [team.lower() for team in TEAMS]
        mail = {team: "".join(map(text_of, self.smtp.to(f"{team}@example.com"))) for team in teams}
        return mail, {team: "".join(post.text for post in self.slack.to(team)) for team in teams}

    def create_account(self, name):
        self.fill("Your name", name.title())
        self.fill("Password", PASSWORD)
        self.press("Create my account")
        self.page.get_by_label("Account menu").wait_for()

    def the_first_user_makes_teams_and_invites_people(self):
        self.page.goto(people.setup_link())
        self.fill("Email", "admin@example.com")
        self.create_account("admin")
        for team, members in TEAMS.items():
            self.page.goto("/teams/")
            self.press("New team", "link")
            self.fill("Name", team)
            self.press("Create the team")
            for name in members:
                self.invite(team, name)
        for name in (name for members in TEAMS.values() for name in members):
            self.page.context.clear_cookies()
            self.page.goto(re.search(r"http\S+", text_of(self.smtp.to(f"{name}@example.com")[0])).group())
            self.create_account(name)

    def invite(self, team, name):
        self.page.goto(f"/teams/{team.lower()}/")
        self.page.get_by_text("Add someone", exact=True).click()
        self.page.locator("#members").get_by_label("Email address").fill(f"{name}@example.com")
        self.press("Add or invite")
        self.sees("The invitation is emailed")

    def the_owner_registers_a_contract(self):
        self.be("owner", "/contracts/")
        self.press("Bring your first schema", "link")
        self.fill("Paste a schema", ORDERS)
        self.press("Preview")
        self.sees("1 table, 4 fields")
        self.page.get_by_role("radio", name="browser").check()
        self.press("Register contract")
        self.sees("Registered orders 1.0.0")

    def consumers_subscribe(self):
        for slug, (member, cadence, _) in CONSUMERS.items():
            self.be(member, "/consumers/new/?next=/contracts/orders/")
            self.fill("Name", slug)
            self.page.get_by_label("How often it runs").select_option(label=cadence)
            self.press("Register the consumer")
            self.page.get_by_label("Subscribe to orders.user_id").check()
            if (choice := self.page.locator("#subscribe select")).count():
                choice.first.select_option(slug)
            self.press("Subscribe to everything" if slug == "tax-report" else "Subscribe to ticked")
            self.page.get_by_role("status").get_by_text(slug).wait_for()

    def teams_add_channels_and_test_them(self):
        for team, (member, *_) in ((name.lower(), members) for name, members in TEAMS.items()):
            self.be(member, f"/teams/{team}/")
            channels = self.page.locator("#channels")
            for number, (kind, target) in enumerate(
                {"email": f"{team}@example.com", "slack": self.slack.url(team)}.items()
            ):
                channels.get_by_label("Kind").select_option(kind)
                channels.get_by_label("Address, URL or key").fill(target)
                self.press("Add channel")
                with self.page.expect_navigation():
                    channels.get_by_role("button", name="Send test").nth(number).click()
            assert (len(self.smtp.to(f"{team}@example.com")), len(self.slack.to(team))) == (1, 1)

    def the_owner_proposes_a_rename(self):
        self.be("owner", "/contracts/orders/")
        self.press("Propose a change", "link")
        self.press("Rename orders.user_id")
        self.fill("New name", "account_id")
        self.page.keyboard.press("Enter")
        for words in ("reaking", "2.0.0", "hurts 4 of 4 consumers", "finance-dashboard"):
            expect(self.page.locator("#verdict")).to_contain_text(words, timeout=20_000)
        self.press("Send for review")
        expect(self.page.get_by_role("button", name="Publish 2.0.0")).to_be_disabled(timeout=20_000)
        self.proposal = self.page.url

    def consumers_answer_and_a_teammate_approves(self):
        self.be("scientist", self.proposal)
        self.press("Acknowledge")
        self.sees("acknowledged")
        self.be("analyst", self.proposal)
        self.page.locator("#vote-finance-dashboard").fill("Not during the year-end close.")
        self.page.locator("form:has(#vote-finance-dashboard)").get_by_role("button", name="Object").click()
        self.sees("objected")
        assert "year-end close" in self.jobs_run()[0]["checkout"]
        self.be("owner", self.proposal)
        self.fill("Your answer to finance-dashboard", "Both fields stay until March.")
        self.press("Send answer")
        self.page.locator(".comment.answer").wait_for()
        assert "until March" in self.jobs_run()[0]["finance"]
        self.be("teammate", self.proposal)
        self.press("Approve")
        self.sees("The replacement shipped in 1.1.0")
        self.deprecation = Deprecation.objects.get().get_absolute_url()

    def everyone_hears_the_announcement(self):
        for got in self.jobs_run():
            for slug, (member, *_) in CONSUMERS.items():
                text = got["finance" if member == "analyst" else "risk"]
                assert slug in text and "account_id" in text and "5 Mar 2027" in text

    def make_a_token(self):
        self.be("owner", "/account/tokens/")
        self.fill("Name", "Usage")
        self.page.get_by_role("main").locator("input[value=write]").check()
        self.page.get_by_role("main").locator("button.primary").click()
        self.token = self.page.locator(".copy input").first.input_value()

    def logs_arrive(self, days, **reads):
        """`reads` gives how many days ago each reader last read the field."""
        now = self.clock.now
        field = {"contract": "orders", "field": "user_id", "count": 1204}
        body = {
            "source": "warehouse",
            "batch": now.isoformat(),
            "covers": {"contracts": ["orders"], "from": ago(days=days).isoformat(), "to": now.isoformat()},
            "reads": [
                {**field, "reader": reader.replace("_", "-"), "at": ago(days=back).isoformat()}
                for reader, back in reads.items()
            ],
        }
        answer = self.page.request.post("/api/v1/usage/", data=body, headers={"Authorization": f"Bearer {self.token}"})
        assert answer.ok, answer.text()

    def says_it_migrated(self, slug):
        self.be(CONSUMERS[slug][0], f"{self.deprecation}consumers/{slug}/")
        self.press("Mark as migrated")
        self.sees("has said that it is done")

    def the_usage_table_shows_who_still_reads(self):
        self.clock.advance(days=29)
        self.logs_arrive(29, finance_dashboard=1, fraud_model=3, chargeback_alerts=20)
        self.says_it_migrated("fraud-model")
        expected = {slug: status for slug, (*_, status) in CONSUMERS.items()}
        for address in (self.deprecation, "/usage/"):
            self.be("owner", address)
            for slug, status in expected.items():
                expect(self.page.get_by_role("row", name=slug)).to_contain_text(status.title())
            with self.page.expect_download() as download:
                self.press("CSV", "link")
            rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
            assert {row["consumer"]: row["status"] for row in rows} == expected
        self.jobs_run()
        assert told("escalation") == []

    def the_active_and_the_unknown_are_escalated_once(self):
        self.clock.advance(days=2)
        self.logs_arrive(2, finance_dashboard=0)
        for got in self.jobs_run():
            assert "finance-dashboard" in got["finance"] and "tax-report" in got["finance"]
            assert "finance-dashboard" in got["checkout"]
            assert got["risk"] == ""
        assert sorted(told("escalation")) == ["finance-dashboard", "tax-report"]
        self.jobs_run()
        assert (self.smtp.messages, self.slack.posts) == ([], [])

    def the_final_and_sunset_notices_follow(self):
        self.clock.advance(days=24)
        self.logs_arrive(24, finance_dashboard=0)
        for got in self.jobs_run():
            assert "finance-dashboard" in got["finance"] and got["risk"] == ""
        assert sorted(told("final")) == ["finance-dashboard", "tax-report"]
        self.clock.advance(days=6)
        self.logs_arrive(6, finance_dashboard=0)
        for got in self.jobs_run():
            assert "finance-dashboard" in got["checkout"] and got["finance"] == ""
        assert told("sunset") == [None]

    def removal_is_refused_until_the_policy_is_met(self):
        self.be("owner", self.deprecation)
        self.press("Remove field", "link")
        for words in ("cannot go yet", "finance-dashboard", "tax-report"):
            self.sees(words)
        self.press("Open its proposal", "link")
        expect(self.page.get_by_role("button", name="Publish 2.0.0")).to_be_disabled()
        self.clock.advance(hours=1)
        self.says_it_migrated("finance-dashboard")
        self.says_it_migrated("tax-report")
        self.be("owner", self.proposal)
        self.press("Publish 2.0.0")
        self.sees("Published")
        assert [field.name for field in Contract.objects.get().latest.parsed.tables[0].fields] == [
            *("id", "total", "note", "account_id")
        ]

    def the_history_shows_who_did_what(self):
        self.page.goto("/contracts/orders/")
        self.press("Activity", "link")
        for line in ("Owner registered orders", "Analyst objected", "Teammate approved", "Owner published"):
            self.sees(line)


def test_a_rename_goes_from_an_empty_installation_to_the_fields_removal(
    page, sign_in, clock, smtp, slack, settings, live_server
):
    settings.FOREWARN_URL = live_server.url
    story = Story(page, sign_in, clock, smtp, slack)
    story.the_first_user_makes_teams_and_invites_people()
    story.the_owner_registers_a_contract()
    story.consumers_subscribe()
    story.teams_add_channels_and_test_them()
    story.the_owner_proposes_a_rename()
    story.consumers_answer_and_a_teammate_approves()
    story.everyone_hears_the_announcement()
    story.make_a_token()
    story.the_usage_table_shows_who_still_reads()
    story.the_active_and_the_unknown_are_escalated_once()
    story.the_final_and_sunset_notices_follow()
    story.removal_is_refused_until_the_policy_is_met()
    story.the_history_shows_who_did_what()


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="The public contracts are not beside the repository.")
def test_a_public_contract_goes_through_the_story(owner, teammate, analyst, clock, smtp):
    contract = register(owner, (PUBLIC / "datacontract__datacontract-cli__orders-orders.odcs.yaml").read_text())
    table = contract.latest.parsed.tables[0]
    old = next(field for field in table.fields if not field.primary_key)
    path = ".".join(old.path)
    add_consumer(analyst, "reader", contract, [path])
    add_consumer(analyst, "leaver", contract, [path])
    renamed = documents.read(editing.rename_field(contract.latest.document, old.path, "renamed"))
    proposal = proposals.create(contract, actor=owner, document=renamed, submit=True)
    reviews.approve(proposal, actor=teammate)
    deliveries.deliver()
    assert sorted(told("announcement")) == ["leaver", "reader"]

    clock.move_to(Deprecation.objects.get().escalate_at + timedelta(minutes=1))
    cover(contract)
    seen_once(contract, "leaver", path)
    read(contract, "reader", path)
    sweep.run()
    deliveries.deliver()
    assert told("escalation") == ["reader"]
    assert path in text_of(smtp.to(analyst.email)[-1])
    with pytest.raises(Refused):
        rollout.publish(proposal, actor=owner)

    clock.advance(days=31)
    cover(contract)
    published = rollout.publish(proposal, actor=owner).parsed
    assert published.find(old.path) is None and published.find((table.name, "renamed"))
    assert Deprecation.objects.get().state == "completed"
