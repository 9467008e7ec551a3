"""Moves as values, and the kinds that a game can list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

LONGEST_SHIFT = 13


@dataclass(frozen=True)
class Kind:
    """`Rules` has a method `name` that makes such a move, and `can_<name>` that allows it."""

    name: str
    notation: str
    meaning: str

    def __repr__(self) -> str:
        return self.name.upper()


DISCARD = Kind("discard", "{source}>x", "discard a pile's top card")
SHIFT = Kind("shift", "{source}>{target}", "move a top card to another pile, in order of source and then of target")
SHIFT_MANY = Kind("shift_many", "{source}>{target}:{count}", "move that many top cards together, in their order")
RESERVE = Kind("reserve", "{source}>r", "move a top card to the reserve")
RELEASE = Kind("release", "r>{target}", "move the reserve's card to a pile")
BUILD = Kind("build", "{source}>f", "move a top card to the foundation")
PLAY_STOCK = Kind("play_stock", "s>{target}", "play the stock's face-up card")
DEAL = Kind("deal", "deal", "deal from the stock")
END = Kind("end", "end", "acknowledge a game that starts finished; then it is the only legal move")
KINDS = DISCARD, SHIFT, SHIFT_MANY, RESERVE, RELEASE, BUILD, PLAY_STOCK, DEAL


class Move(NamedTuple):
    """Places count from 0: the piles, then any reserve, then any foundation. Neither stock nor discard is one."""

    kind: Kind
    source: int | None = None
    target: int | None = None
    count: int = 1  # type: ignore[assignment]

    @property
    def name(self) -> str:
        return self.kind.notation.format(source=(self.source or 0) + 1, target=(self.target or 0) + 1, count=self.count)

    def arguments(self, piles: int) -> list[int]:
        """What its methods are given after the table, in a game with so many piles."""
        places = [place for place in (self.source, self.target) if place is not None and place < piles]
        return places + [self.count] * (self.kind == SHIFT_MANY)


def extra_places(kinds: Sequence[Kind]) -> tuple[str, ...]:
    return ("reserve",) * (RESERVE in kinds or RELEASE in kinds) + ("foundation",) * (BUILD in kinds)


def list_moves(kinds: Sequence[Kind], piles: int) -> Iterator[Move]:
    """A game's actions, in order."""
    pairs, foundation = list(permutations(range(piles), 2)), piles + len(extra_places(kinds)) - 1
    moves = {
        DISCARD: [Move(DISCARD, pile) for pile in range(piles)],
        SHIFT: [Move(SHIFT, *pair) for pair in pairs],
        SHIFT_MANY: [Move(SHIFT_MANY, *pair, count) for pair in pairs for count in range(2, LONGEST_SHIFT + 1)],
        RESERVE: [Move(RESERVE, pile, piles) for pile in range(piles)],
        RELEASE: [Move(RELEASE, piles, pile) for pile in range(piles)],
        BUILD: [Move(BUILD, pile, foundation) for pile in range(piles)],
        PLAY_STOCK: [Move(PLAY_STOCK, None, pile) for pile in range(piles)],
        DEAL: [Move(DEAL)],
    }
    for kind in kinds:
        yield from moves[kind]
    yield Move(END)
