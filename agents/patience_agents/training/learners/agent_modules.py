"""`as_module`: a trained agent in torch, with gradients.

The modules' parameters have the names of the stored tensors: `actor`, `critic`, `value` and `cards`.
"""

import copy
import itertools
from typing import Any

import numpy as np
import torch
from torch import nn

from patience_agents.players.agent import Agent, as_rows, read_rows
from patience_agents.players.by_hand import ByHandAgent
from patience_agents.players.completing import complete
from patience_agents.players.general_planner import GeneralPlanner
from patience_agents.players.planner import PlannerAgent
from patience_agents.players.policy import LAST_RESORT, RELABELLED, GenericPpoAgent, MlpAgent, MoveAgent, PolicyAgent
from patience_agents.players.torch_policy import TorchPolicyAgent
from patience_agents.runtime.generators import borrowed_generators
from patience_agents.search.beam import LineEnds
from patience_agents.search.generic_features import CardFeatures
from patience_agents.search.learned_value import GenericPredictor, value_inputs
from patience_agents.search.network import Network
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.learners.learner import make_network, prefixed
from patience_agents.training.learners.move_features import GenericFeatures, TunedFeatures, spread


def as_module(agent: Agent) -> "AgentModule":
    """Copy a trained agent into a torch module.

    Args:
        agent: What `load_agent` made from weights.

    Returns:
        A module whose `probabilities` and `values` are the agent's, as tensors with gradients. Calling it gives a
        policy's probabilities, or a planner's values. It is an agent too, and `save_agent` makes a run folder of it. A
        planner's `values` are its network's at the end of its line, and only they have a gradient: the search for that
        line keeps the weights that it came with. It can be moved to a GPU, though positions are still read on the CPU.
    """
    if isinstance(agent, ByHandAgent):
        raise ValueError("this agent's network learned the game with shortcuts: load it without shortcuts=False")
    modules: dict[type, type[AgentModule]] = {
        MoveAgent: _MoveModule,
        MlpAgent: _PlainModule,
        TorchPolicyAgent: _PolicyModule,
        PlannerAgent: _SpecialistModule,
        GeneralPlanner: _GeneralPlannerModule,
    }
    if isinstance(agent, GeneralPlanner) and not isinstance(agent.value.predictor, GenericPredictor):
        modules[GeneralPlanner] = _ValueNetworkModule
    for kind, module in modules.items():
        if isinstance(agent, kind):
            with borrowed_generators():  # making layers draws random numbers
                return module(agent)
    raise ValueError(f"{type(agent).__name__} has no trained network: give an agent that load_agent made from weights")


class AgentModule(nn.Module):
    """Its methods take what the agent's do: observations of any kind or positions, and perhaps masks."""

    has_actor = True

    def __init__(self, agent: Any) -> None:
        super().__init__()
        self.agent = agent
        self.__name__ = f"{agent.recipe.name} module"  # for results and the table
        self._made: tuple[Tensors, Any] | None = None  # the last result of `as_agent`, after its weights

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def weights(self) -> Tensors:
        """Return copies of its present weights, as a run stores them. A layer that is shared appears once."""
        tensors = itertools.chain(self.named_parameters(), self.named_buffers())
        return {name: tensor.numpy(force=True).copy() for name, tensor in tensors}

    def as_agent(self) -> Agent:
        """Return the agent that `load_agent` would make of its present weights."""
        weights = self.weights()
        if not (self._made and all(map(np.array_equal, weights.values(), self._made[0].values()))):
            self._made = weights, self.agent.recipe.new_player(weights)
        return self._made[1]

    def forward(self, observations: Any) -> torch.Tensor:
        return self.probabilities(observations) if self.has_actor else self.values(observations)

    def probabilities(self, observations: Any, action_masks: Any = None) -> torch.Tensor:
        """A row for each observation, with 0 for a move that is illegal or not in the mask."""
        if not self.has_actor:
            raise ValueError(f"the choices of {type(self.agent).__name__} have no gradient: ask for its values")
        compact, masks = self._read(observations, action_masks)
        return _probabilities(self._logits(compact, masks), masks)

    def values(self, observations: Any, action_masks: Any = None) -> torch.Tensor:
        """A number for each observation, in the agent's `value_unit`."""
        if action_masks is not None:
            return self._values(*self._read(observations, action_masks))
        config = self.agent.game_config
        compact, rows = complete(config, as_rows(config, _as_numpy(observations)))
        values = self._values(*self._read(compact, None))
        means = values.new_zeros(len(np.unique(rows)))
        return means.scatter_reduce(0, self._tensor(rows), values, "mean", include_self=False)

    def _logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        raise NotImplementedError

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        raise NotImplementedError

    def _tensor(self, array: Any) -> torch.Tensor:
        """Positions are read on the CPU, wherever the module is."""
        return torch.as_tensor(array, device=self.device)

    def _read(self, observations: Any, action_masks: Any) -> tuple[np.ndarray, np.ndarray]:
        compact, legal = read_rows(self.agent.game_config, _as_numpy(observations))
        state = self.agent.initial_state(np.zeros(len(compact)))
        return compact, legal & self.agent._allowed(compact, legal, state, _as_numpy(action_masks))


