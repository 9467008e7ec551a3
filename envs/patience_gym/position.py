"""A position as people read and write it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

from patience_gym.cards import Cards, parse_cards
from patience_gym.options import check_count
from patience_gym.rendering.raster import to_png
from patience_gym.rendering.scene import Scene
from patience_gym.rendering.svg import to_svg

# Brackets round quoted cards are those of a pasted list, and mark nothing.
_UNQUOTED = r"""[^<>\[\]()'"\u2018\u2019\u201c\u201d]*"""
_FACE_DOWN = re.compile(rf"<[^<>]*>|\[{_UNQUOTED}\]|\({_UNQUOTED}\)")
_STRAY_BRACKET = re.compile(r"[\])].*\w|[\[(][^\])]*$", re.DOTALL)
_BRACKET = re.compile(r"[<>\[\]()]")


@dataclass(frozen=True, init=False, repr=False)
class Position:
    """Where every card lies. It is frozen, and draws itself in a notebook with the unseen cards hidden.

    A building game's position holds all its cards. In a clearing game, those that are left out are out of play.

    Args:
        piles: The cards of each place, from bottom to top. After a game's piles come its reserve, cells, waste and
            foundations, which may be left out if they are all empty.
        stock: The stock, from the next card onward.
        down: How many of each pile's cards are face down. Or write those cards in brackets, as in `"<3C 9D> KH"`,
            `"[3C] [9D] KH"` or `"(3C) (9D) KH"`. A face-down card that is free is turned up.
        seen: How many cards from the top of the stock are known. Those that the rules show are added.
        passes: How many passes through the stock are over, if the game limits them.
        resigned: Whether the game has been given up.

    >>> Position(piles=["AC 4H", "<AD> 9H", "AH", "AS"], stock="").down
    (0, 1, 0, 0)
    """

    piles: tuple[tuple[str, ...], ...]
    stock: tuple[str, ...]
    down: tuple[int, ...] = ()  # empty if no card is face down
    seen: int = 0
    passes: int = 0
    resigned: bool = False

    def __init__(
        self,
        piles: Iterable[Cards],
        stock: Cards = (),
        down: Iterable[int] = (),
        seen: int = 0,
        passes: int = 0,
        resigned: bool = False,
    ) -> None:
        if isinstance(piles, str) or not isinstance(piles, Iterable):
            raise ValueError("piles must be a list with one entry for each pile, such as ['AC 4H', 'AD', ...]")
        read = [_read_pile(pile) for pile in piles]
        marked = [count for _, count in read]
        counted = list(down) if isinstance(down, Iterable) else None
        if counted is None or len(counted) > len(read) or (counted and any(marked)):
            raise ValueError("down has a number for each pile, in place of writing its face-down cards in brackets")
        counted += marked[len(counted) :]
        counted = [
            check_count("a pile's face-down cards", count, 0, len(cards))
            for (cards, _), count in zip(read, counted, strict=True)
        ]
        stock = parse_cards(stock)
        vars(self).update(  # the class is frozen
            piles=tuple(cards for cards, _ in read),
            stock=stock,
            down=tuple(counted) if any(counted) else (),
            seen=check_count("seen", seen, 0, len(stock)),
            passes=check_count("passes", passes, 0),
            resigned=bool(resigned),
        )

    @property
    def extras(self) -> dict[str, Any]:
        """Those of the fields after the stock that are set."""
        return {field.name: value for field in fields(self)[2:] if (value := getattr(self, field.name))}

    def __repr__(self) -> str:
        given = {"piles": self.piles, "stock": self.stock} | self.extras
        return f"Position({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    @property
    def cards(self) -> tuple[str, ...]:
        """Every card that is in play."""
        return tuple(chain(*self.piles, self.stock))

    def _repr_svg_(self) -> str:
        """Draws it in a notebook, with the stock face down."""
        return to_svg(Scene(self))

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """Draws it in a notebook that is not trusted."""
        return to_png(Scene(self))


def _read_pile(pile: Cards) -> tuple[tuple[str, ...], int]:
    """Its cards, and how many of them are marked as face down."""
    if isinstance(pile, Iterable) and not isinstance(pile, str | bytes | dict | set):
        pile = list(pile)
        if all(isinstance(name, str) for name in pile):
            pile = " ".join(pile)
    if not isinstance(pile, str) or not _BRACKET.search(pile):
        return parse_cards(pile), 0

    cards = parse_cards(_BRACKET.sub(" ", pile))
    unmarked = _FACE_DOWN.sub(" ", pile)
    if "<" in unmarked or ">" in unmarked or _STRAY_BRACKET.search(unmarked):
        raise ValueError(f"the brackets in {pile!r:.80} are unclear: write face-down cards as in '<3C> <9D> KH'")
    marks = _FACE_DOWN.findall(pile)
    hidden = parse_cards(mark.strip("<>") for mark in marks)
    if len(marks) == 1 and len(hidden) == len(cards) > 1 and not marks[0].startswith("<"):
        if "," in marks[0]:  # a list without quotes, as many languages print one
            return cards, 0
        raise ValueError(f"{pile!r:.80} could be a list or face-down cards: leave the brackets out, or use <>")
    before_last_mark = pile[: pile.rindex(marks[-1])] if marks else ""
    if parse_cards(_FACE_DOWN.sub(" ", before_last_mark)):
        raise ValueError(f"face-down cards lie at the bottom of a pile, so they come first, unlike in {pile!r:.80}")
    return cards, len(hidden)
