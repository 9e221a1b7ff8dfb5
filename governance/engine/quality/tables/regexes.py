"""A contract's pattern, rewritten so that another engine matches just what `validate` does.

Engines disagree on `.`, `$`, `\\w`, `\\b` and letter case, so each is spelled out as the characters that it stands for.
"""

import re
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from governance.engine.quality.patterns import in_python_syntax
from governance.engine.quality.tables.dialects import Inexpressible

Ranges = list[tuple[int, int]]

_CATEGORIES = {
    "DIGIT": [(48, 57)],
    "WORD": [(48, 57), (65, 90), (95, 95), (97, 122)],
    "SPACE": [(9, 10), (12, 13), (32, 32)],
}
_POSIX = {
    "alpha": "A-Za-z", "digit": "0-9", "alnum": "0-9A-Za-z", "upper": "A-Z", "lower": "a-z", "xdigit": "0-9A-Fa-f",
    "space": r"\t-\r ", "blank": r"\t ", "word": r"\w", "punct": r"!-/:-@\[-`{-~", "print": " -~", "graph": "!-~",
}  # fmt: skip
_POSIX_CLASS = re.compile(rf"\[:({'|'.join(_POSIX)}):\]")
_UNICODE_CLASS = re.compile(r"\\[pP](?:\{\^?\w+\}|[A-Z])")
_NOT_IN_RE2 = re.compile(r"\(\?(?:[=!>#(]|<[=!]|P=|[a-z]*[xauL])|\\[1-9kuUNZ]|(?<!\\)[*+?}]\+|[{,]\d{4,}[,}]")
_LITERAL_IN_RE2 = re.compile(r"(\\[dswDSW])(-)|\\.|(\{,)", re.DOTALL)  # Python sees a range there, and a repeat
_WORD = "[0-9A-Z_a-z]"
_BOUNDARIES = {
    "AT_BOUNDARY": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    "AT_NON_BOUNDARY": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_MOST_FOLDED = 2000  # characters of a range, in a pattern that ignores case


@dataclass(frozen=True, slots=True)
class Engine:
    title: str
    end: str = r"\z"
    anything: str = r"[\s\S]"
    group: str = "(?:"
    control: str = r"\x{:02X}"
    looks_around: bool = True  # and back, to an earlier group
    most_repeats: int = 1000
    whole: str = "{}"  # for a function that matches the whole text only


RE2 = Engine("RE2", looks_around=False)
PYTHON = Engine("Python", end=r"\Z", control="{:c}")
ENGINES = {
    "postgres": Engine("PostgreSQL", end="$", anything=".", control=r"\u{:04X}", most_repeats=255),
    "snowflake": Engine("Snowflake", "$", ".", "(", "{:c}", looks_around=False, whole=".*({}).*"),
    "bigquery": RE2,
    "duckdb": RE2,
    "databricks": Engine("Databricks"),
    "mysql": Engine("MySQL"),
    "redshift": Engine("Redshift"),
}


def runs_in_re2(pattern: str) -> bool:
    """As it is written. This errs towards no."""
    pattern = _UNICODE_CLASS.sub("a", pattern)
    if _NOT_IN_RE2.search(pattern):
        return False
    try:
        _parsed(pattern)
    except Inexpressible:
        return False
    return True


def translate(pattern: str, engine: Engine) -> str:
    if engine is RE2 and runs_in_re2(pattern):
        return pattern
    tree = _parsed(pattern)
    if tree.state.flags & re.MULTILINE or "(?m" in pattern:
        raise _unsupported(engine)
    return engine.whole.format(_Writer(engine, tree.state.flags).sequence(tree))


def _parsed(pattern: str) -> Any:
    spelled_out = _POSIX_CLASS.sub(lambda found: _POSIX[found[1]], pattern)
    if not _NOT_IN_RE2.search(pattern):
        spelled_out = _LITERAL_IN_RE2.sub(_escaped, spelled_out)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if "[:" not in spelled_out or ":]" not in spelled_out:
                re.compile(in_python_syntax(spelled_out))
                return _parser.parse(in_python_syntax(spelled_out))
    except (re.error, OverflowError, RecursionError, ValueError):
        pass
    raise Inexpressible("Its pattern is not valid, or uses a Unicode class or other syntax that is not translated.")


def _escaped(token: re.Match[str]) -> str:
    if token[2]:
        return token[1] + r"\-"
    return r"\{," if token[3] else token[0]


def _unsupported(engine: Engine) -> Inexpressible:
    return Inexpressible(f"Its pattern uses something that {engine.title} lacks, such as lookaround.")


@dataclass(frozen=True, slots=True)
class _Writer:
    engine: Engine
    flags: int
    is_looking: bool = False  # inside a lookaround, where PostgreSQL does not number groups

    def sequence(self, parts: Iterable[tuple[Any, Any]]) -> str:
        return "".join(self._part(str(kind), detail) for kind, detail in parts)

    def _part(self, kind: str, detail: Any) -> str:
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return self._set([(detail, detail)], is_negated=kind == "NOT_LITERAL")
            case "ANY":
                return self.engine.anything if self.flags & re.DOTALL else self._set([(10, 10)], is_negated=True)
            case "IN":
                return self._set(_members(detail), is_negated=str(detail[0][0]) == "NEGATE")
            case "BRANCH":
                return self.engine.group + "|".join(map(self.sequence, detail[1])) + ")"
            case "SUBPATTERN":
                return self._group(*detail)
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(*detail)
            case "AT":
                return self._anchor(str(detail))
            case "ASSERT" | "ASSERT_NOT" if self.engine.looks_around:
                opener = "(?" + "<" * (detail[0] < 0) + ("=" if kind == "ASSERT" else "!")
                return opener + _Writer(self.engine, self.flags, True).sequence(detail[1]) + ")"
            case "GROUPREF" if self.engine.looks_around and not self.is_looking and not self.flags & re.IGNORECASE:
                return f"(?:\\{detail})"
        raise _unsupported(self.engine)

    def _group(self, number: int | None, added: int, removed: int, inside: Any) -> str:
        text = _Writer(self.engine, (self.flags | added) & ~removed, self.is_looking).sequence(inside)
        if number and len(inside.state.groupwidths) > 2 and self.is_looking and self.engine.end == "$":
            raise _unsupported(self.engine)
        return ("(" if number else self.engine.group) + text + ")"

    def _repeat(self, least: int, most: int, inside: Any) -> str:
        """Whether it is lazy changes what a pattern matches, and never whether it does."""
        text = self.sequence(inside)
        if len(inside) != 1 or str(inside[0][0]) not in ("LITERAL", "NOT_LITERAL", "ANY", "IN", "SUBPATTERN", "BRANCH"):
            text = f"{self.engine.group}{text})"
        return self._times(text, least, most)

    def _times(self, text: str, least: int, most: int) -> str:
        is_open, limit = most == _parser.MAXREPEAT, self.engine.most_repeats
        count = least if is_open else most
        if count > limit:
            if count > RE2.most_repeats or text.startswith("("):
                raise Inexpressible(f"{self.engine.title} cannot repeat a part of its pattern that often.")
            first = min(least, limit)
            return self._times(text, first, limit) + self._times(text, least - first, most if is_open else most - limit)
        if is_open:
            return text + {0: "*", 1: "+"}.get(least, f"{{{least},}}")
        if least == most:
            return f"{text}{{{least}}}"
        return text + ("?" if (least, most) == (0, 1) else f"{{{least},{most}}}")

    def _anchor(self, name: str) -> str:
        if name in _BOUNDARIES and self.engine.looks_around:
            return _BOUNDARIES[name]
        if name in _BOUNDARIES:
            return r"\b" if name == "AT_BOUNDARY" else r"\B"
        return "^" if name.startswith("AT_BEGINNING") else self.engine.end

    def _set(self, ranges: Ranges, *, is_negated: bool) -> str:
        ranges = _merged(_either_case(ranges) if self.flags & re.IGNORECASE else ranges)
        if ranges[-1][1] == sys.maxunicode:
            ranges, is_negated = _complement(ranges), not is_negated
        if not ranges and is_negated:
            return self.engine.anything
        if not ranges:
            raise _unsupported(self.engine)
        if len(ranges) == 1 and ranges[0][0] == ranges[0][1] and not is_negated:
            return self._character(ranges[0][0], special="\\.^$|?*+()[]{}")
        return "[" + "^" * is_negated + "".join(self._range(low, high) for low, high in ranges) + "]"

    def _range(self, low: int, high: int) -> str:
        return "-".join(self._character(code, special="\\[]^-&:${}|~") for code in dict.fromkeys((low, high)))

    def _character(self, code: int, *, special: str) -> str:
        if 0xD800 <= code <= 0xDFFF:
            raise _unsupported(self.engine)
        if code < 32:
            return self.engine.control.format(code)
        return "\\" * (chr(code) in special) + chr(code)


def _members(items: list[tuple[Any, Any]]) -> Ranges:
    ranges: Ranges = []
    for kind, detail in items:
        if str(kind) == "LITERAL":
            ranges.append((detail, detail))
        elif str(kind) == "RANGE":
            ranges.append(detail)
        elif str(kind) == "CATEGORY":
            named = _CATEGORIES[str(detail).rpartition("_")[2]]
            ranges += _complement(named) if "_NOT_" in str(detail) else named
    return ranges


def _either_case(ranges: Ranges) -> Ranges:
    codes = [code for low, high in ranges for code in range(low, min(high, low + _MOST_FOLDED) + 1)]
    others = [chr(code).swapcase() for code in codes]
    pairs = [other for code, other in zip(codes, others, strict=True) if other.swapcase() == chr(code)]
    return [*ranges, *((ord(other), ord(other)) for other in pairs if len(other) == 1)]


def _merged(ranges: Ranges) -> Ranges:
    merged: Ranges = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return merged


def _complement(ranges: Ranges) -> Ranges:
    starts, ends = [0, *(high + 1 for _, high in ranges)], [*(low - 1 for low, _ in ranges), sys.maxunicode]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start <= end]
