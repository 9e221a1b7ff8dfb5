from importlib import import_module

import pytest

PLATFORMS = {"snowflake": "Snowflake", "bigquery": "BigQuery", "databricks": "Databricks", "redshift": "Redshift"}


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch, tmp_path):
    """No driver may find this machine's own credentials, or ask a cloud where it runs."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "google.json"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def _stand_in(name, request):
    kind = getattr(import_module(f"tests.connectors.warehouses.stand_ins.{name}"), PLATFORMS[name])
    with kind(request.getfixturevalue("postgres")) if name == "redshift" else kind() as stand_in:
        yield stand_in


@pytest.fixture(params=PLATFORMS)
def warehouse(request):
    """Each platform in turn."""
    yield from _stand_in(request.param, request)


@pytest.fixture
def snowflake(request):
    yield from _stand_in("snowflake", request)


@pytest.fixture
def bigquery(request):
    yield from _stand_in("bigquery", request)


@pytest.fixture
def databricks(request):
    yield from _stand_in("databricks", request)


@pytest.fixture
def redshift(request):
    yield from _stand_in("redshift", request)
