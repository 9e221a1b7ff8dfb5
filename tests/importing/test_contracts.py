from base64 import b64encode

from django.core.files.uploadedfile import SimpleUploadedFile

from governance.engine.formats import uploaded
from governance.models import BulkImport, Contract, Event, Version
from governance.services import sweep
from governance.services.importing import contracts
from tests.importing.files import contract, zipped
from tests.support.api import api_client
from tests.support.orders import ORDERS

MIXED = {
    "a.yaml": contract("alpha"),
    "b.sql": "CREATE TABLE beta (id int NOT NULL);",
    "c.avsc": '{"type": "record", "name": "gamma", "fields": [{"name": "id", "type": "long"}]}',
    "d.yaml": "kind: DataContract\nid: [oops\n",
    "notes.md": "# Notes",
}


def run(files, actor, **choices):
    gathered = uploaded.gather((name, text.encode()) for name, text in files.items())
    return contracts.run(gathered, actor=actor, **{"team": actor.teams.first(), **choices})


def results(report):
    return [row.result for row in report.rows]


def test_the_good_files_of_any_format_are_registered_and_a_bad_one_is_located(owner):
    report = run(MIXED, owner)
    assert results(report) == ["new", "new", "new", "error", "skipped"]
    assert (report.rows[3].file, bool(report.rows[3].line)) == ("d.yaml", True)
    assert list(Contract.objects.values_list("slug", flat=True)) == ["alpha", "beta", "gamma"]


def test_a_dry_run_changes_nothing_and_foretells_the_import(owner):
    files = {**MIXED, "e.yaml": contract("import"), "f.yaml": contract("late").replace("1.0.0", "soon")}
    preview = run(files, owner, dry_run=True)
    assert not Event.objects.exists()
    assert preview == run(files, owner)


def test_importing_again_changes_nothing(owner):
    run(MIXED, owner)
    events = Event.objects.count()
    assert results(run(MIXED, owner))[:3] == ["unchanged"] * 3
    assert Event.objects.count() == events


def test_an_existing_contract_is_never_overwritten(owner, orders):
    changed = ORDERS.replace("note", "remark")
    report = run({"a.yaml": changed, "b.yaml": changed.replace("1.0.0", "2.0.0")}, owner)
    assert results(report) == ["error", "error"]
    assert Version.objects.get().document == ORDERS


def test_of_two_files_for_one_contract_the_second_names_the_first(owner):
    report = run({"a.yaml": ORDERS, "b.yaml": ORDERS, "c.yaml": ORDERS.replace("note", "remark")}, owner, dry_run=True)
    assert results(report) == ["new", "unchanged", "error"]
    assert "a.yaml" in report.rows[2].message


def test_a_document_chooses_its_team_and_owner_where_they_are_known(admin, owner, analyst, checkout):
    team = "team: {name: %s, members: [{username: %s, role: owner}]}\n"
    files = {
        "a.yaml": contract("a", team % ("FINANCE", "Analyst@example.com")),
        "b.yaml": contract("b", team % ("Gone", "gone@example.com")),
        "c.yaml": contract("c", team % ("finance", owner.email)),
    }
    report = run(files, admin, team=checkout, owner=owner, managed_in="browser")
    assert list(Contract.objects.values_list("team__slug", "owner__name", "managed_in")) == [
        ("finance", "Analyst", "browser"),
        ("checkout", "Owner", "browser"),
        ("finance", "Admin", "browser"),
    ]
    assert "no team 'Gone'" in report.rows[1].warnings[0]


def test_permissions_hold_for_each_file(owner, finance):
    files = {"a.yaml": contract("a"), "b.yaml": contract("b", "team: {name: Finance}\n")}
    for dry_run in (True, False):
        report = run(files, owner, dry_run=dry_run)
        assert results(report) == ["new", "error"]
        assert "Only members of Finance" in report.rows[1].message


def test_the_api_takes_text_and_zips_with_a_dry_run(owner):
    archive = b64encode(zipped({"in/b.yaml": contract("b")})).decode()
    body = {"team": "checkout", "files": [{"name": "a.yaml", "text": ORDERS}, {"name": "x.zip", "base64": archive}]}
    api, url = api_client(owner, ["publish"]), "/api/v1/contracts/import/"
    assert api.post(url, {**body, "dry_run": True}).json()["counts"]["new"] == 2
    assert not Contract.objects.exists()
    assert [row["file"] for row in api.post(url, body).json()["results"]] == ["a.yaml", "in/b.yaml"]
    assert Contract.objects.count() == 2
    assert api.post(url, {"files": [{"name": "a", "base64": "!"}]}).status_code == 400
    assert api_client(owner, ["read"]).post(url, body).status_code == 403


def upload(client, **data):
    return client.post(
        "/contracts/import/", {"files": SimpleUploadedFile("a.yaml", ORDERS.encode()), "managed_in": "git", **data}
    )


def test_a_preview_can_be_given_other_defaults_and_confirmed_without_the_files(client, owner, checkout):
    client.force_login(owner)
    preview = upload(client).url
    assert "Choose a default team" in client.get(preview).text
    client.post(preview, {"choose": "", "team": checkout.pk, "managed_in": "git"})
    assert not Contract.objects.exists()
    for _ in range(2):
        assert "Imported 1 contract." in client.post(preview, {"confirm": ""}, follow=True).text
    assert BulkImport.objects.get().content is None
    assert "a.yaml,,new,orders" in client.get(f"{preview}results.csv").text


def test_an_upload_is_private_and_is_dropped_after_a_day(client, owner, teammate, checkout, clock):
    client.force_login(owner)
    preview = upload(client, team=checkout.pk).url
    client.force_login(teammate)
    assert client.post(preview, {"confirm": ""}).status_code == 404
    clock.advance(days=1)
    assert sweep.run() == []
    assert not BulkImport.objects.exists()


def test_a_form_with_no_file_says_so(client, owner):
    client.force_login(owner)
    answer = client.post("/contracts/import/", {"managed_in": "git"})
    assert (answer.status_code, "Choose a folder" in answer.text) == (400, True)
