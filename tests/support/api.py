"""Calling the API as a script would."""

from rest_framework.test import APIClient

from governance.services.accounts import tokens


def api_client(user, scopes=("write",)):
    """A client with a real token of `user`'s. Bodies are sent as JSON."""
    _, secret = tokens.create(name="test", scopes=scopes, actor=user)
    return APIClient(headers={"Authorization": f"Bearer {secret}"})