class _ActorCriticModule(AgentModule):
    def __init__(self, agent: PolicyAgent) -> None:
        super().__init__(agent)
        self.actor = _torch_network(agent.network)
        if agent.critic:
            self.critic = _torch_network(agent.critic)
            for layer in (0, 1):
                if np.array_equal(agent.network[layer], agent.critic[layer]):  # a shared trunk stays shared
                    self.critic[2 * layer] = self.actor[2 * layer]

    def values(self, observations: Any, action_masks: Any = None) -> torch.Tensor:
        self.agent.critic_for("values")
        return super().values(observations, action_masks)


class _MoveModule(_ActorCriticModule):
    def __init__(self, agent: MoveAgent) -> None:
        super().__init__(agent)
        if isinstance(agent, GenericPpoAgent):
            self.cards: nn.Module = _torch_features(agent, agent.cards)
        else:
            self.cards = TunedFeatures(agent.game_config)

    def _logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        (logits,) = self._scores(compact, masks, self.actor)
        return logits

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        logits, log_odds = self._scores(compact, masks, self.actor, self.critic)
        return (_probabilities(logits, masks) * log_odds.sigmoid()).sum(1)

    def _scores(self, compact: np.ndarray, masks: np.ndarray, *networks: nn.Module) -> list[torch.Tensor]:
        features, indices = self.cards(compact, masks)
        return [spread(network(self._tensor(features))[:, 0], indices, masks, LAST_RESORT) for network in networks]


class _PlainModule(_ActorCriticModule):
    def weights(self) -> Tensors:
        actor = RELABELLED if self.agent.relabels else "actor"
        return {name.replace("actor", actor): array for name, array in super().weights().items()}

    def _logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        observations, outputs = map(self._tensor, self.agent.inputs(compact))
        return self.actor(observations).gather(1, outputs)

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        observations, _ = self.agent.inputs(compact)
        return self.critic(self._tensor(observations))[:, 0]


class _PolicyModule(AgentModule):
    def __init__(self, agent: TorchPolicyAgent) -> None:
        super().__init__(copy.deepcopy(agent))
        self.policy = self.agent.policy
        self.has_actor = agent.has_actor

    def weights(self) -> Tensors:
        return prefixed("model", self.policy.state_dict())

    def _logits(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return self.agent.torch_logits(compact, masks)

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        return self.agent.torch_values(compact, masks)


class _PlannerModule(AgentModule):
    """The search keeps the weights that it came with. Gradients are of the value at the end of the best line."""

    has_actor = False

    def _weigh(self, log_odds: torch.Tensor, is_exact: np.ndarray, exact_outcomes: np.ndarray) -> torch.Tensor:
        predicted = log_odds.sigmoid()
        outcomes = torch.where(self._tensor(is_exact.copy())[:, None], predicted.new_tensor(exact_outcomes), predicted)
        return outcomes @ predicted.new_tensor(self.agent.shown_weights)

    def _weigh_lines(self, log_odds: torch.Tensor, ends: LineEnds) -> torch.Tensor:
        value = self.agent.value
        prior = log_odds.new_tensor(value.prior(ends.observations))
        return self._weigh(log_odds + prior, ends.terminated, value.outcomes(ends))


class _SpecialistModule(_PlannerModule):
    def __init__(self, agent: PlannerAgent) -> None:
        super().__init__(agent)
        self.value = _torch_network(agent.evaluator.network)

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        best, features = self.agent.assess(compact, masks)
        return self._weigh(self.value(self._tensor(features)), best["exact"], best["chances"].copy())


class _GeneralPlannerModule(_PlannerModule):
    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self.cards = _torch_features(agent, agent.value.predictor.cards)
        self.value = _torch_network(agent.value.predictor.network)

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        ends = self.agent.best_ends(compact, masks)
        features = self.cards.of(value_inputs(ends.observations, ends.draws))
        return self._weigh_lines(self.value(self._tensor(features)), ends)


class _ValueNetworkModule(_PlannerModule):
    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self.model = copy.deepcopy(agent.value.predictor.__self__).eval()

    def weights(self) -> Tensors:
        return prefixed("model", self.model.state_dict())

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> torch.Tensor:
        ends = self.agent.best_ends(compact, masks)
        return self._weigh_lines(self.model(ends.observations, ends.draws), ends)


def _probabilities(logits: torch.Tensor, masks: np.ndarray) -> torch.Tensor:
    return logits.masked_fill(torch.as_tensor(masks == 0, device=logits.device), -torch.inf).softmax(1)


def _as_numpy(given: Any) -> Any:
    return given.numpy(force=True) if isinstance(given, torch.Tensor) else given


def _torch_features(agent: Agent, cards: CardFeatures) -> GenericFeatures:
    module = GenericFeatures(agent.game_config, cards.detailed)
    module.load_state_dict({"table": torch.tensor(cards.embeddings), "version": torch.tensor(cards.version)})
    return module


def _torch_network(network: Network) -> nn.Sequential:
    *hidden, outputs = (layer.shape[1] for layer in network)
    module = make_network(len(network.first) - 1, hidden, outputs)
    for linear, layer in zip(list(module)[::2], network, strict=True):
        linear.load_state_dict({"bias": torch.tensor(layer[0]), "weight": torch.tensor(layer[1:].T)})
    return module
