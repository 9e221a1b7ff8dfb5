"""The people whom a visitor can be, and the steps suggested to them."""

from dataclasses import dataclass

from governance.models import Deprecation, Proposal


@dataclass(frozen=True, slots=True)
class Role:
    label: str
    handle: str
    about: str


@dataclass(frozen=True, slots=True)
class Step:
    title: str
    text: str
    button: str
    role: str
    url: str = ""  # without one, the step moves the clock


ROLES = {
    "owner": Role("Owner", "maya", "Owns orders, in Checkout"),
    "reviewer": Role("Reviewer", "jonas", "Reviews Checkout's proposals"),
    "consumer": Role("Consumer", "noah", "Runs revenue-dashboard, in Finance"),
    "lead": Role("Platform lead", "alex", "Administers Forewarn"),
}


def steps() -> list[Step]:
    rename = Deprecation.objects.filter(field="orders.user_id").earliest("id").get_absolute_url()
    disputed = Proposal.objects.filter(contract__slug="refunds").earliest("id").get_absolute_url()
    mine, editor = f"{rename}consumers/revenue-dashboard/", "/contracts/payments/edit/"
    return [
        Step("See who still reads it", "user_id is becoming account_id.", "Open the deprecation", "owner", rename),
        Step("Reach the 50% mark", "Read the escalation that goes out.", "Move the clock", "owner"),
        Step("Answer as a consumer", "Mark it migrated, or ask for time.", "Be the consumer", "consumer", mine),
        Step("Weigh an objection", "A proposal waits for its review.", "Be the reviewer", "reviewer", disputed),
        Step("Break something", "Rename a field, and see who it hurts.", "Open the editor", "owner", editor),
    ]
