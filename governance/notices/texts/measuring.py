"""What an owner and the administrators are told when a table cannot be measured."""

from governance.models import MeasuredTable
from governance.notices.message import Message

_ACTIONS: dict[str, str] = {
    MeasuredTable.Problem.NOT_ALLOWED: "An administrator can allow it on the contract's Health tab.",
    MeasuredTable.Problem.NO_GRANT: "Give the connection's login the access. The next sync then measures it.",
    MeasuredTable.Problem.NOT_HELD: "It is measured again once a connection holds it. If none will, turn it off.",
}


def cannot_measure(row: MeasuredTable) -> Message:
    contract = row.track.contract
    return Message(
        subject=f"{contract.slug} cannot be measured",
        lead=f'The table {row.table} of {contract.slug} is not measured through "{row.connection}". {row.message}',
        action=_ACTIONS.get(row.problem, "Mend it, and choose Measure now."),
        items=(row.statement,) if row.statement else (),
        link=f"{contract.get_absolute_url()}health/",
        link_label="Open its health",
    )
