"""What there is to show of a game at one moment."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from patience_gym.position import Position


@dataclass(frozen=True)
class Scene:
    position: Position
    stock_face_up: bool = False
    move: str | None = None  # the last one, in the notation
    score: int | None = None

    @property
    def caption(self) -> str:
        parts = {"score": self.score, "stock": len(self.position.stock) or None, "last move": self.move}
        return "   ".join(f"{name} {value}" for name, value in parts.items() if value is not None)

    @property
    def face_up(self) -> str | None:
        return self.position.stock[0] if self.stock_face_up and self.position.stock else None

    @property
    def arrivals(self) -> set[int]:
        """The piles, counted from 0, whose top card the last move put there."""
        target = (self.move or "").partition(">")[2]
        if self.move == "deal":
            return set(range(len(self.position.piles)))
        return {int(target) - 1} if target.isdigit() else set()

    @property
    def departure(self) -> int | None:
        """The pile from which the last move took a card."""
        source = (self.move or "").partition(">")[0]
        return int(source) - 1 if source.isdigit() else None

    def text(self) -> str:
        """Piles as columns with their top cards lowest, as on a table. A star marks what just arrived."""
        columns = [[f"{number:>2}", "--", *(pile or [" ."])] for number, pile in enumerate(self.position.piles, 1)]
        for pile in self.arrivals:
            columns[pile][-1] += "*"
        if self.face_up:
            columns.append([" s", "--", self.face_up])
        rows = ["".join(f"{cell:<4}" for cell in row).rstrip() for row in zip_longest(*columns, fillvalue="")]
        return "\n".join([*rows, self.caption])

    def svg(self) -> str:
        from patience_gym.rendering.layout import lay_out
        from patience_gym.rendering.svg import to_svg

        return to_svg(lay_out(self, fixed_size=False), self.text())

    def pixels(self) -> np.ndarray:
        """RGB, of a size that stays the same throughout a game, as a video needs."""
        from patience_gym.rendering.layout import lay_out
        from patience_gym.rendering.raster import to_pixels

        return to_pixels(lay_out(self, fixed_size=True))

    def _repr_svg_(self) -> str:
        return self.svg()
