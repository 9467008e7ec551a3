"""A position as people read and write it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from patience_gym.cards import Cards, parse_cards, refuse_repeats
from patience_gym.rendering.scene import Scene


@dataclass(frozen=True, init=False)
class Position:
    """Piles, each from bottom to top, and the stock from the next card onward.

    >>> Position(piles=["AC 4H", "AD 9H", "AH", "AS"], stock="").piles[0]
    ('AC', '4H')
    """

    piles: tuple[tuple[str, ...], ...]
    stock: tuple[str, ...]

    def __init__(self, piles: Iterable[Cards], stock: Cards = ()) -> None:
        if isinstance(piles, str) or not isinstance(piles, Iterable):
            raise ValueError("piles must be a list with one entry for each pile, such as ['AC 4H', 'AD', ...]")
        object.__setattr__(self, "piles", tuple(parse_cards(pile) for pile in piles))
        object.__setattr__(self, "stock", parse_cards(stock))
        refuse_repeats(self.cards)

    @property
    def cards(self) -> tuple[str, ...]:
        """Every card that is in play."""
        return tuple(chain(*self.piles, self.stock))

    def _repr_svg_(self) -> str:
        """Draws it in a notebook, with the stock face down."""
        return Scene(self).svg()
