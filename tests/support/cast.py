"""The fixed cast: an owner and a teammate in Checkout, an analyst in Finance, an outsider, an administrator."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.contrib.auth.hashers import make_password
from django.utils import timezone

from governance.models import Membership, Team, User

START = datetime(2027, 1, 4, 9, 0, tzinfo=UTC)
PASSWORD = "correct horse battery"


def person(name, team=None, **fields):
    user = User.objects.create(
        email=f"{name}@example.com", name=name.title(), password=make_password(PASSWORD), **fields
    )
    if team:
        Membership.objects.create(team=team, user=user)
    return user


class Clock:
    def __init__(self, traveller):
        self._traveller = traveller

    @property
    def now(self):
        return timezone.now()

    @property
    def today(self):
        return timezone.localdate()

    def advance(self, **delta):
        self._traveller.shift(timedelta(**delta))

    def move_to(self, moment):
        self._traveller.move_to(moment)


@pytest.fixture
def clock():
    with time_machine.travel(START, tick=False) as traveller:
        yield Clock(traveller)


@pytest.fixture
def checkout(db):
    return Team.objects.create(slug="checkout", name="Checkout")


@pytest.fixture
def finance(db):
    return Team.objects.create(slug="finance", name="Finance")


@pytest.fixture
def owner(checkout):
    return person("owner", checkout)


@pytest.fixture
def teammate(checkout):
    return person("teammate", checkout)


@pytest.fixture
def analyst(finance):
    return person("analyst", finance)


@pytest.fixture
def outsider(db):
    return person("outsider", Team.objects.create(slug="elsewhere", name="Elsewhere"))


@pytest.fixture
def admin(db):
    return person("admin", is_admin=True)
