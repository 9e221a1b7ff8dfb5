"""Jinja's sandbox, with dbt's tags and with limits, since a project's templates are its own code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from typing import Any, NoReturn

from jinja2 import Template, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from governance.engine.consumers.templates.rendering import CODE, VALUE

MAX_STEPS = 200_000  # calls and turns of a loop, in one rendering
MAX_SIZE = 5_000_000  # of a text or a list


class TooMuch(BaseException):
    """Not an `Exception`, so that it ends the whole rendering and not just one macro."""


class Returned(BaseException):
    """A macro has called `return`."""

    def __init__(self, value: Any) -> None:
        self.value = value


def give(value: Any = "") -> NoReturn:
    raise Returned(value)


class Unknown:
    """Whatever only dbt or the database knows. Anything may be done with it, and the result is unknown too."""

    def __init__(self, sandbox: Sandbox, text: str = VALUE, *, calls_code: bool = False) -> None:
        self._sandbox, self._text, self._calls_code = sandbox, text, calls_code

    def __str__(self) -> str:
        return self._text

    def __getattr__(self, name: str) -> Unknown:
        if name.startswith("_") or name in ("unsafe_callable", "alters_data", "jinja_pass_arg"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **named: Any) -> Unknown:
        if not self._calls_code:
            return self
        return self._sandbox.not_run([*arguments, *named.values()])

    def __iter__(self) -> Iterator[Unknown]:
        yield self

    def __len__(self) -> int:
        return 1

    def __bool__(self) -> bool:
        return self._sandbox.assumed

    def __contains__(self, other: object) -> bool:
        return self._sandbox.assumed

    def _itself(self, *other: object) -> Any:
        return self

    def __add__(self, other: object) -> Any:
        return f"{self}{other}" if isinstance(other, str) else self

    def __radd__(self, other: object) -> Any:
        return f"{other}{self}" if isinstance(other, str) else self

    __repr__ = __str__
    __hash__ = object.__hash__
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = _itself
    __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __neg__ = _itself


class _Snapshots(Extension):
    tags = {"snapshot"}

    def parse(self, parser: Parser) -> list[nodes.Node]:
        parser.stream.skip(2)
        return parser.parse_statements(("name:endsnapshot",), drop_needle=True)


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+"})

    def __init__(self) -> None:
        extensions = ["jinja2.ext.do", "jinja2.ext.loopcontrols", _Snapshots]
        super().__init__(extensions=extensions, keep_trailing_newline=True, optimized=False)
        self.filters |= dict.fromkeys(("as_bool", "as_number", "as_text", "as_native"), lambda value: value)
        self.filters["counted"] = self._counted
        self.restart(assumed=True)

    def restart(self, *, assumed: bool) -> None:
        self.assumed = assumed  # the answer to any question about something unknown
        self.handed: list[str] = []  # the arguments of the macros that could not be run
        self._steps = 0

    def not_run(self, arguments: Iterable[Any]) -> Unknown:
        self.handed += map(str, arguments)
        return Unknown(self, CODE, calls_code=True)

    def compiled(self, tree: nodes.Template) -> Template:
        for loop in list(tree.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, "counted", [], [], None, None, lineno=loop.lineno)
        return self.from_string(tree.set_environment(self))  # type: ignore[arg-type]

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        self._step()
        return super().call(context, function, *arguments, **named)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(each) if isinstance(each, Sized) else each for each in (left, right)]
        if all(isinstance(each, int) for each in sizes):
            is_long = isinstance(left, Sized) or isinstance(right, Sized)
            if operator == "**" and (sizes[1] > 64 or abs(sizes[0]) > MAX_SIZE):
                raise TooMuch
            if is_long and super().call_binop(context, operator, *sizes) > MAX_SIZE:
                raise TooMuch
        return super().call_binop(context, operator, left, right)

    def _counted(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self._step()
            yield item

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooMuch
