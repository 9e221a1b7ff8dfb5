"""Channel secrets, encrypted with a key derived from the installation's secret key."""

import json
from base64 import urlsafe_b64encode
from dataclasses import asdict, dataclass

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac

from governance.models import Channel
from governance.notices.failures import Permanent


@dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    url: str = ""
    key: str = ""  # a signing secret or a routing key


def seal(credentials: Credentials) -> str:
    return _cipher().encrypt(json.dumps(asdict(credentials)).encode()).decode()


def unseal(sealed: str) -> Credentials:
    if not sealed:
        return Credentials()
    try:
        return Credentials(**json.loads(_cipher().decrypt(sealed)))
    except InvalidToken:
        raise Permanent(
            "The channel's secret cannot be decrypted, because the secret key has changed. "
            "Restore the key, or remove the channel and add it again."
        ) from None


def locked_channels() -> list[int]:
    """The channels whose secrets none of this process's keys can decrypt."""
    cipher, locked = _cipher(), []
    for pk, sealed in Channel.objects.filter(archived_at=None).exclude(sealed="").values_list("pk", "sealed"):
        try:
            cipher.decrypt(sealed)
        except InvalidToken:
            locked.append(pk)
    return locked


def _cipher() -> MultiFernet:
    secrets = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    keys = (salted_hmac("forewarn.channels", "", secret, algorithm="sha256").digest() for secret in secrets)
    return MultiFernet([Fernet(urlsafe_b64encode(key)) for key in keys])
