"""What there is to show of a game at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol


class Cards(Protocol):
    @property
    def piles(self) -> tuple[tuple[str, ...], ...]: ...

    @property
    def stock(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Spread:
    position: Cards
    stock_face_up: bool = False
    move: str | None = None  # the last one, in the notation
    score: int | None = None
    extra_places: tuple[str, ...] = ()  # the names of the last piles
    arrivals: Mapping[int, int] = field(default_factory=dict, hash=False)  # how many cards it put on each pile
    departure: int | None = None  # the pile that it took from
    drew: bool = False  # whether it took from the stock
    down: tuple[int, ...] = ()  # how many cards of each pile are face down
    seen: int = 0  # so many cards of the stock are known
    hides_cards: bool = False  # then the places after the piles have a row of their own
    spots: tuple[tuple[float, float], ...] = ()  # where each pile lies, unless they are side by side
    pass_number: int | None = None

    @property
    def caption(self) -> str:
        parts = {
            "score": self.score,
            "stock": len(self.position.stock) or None,
            "pass": self.pass_number,
            "last move": self.move,
        }
        return "   ".join(f"{name} {value}" for name, value in parts.items() if value is not None)

    @property
    def face_up(self) -> str | None:
        return self.position.stock[0] if self.stock_face_up and self.position.stock else None

    @property
    def names(self) -> list[str]:
        return [*map(str, range(1, len(self.position.piles) - len(self.extra_places) + 1)), *self.extra_places]

    def has_arrived(self, pile: int, height: int) -> bool:
        return height >= len(self.position.piles[pile]) - self.arrivals.get(pile, 0)

    @property
    def shown(self) -> list[tuple[str | None, ...]]:
        """Each place's cards, with None for a face-down one."""
        piles = self.position.piles
        return [(None,) * down + pile[down:] for pile, down in zip(piles, self.down or [0] * len(piles), strict=True)]

    @property
    def pile_count(self) -> int:
        return len(self.position.piles) - len(self.extra_places)

    def group(self, *names: str) -> list[int]:
        return [place for place, name in enumerate(self.names) if name in names]
