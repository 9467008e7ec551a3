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

from patience_agents.sb3_internals import slots_of, take_reset_options
from patience_gym import Game
from patience_gym.lowlevel import (
    RENDER_METADATA,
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
    """Return a Stable-Baselines3 vector environment that runs on the compiled engine.

    It answers as that library's own `make_vec_env` does, `Monitor` included. It differs in that it takes no wrappers,
    and refuses `set_attr` on an option.

    Args:
        env_id: The game.
        n_envs: How many games it plays at once.
        seed: The seed of its deals and of its action space. It is hashed with each game's index.
        env_kwargs: Options, as Stable-Baselines3's function of this name takes them.
        **options: Those of `gym.make_vec`.
    """
    env = PatienceVecEnv(env_id, n_envs, **{"render_mode": "rgb_array", **(env_kwargs or {}), **options})
    if seed is not None:
        env.action_space.seed(check_count("a seed", seed, 0))
    env.seed(seed)
    return env


class PatienceVecEnv(EngineAPI, VecEnv):
    """A game that ends starts again within the same step, and reports `episode` statistics as `Monitor` would."""

    def __init__(self, env_id: str | Game, n_envs: int, render_mode: str | None = None, **options: Any) -> None:
        self.open_engine(env_id, n_envs, render_mode, options)
        self._seed: int | None = None
        self._returns = np.zeros(n_envs)
        self._first_masks = np.zeros_like(self.engine.masks)
        self._first_scores = np.zeros(n_envs, np.int64)
        self._began = time.time()
        self._attributes: dict[str, list[Any]] = {}  # what `set_attr` has set, with a value for each slot
        self.num_envs = n_envs  # The base class calls `get_attr`, which needs this.
        super().__init__(n_envs, self.engine.observation_space, MoveSpace(len(self.action_names)))
        self.metadata = dict(RENDER_METADATA)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Fill in the attributes that the pickles of earlier releases lack."""
        vars(self).update({"_began": time.time(), "_attributes": {}} | state)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Each slot hashes the seed, so runs with seeds 0 and 1 share no deals."""
        if seed is None:  # Stable-Baselines3 does the same, so that its `set_random_seed` applies.
            seed = int(np.random.randint(2**32, dtype=np.uint32))  # noqa: NPY002
        self._seed = seed
        return [seed] * self.num_envs

    def reset(self) -> np.ndarray:
        engine = self.engine
        slots = np.arange(self.num_envs)
        options = take_reset_options(self)
        starts = [read_start(engine.game, own, self.num_envs, engine.rule_options) for own in options]
        engine.seed(self._seed, slots)
        engine.start(slots)
        for slot, start in enumerate(starts):
            if start is not None:
                engine.start(slots[slot : slot + 1], start)
        self._seed = None
        self._returns[:] = 0
        self._note_starts(slots)
        self._show()
        return engine.observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self.engine.step(self._actions)
        rewards = self._rewards(step)
        dones = step.terminated | step.truncated
        self._returns += rewards
        infos = self._infos(step)
        self._show()
        ended = np.flatnonzero(dones)
        if len(ended):
            seconds = round(time.time() - self._began, 6)
            # Lists are much quicker to read than arrays, one item at a time.
            endings = zip(
                ended.tolist(),
                step.observations[ended],
                step.terminated[ended].tolist(),
                self._returns[ended].tolist(),
                self.engine.records["steps"][ended].tolist(),
                strict=True,
            )
            for slot, last_observation, terminated, total, length in endings:
                info = infos[slot]
                info["terminal_observation"] = last_observation
                info["TimeLimit.truncated"] = not terminated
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
        """Ignore the blank list that the base class assigns."""

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            masks = self.action_masks()
            return masks if indices is None else masks[slots_of(self, indices)]
        if method_name == "render":
            return [render_slot(self.engine, slot, self.render_mode) for slot in slots_of(self, indices)]
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], indices)
        raise AttributeError(f"the games of a batch have the methods action_masks and render, not {method_name}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        slots = slots_of(self, indices)
        if attr_name in self._attributes:
            return [self._attributes[attr_name][slot] for slot in slots]
        if attr_name == "position":
            return [self.engine.position(slot) for slot in slots]
        if attr_name == "action_masks":
            return [partial(self._mask_of, slot) for slot in slots]
        shared = gym.spec(self.engine.game.id) if attr_name == "spec" else getattr(self, attr_name)
        return [shared] * len(slots)

    def _mask_of(self, slot: int) -> np.ndarray:
        return self.action_masks()[slot]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name == "starts" and indices is None:
            self.starts = value
        elif attr_name in (*self.engine.options, "max_episode_steps", "num_threads", "position"):
            raise ValueError(f"setting {attr_name} would change nothing: give it to make_vec_env or to set_options")
        elif attr_name == "render_mode":
            if indices is not None:
                raise ValueError("the games of a batch share their render_mode, so leave out indices")
            self.render_mode = check_render_mode(value)
        else:
            values = self.get_attr(attr_name) if self.has_attr(attr_name) else [None] * self.num_envs
            for slot in slots_of(self, indices):
                values[slot] = value
            self._attributes[attr_name] = values

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        """Say yes for the wrappers whose work the engine does. `evaluate_policy` asks before it trusts `episode`."""
        is_built_in = any(issubclass(wrapper, wrapper_class) for wrapper in (Monitor, gym.wrappers.TimeLimit))
        return [is_built_in] * len(slots_of(self, indices))

    def get_images(self) -> Sequence[np.ndarray | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(f"images need render_mode='rgb_array', not {self.render_mode!r}", stacklevel=2)
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        pass
