from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.core.validators import validate_email
from django.db import connection

from governance import schema
from governance.models import User
from governance.services.accounts import passwords, people, tokens


class Command(BaseCommand):
    help = "Create the administrator if absent, and print an API token that does not expire as the last line."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--email", required=True, metavar="ADDRESS")
        parser.add_argument("--reset-password", action="store_true", help="print a link for setting a new password")

    def handle(self, *args: Any, email: str, reset_password: bool, **options: Any) -> None:
        try:
            validate_email(email.strip())
        except ValidationError:
            raise CommandError(f"--email: {email!r} is not an email address.", returncode=2) from None
        if User._meta.db_table not in connection.introspection.table_names():
            schema.migrate()
        admin = people.bootstrap(email)
        # Only the token goes to standard output, so that `TOKEN=$(forewarn manage bootstrap ...)` works.
        if reset_password or not admin.has_usable_password():
            self._say(f"Set a password for {admin.email} at {passwords.hand_over_link(admin, actor=admin)}")
        self._say(f"{admin.email} is an administrator. This API token is shown only once:")
        self.stdout.write(tokens.create(name="bootstrap", actor=admin)[1])

    def _say(self, line: str) -> None:
        self.stderr.write(line, style_func=str)
