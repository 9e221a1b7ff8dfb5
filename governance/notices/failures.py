"""How a transport says that a message did not arrive. The text is shown to people, so it never holds a secret."""


class NotSent(Exception):
    """The destination did not accept the message."""


class Temporary(NotSent):
    """Trying again later may work. `wait` is how many seconds the destination asked for."""

    def __init__(self, message: str, *, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Permanent(NotSent):
    """Trying again will not work until a person changes something."""


class Gone(Permanent):
    """The receiver asked for no more messages."""


class NotNeeded(NotSent):
    """An extra copy has nowhere to go, and the notice itself travels another way."""
