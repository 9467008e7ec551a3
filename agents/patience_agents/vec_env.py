"""A batch of games as a native Stable-Baselines3 vector environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from patience_gym.engine import Engine, Step
from patience_gym.rendering import RENDER_METADATA, check_render_mode, render_slot
from patience_gym.sampling import MoveSpace
from patience_gym.starts import read_start


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **options: Any) -> "PatienceVecEnv":
    """`n_envs` games on the compiled engine, for Stable-Baselines3. Options are those of `gym.make_vec`."""
    env = PatienceVecEnv(env_id, n_envs, **options)
    env.seed(seed)
    return env


class PatienceVecEnv(VecEnv):
    """Ended games restart within the step, and report `episode` statistics as `Monitor` would."""

    def __init__(self, env_id: str, n_envs: int, render_mode: str | None = None, **options: Any) -> None:
        self.render_mode = check_render_mode(render_mode)
        self.engine = Engine(env_id, n_envs, **options)
        self.action_names = self.engine.moves
        self._seed: int | None = None
        self._returns = np.zeros(n_envs)
        self._first_masks, self._first_scores = np.zeros_like(self.engine.masks), np.zeros(n_envs, np.int64)
        self.num_envs = n_envs
        super().__init__(n_envs, self.engine.observation_space, MoveSpace(len(self.action_names)))
        self.metadata["render_fps"] = RENDER_METADATA["render_fps"]

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Slots hash the seed, so runs with seeds 0 and 1 share no deals."""
        self._seed = seed
        return [seed] * self.num_envs

    def reset(self) -> np.ndarray:
        engine, slots = self.engine, np.arange(self.num_envs)
        starts = [read_start(engine.game, options, self.num_envs) for options in self._options]
        engine.seed(self._seed, slots)
        engine.start(slots)
        for slot, start in enumerate(starts):
            if start is not None:
                engine.start(slots[slot : slot + 1], start)
        self._seed = None
        self._reset_options()
        self._returns[:] = 0
        self._note_starts(slots)
        return engine.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self.engine.step(self._actions)
        rewards, dones = self._rewards(step), step.terminated | step.truncated
        self._returns += rewards
        infos = _infos(step.masks, step.scores, step.won, step.illegal)
        ended = np.flatnonzero(dones)
        if len(ended):
            cut_off, lengths = ~step.terminated[ended], self.engine.tables["steps"][ended]
            endings = zip(
                ended.tolist(), cut_off.tolist(), self._returns[ended].tolist(), lengths.tolist(), strict=True
            )
            for (slot, truncated, total, length), last in zip(endings, step.observations[ended], strict=True):
                info = infos[slot]
                info["terminal_observation"], info["TimeLimit.truncated"] = last, truncated
                info["episode"] = {"r": total, "l": length}
            self._returns[ended] = 0
            self.engine.start(ended)
            step.observations[ended] = self.engine.observe(ended)
            self._note_starts(ended)
        return step.observations, rewards, dones, infos

    def _rewards(self, step: Step) -> np.ndarray:
        return step.rewards

    def _note_starts(self, slots: np.ndarray) -> None:
        self._first_masks[slots] = self.engine.masks[slots]
        self._first_scores[slots] = self.engine.tables["score"][slots]

    @property
    def reset_infos(self) -> list[dict[str, Any]]:
        """The info with which each slot's game began. Few callers want it, so it is built on request."""
        no = np.zeros(self.num_envs, np.bool_)
        return _infos(self._first_masks.copy(), self._first_scores, no, no)

    @reset_infos.setter
    def reset_infos(self, blank: list[dict[str, Any]]) -> None:
        """The base class assigns a blank list."""

    def action_masks(self) -> np.ndarray:
        self.engine.require_started()
        return self.engine.masks.astype(np.bool_)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            masks = self.action_masks()
            return masks if indices is None else masks[list(self._get_indices(indices))]
        if method_name == "render":
            return [render_slot(self.engine, slot, self.render_mode) for slot in self._get_indices(indices)]
        raise AttributeError(f"the games of a batch have the methods action_masks and render, not {method_name}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "position":
            return [self.engine.position(slot) for slot in self._get_indices(indices)]
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise ValueError("the games of a batch share their attributes, so leave out indices")
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env_method("render")

    def close(self) -> None:
        pass


def _infos(masks: np.ndarray, scores: np.ndarray, won: np.ndarray, illegal: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"action_mask": mask, "score": score, "is_success": success, "illegal": refused}
        for mask, score, success, refused in zip(masks, scores.tolist(), won.tolist(), illegal.tolist(), strict=True)
    ]
