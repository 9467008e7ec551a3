"""A moment of a game in each of the three forms."""

from itertools import zip_longest

import numpy as np

from patience_gym.rendering.extended_layout import lay_out_extended
from patience_gym.rendering.layout import lay_out
from patience_gym.rendering.shapes import Picture
from patience_gym.rendering.spread import Spread
from patience_gym.rendering.svg import to_svg


class Scene(Spread):
    def text(self) -> str:
        """Piles as columns with their top cards lowest, as on a table. A star marks what just arrived."""
        if not self.hides_cards:
            return "\n".join([*self._columns(len(self.names)), self.caption])
        piles = self._rows() if self.spots else self._columns(self.pile_count)
        return "\n".join([*self._other_places(), *piles, self.caption])

    def _cells(self, place: int) -> list[str]:
        return [(card or "##") + "*" * self.has_arrived(place, at) for at, card in enumerate(self.shown[place])]

    def _columns(self, count: int) -> list[str]:
        columns = [
            [f"{name if name.isdigit() else name[0]:>2}", "--", *(self._cells(place) or [" ."])]
            for place, name in enumerate(self.names[:count])
        ]
        if self.face_up and not self.hides_cards:
            columns.append([" s", "--", self.face_up])
        return ["".join(f"{cell:<4}" for cell in row).rstrip() for row in zip_longest(*columns, fillvalue="")]

    def _rows(self) -> list[str]:
        """Piles where they lie. One with several cards takes a line for each."""
        lines = []
        for y in sorted({y for _, y in self.spots}):
            row = sorted((x, self._cells(pile) or [" ."]) for pile, (x, its_y) in enumerate(self.spots) if its_y == y)
            for cells in zip_longest(*(cells for _, cells in row), fillvalue=""):
                line = ""
                for (x, _), cell in zip(row, cells, strict=True):
                    line = line.ljust(round(4 * x)) + cell
                lines.append(line.rstrip())
        return lines

    def _other_places(self) -> list[str]:
        lines = {}
        for group in dict.fromkeys(filter(None, self.extra_places)):
            places = self.group(group)
            tops = [(self._cells(place) or ["."])[-1] for place in places]
            lines[group + "s" * (len(places) > 1)] = self._cells(places[0]) or tops if group == "waste" else tops
        if self.seen:
            unseen = len(self.position.stock) - self.seen
            lines["stock"] = [*self.position.stock[: self.seen], *[f"and {unseen} unseen"] * (unseen > 0)]
        return [f"{name}: {' '.join(cards)}" for name, cards in lines.items()]

    def svg(self) -> str:
        return to_svg(self._picture(fixed_size=False), self.text())

    def pixels(self) -> np.ndarray:
        """RGB, of a size that stays the same throughout a game, as a video needs."""
        from patience_gym.rendering.raster import to_pixels  # Pillow loads only if it is used

        return to_pixels(self._picture(fixed_size=True))

    def _picture(self, fixed_size: bool) -> Picture:
        return (lay_out_extended if self.hides_cards else lay_out)(self, fixed_size)

    def _repr_svg_(self) -> str:
        return self.svg()
