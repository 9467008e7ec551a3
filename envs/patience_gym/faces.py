"""What the faces of the engine share."""

from typing import Any

import numpy as np

from patience_gym.engine.batch import Engine
from patience_gym.engine.states import States


class Face:
    engine: Engine

    @property
    def states(self) -> States:
        """The true games, for a `Simulator`. They hold the order of unseen cards, so they are not for agents."""
        return self.engine.states

    @property
    def starts(self) -> States | None:
        """What later resets draw from. Assign to it to move a curriculum on."""
        return self.engine.pool

    @starts.setter
    def starts(self, starts: Any) -> None:
        self.engine.draw_from(starts)


class SeededDeals(Face):
    """Deals follow from `np_random_seed` as if `reset` had been given it, or from an assigned `np_random`."""

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random  # type: ignore[misc]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._seed_deals(int(generator.integers(2**63)))
        self._np_random: np.random.Generator | None = generator
        self._np_random_seed: int | None = -1

    def _seed_deals(self, seed: int | None) -> None:
        self.engine.seed(seed, np.arange(self.engine.size))
