"""How much one rendering may do. A project's templates are its own code, and may loop or grow without end."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from jinja2.utils import Namespace

MAX_STEPS = 200_000  # calls and turns of a loop
MAX_SIZE = 5_000_000  # of the text that it gives
_MAX_WEIGHT = 50_000_000  # of all the values that it handles, in characters
_ITEM = 100  # what an item of a list weighs, beside its own text
_MAX_BITS = 1_024
_WIDTH = re.compile(r"(?:%(?:\(\w*\))?|\{\w*:)[^\d\s]{0,4}(\d{1,18})(?:\.(\d{1,18}))?")
# The operators, methods and filters whose result can be as large as the product of their arguments.
_MULTIPLY = {"*", "%", "batch", "center", "expandtabs", "format", "format_map", "indent", "join", "ljust", "replace"}
_MULTIPLY |= {"rjust", "slice", "to_bytes", "tojson", "translate", "urlize", "wordwrap", "zfill"}


class TooMuch(BaseException):
    """Not an `Exception`, so that it ends the whole rendering and not just one macro."""


class Budget:
    def __init__(self) -> None:
        self._steps = self._weight = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooMuch

    def weigh(self, value: Any) -> int:
        """Count a value as large as it would be in print, where a list that it holds twice is there twice."""
        before, waiting = self._weight, [value]
        while waiting:
            each = waiting.pop()
            if isinstance(each, Namespace):
                each = each._Namespace__attrs
            if isinstance(each, str | bytes):
                self._weight += len(each)
            elif isinstance(each, list | tuple | range | Mapping):
                self._weight += _ITEM * len(each)
                waiting += each.items() if isinstance(each, Mapping) else each
            if self._weight > _MAX_WEIGHT or (isinstance(each, int) and each.bit_length() > _MAX_BITS):
                raise TooMuch
        return self._weight - before

    def allow(self, operation: str, arguments: Iterable[Any]) -> None:
        """Asked before the result is made, since making it could take all the memory."""
        self.step()
        arguments = list(arguments)
        sizes = [self.weigh(each) for each in arguments]
        numbers = [abs(each) for each in _flat(arguments) if isinstance(each, int)]
        if operation in ("**", "round") and max(numbers[-1:], default=0) > _MAX_BITS:
            raise TooMuch
        if operation in _MULTIPLY and any(sizes):
            if operation in ("%", "format", "format_map"):
                widths = [each for text in arguments[:1] for found in _WIDTH.findall(str(text)) for each in found]
                is_given = bool(re.search(r"%[-#0 +.]*\*|\{\w*:[^{}]*\{", str(arguments[0])))
                numbers = [int(each or 0) for each in widths] + (numbers if is_given else [])
            *_, second, first = sorted([1, 1, *sizes, *numbers])
            if first * second > _MAX_WEIGHT:
                raise TooMuch
        elif operation in _MULTIPLY - {"*", "%"} and max(numbers, default=0) > MAX_SIZE:
            raise TooMuch


def _flat(arguments: list[Any]) -> list[Any]:
    return [item for each in arguments for item in (each if isinstance(each, tuple) else [each])]
