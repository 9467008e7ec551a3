"""A batch of games as a Gymnasium vector environment."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from patience_gym.api import GymnasiumAPI
from patience_gym.engine.batch import Step, blank_step
from patience_gym.engine.render import RENDER_METADATA, render_slot
from patience_gym.engine.starts import read_start
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.sampling import MoveSpace


class PatienceVectorEnv(GymnasiumAPI, VectorEnv):
    """A batch of games on the compiled engine. `gym.make_vec` builds this. Every array that it returns is new.

    Args:
        game: A game, or its id.
        num_envs: The number of games, up to 1,048,576.
        autoreset_mode: Any of Gymnasium's three modes, or its value as text. With "Disabled", a game that has ended
            ignores its action, and reports its ending again at every step. So call `reset(options={"reset_mask":
            terminated | truncated})`, or `RecordEpisodeStatistics` counts it again.
        render_mode: "ansi", "rgb_array", "human" or None.
        **options: The game's options, and two more. `max_episode_steps` is the step limit, below 2^63, or -1 for none.
            `num_threads` is up to 1,024 threads for `step`, in batches of over 8,192 games. Results do not depend on
            it.
    """

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            known = ", ".join(repr(mode.value) for mode in AutoresetMode)
            raise ValueError(
                f"autoreset_mode must be an AutoresetMode or one of {known}, not {autoreset_mode!r}"
            ) from None
        self.metadata = {**RENDER_METADATA, "autoreset_mode": self.autoreset_mode}
        self.open_engine(game, num_envs, render_mode, options)
        self._seed_deals(self.np_random_seed)
        self.num_envs = self.engine.size
        self.single_action_space = MoveSpace(len(self.action_names))
        self.single_observation_space = self.engine.observation_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._every_slot = np.ones(self.num_envs, np.bool_)

    @cached_property
    def observation_space(self) -> Space:  # type: ignore[override]
        """It is built on first use, since its bounds take more memory than the games and their observations."""
        return batch_space(self.single_observation_space, self.num_envs)

    @property
    def positions(self) -> tuple[Position, ...]:
        """Each game's position. They show the order of unseen cards, so they are not for agents."""
        return self.states.positions

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin new games, and return the observations and infos.

        Args:
            seed: A list with one for each game, or one for the batch. That is hashed with each game's index, so seeds 0
                and 1 share no deals.
            options: A "deal", "deck" or "position", or a list with one for each game. With "reset_mask", only the games
                that it marks are reset.
        """
        chosen = self._every_slot
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            chosen = np.asarray(options.pop("reset_mask"))
            if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
                raise ValueError(f"reset_mask must be a bool array of shape ({self.num_envs},)")
        start = read_start(self.engine.game, options, self.num_envs, self.engine.rule_options)
        slots = np.flatnonzero(chosen)
        self.engine.seed(seed, slots)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        elif seed is not None:
            self._np_random_seed = -1  # no single seed gives these deals
        self.engine.start(slots, start)
        self._show()
        step = blank_step(self.num_envs, self.engine.observe(), self.engine.offered())
        step.scores[:] = self.engine.records["score"]
        return step.observations, _infos(step, chosen)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one of `actions` in each game. Return the observations, rewards, terminations, truncations and infos."""
        step = self.engine.step(actions, restart_ended=self.autoreset_mode is AutoresetMode.NEXT_STEP)
        infos = _infos(step, self._every_slot)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            self._restart_at_once(step, infos)
        self._show()
        return step.observations, step.rewards, step.terminated, step.truncated, infos

    def render(self) -> tuple[Any, ...] | None:
        """Return text or pixels for each game, or show them, as `render_mode` says."""
        if self.render_mode is None:
            return None
        return tuple(render_slot(self.engine, slot, self.render_mode) for slot in range(self.num_envs))

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _restart_at_once(self, step: Step, infos: dict[str, Any]) -> None:
        """Move the ended games' last observations and infos aside, and put new games in their place."""
        ended = step.terminated | step.truncated
        slots = np.flatnonzero(ended)
        if len(slots):
            infos["final_obs"] = np.full(self.num_envs, None, object)
            infos["final_obs"][slots] = np.fromiter(step.observations[slots], object, len(slots))
            infos["_final_obs"] = ended
            infos["final_info"] = {key: values.copy() for key, values in _infos(step, ended).items()}
            infos["_final_info"] = ended.copy()
            self.engine.restart(slots, step)


def _infos(step: Step, present: np.ndarray) -> dict[str, Any]:
    """Gymnasium gives each key a companion, which marks the slots that have a value for it."""
    infos = {"action_mask": step.masks, "score": step.scores, "is_success": step.won, "illegal": step.illegal}
    return infos | {f"_{key}": present.copy() for key in infos}
