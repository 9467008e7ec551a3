"""`as_module`: a trained agent in torch, with gradients."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

from patience_agents.players.agent import Agent, read_rows
from patience_agents.players.general_planner import GeneralPlanner
from patience_agents.players.planner import PlannerAgent
from patience_agents.players.policy import GenericPpoAgent, MlpAgent, MoveAgent
from patience_agents.players.torch_policy import TorchPolicyAgent
from patience_agents.runtime.generators import borrowed_generators
from patience_agents.search.network import Network
from patience_agents.training.learners.move_features import FEATURES, GenericFeatures
from patience_gym.lowlevel import Reader, relabel


def as_module(agent: Agent) -> "AgentModule":
    """A copy of what `load_agent` gave, whose `probabilities` and `values` are tensors.

    Calling it gives a policy's probabilities, or a planner's values.
    """
    kinds = {
        MoveAgent: _Moves,
        MlpAgent: _Plain,
        PlannerAgent: _Planner,
        GeneralPlanner: _GeneralPlanner,
        TorchPolicyAgent: _Policy,
    }
    for kind, module in kinds.items():
        if isinstance(agent, kind):
            with borrowed_generators():
                return module(agent)
    raise ValueError(f"{type(agent).__name__} has no trained network: give an agent that load_agent made from weights")


class AgentModule(nn.Module):
    def __init__(self, agent: Any) -> None:
        super().__init__()
        self.agent = agent

    def forward(self, observations: Any) -> torch.Tensor:
        return self.probabilities(observations)

    def probabilities(self, observations: Any, action_masks: Any = None) -> torch.Tensor:
        compact, masks = self._read(observations, action_masks)
        logits = self._logits(compact, masks).masked_fill(torch.as_tensor(masks == 0), -torch.inf)
        if (no_choice := logits.isneginf().all(1)).any():  # it considers none of the legal moves
            chosen = torch.as_tensor(self.agent.probabilities(compact, action_masks=masks), dtype=logits.dtype)
            logits = torch.where(no_choice[:, None], chosen.log(), logits)
        return logits.softmax(1)

    def values(self, observations: Any, action_masks: Any = None) -> torch.Tensor:
        return self._values(*self._read(observations, action_masks))

    def _logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        raise ValueError(f"the choices of {type(self.agent).__name__} have no gradient: ask for its values")

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        raise NotImplementedError

    def _read(self, observations: Any, action_masks: Any) -> tuple[np.ndarray, np.ndarray]:
        given = observations.detach().cpu().numpy() if isinstance(observations, torch.Tensor) else observations
        compact, legal = read_rows(self.agent.game, self.agent.env_options, given)
        state = self.agent.initial_state(np.zeros(len(compact)))
        return compact, legal & self.agent._allowed(compact, legal, state, action_masks)


class _ActorCritic(AgentModule):
    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self.actor, self.critic = _layers(agent.network), agent.critic and _layers(agent.critic)
        for index, (own, theirs) in enumerate(zip(agent.network[:2], agent.critic or (), strict=False)):
            if np.array_equal(own, theirs):  # a shared trunk stays so
                self.critic[2 * index] = self.actor[2 * index]


class _Moves(_ActorCritic):
    def __init__(self, agent: MoveAgent) -> None:
        super().__init__(agent)
        self.cards = FEATURES["generic" if isinstance(agent, GenericPpoAgent) else "tuned"](
            agent.game, agent.env_options
        )
        if isinstance(agent, GenericPpoAgent):
            self.cards.load_state_dict({"table": torch.tensor(agent.table)})

    def _logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return self._score(self.actor, compact, masks)

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        self.agent._critic_for("values")
        return (self.probabilities(compact, masks) * self._score(self.critic, compact, masks).sigmoid()).sum(1)

    def _score(self, network: nn.Module, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        moves, places = self.cards(compact, masks)
        blank = torch.full((masks.size,), -torch.inf)
        return blank.index_copy(0, torch.as_tensor(places), network(moves)[:, 0]).view(masks.shape)


class _Plain(_ActorCritic):
    def _logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        inputs, actions = self._inputs(compact)
        return self.actor(inputs) if actions is None else self.actor(inputs).gather(1, torch.as_tensor(actions))

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        self.agent._critic_for("values")
        return self.critic(self._inputs(compact)[0])[:, 0]

    def _inputs(self, compact: np.ndarray) -> tuple[torch.Tensor, np.ndarray | None]:
        compact, actions = relabel(self.agent.game, compact) if self.agent.relabels else (compact, None)
        return torch.as_tensor(Reader(self.agent.game, self.agent.env_options).widen(compact)), actions


class _Policy(AgentModule):
    def __init__(self, agent: TorchPolicyAgent) -> None:
        super().__init__(copy.deepcopy(agent))
        self.policy = self.agent.policy

    def forward(self, observations: Any) -> torch.Tensor:
        return self.probabilities(observations) if self.agent.has_actor else self.values(observations)

    def _logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return self.agent.torch_logits(compact) if self.agent.has_actor else super()._logits(compact, masks)

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return self.agent.torch_values(compact, masks)


class _Searcher(AgentModule):
    """The search keeps the weights that it came with. Gradients are of the value at the best line's end."""

    value: nn.Sequential

    def forward(self, observations: Any) -> torch.Tensor:
        return self.values(observations)

    def _weigh(self, features: torch.Tensor, is_exact: np.ndarray, known: np.ndarray) -> torch.Tensor:
        chances = torch.where(
            torch.tensor(is_exact)[:, None], torch.tensor(known).float(), self.value(features).sigmoid()
        )
        return chances @ torch.as_tensor(self.agent.shown_weights, dtype=torch.float32)


class _Planner(_Searcher):
    def __init__(self, agent: PlannerAgent) -> None:
        super().__init__(agent)
        self.value = _layers(agent.evaluator.network)

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        best, features = self.agent.assess(compact, masks)
        return self._weigh(torch.as_tensor(features), best["exact"].copy(), best["chances"].copy())


class _GeneralPlanner(_Searcher):
    def __init__(self, agent: GeneralPlanner) -> None:
        super().__init__(agent)
        self.cards = GenericFeatures(agent.game, agent.env_options, agent.value.detailed)
        self.value = _layers(agent.value.network)
        self.cards.load_state_dict({"table": torch.tensor(agent.value.table)})

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        ends, value = self.agent.best_ends(compact, masks), self.agent.value
        return self._weigh(
            self.cards.of(value.prospects(ends.observations, ends.draws)), ends.terminated, value.outcomes(ends)
        )


def _layers(network: Network) -> nn.Sequential:
    first, second, last = (nn.Linear(len(layer) - 1, layer.shape[1]) for layer in network)
    for linear, layer in zip((first, second, last), network, strict=True):
        linear.load_state_dict({"bias": torch.tensor(layer[0]), "weight": torch.tensor(layer[1:].T)})
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)
