from base64 import b64encode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from governance.models import Contract
from tests.support.api import api_client

DDL = "CREATE TABLE stock (\n  左 int\n);"
LIST = "consumer,team\n売上,checkout\n"


@pytest.mark.parametrize(
    ("address", "field", "name", "text"),
    [
        ("/contracts/new/", "upload", "stock.sql", DDL),
        ("/contracts/import/", "files", "stock.sql", DDL),
        ("/consumers/import/", "file", "list.csv", LIST),
    ],
)
def test_an_upload_form_refuses_another_encoding_until_it_is_chosen(client, owner, address, field, name, text):
    def send(**chosen):
        upload = SimpleUploadedFile(name, text.encode("cp932"))
        return client.post(address, {field: upload, "managed_in": "git", **chosen}, follow=True).text

    client.force_login(owner)
    assert "choose its encoding" in send()
    assert "choose its encoding" not in send(encoding="cp932")


def test_the_import_route_takes_an_encoding_which_leaves_plain_text_alone(owner, checkout):
    files = [
        {"name": "a.sql", "base64": b64encode(DDL.encode("cp932")).decode()},
        {"name": "b.sql", "text": DDL.replace("stock", "shelves")},
    ]
    body = {"files": files, "team": checkout.slug, "encoding": "shift_jis"}
    assert api_client(owner).post("/api/v1/contracts/import/", body, format="json").status_code == 200
    assert [each.latest.parsed.tables[0].fields[0].name for each in Contract.objects.all()] == ["左", "左"]
