"""Output files that appear whole or not at all, never in the place of an input, and no more readable than it."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from governance.engine.errors import InputError
from governance.engine.files.scratch import scratch_folder


@contextmanager
def drafts(outputs: Sequence[Path], data: Path, other_inputs: Sequence[Path]) -> Iterator[list[Path]]:
    """A draft beside each output, to write to. They take the outputs' names, in order, once all are complete."""
    for at, output in enumerate(outputs):
        _refuse_unsafe(output, [data, *other_inputs], outputs[:at])
    targets = [Path(os.path.realpath(output)) for output in outputs]
    with ExitStack() as stack:
        made = [_draft(output, target, stack) for output, target in zip(outputs, targets, strict=True)]
        yield made
        for draft, target in zip(made, targets, strict=True):
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            _restrict(draft, [data, target] if target.exists() else [data])
        for draft, target in zip(made, targets, strict=True):
            draft.replace(target)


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


def _draft(output: Path, target: Path, stack: ExitStack) -> Path:
    try:
        draft = stack.enter_context(scratch_folder(target.parent)) / "part"
        draft.touch()
    except OSError as error:
        cause = "its folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"The file cannot be written: {cause}.", file=str(output)) from error
    return draft


def _restrict(draft: Path, models: Sequence[Path]) -> None:
    """Nobody may read the draft who may not read each of these files."""
    mode = stat.S_IMODE(draft.stat().st_mode)
    for model in (each.stat() for each in models):
        mode &= model.st_mode
        if model.st_gid != draft.stat().st_gid and not model.st_mode & stat.S_IROTH:
            mode &= ~stat.S_IRWXG
    draft.chmod(mode | stat.S_IRUSR | stat.S_IWUSR)
