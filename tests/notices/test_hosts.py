"""The guard judges text. Only URLs of this test's own stand-ins are ever handed to a sender."""

import pytest

from governance.notices.failures import Permanent
from governance.notices.hosts import require_allowed
from governance.services.errors import Invalid
from governance.services.messaging.deliveries import deliver
from tests.support.slack import Slack


@pytest.fixture(autouse=True)
def listed(settings):
    settings.FOREWARN_WEBHOOK_HOSTS = ["Hooks.Example.com", "one.example.com:8443", "127.0.0.1", "::1"]


@pytest.mark.parametrize(
    "url",
    [
        "https://hooks.slack.com/services/T/B/x",
        "https://HOOKS.example.com:9000/in?a=b@c",
        "https://one.example.com:8443/",
        "http://127.0.0.1:5000/in",
        "http://[::1]:5000/in",
    ],
)
def test_a_listed_host_is_allowed(url):
    assert require_allowed(url).host


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://other.example.com/", "FOREWARN_WEBHOOK_HOSTS"),
        ("https://hooks.slack.com.example.org/", "FOREWARN_WEBHOOK_HOSTS"),
        ("https://sub.hooks.example.com/", "FOREWARN_WEBHOOK_HOSTS"),
        ("https://hooks.slack.com:8443/", "FOREWARN_WEBHOOK_HOSTS"),
        ("https://one.example.com/", "FOREWARN_WEBHOOK_HOSTS"),
        ("http://localhost/", "FOREWARN_WEBHOOK_HOSTS"),
        ("http://hooks.example.com/", "Use https"),
        ("https://hooks.slack.com@example.org/", "whole URL"),
        ("https://example.org\\@hooks.slack.com/", "whole URL"),
        ("https://hooks.slack.com/a\nb", "whole URL"),
        ("https://hooks.slack.com:99999/", "whole URL"),
        ("ftp://hooks.slack.com/", "whole URL"),
        ("hooks.slack.com/services/x", "whole URL"),
    ],
)
def test_anything_else_is_refused_with_the_cause(url, cause):
    with pytest.raises(Permanent, match=cause):
        require_allowed(url)


def test_a_channel_on_an_unlisted_port_cannot_be_added(slack, add_channel):
    with Slack() as other, pytest.raises(Invalid, match="FOREWARN_WEBHOOK_HOSTS"):
        add_channel("slack", other.url())


def test_a_host_that_was_taken_off_the_list_is_no_longer_called(slack, add_channel, tell, settings):
    add_channel("slack", slack.url())
    settings.FOREWARN_WEBHOOK_HOSTS = []
    notice = tell()
    deliver()
    assert (notice.deliveries.get().state, slack.attempts) == ("failed", [])


def test_a_redirect_is_not_followed(slack, add_channel, tell):
    add_channel("webhook", slack.url())
    slack.answer("team", 307, headers={"Location": slack.url("moved")})
    notice = tell()
    deliver()
    assert (notice.deliveries.get().state, slack.to("moved")) == ("failed", [])
