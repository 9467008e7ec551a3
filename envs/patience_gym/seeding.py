"""Gymnasium's `np_random`, tied to the engine's own random state."""

import numpy as np

from patience_gym.engine.batch import Engine


class SeededDeals:
    """Deals follow from `np_random_seed` as if `reset` had been given it, or from an assigned `np_random`."""

    engine: Engine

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
