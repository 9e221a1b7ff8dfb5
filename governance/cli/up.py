"""`forewarn up`: the whole server in one process."""

import errno
import os
import socket

import click

from governance.cli import Undecided, startup

HOST = "127.0.0.1"
NEW_KEY = "The secret key was missing from the data folder, so a new one was made, and everyone is signed out."


@click.command("up")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one.")
@click.option("--demo", is_flag=True, help="Open a made-up company, in a folder of its own. Nothing is sent.")
def command(port: int, demo: bool) -> None:
    """Migrate, then run the web server, the Celery worker and beat until stopped."""
    listener = _listen(port)
    startup.read_env_file()
    address = f"http://{HOST}:{listener.getsockname()[1]}"
    os.environ["FOREWARN_URL"] = os.environ.get("FOREWARN_URL") or address
    if demo:
        _isolate_demo(address)
    else:
        _claim_data_folder()
    startup.set_up_django("governance.demo.settings" if demo else "governance.settings")

    from governance import embedded

    try:
        with startup.database_errors():
            embedded.prepare()
            greeting = _open_demo() if demo else _greeting(address)
        embedded.serve(listener, on_ready=lambda: click.echo("\n".join(greeting)))
    except embedded.CannotRun as error:
        raise Undecided(str(error)) from error


def _listen(port: int) -> socket.socket:
    """Bind before anything else, so that a second copy stops here and touches nothing."""
    try:
        return socket.create_server((HOST, port), backlog=1024)
    except OSError as error:
        cause = (
            "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({os.strerror(error.errno or 0)})"
        )
        raise Undecided(f"Port {port} {cause}. Choose another with --port.") from error


def _claim_data_folder() -> None:
    """A second copy would take the first one's work in hand for that of a crashed process."""
    from governance import data_folder

    folder = data_folder.location()
    try:
        is_ours = data_folder.claim(folder)
    except OSError as error:
        raise Undecided(f"The data folder cannot be used: {error}. Set FOREWARN_DATA_DIR to another.") from error
    if not is_ours:
        raise Undecided(
            f"Forewarn is already running on {folder}. Stop it, or set FOREWARN_DATA_DIR to another folder."
        )


def _isolate_demo(address: str) -> None:
    from governance.demo.isolation import isolate

    try:
        isolate(address)
    except OSError as error:
        raise Undecided(f"The demo's folder cannot be used: {error}. Set FOREWARN_DATA_DIR to another.") from error


def _open_demo() -> list[str]:
    from django.conf import settings

    from governance.demo import company, stage

    stage.build()
    return [
        "Open this link to sign in to the demo:",
        f"  {stage.link()}",
        "",
        f"{company.NAME} is a made-up company, and nothing is sent to anyone.",
        f"It is built anew at every start, in {settings.DATA_DIR}",
        "Press Ctrl-C to stop.",
    ]


def _greeting(address: str) -> list[str]:
    from django.conf import settings

    from governance.services.accounts import people
    from governance.services.reports import system_health

    path = people.setup_link()
    link = path and settings.FOREWARN_URL + path
    public = "" if address == settings.FOREWARN_URL else f", as {settings.FOREWARN_URL}"
    return [
        *(["Open this link to become the administrator. It works once:", f"  {link}", ""] if link else []),
        f"Forewarn is running at {address}{public}",
        f"Its data folder is {settings.DATA_DIR}",
        *([] if settings.EMAIL_URL else ["No mail server is set up, so email waits until you set EMAIL_URL."]),
        *([NEW_KEY] if settings.SECRET_KEY_IS_NEW and not link else []),
        *system_health.installation_problems(),
        "Press Ctrl-C to stop.",
    ]
