"""The probabilities and values of a user's Stable-Baselines3 policy, under the names that our agents use."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from patience_agents import sb3_internals


class ModelFigures:
    """Each method gives None if the policy has no such figure, or needs a recurrent state for it."""

    value_unit = "discounted reward"

    def __init__(self, policy: Any, legal: np.ndarray) -> None:
        self.policy = policy
        self.legal = legal
        self.is_actor_critic = hasattr(policy, "predict_values") and not sb3_internals.is_recurrent(policy)

    @torch.no_grad()
    def probabilities(self, observations: Any) -> torch.Tensor | None:
        if not self.is_actor_critic:
            return None
        masks = {"action_masks": self.legal} if isinstance(self.policy, MaskableActorCriticPolicy) else {}
        return self.policy.get_distribution(self._tensor(observations), **masks).distribution.probs

    @torch.no_grad()
    def action_values(self, observations: Any) -> torch.Tensor | None:
        return sb3_internals.action_values(self.policy, self._tensor(observations))

    @torch.no_grad()
    def values(self, observations: Any) -> Any:
        if self.is_actor_critic:
            return self.policy.predict_values(self._tensor(observations))
        values = self.action_values(observations)
        return None if values is None else np.where(self.legal, values.cpu(), -np.inf).max(axis=1)

    def _tensor(self, observations: Any) -> Any:
        self.policy.set_training_mode(False)
        return self.policy.obs_to_tensor(observations)[0]
