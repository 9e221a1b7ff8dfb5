import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.models import Proposal
from governance.services import documents
from governance.services.deprecations import lifecycle
from governance.services.publishing import from_ci
from tests.support.forms import inputs, resubmit, words
from tests.support.orders import ORDERS, read, register


@pytest.fixture
def editor(client, owner, orders):
    client.force_login(owner)
    return client.get("/contracts/orders/edit/")


def edited(page, button, **values):
    return resubmit(resubmit(page, do=button), do="apply", **{f"edit-{name}": each for name, each in values.items()})


def typed(page, text):
    return resubmit(resubmit(page, do="mode:yaml"), do="preview", document=text)


def publish_meanwhile(orders, text):
    from_ci.publish(orders, actor=orders.owner, document=documents.read(text.replace("1.0.0", "1.1.0")))


def names(parsed):
    return [field.name for field in parsed.walk()]


def test_a_rename_is_graded_with_everyone_it_hurts(editor, orders, dashboard):
    read(orders, "etl_legacy")
    page = edited(editor, "rename:orders.user_id", name="account_id")
    assert all(each in words(page) for each in ("2 of 2 consumers", "etl_legacy", "finance-dashboard", "2.0.0"))
    resubmit(page, do="propose", notice_days="90", guide="Use the new one.")
    proposal = Proposal.objects.get()
    assert (proposal.state, proposal.notice_days, proposal.guide) == ("in_review", 90, "Use the new one.")
    assert proposal.replacements == {"orders.user_id": ["orders.account_id"]}
    assert "# The buyer." in proposal.document


def test_a_safe_change_with_a_nested_field_is_published_at_once(editor):
    page = edited(editor, "add:orders", name="address", logical_type="object")
    page = edited(page, "add:orders.address", name="city")
    assert resubmit(page, do="publish").url == "/contracts/orders/versions/1.1.0/"
    assert Proposal.objects.get().published_as.parsed.find(("orders", "address", "city"))


def test_publishing_a_break_at_once_is_refused_and_saves_nothing(editor):
    page = resubmit(resubmit(editor, do="remove:orders.note"), do="publish", title="Tidy")
    assert "must approve" in words(page)
    assert inputs(page)["title"] == ["Tidy"]
    assert not Proposal.objects.exists()


def test_deprecating_in_the_editor_starts_the_notice_on_publishing(editor, orders):
    resubmit(edited(editor, "deprecate:orders.note", replaced_by="total"), do="publish")
    assert orders.deprecations.get().replacements == ["orders.total"]


def test_another_kind_drops_the_old_database_type(editor):
    resubmit(edited(editor, "retype:orders.total", logical_type="string"), do="draft")
    total = Proposal.objects.get().parsed.find(("orders", "total"))
    assert (total.logical_type, total.physical_type) == ("string", "")


def test_a_refused_edit_stays_open_and_blocks_saving(editor):
    page = edited(editor, "rename:orders.note", name="total")
    assert "already exists" in words(page)
    page = resubmit(page, do="propose")
    assert "still being edited" in words(page)
    assert inputs(page)["edit-name"] == ["total"]


def test_undo_brings_a_removed_field_back(editor):
    assert "No changes yet" in words(resubmit(resubmit(editor, do="remove:orders.note"), do="undo"))


def test_a_likely_rename_is_confirmed_in_one_click(editor):
    page = typed(editor, ORDERS.replace("user_id", "account_id"))
    assert "Renamed to orders.account_id?" in words(page)
    assert "field-renamed" in words(resubmit(page, do="renamed:orders.user_id"))


def test_a_raised_change_outlasts_more_typing_and_a_syntax_error(editor):
    def meaning(text):
        return ORDERS.replace("physicalType: int", f"physicalType: int, description: {text}")

    page = typed(editor, meaning("Net"))
    page = resubmit(page, do="preview", raised=page.context["changes"][0]["key"])
    page = resubmit(page, do="propose", document=meaning("[Net"))
    assert "cannot be graded" in words(page)
    resubmit(page, do="propose", document=meaning("Net of tax"))
    assert Proposal.objects.get().grade == "breaking"


def test_a_split_names_its_replacements(editor):
    page = edited(edited(resubmit(editor, do="remove:orders.note"), "add:orders", name="a"), "add:orders", name="b")
    page = resubmit(page, do="propose", **{"replaces:orders.note": "a, c"})
    assert "has no field orders.c" in words(page)
    resubmit(page, do="propose", **{"replaces:orders.note": "a, b"})
    assert Proposal.objects.get().replacements == {"orders.note": ["orders.a", "orders.b"]}


