"""Passing the batch's observations through a player's own wrappers, which each believe that they hold a real game."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, unwrap_vec_normalize

from patience_agents.players.player import Player


class _Relay(gym.Env[np.ndarray, Any]):
    """Reports what has already happened in one slot."""

    def __init__(self, observation_space: gym.Space, actions: int) -> None:
        self.observation_space, self.action_space = observation_space, gym.spaces.Discrete(actions)
        self.observation, self.mask = np.zeros(0), np.zeros(0)
        self.played, self.reward, self.has_restarted = 0, 0.0, False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        return self.observation, {"action_mask": self.mask.astype(np.int8)}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if action != self.played:
            raise ValueError("a Player's wrappers may change observations, but not actions")
        return self.observation, self.reward, self.has_restarted, False, self.reset()[1]

    def action_masks(self) -> np.ndarray:
        return self.mask


class Wrapping:
    def __init__(self, player: Player, observation_space: gym.Space, actions: int, slots: int) -> None:
        self.relays, self.has_begun = [_Relay(observation_space, actions) for _ in range(slots)], False
        self.envs: Any = DummyVecEnv([partial(_wrapped, relay, player) for relay in self.relays])
        for wrapper in player.vec_wrappers:
            self.envs = wrapper(self.envs)
        if self.envs.action_space != gym.spaces.Discrete(actions):
            raise ValueError("a Player's wrappers may change observations, but not actions")
        if normaliser := unwrap_vec_normalize(self.envs):
            normaliser.training = False

    def __call__(
        self, observations: np.ndarray, masks: np.ndarray, starting: np.ndarray, played: np.ndarray, rewards: np.ndarray
    ) -> Any:
        for relay, *now in zip(self.relays, observations, masks, starting, played, rewards, strict=True):
            relay.observation, relay.mask, relay.has_restarted, relay.played, relay.reward = now
        seen = self.envs.step(played)[0] if self.has_begun else self.envs.reset()
        self.has_begun = True
        return seen


def _wrapped(env: gym.Env[Any, Any], player: Player) -> gym.Env[Any, Any]:
    for wrapper in player.wrappers:
        env = wrapper(env)
    if env.has_wrapper_attr("update_running_mean"):
        env.set_wrapper_attr("update_running_mean", False)
    return env
