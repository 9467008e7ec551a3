"""A moment of a game in each of the three forms."""

from itertools import zip_longest

import numpy as np

from patience_gym.rendering.layout import lay_out
from patience_gym.rendering.spread import Spread
from patience_gym.rendering.svg import to_svg


class Scene(Spread):
    def text(self) -> str:
        """Piles as columns with their top cards lowest, as on a table. A star marks what just arrived."""
        columns = []
        for pile, (name, cards) in enumerate(zip(self.names, self.position.piles, strict=True)):
            marked = [card + "*" * self.has_arrived(pile, height) for height, card in enumerate(cards)]
            columns.append([f"{name if name.isdigit() else name[0]:>2}", "--", *(marked or [" ."])])
        if self.face_up:
            columns.append([" s", "--", self.face_up])
        rows = ["".join(f"{cell:<4}" for cell in row).rstrip() for row in zip_longest(*columns, fillvalue="")]
        return "\n".join([*rows, self.caption])

    def svg(self) -> str:
        return to_svg(lay_out(self, fixed_size=False), self.text())

    def pixels(self) -> np.ndarray:
        """RGB, of a size that stays the same throughout a game, as a video needs."""
        from patience_gym.rendering.raster import to_pixels  # Pillow loads only if it is used

        return to_pixels(lay_out(self, fixed_size=True))

    def _repr_svg_(self) -> str:
        return self.svg()
