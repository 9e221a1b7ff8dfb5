"""Django settings, all from environment variables or a `.env` file in the working directory."""

import os
import secrets
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from governance import data_folder
from governance.engine.errors import MissingExtra
from governance.mail_url import mail_server

env = environ.Env()
if Path(".env").is_file():
    environ.Env.read_env(".env")

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel holds templates/ and static/ inside the package; a clone has them beside it.
ASSET_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = data_folder.location()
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
    if secret := path.read_text().strip():
        return secret
    raise ImproperlyConfigured(f"The secret key in {path} is empty. Restore it, or delete the file to get a new key.")


def _seconds(name: str, default: str) -> list[int]:
    parts = [part.strip() for part in (env.str(name, "") or default).split(",")]
    if not all(part.isdecimal() and 1 <= int(part) <= 86_400 for part in parts):
        raise ImproperlyConfigured(f"{name} takes whole seconds from 1 to 86400, such as {default}.")
    return [int(part) for part in parts]


SECRET_KEY_IS_NEW = not env.str("FOREWARN_SECRET_KEY", "") and not (DATA_DIR / "secret-key").exists()
SECRET_KEY = env.str("FOREWARN_SECRET_KEY", "") or _stored_secret(DATA_DIR / "secret-key")
FOREWARN_URL = (env.str("FOREWARN_URL", "") or "http://127.0.0.1:8000").rstrip("/")
FOREWARN_WEBHOOK_HOSTS = [host.strip() for host in env.list("FOREWARN_WEBHOOK_HOSTS", default=[]) if host.strip()]
FOREWARN_DEMO = False
EMAIL_URL = env.str("EMAIL_URL", "")

INSTALLED_APPS = [
    "governance",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "whitenoise.runserver_nostatic",
    "django.contrib.staticfiles",
    "django.forms",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "lucide",
    "rest_framework",
]
AUTH_USER_MODEL = "governance.User"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "forewarn.sqlite3"}}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A deferred transaction that turns into a write fails at once when another writer is active.
    DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30}
    # A large write stays in memory until it commits. Spilling it to the file would shut readers out until then.
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA cache_spill=OFF"
else:
    # A kept connection is tested before each request, so a restart of PostgreSQL fails none once it is back.
    DATABASES["default"] = {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True, **DATABASES["default"]}
    # Without these, a server that vanishes without closing its sockets would hold a worker for hours.
    _timeouts = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
    DATABASES["default"]["OPTIONS"] = _timeouts | DATABASES["default"].get("OPTIONS", {})

TIME_ZONE = env.str("FOREWARN_TIME_ZONE", "") or "UTC"
USE_TZ = True
LANGUAGE_CODE = "en"
USE_I18N = False

# Pages

ROOT_URLCONF = "governance.urls"
WSGI_APPLICATION = "governance.wsgi.application"
MIDDLEWARE = [
    "governance.web.middleware.request_log",
    "governance.web.middleware.security_policy",
    "django.middleware.security.SecurityMiddleware",
    "governance.api.gateway.middleware.registry_gateway",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "governance.web.repeats.once",  # outside the sessions, whose cookies are part of the answer that it keeps
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "governance.web.middleware.SignInRequired",
    "governance.web.middleware.Refusals",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "governance.web.navigation.context",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "governance.templatetags.forewarn",
            ],
        },
    }
]
FORM_RENDERER = "governance.web.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSET_DIR / "static"]
WHITENOISE_USE_FINDERS = True  # so that no install needs `collectstatic`

# Signing in

LOGIN_URL = "/sign-in/"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
# Browsers share cookies between the ports of one host, so Django's usual names would clash with other apps'.
SESSION_COOKIE_NAME = "forewarn_session"
CSRF_FAILURE_VIEW = "governance.web.errors.stale_form"

# Single sign-on

