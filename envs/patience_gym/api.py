"""What the single, vector and Stable-Baselines3 APIs share."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from patience_gym.engine.batch import Engine
from patience_gym.engine.render import check_render_mode
from patience_gym.engine.starts import starts_as_json
from patience_gym.engine.states import States
from patience_gym.game import Game

MOST_STATES_AS_JSON = 10_000  # in a spec; more would make `gym.make` slow


class EngineAPI:
    """An environment whose games are in an `Engine`."""

    def open_engine(self, game: str | Game, size: int, render_mode: str | None, options: dict[str, Any]) -> None:
        """Check the arguments of the environment's constructor, and make its engine."""
        self.render_mode = check_render_mode(render_mode)
        self.engine = Engine(game, size, **options)
        self.action_names = self.engine.moves

    def action_masks(self) -> np.ndarray:
        """Return the moves that are offered in each game, as bools."""
        self.engine.require_started()
        return self.engine.offered().view(np.bool_)

    @property
    def states(self) -> States:
        """The true games, for a `Simulator`. They hold the order of unseen cards, so they are not for agents."""
        return self.engine.states

    @property
    def starts(self) -> States | None:
        """What later resets draw from, or None for all deals. Assign to it to move a curriculum on."""
        return self.engine.pool

    @starts.setter
    def starts(self, starts: Any) -> None:
        self.engine.draw_from(starts)


class GymnasiumAPI(EngineAPI):
    """The part of Gymnasium's conventions that is the same for one game and for a batch.

    Deals follow from `np_random_seed`, as if `reset` had been given it, or from a generator assigned to `np_random`.
    """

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

    @property
    def spec(self) -> EnvSpec | None:
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Gymnasium puts the options here as they were given, but needs them to survive JSON."""
        if spec is not None:
            spec.kwargs = {name: self._as_json(name, value) for name, value in spec.kwargs.items()}
        vars(self)["spec"] = spec

    def _as_json(self, name: str, value: Any) -> Any:
        if name == "starts" and value is not None:
            starts = self.engine.pool if isinstance(value, Iterator) else value  # the engine has used an iterator up
            if isinstance(starts, States) and len(starts) > MOST_STATES_AS_JSON:
                return starts
            return starts_as_json(self.engine.game, self.engine.rule_options, starts)
        if isinstance(value, np.generic):
            return value.item()
        return value.value if isinstance(value, Enum) else value
