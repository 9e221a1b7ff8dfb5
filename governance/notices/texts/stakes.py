"""How the consumer that a message goes to depends on a deprecated field, in words."""

from dataclasses import dataclass, field

from governance.engine.usage.read_places import ReadPlaces

MOST_LISTED = 10
CHECK_COMMAND = "forewarn consumer check ."
FIX_COMMAND = f"{CHECK_COMMAND} --fix"


@dataclass(frozen=True, slots=True)
class Stake:
    places: ReadPlaces = field(default_factory=ReadPlaces)
    feeds: str = ""  # why it counts as a reader, whatever it answered
    command: str = ""  # that may make its change, or find the lines to change
    is_downstream: bool = False  # it uses only what is derived from the field
    is_possible: bool = False  # the queries in between were not fully understood
    ends: tuple[str, ...] = ()  # those derived columns
    paths: tuple[str, ...] = ()  # from the field to each
    steps: tuple[str, ...] = ()  # what must change, and whose that is

    @property
    def through(self) -> str:
        """` through the view bi.buyers`, for one that reads the field in no other way."""
        return f" through {in_a_line(self.places.ways)}" if self.places.only_through_views else ""

    @property
    def listed(self) -> tuple[str, list[str]]:
        """A label, and the places or paths that go under it."""
        if self.is_downstream:
            return "How it reaches you", list(self.paths)
        return "Where you read it", [str(place) for place in self.places.telling]

    @property
    def facts(self) -> tuple[tuple[str, str], ...]:
        """They go last, since a list may follow."""
        label, lines = self.listed
        found = []
        if self.feeds:
            found.append(("Why it still counts", f"It feeds {self.feeds}."))
        if self.command:
            purpose = "fix it" if self.command == FIX_COMMAND else "find each line"
            found.append((f"To {purpose}, run in your repository", self.command))
        if len(lines) == 1:
            found.append((label, lines[0]))
        elif lines:
            found.append((label, f"{len(lines):,} {'paths' if self.is_downstream else 'places'}, listed below"))
        return tuple(found)

    @property
    def items(self) -> tuple[str, ...]:
        _, lines = self.listed
        if len(lines) > MOST_LISTED:
            return (*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED:,} more, on the page that is linked")
        return tuple(lines) if len(lines) > 1 else ()


NO_STAKE = Stake()


def in_a_line(names: list[str] | tuple[str, ...]) -> str:
    """`a, b and 3 more`"""
    if len(names) > 3:
        return f"{', '.join(names[:2])} and {len(names) - 2:,} more"
    if len(names) > 1:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return "".join(names)
