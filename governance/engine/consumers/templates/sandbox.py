"""Jinja's sandbox, with dbt's tags and with limits, since a project's templates are its own code."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import wraps
from typing import Any, NoReturn

from jinja2 import Template, Undefined, nodes, pass_context
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import Cycler, Namespace

from governance.engine.consumers.templates.limits import Budget
from governance.engine.consumers.templates.rendering import CODE, VALUE


class Exposed:
    """Templates may use its public attributes."""

    __slots__ = ()


_WITH_ATTRIBUTES = (Exposed, str, int, float, list, tuple, dict, date, LoopContext, Namespace, Cycler, Undefined)


class Returned(BaseException):
    """A macro has called `return`."""

    def __init__(self, value: Any) -> None:
        self.value = value


def give(value: Any = "") -> NoReturn:
    raise Returned(value)


class Unknown(Exposed):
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
    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def __init__(self) -> None:
        extensions = ["jinja2.ext.do", "jinja2.ext.loopcontrols", _Snapshots]
        super().__init__(extensions=extensions, keep_trailing_newline=True, optimized=False)
        del self.globals["lipsum"]
        self.filters = {name: self._limited(name, each) for name, each in self.filters.items()}
        self.tests = {name: self._limited(name, each) for name, each in self.tests.items()}
        self.filters |= dict.fromkeys(("as_bool", "as_number", "as_text", "as_native"), lambda value: value)
        # A filter that takes the context is run each time, and not just once for a constant.
        self.filters |= {"counted": self._counted, "weighed": pass_context(lambda _, value: self._weighed(value))}
        self.restart(assumed=True)

    def restart(self, *, assumed: bool) -> None:
        self.assumed = assumed  # the answer to any question about something unknown
        self.handed: list[str] = []  # the arguments of the macros that could not be run
        self._budget = Budget()

    def not_run(self, arguments: Iterable[Any]) -> Unknown:
        self.handed += map(str, arguments)
        return Unknown(self, CODE, calls_code=True)

    def compiled(self, tree: nodes.Template) -> Template:
        """Every value that is printed, joined or compared is weighed first, and every turn of a loop is counted."""
        for node in list(tree.find_all(nodes.Node)):
            if isinstance(node, nodes.For):
                node.iter = _through("counted", node.iter)
            elif isinstance(node, nodes.Output | nodes.Concat):
                node.nodes = [_through("weighed", each) for each in node.nodes]
            elif isinstance(node, nodes.Compare | nodes.Operand):
                node.expr = _through("weighed", node.expr)
        return self.from_string(tree.set_environment(self))  # type: ignore[arg-type]

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja hides only what is private. A public attribute could lead to a path, and from there to the disk."""
        return isinstance(obj, _WITH_ATTRIBUTES) and super().is_safe_attribute(obj, attr, value)

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        owner = getattr(getattr(function, "__wrapped__", function), "__self__", None)
        given = [value for name, value in named.items() if name not in ("_loop_vars", "_block_vars")]
        text = [owner] if isinstance(owner, str | bytes) else []
        self._budget.allow(getattr(function, "__name__", "") if owner is not None else "", [*text, *arguments, *given])
        return super().call(context, function, *arguments, **named)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        self._budget.allow(operator, (left, right))
        return self._weighed(super().call_binop(context, operator, left, right))

    def _limited(self, name: str, function: Any) -> Callable[..., Any]:
        own = 1 if hasattr(function, "jinja_pass_arg") else 0  # Jinja puts its context before the arguments.

        @wraps(function)
        def limited(*arguments: Any, **named: Any) -> Any:
            self._budget.allow(name, [*arguments[own:], *named.values()])
            result = function(*arguments, **named)
            return [self._weighed(each) for each in result] if isinstance(result, Iterator) else result

        return limited

    def _weighed(self, value: Any) -> Any:
        self._budget.weigh(value)
        return value

    def _counted(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self._budget.step()
            yield item


def _through(name: str, node: nodes.Node) -> nodes.Expr:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)