FOREWARN_OIDC_ISSUER = env.str("FOREWARN_OIDC_ISSUER", "").rstrip("/")
FOREWARN_OIDC_NAME = env.str("FOREWARN_OIDC_NAME", "") or "single sign-on"
FOREWARN_OIDC_REQUIRED = bool(FOREWARN_OIDC_ISSUER) and env.bool("FOREWARN_OIDC_REQUIRED", False)
FOREWARN_OIDC_TRUST_EMAIL = env.bool("FOREWARN_OIDC_TRUST_EMAIL", False)
FOREWARN_OIDC_GROUPS_CLAIM = env.str("FOREWARN_OIDC_GROUPS_CLAIM", "") or "groups"
FOREWARN_OIDC_ALLOWED_GROUPS = [g.strip() for g in env.list("FOREWARN_OIDC_ALLOWED_GROUPS", default=[]) if g.strip()]
FOREWARN_OIDC_ALLOWED_DOMAINS = [
    domain.strip("@ ").lower() for domain in env.list("FOREWARN_OIDC_ALLOWED_DOMAINS", default=[]) if domain.strip("@ ")
]
if FOREWARN_OIDC_ISSUER:
    if not find_spec("allauth"):
        raise ImproperlyConfigured(str(MissingExtra("sso", "Single sign-on")))
    INSTALLED_APPS += ["allauth", "allauth.account", "allauth.socialaccount"]
    INSTALLED_APPS += ["allauth.socialaccount.providers.openid_connect"]
    MIDDLEWARE += ["allauth.account.middleware.AccountMiddleware"]
    ACCOUNT_USER_MODEL_USERNAME_FIELD = None
    ACCOUNT_LOGIN_METHODS = {"email"}
    ACCOUNT_SIGNUP_FIELDS = ["email*"]
    SOCIALACCOUNT_ADAPTER = "governance.web.accounts.sso.Adapter"
    _client = {
        "provider_id": "oidc",
        "client_id": env.str("FOREWARN_OIDC_CLIENT_ID"),
        "secret": env.str("FOREWARN_OIDC_CLIENT_SECRET", ""),
        "settings": {
            "server_url": FOREWARN_OIDC_ISSUER,
            "scope": (env.str("FOREWARN_OIDC_SCOPES", "") or "openid profile email").split(),
            "oauth_pkce_enabled": True,
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_client]}}
    SESSION_COOKIE_AGE = 12 * 3600  # the provider is asked only at sign-in, so its word must not stand for weeks

# Hosts and TLS, which all follow FOREWARN_URL

_public = urlsplit(FOREWARN_URL)
_hostname = _public.hostname or "localhost"
ALLOWED_HOSTS = [f"[{_hostname}]" if ":" in _hostname else _hostname, "localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += [host.strip() for host in env.list("FOREWARN_ALLOWED_HOSTS", default=[]) if host.strip()]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if _public.netloc else []
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    # Probes and scripts inside the network come without the proxy, and a redirect would turn their POST into a GET.
    SECURE_REDIRECT_EXEMPT = [r"^(api|registry)/", r"^(healthz|readyz|metrics)/?$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Limits on a request

DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20  # a form or a JSON body: the largest document fits, however it is escaped
DATA_UPLOAD_MAX_NUMBER_FIELDS = 25_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1_000
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "governance.upload_files.NamelessFileHandler",
]
FOREWARN_MAX_UPLOAD_SIZE = 512 * 2**20
FOREWARN_USAGE_RETENTION_DAYS = int(env.str("FOREWARN_USAGE_RETENTION_DAYS", "") or 400)  # 0 keeps everything
FOREWARN_API_RATE = int(env.str("FOREWARN_API_RATE", "") or 12_000)  # calls a minute for each token
if env.str("REDIS_URL", ""):  # so that every process counts against the same limit
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": env.str("REDIS_URL"),
            "KEY_PREFIX": "forewarn",
            "OPTIONS": {"socket_connect_timeout": 0.5, "socket_timeout": 0.5},
        }
    }

