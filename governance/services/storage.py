"""Telling input that the database cannot hold from a fault of ours."""

from django.db import DataError

UNSTORABLE = "A value cannot be stored: a number or date is out of range, or some text is too long or holds a NUL."


def is_unstorable(error: Exception) -> bool:
    """The net under every form and serializer. Each driver has its own way of saying so."""
    return isinstance(error, DataError | OverflowError | UnicodeEncodeError)