def test_side_by_side_gives_the_new_table_its_name(editor):
    resubmit(resubmit(editor, do="remove:orders.note"), do="propose", rollout="side_by_side")
    proposal = Proposal.objects.get()
    assert (proposal.side_by_side, proposal.parsed.tables[0].stored_name) == (True, "orders_v2")


def test_an_uploaded_schema_replaces_the_tables_and_keeps_the_terms(client, owner):
    first = documents.read("CREATE TABLE t (a int);").text.replace("name: a", "name: a\n        description: Kept")
    register(owner, first.replace("id: t", "id: mine") + "slaProperties:\n  - {property: latency, value: 1, unit: h}\n")
    client.force_login(owner)
    upload = SimpleUploadedFile("t.sql", "CREATE TABLE t (a int, b text);".encode("utf-16"))
    resubmit(resubmit(client.get("/contracts/mine/edit/"), do="load", upload=upload), do="publish")
    parsed = Proposal.objects.get().published_as.parsed
    assert (names(parsed), parsed.find(("t", "a")).description, len(parsed.service_levels)) == (["a", "b"], "Kept", 1)


def test_a_version_published_meanwhile_is_never_undone(editor, orders):
    page = edited(editor, "add:orders", name="mine")
    publish_meanwhile(orders, ORDERS + "      - {name: theirs, logicalType: string}\n")
    page = resubmit(page, do="preview")
    assert "1.1.0 was published while you were editing" in words(page)
    resubmit(page, do="publish")
    assert {"mine", "theirs"} <= set(names(Proposal.objects.get().published_as.parsed))


def test_a_clash_with_a_newer_version_keeps_the_input(editor, orders):
    page = edited(editor, "add:orders", name="extra", logical_type="integer")
    publish_meanwhile(orders, ORDERS + "      - {name: extra, logicalType: string}\n")
    page = resubmit(page, do="propose")
    assert "clashes" in words(page)
    assert "extra" in inputs(page)["document"][0]
    assert not Proposal.objects.exists()


def test_a_conflicted_proposal_is_redone_from_the_current_version(editor, client, orders):
    page = edited(resubmit(editor, do="remove:orders.note"), "add:orders", name="extra", logical_type="integer")
    address = resubmit(page, do="draft").url
    publish_meanwhile(orders, ORDERS + "      - {name: extra, logicalType: string}\n")
    assert "A newer version clashes" in words(client.get(address))
    resubmit(edited(client.get(f"{address}edit/"), "add:orders", name="extra_count"), do="draft")
    proposal = Proposal.objects.get()
    assert (proposal.conflicts, names(proposal.parsed)[-2:]) == ([], ["extra", "extra_count"])


def test_editing_the_break_out_of_a_proposal_lowers_its_version(editor, client):
    address = resubmit(edited(editor, "rename:orders.note", name="remark"), do="propose").url
    page = edited(client.get(f"{address}edit/"), "rename:orders.remark", name="note")
    resubmit(edited(page, "add:orders", name="remark"), do="draft")
    assert Proposal.objects.get().parsed.version == "1.1.0"


def test_saving_over_someone_elses_edit_asks_first(editor, client):
    address = resubmit(resubmit(editor, do="remove:orders.note"), do="propose").url
    mine, theirs = client.get(f"{address}edit/"), client.get(f"{address}edit/")
    resubmit(resubmit(theirs, do="remove:orders.total"), do="draft")
    assert "has changed since you opened it" in words(resubmit(mine, do="draft"))
    assert "total" not in names(Proposal.objects.get().parsed)


@pytest.mark.parametrize("button", ["remove:", 'remove:a"', "rename:nope", "retype:orders", "retype:", "page:x", "?"])
def test_a_button_for_something_absent_changes_nothing(editor, button):
    assert "No changes yet" in words(resubmit(resubmit(editor, do=button), do="apply"))


def test_htmx_gets_the_verdict_alone(editor, client):
    data = inputs(editor) | {"do": "preview", "document": ORDERS.replace("note", "remark")}
    answer = client.post("/contracts/orders/edit/", data, headers={"HX-Request": "true"})
    assert answer.text.startswith('<section id="verdict"')
    assert "field-removed" in words(answer)


def test_removing_a_deprecated_field_asks_for_no_second_notice(editor, orders, owner):
    lifecycle.deprecate(orders, actor=owner, field="note")
    said = words(resubmit(editor, do="remove:orders.note"))
    assert "It is announced" in said
    assert "days of notice" not in said
