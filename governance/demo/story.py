"""What the company's people did before the visitor came. Each act is a call that a page or a CI job would make."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from governance.demo import catalogs, clock, company, helpdesk, lineage, streams
from governance.demo.company import consumer, contact_of, contract, person
from governance.demo.days import Happening, sweep_now
from governance.engine import editing
from governance.models import Deprecation, Proposal
from governance.services import documents
from governance.services.connections import syncs
from governance.services.consumers import replies
from governance.services.deprecations import accepting, assessments, lifecycle
from governance.services.messaging import inbox
from governance.services.publishing import from_ci, proposals, reviews, rollout
from governance.services.reports import scorecard

FOUNDED = -76
ACCOUNT_GUIDE = """\
`account_id` names the same buyer, and stays the same when two logins are merged. It is filled for every order \
since 2019.

```sql
-- before
JOIN crm.logins l ON l.user_id = o.user_id
-- after
JOIN crm.customers c ON c.account_id = o.account_id
```

Expect about 3% fewer distinct buyers, since merged logins now count once.
"""
WHY = {
    "bin_code": "The old depot has closed, and its shelf numbers mean nothing now.",
    "department": "A product can sit in several places on the site, and the printed catalogue is gone.",
    "vat_band": "One letter cannot express the rates of our newer markets.",
    "is_trial": "It is wrong for trials that were extended. The plan says the same, and is right.",
    "carrier_name": "There are 41 spellings of our six carriers.",
    "card_last4": "We should not keep card digits that we do not need.",
    "coupon": "A basket can now have several discounts.",
    "phone": "A fifth of these numbers cannot be dialled. The verified number replaces them.",
}
GUIDES = {
    "department": "The first part of `category_path` is the old department.",
    "vat_band": "`tax_rate` is the rate itself, so drop the join that looked it up. Past invoices have it too.",
    "is_trial": "Filter on `plan = 'trial'`. Expect a few more trials than before.",
    "carrier_name": "Group by `carrier_id`, and drop any list of spellings. It is filled for all past parcels.",
    "card_last4": "To tell whether two payments used one card, compare `card_fingerprint`.",
    "coupon": "The old value is the first of `discount_codes`.",
    "phone": "`phone_e164` needs no cleaning. It is empty where the number could not be verified.",
}


def _deprecate(slug: str, field: str, replacement: str = "") -> None:
    chosen, guide = contract(slug), GUIDES.get(field, "")
    lifecycle.deprecate(
        chosen, actor=chosen.owner, field=field, replacement=replacement.split(), reason=WHY[field], guide=guide
    )


def _deprecation(subject: str) -> Deprecation:
    return next(each for each in Deprecation.objects.all() if each.subject.endswith(subject))


def _reply(slug: str, subject: str, kind: str, text: str = "", days: int = 0) -> None:
    deprecation = _deprecation(subject)
    until = deprecation.sunset + timedelta(days=days) if days else None
    replies.reply(deprecation, actor=contact_of(slug), consumer=consumer(slug), kind=kind, text=text, until=until)


def _decline(subject: str, reason: str) -> None:
    deprecation = _deprecation(subject)
    replies.decline(deprecation.replies.latest("id"), reason=reason, actor=deprecation.contract.owner)


def _propose(slug: str, author: str, edit: Callable[[str], str], **details: Any) -> None:
    chosen = contract(slug)
    document = documents.read(edit(_text(slug)))
    proposals.create(chosen, actor=person(author), document=document, submit=True, **details)


def _text(slug: str) -> str:
    return contract(slug).tracks.latest("major").current.document


def _proposal(slug: str) -> Proposal:
    return contract(slug).proposals.latest("id")


def _vote(slug: str, voter: str, kind: str, text: str = "") -> None:
    reviews.vote(_proposal(slug), actor=contact_of(voter), consumer=consumer(voter), kind=kind, text=text)


def _remove(field: str, reviewer: str) -> None:
    deprecation = _deprecation(field)
    proposal = proposals.propose_removal(deprecation, actor=deprecation.contract.owner)
    if proposal.state == Proposal.State.DRAFT:
        proposals.submit(proposal, actor=deprecation.contract.owner)
    if proposal.state != Proposal.State.APPROVED:
        reviews.approve(proposal, actor=person(reviewer))
    rollout.publish(proposal, actor=deprecation.contract.owner)


def _override_for_board_pack() -> None:
    reason = "board-pack is the last reader. Elena agreed by phone to fix it before the next meeting."
    lifecycle.override(_deprecation("is_trial"), actor=person("priya"), reason=reason)


def _accept_the_gap() -> None:
    deprecation = _deprecation("page-views v1")
    reason = "The log collector was down while we moved it. No monthly job runs in those days."
    for doubt in assessments.assess(deprecation).open_doubts:
        if doubt.gaps:
            accepting.accept(deprecation, actor=deprecation.contract.owner, doubt_id=doubt.id, reason=reason)


def _blocked_in_ci(slug: str, field: str, version: str) -> None:
    chosen = contract(slug)
    text = editing.set_version(editing.remove_field(_text(slug), (slug.replace("-", "_"), field)), version)
    document = documents.read(text)
    reasons = [reason.message for reason in from_ci.check(document)[1].reasons]
    scorecard.note_blocked(chosen, document, reasons, actor=chosen.owner)


def _propose_accounts() -> None:
    _propose(
        "orders",
        "maya",
        lambda text: editing.describe_field(
            editing.rename_field(text, ("orders", "user_id"), "account_id"),
            ("orders", "account_id"),
            description="The account that placed the order.",
            required=True,
            classification="confidential",
        ),
        title="Rename user_id to account_id",
        rationale="One buyer can have several logins, so counting by user_id overstates our customers.",
        guide=ACCOUNT_GUIDE,
    )


def _propose_timestamps() -> None:
    def edit(text: str) -> str:
        path = ("page_views", "viewed_at")
        text = editing.retype_field(text, path, logical_type="timestamp", physical_type="timestamptz")
        text = editing.describe_field(text, path, description="When it was shown.", required=True, classification="")
        return editing.relocate_table(text, "page_views", "page_views_v2")

    why = "Every query divides by 1,000 first, and some forget to."
    guide = "Read `events.page_views_v2`, and drop `to_timestamp(viewed_at / 1000)`. All history is there."
    details = {"title": "Make viewed_at a timestamp", "rationale": why, "guide": guide, "notice_days": 90}
    _propose("page-views", "priya", edit, rollout=Proposal.Rollout.SIDE_BY_SIDE, **details)


def _ship_timestamps() -> None:
    reviews.approve(_proposal("page-views"), actor=person("felix"), text="The backfill is done, and the counts match.")


def _propose_dropping_notes() -> None:
    edit = partial(editing.remove_field, path=("refunds", "agent_note"))
    why = "Agents paste names and addresses into it, and we cannot erase those when a customer asks."
    _propose("refunds", "maya", edit, title="Remove agent_note from refunds", rationale=why)


def _draft_a_rival_name() -> None:
    customers = contract("customers")
    document = documents.read(editing.rename_field(_text("customers"), ("customers", "phone"), "mobile"))
    proposals.create(customers, actor=customers.owner, document=document)


def _approve_accounts() -> None:
    reviews.approve(_proposal("orders"), actor=person("jonas"), text="Both columns are written from today.")


def _clear_inboxes() -> None:
    for handle in company.facts()["people"]:
        inbox.clear(actor=person(handle))


OBJECTION = "The notes are how we find faulty batches: they caught the leaking flasks. Could we get a fault code first?"
ACTS: list[tuple[int, float, Callable[[], object]]] = [
    (FOUNDED, 9.2, company.found),
    (-66, 9.4, partial(_deprecate, "inventory", "bin_code")),
    (-66, 10.7, partial(_deprecate, "products", "department", "category_path")),
    (-66, 11.3, partial(_deprecate, "invoices", "vat_band", "tax_rate")),
    (-66, 14.1, partial(_deprecate, "memberships", "is_trial", "plan")),
    (-56, 10.2, partial(_deprecate, "shipments", "carrier_name", "carrier_id")),
    (-52, 15.5, partial(_reply, "pick-lists", "bin_code", "migrated", "Pickers scan the shelf's label now.")),
    (-47, 11.8, partial(_reply, "range-planner", "department", "migrated")),
    (-45, 10.3, partial(_reply, "ledger-sync", "vat_band", "more_time", "We are in the year-end freeze.", days=30)),
    (-44, 9.5, partial(_decline, "vat_band", "The new tax rates start that week, and no letter can express them.")),
    (-42, 9.9, partial(_deprecate, "payments", "card_last4", "card_fingerprint")),
    (-33, 16.2, partial(_reply, "ledger-sync", "vat_band", "migrated", "Posting with tax_rate since Tuesday.")),
    (-29, 10.5, _propose_accounts),
    (-28, 9.6, partial(_vote, "orders", "fraud-model", "acknowledge", "Good. Merged logins confuse the model too.")),
    (-28, 13.4, partial(_vote, "orders", "revenue-dashboard", "acknowledge")),
    (-27, 9.1, _approve_accounts),
    (-23, 14.8, partial(_reply, "freight-costs", "carrier_name", "migrated")),
    (-21, 11.0, _propose_timestamps),
    (-20, 15.3, _ship_timestamps),
    (-19, 10.4, partial(_reply, "fraud-model", "user_id", "migrated", "Retrained on account_id. No loss in recall.")),
    (-18, 16.6, partial(_blocked_in_ci, "risk-scores", "model_version", "1.2.0")),
    (-15, 12.2, partial(_reply, "fraud-model", "card_last4", "migrated")),
    (streams.CONNECTED, 9.0, streams.connect),
    *((day, 9.0, syncs.run_due) for day in range(streams.CONNECTED + 1, 0)),
    (-9, 11.4, partial(_deprecate, "baskets", "coupon", "discount_codes")),
    (-8, 14.6, partial(_reply, "stock-holds", "coupon", "not_needed", "We never look at it.")),
    (-7, 10.1, partial(_reply, "funnel-dashboard", "page-views v1", "migrated", "All charts are on v2.")),
    (-5, 4.5, sweep_now),  # which finds that the inventory did not load
    (-5, 9.7, partial(_remove, "bin_code", "tomas")),
    (-5, 11.6, partial(_blocked_in_ci, "invoices", "vat_band", "2.0.0")),
    (-4, 10.9, _override_for_board_pack),
    (-4, 11.2, partial(_remove, "is_trial", "felix")),
    (-4, 12.5, _accept_the_gap),
    (-4, 13.2, catalogs.send),
    (-4, 17.0, _clear_inboxes),
    (-3, 14.4, partial(_reply, "ledger-sync", "card_last4", "more_time", "The vendor's fix comes late.", days=14)),
    (-2, 9.3, lineage.check_in_ci),
    (-2, 11.5, _propose_dropping_notes),
    (-1, 9.8, partial(_vote, "refunds", "returns-report", "object", OBJECTION)),
    (-1, 15.1, partial(_deprecate, "customers", "phone", "phone_e164")),
    (-1, 16.4, _draft_a_rival_name),
    (-1, 16.8, catalogs.send_table_uses),
    (-1, 17.0, helpdesk.connect),
]


def happenings() -> list[Happening]:
    return [(clock.at(day, hour), act) for day, hour, act in ACTS]
