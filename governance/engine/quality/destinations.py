"""Output files that appear whole or not at all, and never in the place of an input."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from governance.engine.errors import InputError


@contextmanager
def drafts(outputs: Sequence[Path], inputs: Sequence[Path]) -> Iterator[list[Path]]:
    """A draft beside each output, to write to. They take the outputs' names, in order, once all are complete."""
    for at, output in enumerate(outputs):
        _refuse_unsafe(output, inputs, outputs[:at])
    targets = [Path(os.path.realpath(output)) for output in outputs]
    made: list[Path] = []
    try:
        for output, target in zip(outputs, targets, strict=True):
            made.append(_draft(output, target))
        yield made
        for draft in made:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        for draft, target in zip(made, targets, strict=True):
            draft.replace(target)
    finally:
        for draft in made:
            draft.unlink(missing_ok=True)


def _refuse_unsafe(output: Path, inputs: Sequence[Path], others: Sequence[Path]) -> None:
    for each in inputs:
        if _same(output, each):
            raise InputError(f"Writing here would overwrite the input {each}. Choose another name.", file=str(output))
    if any(_same(output, other) for other in others):
        raise InputError("Valid and quarantined rows need a file each.", file=str(output))
    if output.exists() and not output.is_file():
        raise InputError("This is a folder or a device. Give the name of a file.", file=str(output))


def _same(one: Path, other: Path) -> bool:
    linked = one.exists() and other.exists() and one.samefile(other)
    return linked or os.path.realpath(one) == os.path.realpath(other)


def _draft(output: Path, target: Path) -> Path:
    draft = target.with_name(f".forewarn-{secrets.token_hex(8)}.part")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        cause = "its folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"The file cannot be written: {cause}.", file=str(output)) from error
    if target.exists():  # a file kept private stays private
        shutil.copymode(target, draft)
        draft.chmod(draft.stat().st_mode | 0o600)
    return draft
