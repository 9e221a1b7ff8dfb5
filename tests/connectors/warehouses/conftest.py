import os
import socket
from importlib import import_module

import pytest

from governance.connectors.hosts import is_loopback

PLATFORMS = {"snowflake": "Snowflake", "bigquery": "BigQuery", "databricks": "Databricks", "redshift": "Redshift"}
_SETTINGS_OF_DRIVERS = ("AWS_", "SNOWFLAKE_", "GOOGLE_", "GCE_", "BIGQUERY_", "DATABRICKS_", "PGPASSWORD")
_SETTINGS = {
    **dict.fromkeys(("AWS_EC2_METADATA_DISABLED", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "NO_GCE_CHECK"), "true"),
    **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy"),
    "no_proxy": "127.0.0.1",
}
_MISSING_FILES = (
    *("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("SNOWFLAKE_HOME", "NETRC", "SSL_CERT_FILE"),
)


@pytest.fixture(autouse=True, scope="module")
def _only_loopback(tmp_path_factory):
    """No driver may find this machine's own credentials, ask a cloud where it runs, or reach any other host."""
    others, look_up = [], socket.getaddrinfo

    def only_loopback(host, *more, **named):
        if not is_loopback(host):
            others.append(host)
            raise socket.gaierror(f"A test tried to reach {host}.")
        return look_up(host, *more, **named)

    folder = tmp_path_factory.mktemp("settings")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith(_SETTINGS_OF_DRIVERS) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in (_SETTINGS | {name: str(folder / name) for name in _MISSING_FILES}).items():
            patch.setenv(name, value)
        patch.setattr(socket, "getaddrinfo", only_loopback)
        yield
    assert others == []  # A driver may have swallowed the error.


def _stand_in(name, request):
    kind = getattr(import_module(f"tests.connectors.warehouses.stand_ins.{name}"), PLATFORMS[name])
    with kind(request.getfixturevalue("postgres")) if name == "redshift" else kind() as stand_in:
        yield stand_in


@pytest.fixture(params=PLATFORMS)
def warehouse(request):
    """Each platform in turn."""
    yield from _stand_in(request.param, request)


@pytest.fixture(params=PLATFORMS, scope="module")
def shared_warehouse(request):
    """For tests that change nothing in it."""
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
