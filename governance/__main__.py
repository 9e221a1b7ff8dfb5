"""Starts the `forewarn` command as a process of its own."""

import atexit
import gc
import sys

_BRIEF_COMMANDS = ("lint", "convert", "diff", "check", "publish", "usage", "lineage")


def main() -> None:
    if sys.argv[1:] and sys.argv[1] in _BRIEF_COMMANDS:
        # These keep nearly all that they make, and then exit. Looking for garbage would take a sixth of their time.
        gc.set_threshold(100_000, 50, 100)
        atexit.register(gc.freeze)
    from governance import cli

    cli.main()


if __name__ == "__main__":
    main()
