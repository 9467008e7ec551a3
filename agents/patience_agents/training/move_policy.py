"""A MaskablePPO policy that scores each legal move by the position that it leads to."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from patience_agents.players.sight import read_observations
from patience_agents.tactics import playing_rules, tactics_for
from patience_agents.training.learner import make_network
from patience_gym.compiler import kernel
from patience_gym.engine import new_tables
from patience_gym.game import find_game
from patience_gym.observation import read_compact

NEVER = -1e8  # the logit of a move that is not considered


class MovePolicy(MaskableActorCriticPolicy):
    """One actor is shared by all moves and sees only features that ignore the order of piles and suits.

    MaskablePPO(MovePolicy, env, policy_kwargs={"env_id": "AcesUp-v0"})
    """

    def __init__(
        self,
        *args: Any,
        env_id: str,
        env_options: Mapping[str, Any] | None = None,
        layers: Sequence[int] = (64, 32),
        **kwargs: Any,
    ) -> None:
        self.game, self.layers = find_game(env_id), layers
        self.env_options = self.game.rule_options(env_options)
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        rules, features = playing_rules(self.game), tactics_for(self.game, "features")
        self.actor = make_network(features.move_size(rules), self.layers, 1)
        self.critic = make_network(features.position_size(rules), self.layers, 1)
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"env_id": self.game.id, "env_options": self.env_options, "layers": self.layers}
        return super()._get_constructor_parameters() | own

    def _assess(self, observations: Any, action_masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability of every action, and the value, for a batch of observations."""
        rules, features = playing_rules(self.game), tactics_for(self.game, "features")
        table = new_tables(1, self.env_options)
        compact, masks = read_observations(self.game, observations.cpu().numpy(), table)
        if action_masks is not None:
            masks &= torch.as_tensor(action_masks).cpu().numpy().reshape(masks.shape) != 0
        positions = np.empty((len(compact), features.position_size(rules)), np.float32)
        moves = np.empty((np.count_nonzero(masks), features.move_size(rules)), np.float32)
        places = np.empty(len(moves), np.int64)
        count = _describing_kernel(rules, features)(compact, masks, table, positions, moves, places)

        scores = self.actor(torch.as_tensor(moves[:count], device=self.device)).flatten()
        logits = torch.full((masks.size,), NEVER, device=self.device)
        logits = logits.index_copy(0, torch.as_tensor(places[:count], device=self.device), scores)
        return logits.view(masks.shape).log_softmax(1), self.critic(torch.as_tensor(positions, device=self.device))

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, values = self._assess(obs, action_masks)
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
        return values, log_chances.gather(1, actions[:, None]).flatten(), entropy

    def get_distribution(self, obs: Any, action_masks: np.ndarray | None = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._assess(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._assess(obs)[1]


@cache
def _describing_kernel(rules: ModuleType, features: ModuleType) -> Callable[..., int]:
    @kernel
    def describe(
        compact: np.ndarray,
        masks: np.ndarray,
        table: np.ndarray,
        positions: np.ndarray,
        moves: np.ndarray,
        places: np.ndarray,
    ) -> int:
        """Describe each position and each move worth considering, noting the move's place in `masks`."""
        count = 0
        for slot in range(len(compact)):
            read_compact(rules, compact[slot], table[0])
            features.describe_position(rules, table[0], positions[slot])
            for move in range(len(rules.MOVES)):
                if masks[slot, move] and features.describe_move(rules, table[0], move, moves[count]):
                    places[count] = slot * len(rules.MOVES) + move
                    count += 1
        return count

    return describe