# The API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "governance.api.access.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["governance.api.access.HasScope"],
    "DEFAULT_THROTTLE_CLASSES": ["governance.api.access.CallsPerMinute"],
    "DEFAULT_PARSER_CLASSES": ["governance.api.parsers.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "governance.api.paging.Pages",
    "DEFAULT_SCHEMA_CLASS": "governance.api.openapi.Schema",
    "EXCEPTION_HANDLER": "governance.api.errors.answer",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Forewarn API",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Create a token on your account page.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "AUTHENTICATION_WHITELIST": ["governance.api.access.BearerToken"],
    "POSTPROCESSING_HOOKS": [],  # choices stay inline: many nouns have a `kind` or a `state`, and the names would clash
}

# The registry gateway

FOREWARN_REGISTRY_URL = env.str("FOREWARN_REGISTRY_URL", "").strip()
FOREWARN_REGISTRY_TOKEN = env.str("FOREWARN_REGISTRY_TOKEN", "").strip()
if FOREWARN_REGISTRY_URL and not FOREWARN_REGISTRY_URL.startswith(("http://", "https://")):
    raise ImproperlyConfigured("FOREWARN_REGISTRY_URL must look like https://KEY:SECRET@registry.example.com.")

# Notices

if EMAIL_URL:
    _mail = mail_server(EMAIL_URL)
    EMAIL_HOST, EMAIL_PORT = _mail["host"], _mail["port"]
    EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _mail["username"], _mail["password"]
    EMAIL_USE_TLS, EMAIL_USE_SSL = _mail["use_tls"], _mail["use_ssl"]
EMAIL_TIMEOUT = 20
_mail_domain = _hostname if any(map(str.isalpha, _hostname)) and ":" not in _hostname else "localhost"
DEFAULT_FROM_EMAIL = env.str("FOREWARN_EMAIL_FROM", "") or f"Forewarn <forewarn@{_mail_domain}>"
FOREWARN_SLACK_BOT_TOKEN = env.str("FOREWARN_SLACK_BOT_TOKEN", "").strip()
FOREWARN_SLACK_API_URL = (env.str("FOREWARN_SLACK_API_URL", "") or "https://slack.com/api").rstrip("/")
FOREWARN_PAGERDUTY_URL = env.str("FOREWARN_PAGERDUTY_URL", "") or "https://events.pagerduty.com/v2/enqueue"
FOREWARN_DELIVERY_LEASE = _seconds("FOREWARN_DELIVERY_LEASE", "30")[0]
FOREWARN_DELIVERY_BACKOFF = _seconds("FOREWARN_DELIVERY_BACKOFF", "5,5,10,15,30,30,60,60,120,300,600,900")
# Earlier keys, which still decrypt the secrets of channels that were added under them.
SECRET_KEY_FALLBACKS = [key for key in env.list("FOREWARN_OLD_SECRET_KEYS", default=[]) if key]

# Jobs. governance/celery.py has the schedule.

REDIS_URL = env.str("REDIS_URL", "")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must look like redis://host:6379/0, or rediss:// for TLS.")
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"socket_connect_timeout": 5, "socket_timeout": 30, "ack_emulation": False}
    if REDIS_URL
    else {"polling_interval": 0.2}
)

# Logs

_log_format = "json" if env.str("FOREWARN_LOG_FORMAT", "").lower() == "json" else "text"
_log_level = (env.str("FOREWARN_LOG_LEVEL", "") or "INFO").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "governance.logs.Text"},
        "json": {"()": "governance.logs.JsonLines"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": _log_format,
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "governance": {"level": _log_level},
        # A line for each request suits a log collector, but would bury the links that a terminal shows.
        "governance.requests": {"level": _log_level if _log_format == "json" or _log_level == "DEBUG" else "ERROR"},
        "django": {"handlers": [], "level": "ERROR"},  # its warnings quote paths, and a sign-in link's path is a secret
        "waitress.queue": {"level": "ERROR"},
    },
}
