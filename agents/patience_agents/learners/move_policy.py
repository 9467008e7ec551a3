"""A MaskablePPO policy that scores each legal move by the position that it leads to."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from patience_agents.learners.learner import make_network
from patience_agents.players.sight import read_observations
from patience_agents.tactics import tactics_for
from patience_agents.tactics.roles import Features
from patience_gym.engine.observation import read_compact
from patience_gym.game import Game, find_game
from patience_gym.jit.compiler import kernel
from patience_gym.rules.roles import CompiledRules

NEVER = -1e8  # the logit of a move that is not considered


class MovePolicy(MaskableActorCriticPolicy):
    """One network, shared by all moves, reads features that ignore the order of piles and suits.

    It gives each move a value and a liking. A move's logit is its liking plus the log-odds of its value
    times a learned sharpness, so what the critic learns about one position at once guides every move that
    leads to a similar one. A position's value is the mean of its moves' values under the policy.

    Values lie between 0 and 1, so returns must too, as they do with `reward="win"`:

        MaskablePPO(MovePolicy, env, policy_kwargs={"env_id": "AcesUp-v0"})
    """

    def __init__(
        self,
        *args: Any,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None = None,
        layers: Sequence[int] = (64, 32),
        sharpness: float = 20.0,
        **kwargs: Any,
    ) -> None:
        self.game, self.layers, self.first_sharpness = find_game(env_id), layers, sharpness
        self.env_options = self.game.rule_options(env_options)
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        rules, features = self.game.playing_rules, tactics_for(self.game, "features")
        self.network = make_network(features.move_size(rules), self.layers, 2)
        self.log_sharpness = torch.nn.Parameter(torch.tensor([self.first_sharpness]).log())
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {
            "env_id": self.game.id,
            "env_options": self.env_options,
            "layers": self.layers,
            "sharpness": self.first_sharpness,
        }
        return super()._get_constructor_parameters() | own

    def actor(self) -> torch.nn.Sequential:
        """The network with its two outputs combined into the logit."""
        *hidden, last = self.network
        mix = torch.cat([self.log_sharpness.exp(), torch.ones(1, device=self.device)])[None]
        combined = torch.nn.Linear(self.layers[-1], 1)
        combined.load_state_dict({name: mix @ tensor for name, tensor in last.state_dict().items()})
        return torch.nn.Sequential(*hidden, combined)

    def _assess(self, observations: Any, action_masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability and the value of every action, for a batch of observations."""
        rules, features = self.game.playing_rules, tactics_for(self.game, "features")
        table = self.game.new_tables(1, self.env_options)
        compact, masks = read_observations(self.game, observations.cpu().numpy(), table)
        if action_masks is not None:
            masks &= torch.as_tensor(action_masks).cpu().numpy().reshape(masks.shape) != 0
        moves = np.empty((np.count_nonzero(masks), features.move_size(rules)), np.float32)
        places = np.empty(len(moves), np.int64)
        count = _describing_kernel(rules, features)(compact, masks, table, moves, places)

        log_odds, likings = self.network(torch.as_tensor(moves[:count], device=self.device)).unbind(1)
        index = torch.as_tensor(places[:count], device=self.device)

        def spread(scores: torch.Tensor, filler: float) -> torch.Tensor:
            blank = torch.full((masks.size,), filler, device=self.device)
            return blank.index_copy(0, index, scores).view(masks.shape)

        logits = likings + self.log_sharpness.exp() * log_odds.detach()
        return spread(logits, NEVER).log_softmax(1), spread(log_odds.sigmoid(), 0.0)

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, move_values = self._assess(obs, action_masks)
        values = _mean_value(log_chances, move_values)
        if deterministic:
            actions = log_chances.argmax(1, keepdim=True)
        else:  # one random number for each game, where `multinomial` draws one for each action
            totals = log_chances.softmax(1).cumsum(1)
            actions = torch.searchsorted(totals, (1 - torch.rand_like(values)) * totals[:, -1:])
        return actions.flatten(), values, log_chances.gather(1, actions).flatten()

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, move_values = self._assess(obs, action_masks)
        entropy = -(log_chances.softmax(1) * log_chances).sum(1)
        # The return followed from the move that was played, so it is that move's value which learns from it.
        played = actions[:, None]
        return move_values.gather(1, played), log_chances.gather(1, played).flatten(), entropy

    def get_distribution(self, obs: Any, action_masks: np.ndarray | None = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._assess(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> torch.Tensor:
        return _mean_value(*self._assess(obs))


def _mean_value(log_chances: torch.Tensor, move_values: torch.Tensor) -> torch.Tensor:
    return (log_chances.softmax(1) * move_values).sum(1, keepdim=True)


@cache
def _describing_kernel(rules: CompiledRules, features: Features) -> Callable[..., int]:
    @kernel
    def describe(
        compact: np.ndarray, masks: np.ndarray, table: np.ndarray, moves: np.ndarray, places: np.ndarray
    ) -> int:
        """Describe each move worth considering, noting the move's place in `masks`."""
        count = 0
        for slot in range(len(compact)):
            read_compact(rules, compact[slot], table[0])
            for move in range(rules.END + 1):
                if masks[slot, move] and features.describe_move(rules, table[0], move, moves[count]):
                    places[count] = slot * (rules.END + 1) + move
                    count += 1
        return count

    return describe
