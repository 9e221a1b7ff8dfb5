"""The digits of a number as it is written, in SQL. They stay exact where a double or a DECIMAL would not."""

from dataclasses import dataclass

MOST_DIGITS = 38  # that a DECIMAL holds


@dataclass(frozen=True, slots=True)
class Digits:
    """Of 012.50: the significant digits are 125, and there are 2 whole digits and 1 decimal place."""

    text: str

    @property
    def significant(self) -> str:
        return f"trim({self._all}, '0')"

    @property
    def whole(self) -> str:
        """Below 0 for a number such as 0.001."""
        leading_zeros = f"length({self._all}) - length(ltrim({self._all}, '0'))"
        exponent = f"coalesce(TRY_CAST(regexp_extract({self.text}, '[eE]([+-]?[0-9]+)', 1) AS INTEGER), 0)"
        return self._unless_zero(f"length(split_part({self._mantissa}, '.', 1)) - ({leading_zeros}) + {exponent}", "0")

    @property
    def places(self) -> str:
        """Below 0 for a number such as 1200."""
        return f"(length({self.significant}) - {self.whole})"

    @property
    def canonical(self) -> str:
        """The same text for every spelling of one number."""
        sign = f"CASE WHEN starts_with(ltrim({self.text}), '-') THEN '-' ELSE '' END"
        return self._unless_zero(f"{sign} || {self.significant} || 'e' || {self.whole}", "'0'")

    @property
    def as_json(self) -> str:
        """JSON has no +5, 007, .5 or 5."""
        unpadded = rf"regexp_replace(trim({self.text}), '^(?:\+|(-))?0*([0-9.])', '\1\2')"
        with_units = rf"regexp_replace({unpadded}, '^(-?)\.', '\10.')"
        return rf"regexp_replace({with_units}, '\.($|[eE])', '\1')"

    @property
    def _mantissa(self) -> str:
        return f"regexp_extract({self.text}, '[0-9.]+')"

    @property
    def _all(self) -> str:
        return f"replace({self._mantissa}, '.', '')"

    def _unless_zero(self, value: str, of_zero: str) -> str:
        return f"CASE WHEN {self.significant} = '' THEN {of_zero} ELSE {value} END"
