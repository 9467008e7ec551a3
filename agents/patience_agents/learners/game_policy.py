"""What our MaskablePPO policies share: they know their game, and read any kind of its observations."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from patience_agents.players.sight import read_observations
from patience_gym.game import Game, find_game

NEVER = -1e8  # the logit of a move that is not considered


class GamePolicy(MaskableActorCriticPolicy):
    """It works on tensors directly, since building torch's distributions costs as much as a small network."""

    def __init__(
        self,
        *args: Any,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None,
        layers: Sequence[int],
        **kwargs: Any,
    ) -> None:
        self.game, self.layers = find_game(env_id), layers
        self.env_options = self.game.rule_options(env_options)
        super().__init__(*args, **kwargs)

    @abstractmethod
    def _build_network(self) -> None: ...

    @abstractmethod
    def _judge(self, compact: np.ndarray, masks: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability of every action, and the value of each or else of the position."""

    def _build(self, lr_schedule: Schedule) -> None:
        self._build_network()
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"env_id": self.game.id, "env_options": self.env_options, "layers": self.layers}
        return super()._get_constructor_parameters() | own

    def _assess(self, observations: Any, action_masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        table = self.game.new_tables(1, self.env_options)
        compact, masks = read_observations(self.game, observations.cpu().numpy(), table)
        if action_masks is not None:
            masks &= torch.as_tensor(action_masks).cpu().numpy().reshape(masks.shape) != 0
        return self._judge(compact, masks)

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, values = self._assess(obs, action_masks)
        values = _mean_value(log_chances, values)
        if deterministic:
            actions = log_chances.argmax(1, keepdim=True)
        else:  # one random number for each game, where `multinomial` draws one for each action
            totals = log_chances.softmax(1).cumsum(1)
            actions = torch.searchsorted(totals, (1 - torch.rand_like(values)) * totals[:, -1:])
        return actions.flatten(), values, log_chances.gather(1, actions).flatten()

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, values = self._assess(obs, action_masks)
        entropy = -(log_chances.softmax(1) * log_chances).sum(1)
        # The return followed from the move that was played, so it is that move's value which learns from it.
        played = actions[:, None]
        return values.expand_as(log_chances).gather(1, played), log_chances.gather(1, played).flatten(), entropy

    def get_distribution(self, obs: Any, action_masks: np.ndarray | None = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._assess(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> torch.Tensor:
        return _mean_value(*self._assess(obs))


def _mean_value(log_chances: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    return values if values.shape[1] == 1 else (log_chances.softmax(1) * values).sum(1, keepdim=True)
