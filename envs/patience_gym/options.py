"""Options with defaults, and the errors that wrong ones get."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


class UnknownOptionError(ValueError, TypeError):
    """Also what Python raises for an unknown keyword, which libraries that probe for one look out for."""


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    meaning: str
    allowed: Sequence[bool | int | str] = (True, False)

    @property
    def values(self) -> str:
        """The allowed values, in words."""
        if isinstance(self.allowed, range):
            return f"a whole number from {self.allowed[0]} to {self.allowed[-1]}"
        return " or ".join(repr(value) for value in self.allowed)

    def check(self, value: object) -> Any:
        plain = value.item() if isinstance(value, np.generic) else value
        if type(plain) is not type(self.default) or plain not in self.allowed:
            raise ValueError(f"{self.name} must be {self.values}, not {value!r:.60}")
        return plain


class OpenOption(Option):
    """One whose values cannot be listed. Whoever uses it checks it."""

    @property
    def values(self) -> str:
        return "deals, decks, positions or states"

    def check(self, value: object) -> Any:
        return value


INTERFACE_OPTIONS = (
    Option(
        "observation",
        "default",
        "Floats for a network; small integers; or the floats with the order of the stock.",
        ("default", "compact", "open"),
    ),
    Option("reward", "score", "The change in score, or 1 for a win.", ("score", "win")),
    Option("on_illegal", "ignore", "What an illegal move does.", ("ignore", "raise")),
    Option("avoid_loops", True, "The mask leaves out moves that go round in circles."),
    OpenOption("starts", None, "What resets draw from, in place of all deals."),
)


def resolve(options: Sequence[Option], given: Mapping[str, object]) -> dict[str, Any]:
    """Check the given values and add the defaults of the rest."""
    known = [option.name for option in options]
    for name in given:
        if name not in known:
            in_pythons_words = f"got an unexpected keyword argument {name!r:.60}"
            raise UnknownOptionError(f"unknown option {name!r:.60}: {suggestion(name, known)} ({in_pythons_words})")
    return {option.name: option.check(given.get(option.name, option.default)) for option in options}


def refuse_unknown(names: Iterable[object], known: Collection[str], kind: str) -> None:
    """Raise ValueError for the first name that is not known, suggesting the nearest that is."""
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise ValueError(f"unknown {kind} {name!r:.60}: {suggestion(name, known)}")


def suggestion(name: object, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(str(name)[:100], known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """Return a whole number from `least` to `most`, or raise ValueError."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r:.60}")
    if most is not None and value > most:
        raise ValueError(f"{name} must be at most {most:,}, not {value!r:.60}")
    return int(value)
