"""A batch of games as a Gymnasium vector environment."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from patience_gym.api import SeededDeals
from patience_gym.engine.batch import Engine
from patience_gym.engine.render import RENDER_METADATA, check_render_mode, render_slot
from patience_gym.engine.starts import read_start
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.sampling import MoveSpace


class PatienceVectorEnv(SeededDeals, VectorEnv):
    """What `gym.make_vec` builds: the compiled engine, with all three of Gymnasium's autoreset modes."""

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.autoreset_mode = _read_autoreset_mode(autoreset_mode)
        self.metadata = {**RENDER_METADATA, "autoreset_mode": self.autoreset_mode}
        self.render_mode = check_render_mode(render_mode)
        self.engine = Engine(game, num_envs, **options)
        self._seed_deals(self.np_random_seed)
        self.num_envs = self.engine.size
        self.action_names = self.engine.moves
        self.single_action_space = MoveSpace(len(self.action_names))
        self.single_observation_space = self.engine.observation_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._every_slot = np.ones(self.num_envs, np.bool_)

    @cached_property
    def observation_space(self) -> Space:  # type: ignore[override]
        """Built on first use: its bounds take more memory than the games and their observations."""
        return batch_space(self.single_observation_space, self.num_envs)

    @property
    def positions(self) -> tuple[Position, ...]:
        return tuple(self.engine.position(slot) for slot in range(self.num_envs))

    def action_masks(self) -> np.ndarray:
        self.engine.require_started()
        return self.engine.offered().astype(np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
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
            self._np_random_seed = -1  # no one seed gives these deals
        self.engine.start(slots, start)
        self._show()
        no = np.zeros(self.num_envs, np.bool_)
        scores = self.engine.records["score"].astype(np.int64)
        return self.engine.observe(), _infos(self.engine.offered(), scores, no, no.copy(), chosen)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        step = self.engine.step(actions, restart_ended=self.autoreset_mode is AutoresetMode.NEXT_STEP)
        infos = _infos(step.masks, step.scores, step.won, step.illegal, self._every_slot)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            self._restart_at_once(step.terminated | step.truncated, step.observations, infos)
        self._show()
        return step.observations, step.rewards, step.terminated, step.truncated, infos

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(render_slot(self.engine, slot, self.render_mode) for slot in range(self.num_envs))

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _restart_at_once(self, ended: np.ndarray, observations: np.ndarray, infos: dict[str, Any]) -> None:
        """Move the ended games' last observations and infos aside, and put new games in their place."""
        slots = np.flatnonzero(ended)
        if not len(slots):
            return
        final_observations = np.full(self.num_envs, None, object)
        final_observations[slots] = np.fromiter(observations[slots], object, len(slots))
        last = [infos[key].copy() for key in ("action_mask", "score", "is_success", "illegal")]
        infos["final_obs"], infos["_final_obs"] = final_observations, ended
        infos["final_info"], infos["_final_info"] = _infos(last[0], last[1], last[2], last[3], ended), ended.copy()
        self.engine.start(slots)
        observations[slots] = self.engine.observe(slots)
        infos["action_mask"][slots] = self.engine.offered(slots)
        infos["score"][slots] = self.engine.records["score"][slots]
        infos["is_success"][slots] = infos["illegal"][slots] = False


def _infos(
    masks: np.ndarray, scores: np.ndarray, won: np.ndarray, illegal: np.ndarray, present: np.ndarray
) -> dict[str, Any]:
    return {
        "action_mask": masks,
        "_action_mask": present.copy(),
        "score": scores,
        "_score": present.copy(),
        "is_success": won,
        "_is_success": present.copy(),
        "illegal": illegal,
        "_illegal": present.copy(),
    }


def _read_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        known = ", ".join(repr(known.value) for known in AutoresetMode)
        raise ValueError(f"autoreset_mode must be an AutoresetMode or one of {known}, not {mode!r}") from None
