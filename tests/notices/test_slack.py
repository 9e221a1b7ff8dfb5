import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from governance.models import Delivery
from governance.notices import slack_blocks
from governance.notices.kinds import Kind
from governance.notices.letter import Entry, Letter
from governance.notices.message import Message
from governance.services.messaging import deliveries
from governance.services.messaging.deliveries import deliver
from tests.support.slack import within_limits


@pytest.fixture
def channel(slack, add_channel):
    return add_channel("slack", slack.url())


@pytest.fixture
def bot(slack, settings):
    settings.FOREWARN_SLACK_BOT_TOKEN = "xoxb-test"
    slack.users["contact@example.com"] = "U123"


def test_peoples_text_cannot_ping_or_link(slack, channel, tell):
    tell(subject="<!channel> & co", detail="@channel <https://example.com|click>")
    deliver()
    [post] = slack.posts
    assert "<!channel>" not in post.body.decode()
    assert "&lt;https://example.com|click&gt;" in post.text
    assert all(block["text"]["verbatim"] for block in post.json["blocks"])


def test_a_guides_block_of_code_is_marked_line_by_line(slack, channel, tell):
    tell(detail="Join so:\n\n```sql\nSELECT id\nFROM t\n```\nDone.")
    deliver()
    assert "> Join so:\n> \n> `SELECT id`\n> `FROM t`\n> Done." in slack.posts[0].text


def test_a_hundred_notices_are_one_message(slack, channel, tell):
    for _ in range(100):
        tell()
    deliver()
    [post] = slack.posts
    assert all(f"reads orders.field_{number}," in post.text for number in range(1, 101))


def test_what_one_message_cannot_hold_follows_whole_in_another_a_second_later(slack, channel, tell):
    guides = [f"Guide {number}: " + "word " * 100 + "end." for number in range(60)]
    for guide in guides:
        tell(detail=guide)
    deliver()
    first, second = slack.posts
    assert all(guide in first.text + second.text for guide in guides)
    assert second.at - first.at >= 0.99


def test_retry_after_is_respected(slack, channel, tell, clock):
    slack.answer("team", 429, headers={"Retry-After": 120})
    tell()
    deliver()
    clock.advance(seconds=119)
    assert deliver() == 0
    clock.advance(seconds=1)
    assert deliver() == 1


def test_refused_blocks_are_sent_again_as_text(slack, channel, tell):
    slack.answer("team", 400, "invalid_blocks")
    notice = tell()
    deliver()
    assert notice.message["lead"] in slack.posts[0].json["text"]


@pytest.mark.parametrize("answer", ["<html>Sign in</html>", '{"ok": false, "error": "not_authed"}'])
def test_a_200_from_something_else_is_no_delivery(slack, channel, tell, answer):
    slack.answer("team", 200, answer)
    notice = tell()
    deliver()
    assert notice.deliveries.get().state == "failed"


@pytest.mark.parametrize(("kind", "direct"), [(Kind.ESCALATION, 1), (Kind.FINAL, 1), (Kind.ANNOUNCEMENT, 0)])
def test_the_bot_takes_escalations_to_the_named_contact(slack, bot, tell, kind, direct):
    tell(kind, people=["contact@example.com"])
    deliver()
    sent = [(post.json["channel"], post.headers["authorization"]) for post in slack.to("api/chat.postMessage")]
    assert sent == [("U123", "Bearer xoxb-test")] * direct


def test_a_contact_who_is_not_in_slack_is_neither_told_nor_an_alarm(bot, tell, owner):
    notice = tell(Kind.ESCALATION, people=["list@example.com"])
    deliver()
    notice.refresh_from_db()
    assert notice.sent_at is None
    assert not deliveries.in_trouble(owner).exists()


@pytest.mark.parametrize(("error", "state"), [("invalid_auth", "failed"), ("ratelimited", "pending")])
def test_the_web_api_can_refuse_with_a_200(slack, bot, tell, error, state):
    slack.answer("api/chat.postMessage", 200, json.dumps({"ok": False, "error": error}))
    tell(Kind.ESCALATION, people=["contact@example.com"])
    deliver()
    assert Delivery.objects.get(kind="slack_direct").state == state


def test_with_a_bot_a_channel_can_be_given_by_name(slack, bot, add_channel, tell):
    add_channel("slack", "#data-alerts")
    tell()
    deliver()
    assert [post.json["channel"] for post in slack.posts] == ["#data-alerts"]


texts = st.builds(lambda piece, times: piece * times, st.text("a &<>\n*é", max_size=8), st.integers(0, 1500))
messages = st.builds(
    Message, subject=texts, lead=texts, action=texts, detail=texts, items=st.lists(texts, max_size=4).map(tuple)
)


@examples(max_examples=60)
@given(st.lists(messages, min_size=1, max_size=8), st.integers(1, 40))
def test_any_bundle_that_fits_the_room_keeps_to_slacks_limits_and_links_every_notice(written, copies):
    now, entries, used = datetime(2027, 1, 1, tzinfo=UTC), [], 0
    blank = dict.fromkeys(["team", "consumer", "contract", "deprecation", "dedup_key", "kind"], "")
    for number, message in enumerate(written * copies):
        entry = Entry(id=number, message=message, created_at=now, url=f"https://example.com/{number}/", **blank)
        used += slack_blocks.size(entry)
        if used > slack_blocks.ROOM:
            break
        entries.append(entry)
    letter = Letter(id="x", entries=tuple(entries), recipient="", sealed="", team="", created_at=now)
    blocks = slack_blocks.payload(letter)["blocks"]
    text = "".join(block["text"]["text"] for block in blocks if "text" in block)
    assert within_limits(blocks)
    assert all(f"<{entry.url}|" in text for entry in entries)
    assert text.count("<") == len(entries)
