"""A Stable-Baselines3 policy that `train` has trained, as an `Agent`."""

from typing import Any

import numpy as np
import torch

from patience_agents import sb3_internals
from patience_agents.players.agent import Decision, at_most
from patience_agents.players.policy import PolicyAgent
from patience_gym.lowlevel import GameConfig


class TorchPolicyAgent(PolicyAgent):
    """It chooses among the moves of the mask, even if it was trained with no masks."""

    is_repeatable = False  # a matrix product may depend on the size of its batch
    value_unit = "expected discounted reward"

    def __init__(self, config: GameConfig, policy: Any) -> None:
        super().__init__(config)
        self.policy = policy
        self.has_actor = hasattr(policy, "get_distribution")
        policy.set_training_mode(False)

    def torch_logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        """The actor's logits or, if there is no actor, the action values."""
        if self.has_actor:
            # A design's network may read the masks, so it gets those that it would in training.
            given = {"action_masks": masks} if hasattr(self.policy, "design") else {}
            return self.policy.get_distribution(self._inputs(compact), **given).distribution.logits
        return sb3_internals.action_values(self.policy, self._inputs(compact))

    def torch_values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        """The critic's values or, if there is no actor, the highest action value in each mask."""
        if self.has_actor:
            return self.policy.predict_values(self._inputs(compact)).flatten()
        values = self.torch_logits(compact, masks)
        return values.masked_fill(torch.as_tensor(masks == 0, device=values.device), -torch.inf).amax(1)

    @torch.no_grad()
    def logits(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.torch_logits(compact, masks).numpy()

    def probabilities_of(self, decision: Decision) -> np.ndarray:
        return super().probabilities_of(decision) if self.has_actor else self._sure_choices(decision)

    def action_values_of(self, decision: Decision) -> np.ndarray:
        if self.has_actor:
            return super().action_values_of(decision)
        values = self.logits(decision.compact, decision.valued).astype(np.float64)
        return at_most(values, decision.of_choices(values))

    @torch.no_grad()
    def values_of(self, decision: Decision) -> np.ndarray:
        return self.torch_values(decision.compact, decision.masks).numpy()

    def _inputs(self, compact: np.ndarray) -> torch.Tensor:
        reads_compact = self.policy.observation_space.dtype == np.uint8
        seen = compact if reads_compact else self.game_config.reader.widen(compact)
        return torch.as_tensor(seen, device=self.policy.device)
