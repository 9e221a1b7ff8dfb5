import pytest
from django.db import transaction

from governance.models import Notice
from governance.notices.kinds import Kind
from governance.notices.message import Message
from governance.notices.outbox import notify

MESSAGE = Message(subject="orders.user_id goes away", lead="Your dashboard reads it.")


def test_a_key_is_told_once(finance):
    assert notify("one", Kind.ANNOUNCEMENT, MESSAGE, team=finance)
    assert notify("one", Kind.ANNOUNCEMENT, MESSAGE, team=finance) is None
    assert Notice.objects.count() == 1


def test_long_keys_that_differ_only_at_the_end_are_two_notices(finance):
    for end in "aba":
        notify("x" * 500 + end, Kind.ANNOUNCEMENT, MESSAGE, team=finance)
    assert Notice.objects.count() == 2


def test_a_notice_is_undone_with_its_cause(finance):
    with pytest.raises(RuntimeError), transaction.atomic():
        notify("one", Kind.ANNOUNCEMENT, MESSAGE, team=finance)
        raise RuntimeError
    assert not Notice.objects.exists()
