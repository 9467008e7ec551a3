"""Wrappers for libraries that expect the action mask inside the observation."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from patience_gym.options import refuse_unknown

# For each library, its keys for the observation and the mask, and the mask's type.
_STYLES: dict[str, tuple[str, str, Any]] = {
    "rllib": ("observations", "action_mask", np.float32),
    "tianshou": ("obs", "mask", np.bool_),
}


class MaskInObservation(gym.ObservationWrapper[Any, Any, np.ndarray], gym.utils.RecordConstructorArgs):
    """Observations become `{"observations", "action_mask"}` for "rllib", or `{"obs", "mask"}` for "tianshou"."""

    def __init__(self, env: gym.Env[np.ndarray, Any], style: str = "rllib") -> None:
        refuse_unknown([style], _STYLES, "style")
        gym.utils.RecordConstructorArgs.__init__(self, style=style)
        gym.ObservationWrapper.__init__(self, env)
        self.observation_key, self.mask_key, self.mask_type = _STYLES[style]
        mask_space = spaces.Box(0, 1, (len(env.get_wrapper_attr("action_names")),), self.mask_type)
        self.observation_space = spaces.Dict({self.observation_key: env.observation_space, self.mask_key: mask_space})

    def observation(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        mask = self.env.get_wrapper_attr("action_masks")()
        return {self.observation_key: observation, self.mask_key: mask.astype(self.mask_type)}
