from django.test import Client

from governance.services.accounts import tokens


def signed_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def with_token(user, scope="write"):
    return Client(headers={"Authorization": f"Bearer {tokens.create(name='test', scopes=[scope], actor=user)[1]}"})
