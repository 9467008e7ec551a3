"""The probabilities and values of a Stable-Baselines3 policy, under the names that our agents use."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy


class ModelFigures:
    """Each gives None if the policy has no such figure, or needs a memory for it."""

    value_unit = "discounted reward"

    def __init__(self, policy: Any, legal: np.ndarray) -> None:
        self.policy, self.legal = policy, legal
        self.is_actor_critic = hasattr(policy, "predict_values") and not hasattr(policy, "lstm_actor")

    @torch.no_grad()
    def probabilities(self, seen: Any) -> torch.Tensor | None:
        if not self.is_actor_critic:
            return None
        masks = {"action_masks": self.legal} if isinstance(self.policy, MaskableActorCriticPolicy) else {}
        return self.policy.get_distribution(self._tensor(seen), **masks).distribution.probs

    @torch.no_grad()
    def action_values(self, seen: Any) -> torch.Tensor | None:
        if hasattr(self.policy, "quantile_net"):
            return self.policy.quantile_net(self._tensor(seen)).mean(dim=1)
        return self.policy.q_net(self._tensor(seen)) if hasattr(self.policy, "q_net") else None

    @torch.no_grad()
    def values(self, seen: Any) -> Any:
        if self.is_actor_critic:
            return self.policy.predict_values(self._tensor(seen))
        values = self.action_values(seen)
        return None if values is None else np.where(self.legal, values.cpu(), -np.inf).max(axis=1)

    def _tensor(self, seen: Any) -> Any:
        self.policy.set_training_mode(False)
        return self.policy.obs_to_tensor(seen)[0]
