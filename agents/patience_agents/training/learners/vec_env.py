"""A batch of games as a native Stable-Baselines3 vector environment."""

import time
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from patience_gym import Game
from patience_gym.lowlevel import (
    RENDER_METADATA,
    Engine,
    EngineAPI,
    MoveSpace,
    Step,
    check_count,
    check_render_mode,
    read_start,
    render_slot,
)


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> "PatienceVecEnv":
    """`n_envs` games on the compiled engine, for Stable-Baselines3. Options are those of `gym.make_vec`."""
    env = PatienceVecEnv(env_id, n_envs, **{"render_mode": "rgb_array", **(env_kwargs or {}), **options})
    if seed is not None:
        env.action_space.seed(check_count("a seed", seed, 0))
    env.seed(seed)
    return env


class PatienceVecEnv(EngineAPI, VecEnv):
    """Ended games restart within the step, and report `episode` statistics as `Monitor` would."""

    def __init__(self, env_id: str | Game, n_envs: int, render_mode: str | None = None, **options: Any) -> None:
        self.render_mode = check_render_mode(render_mode)
        self.engine = Engine(env_id, n_envs, **options)
        self.action_names = self.engine.moves
        self._seed: int | None = None
        self._returns = np.zeros(n_envs)
        self._first_masks, self._first_scores = np.zeros_like(self.engine.masks), np.zeros(n_envs, np.int64)
        self.num_envs, self._began = n_envs, time.time()
        super().__init__(n_envs, self.engine.observation_space, MoveSpace(len(self.action_names)))
        self.metadata = dict(RENDER_METADATA)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_began": time.time()} | state)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Slots hash the seed, so runs with seeds 0 and 1 share no deals."""
        if seed is None:  # as Stable-Baselines3 does, so that its `set_random_seed` governs
            seed = int(np.random.randint(2**32, dtype=np.uint32))  # noqa: NPY002
        self._seed = seed
        return [seed] * self.num_envs

    def reset(self) -> np.ndarray:
        engine, slots = self.engine, np.arange(self.num_envs)
        starts = [read_start(engine.game, options, self.num_envs, engine.rule_options) for options in self._options]
        engine.seed(self._seed, slots)
        engine.start(slots)
        for slot, start in enumerate(starts):
            if start is not None:
                engine.start(slots[slot : slot + 1], start)
        self._seed = None
        self._reset_options()
        self._returns[:] = 0
        self._note_starts(slots)
        self._show()
        return engine.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self.engine.step(self._actions)
        rewards, dones = self._rewards(step), step.terminated | step.truncated
        self._returns += rewards
        infos = self._infos(step)
        self._show()
        ended = np.flatnonzero(dones)
        if len(ended):
            cut_off, lengths = ~step.terminated[ended], self.engine.records["steps"][ended]
            seconds = round(time.time() - self._began, 6)
            endings = zip(
                ended.tolist(), cut_off.tolist(), self._returns[ended].tolist(), lengths.tolist(), strict=True
            )
            for (slot, truncated, total, length), last in zip(endings, step.observations[ended], strict=True):
                info = infos[slot]
                info["terminal_observation"], info["TimeLimit.truncated"] = last, truncated
                info["episode"] = {"r": total, "l": length, "t": seconds}
            self._returns[ended] = 0
            self.engine.start(ended)
            step.observations[ended] = self.engine.observe(ended)
            self._note_starts(ended)
        return step.observations, rewards, dones, infos

    def _show(self) -> None:
        if self.render_mode == "human":
            self.env_method("render")

    def _rewards(self, step: Step) -> np.ndarray:
        return step.rewards

    def _infos(self, step: Step) -> list[dict[str, Any]]:
        return [
            {"action_mask": mask, "score": score, "is_success": won, "illegal": illegal, "TimeLimit.truncated": False}
            for mask, score, won, illegal in zip(
                step.masks, step.scores.tolist(), step.won.tolist(), step.illegal.tolist(), strict=True
            )
        ]

    def _note_starts(self, slots: np.ndarray) -> None:
        self._first_masks[slots] = self.engine.offered(slots)
        self._first_scores[slots] = self.engine.records["score"][slots]

    @property
    def reset_infos(self) -> list[dict[str, Any]]:
        """The info with which each slot's game began. Few callers want it, so it is built on request."""
        return [
            {"action_mask": mask, "score": score, "is_success": False, "illegal": False}
            for mask, score in zip(self._first_masks.copy(), self._first_scores.tolist(), strict=True)
        ]

    @reset_infos.setter
    def reset_infos(self, blank: list[dict[str, Any]]) -> None:
        """The base class assigns a blank list."""

    def action_masks(self) -> np.ndarray:
        self.engine.require_started()
        return self.engine.offered().astype(np.bool_)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            masks = self.action_masks()
            return masks if indices is None else masks[list(self._get_indices(indices))]
        if method_name == "render":
            return [render_slot(self.engine, slot, self.render_mode) for slot in self._get_indices(indices)]
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], indices)
        raise AttributeError(f"the games of a batch have the methods action_masks and render, not {method_name}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        slots, own = self._get_indices(indices), vars(self).get("_attributes", {})
        if attr_name in own:
            return [own[attr_name][slot] for slot in slots]
        if attr_name == "position":
            return [self.engine.position(slot) for slot in slots]
        if attr_name == "action_masks":
            return [partial(self._mask_of, slot) for slot in slots]
        shared = gym.spec(self.engine.game.id) if attr_name == "spec" else getattr(self, attr_name)
        return [shared for _ in slots]

    def _mask_of(self, slot: int) -> np.ndarray:
        return self.action_masks()[slot]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name == "starts" and indices is None:
            self.starts = value
            return
        if attr_name in (*self.engine.options, "max_episode_steps", "num_threads", "position"):
            raise ValueError(f"setting {attr_name} would change nothing: give it to make_vec_env or to set_options")
        if indices is None:
            setattr(self, attr_name, check_render_mode(value) if attr_name == "render_mode" else value)
            vars(self).get("_attributes", {}).pop(attr_name, None)
        elif attr_name == "render_mode":
            raise ValueError("the games of a batch share their render_mode, so leave out indices")
        else:
            values = self.get_attr(attr_name) if self.has_attr(attr_name) else [None] * self.num_envs
            for slot in self._get_indices(indices):
                values[slot] = value
            vars(self).setdefault("_attributes", {})[attr_name] = values

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        """True of the wrappers whose work the engine does. `evaluate_policy` asks, before it trusts `episode`."""
        stood_in_for = any(issubclass(wrapper, wrapper_class) for wrapper in (Monitor, gym.wrappers.TimeLimit))
        return [stood_in_for for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(f"images need render_mode='rgb_array', not {self.render_mode!r}", stacklevel=2)
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        pass
