"""The product's settings, cut off from the developer's own data, mail server and `.env`."""

import atexit
import contextlib
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("FOREWARN_") or name in ("EMAIL_URL", "REDIS_URL")]:
    if not name.startswith("FOREWARN_TEST_"):
        del os.environ[name]
os.environ.pop("DATABASE_URL", None)

_scratch = tempfile.mkdtemp(prefix="forewarn-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
os.environ["FOREWARN_DATA_DIR"] = _scratch

if os.environ.get("FOREWARN_TEST_DATABASE") == "postgres":
    from tests.support.postgres import Postgres

    _cluster = Postgres().__enter__()
    atexit.register(_cluster.__exit__)
    os.environ["DATABASE_URL"] = _cluster.url()

with contextlib.chdir(_scratch):
    from governance.settings import *  # noqa: F403

os.environ.pop("DATABASE_URL", None)  # processes that tests start choose their own database

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
