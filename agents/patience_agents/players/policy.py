"""Agents that play a policy trained by PPO, without torch."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from patience_agents.features.row_sums import WIDTH
from patience_agents.players.agent import Agent, Decision, State, at_most
from patience_agents.players.baselines import draw_fractions
from patience_agents.players.policy_inputs import plain_inputs, tuned_features, tuned_size
from patience_agents.search.beam import LineEnds
from patience_agents.search.generic_features import CardFeatures, list_afterstates
from patience_agents.search.learned_value import value_inputs
from patience_agents.search.network import Network, read_network
from patience_agents.storage.checkpoint import Tensors, section
from patience_gym.lowlevel import GameConfig, space

LAST_RESORT = -1e30  # the logit of a legal move that a policy does not consider
RELABELLED = "relabelled"  # the stored name of an actor that reads relabelled observations, in place of "actor"


class PolicyAgent(Agent):
    """Plays its policy's favourite move, or samples one. The mask keeps it out of loops."""

    network: Network
    critic: Network | None = None

    def __init__(self, config: GameConfig) -> None:
        super().__init__(config.game, config.rule_options)
        self._guard_against_loops()

    @abstractmethod
    def logits(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """A logit for each move, or LAST_RESORT if it does not consider it. That of an illegal move means nothing."""

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        logits = np.where(masks, self.logits(compact, masks), -np.inf)
        if not deterministic:  # the largest logit after adding Gumbel noise is a sample
            noise = np.column_stack([draw_fractions(state[0]) for _ in self.game.moves])
            logits -= np.log(-np.log(noise + 1e-300))
        return logits.argmax(axis=1)

    def decide(self, compact: np.ndarray, valued: np.ndarray, masks: np.ndarray, state: State) -> Decision:
        logits = np.where(masks, self.logits(compact, masks), -np.inf)
        return Decision(compact, valued, masks, logits.argmax(axis=1), state[1], logits)

    def probabilities_of(self, decision: Decision) -> np.ndarray:
        return scipy.special.softmax(decision.scores.astype(np.float64), axis=1)

    def critic_for(self, figure: str) -> Network:
        """The critic. If there is none, raises an error that says why the agent lacks this figure."""
        if self.critic is None:
            reason = "these weights were saved without their critic, which a new training run would keep"
            raise self._lacks(figure, reason)
        return self.critic

    def _read_networks(self, tensors: Tensors, actor: str, inputs: int, outputs: int) -> None:
        self.network = read_network(tensors, actor, inputs, outputs)
        if "critic.4.weight" in tensors:  # the layers that it shares with the actor are stored only once
            shared = {f"critic.{name}": array for name, array in section(actor, tensors).items()}
            self.critic = read_network(shared | tensors, "critic", inputs, 1)


class MoveAgent(PolicyAgent):
    """One small network scores each legal move by the position that it leads to, and its critic gives each a value."""

    value_unit = "expected return, from 0 to 1"
    values_the_ending = True

    @abstractmethod
    def describe_moves(self, compact: np.ndarray, masks: np.ndarray, every_move: bool) -> tuple[np.ndarray, np.ndarray]:
        """The features of the moves that it considers, or of all that it can, and their indices in the flat masks."""

    def logits(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._score(self.network, compact, masks)

    def values_of(self, decision: Decision) -> np.ndarray:
        log_odds = self._score(self.critic_for("values"), decision.compact, decision.masks)
        return (self.probabilities_of(decision) * scipy.special.expit(log_odds)).sum(axis=1)

    def action_values_of(self, decision: Decision) -> np.ndarray:
        """The critic learns from the moves that the actor plays, so it is not believed where it favours another."""
        log_odds = self._score(self.critic_for("action_values"), decision.compact, decision.valued, every_move=True)
        values = scipy.special.expit(log_odds.astype(np.float64))
        # A move that has no features changes nothing of worth, so it has the value of the position.
        values = np.where(log_odds <= LAST_RESORT, self.values_of(decision)[:, None], values)
        return at_most(values, decision.of_choices(values))

    def _score(self, network: Network, compact: np.ndarray, masks: np.ndarray, every_move: bool = False) -> np.ndarray:
        features, indices = self.describe_moves(compact, masks, every_move)
        scores = np.full(masks.shape, LAST_RESORT, np.float32)
        scores.put(indices, network.run(features))
        return scores


class PpoAgent(MoveAgent):
    """It reads a game's tuned features."""

    def __init__(self, config: GameConfig, tensors: Tensors) -> None:
        super().__init__(config)
        self._read_networks(tensors, "actor", tuned_size(self.game), 1)

    def describe_moves(self, compact: np.ndarray, masks: np.ndarray, every_move: bool) -> tuple[np.ndarray, np.ndarray]:
        return tuned_features(self.game_config, compact, masks)


class GenericPpoAgent(MoveAgent):
    """It reads generic features, and uses none of a game's tactics."""

    def __init__(self, config: GameConfig, tensors: Tensors) -> None:
        super().__init__(config)
        self._read_networks(tensors, "actor", WIDTH, 1)
        self.cards = CardFeatures.read(self.game_config, tensors)

    def describe_moves(self, compact: np.ndarray, masks: np.ndarray, every_move: bool) -> tuple[np.ndarray, np.ndarray]:
        afterstates, indices = list_afterstates(self.game_config, compact, masks, every_move)
        return self.cards(afterstates), indices

    def values_of_afterstates(self, ends: LineEnds) -> np.ndarray:
        features = self.cards(value_inputs(ends.observations, ends.draws))
        return scipy.special.expit(self.critic_for("values").run(features)[:, 0].astype(np.float64))


def ppo_agent(config: GameConfig, tensors: Tensors, settings: Mapping[str, Any]) -> MoveAgent:
    """The agent for a run of `ppo`, from its weights and its settings."""
    kind = GenericPpoAgent if settings["features"] == "generic" else PpoAgent
    return kind(config, tensors)


class MlpAgent(PolicyAgent):
    """A plain network from the default observation to a logit for each action."""

    value_unit = "expected discounted reward"

    def __init__(self, config: GameConfig, tensors: Tensors, settings: Mapping[str, Any]) -> None:
        super().__init__(config)
        self.relabels = f"{RELABELLED}.0.weight" in tensors
        (inputs,) = space(self.rules, "default").shape
        self._read_networks(tensors, RELABELLED if self.relabels else "actor", inputs, len(self.game.moves))

    def inputs(self, compact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What its networks read, and for each row the actor's output that goes with each move."""
        return plain_inputs(self.game_config, compact, self.relabels)

    def logits(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, outputs = self.inputs(compact)
        return np.take_along_axis(self.network.run(observations), outputs, axis=1)

    def values_of(self, decision: Decision) -> np.ndarray:
        observations, _ = self.inputs(decision.compact)
        return self.critic_for("values").run(observations)[:, 0]
