"""Django settings, all from environment variables or a `.env` file in the working directory."""

import os
import secrets
from pathlib import Path

import environ
from platformdirs import user_data_path

env = environ.Env()
if Path(".env").is_file():
    environ.Env.read_env(".env")

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel holds templates/ and static/ inside the package; a clone has them beside it.
ASSET_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(env.str("FOREWARN_DATA_DIR", "") or user_data_path("forewarn", appauthor=False))
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)


def _stored_secret(path: Path) -> str:
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}")
        draft.touch(mode=0o600)
        draft.write_text(secrets.token_urlsafe(50))
        try:
            os.link(draft, path)  # of two processes that start together, the first wins
        except FileExistsError:
            pass
        finally:
            draft.unlink()
    return path.read_text().strip()


SECRET_KEY = env.str("FOREWARN_SECRET_KEY", "") or _stored_secret(DATA_DIR / "secret-key")
FOREWARN_URL = (env.str("FOREWARN_URL", "") or "http://127.0.0.1:8000").rstrip("/")
FOREWARN_WEBHOOK_HOSTS = [host.strip() for host in env.list("FOREWARN_WEBHOOK_HOSTS", default=[]) if host.strip()]
FOREWARN_DEMO = False
EMAIL_URL = env.str("EMAIL_URL", "")

INSTALLED_APPS = [
    "governance",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
]
AUTH_USER_MODEL = "governance.User"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TEMPLATES = [
    {"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": [ASSET_DIR / "templates"], "APP_DIRS": True}
]

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "forewarn.sqlite3"}}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A deferred transaction that turns into a write fails at once when another writer is active.
    DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30}

TIME_ZONE = env.str("FOREWARN_TIME_ZONE", "") or "UTC"
USE_TZ = True
