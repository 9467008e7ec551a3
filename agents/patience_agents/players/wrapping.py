"""Passing the observations of a batch of games through a `Player`'s wrappers."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from patience_agents.players.player import Player

_ONLY_OBSERVATIONS = "a Player's wrappers may change observations, but not actions"


class Relay(gym.Env[np.ndarray, Any]):
    """Stands in for one game under the wrappers. It reports a step that has already been played elsewhere."""

    observation = np.zeros(0)
    mask = np.zeros(0)
    has_restarted = False
    played = 0
    reward = 0.0

    def __init__(self, observation_space: gym.Space, actions: int) -> None:
        self.observation_space = observation_space
        self.action_space = gym.spaces.Discrete(actions)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        return self.observation, {"action_mask": self.mask.astype(np.int8)}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if action != self.played:
            raise ValueError(_ONLY_OBSERVATIONS)
        observation, info = self.reset()
        return observation, self.reward, self.has_restarted, False, info

    def action_masks(self) -> np.ndarray:
        return self.mask


def wrap(relays: list[Relay], player: Player) -> Any:
    """A `VecEnv` of the relays under all the player's wrappers, with any running statistics frozen."""
    from stable_baselines3.common.vec_env import DummyVecEnv, unwrap_vec_normalize  # it loads torch

    def wrap_one(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
        for wrapper in player.wrappers:
            env = wrapper(env)
        if env.has_wrapper_attr("update_running_mean"):
            env.set_wrapper_attr("update_running_mean", False)
        return env

    envs: Any = DummyVecEnv([partial(wrap_one, relay) for relay in relays])
    for wrapper in player.vec_wrappers:
        envs = wrapper(envs)
    if envs.action_space != relays[0].action_space:
        raise ValueError(_ONLY_OBSERVATIONS)
    if normaliser := unwrap_vec_normalize(envs):
        normaliser.training = False
    return envs
