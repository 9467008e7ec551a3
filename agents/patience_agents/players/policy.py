"""Agents that play a policy trained by PPO."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from patience_agents.players.agent import Agent, Decision, State, at_most
from patience_agents.players.baselines import draw_fractions
from patience_agents.search.afterstates import Lookahead
from patience_agents.search.network import (
    MAX_INPUTS,
    MAX_WIDTH,
    Network,
    read_critic,
    read_network,
    run_network,
    run_rows,
)
from patience_agents.search.pooling import WIDTH
from patience_agents.specialists import tactics_for
from patience_agents.specialists.protocols import Features
from patience_gym import Game
from patience_gym.lowlevel import (
    CompiledRules,
    bits,
    kernel_of,
    layout_of,
    read_cards,
    read_compact,
    relabel,
    space,
    write_default,
)

LAST_RESORT = -1e30  # a logit
RELABELLED = "relabelled"  # the name of an actor that reads such observations, so that none is played without them


class PolicyAgent(Agent):
    """Plays its policy's favourite move, or samples one. The mask keeps it out of loops."""

    critic: Network | None = None

    def __init__(self, env_id: str | Game, env_options: Mapping[str, Any] | None = None) -> None:
        super().__init__(env_id, env_options)
        self._guard_against_loops()

    @abstractmethod
    def logits(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """A logit for each move, or -inf if it does not consider it. That of an illegal move means nothing."""

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        logits = self._masked_logits(compact, masks)
        if not deterministic:  # the largest logit after adding Gumbel noise is a sample
            noise = np.column_stack([draw_fractions(state[0]) for _ in self.game.moves])
            logits -= np.log(-np.log(noise + 1e-300))
        return logits.argmax(axis=1)

    def decide(self, compact: np.ndarray, valued: np.ndarray, masks: np.ndarray, state: State) -> Decision:
        logits = self._masked_logits(compact, masks)
        return Decision(compact, valued, masks, logits.argmax(axis=1), state[1], logits)

    def probabilities_of(self, decision: Decision) -> np.ndarray:
        return softmax(decision.scores.astype(np.float64), axis=1)

    def _masked_logits(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Moves that it does not consider are its last resort, for a mask that has no others."""
        return np.where(masks, np.maximum(self.logits(compact, masks), LAST_RESORT), -np.inf)

    def _critic_for(self, name: str) -> Network:
        if self.critic is None:
            raise self._lacks(
                name, "these weights were saved without their critic, which a run that is trained now keeps"
            )
        return self.critic


class MoveAgent(PolicyAgent):
    """One network scores each legal move, and its critic gives each a value."""

    network: Network
    value_unit = "expected return, from 0 to 1"

    @abstractmethod
    def score_moves(self, network: Network, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The network's output for each move that it considers, and -inf for the others."""

    def logits(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.score_moves(self.network, compact, masks)

    def action_values_of(self, decision: Decision) -> np.ndarray:
        """The critic learns from the moves that the actor plays, so it is not believed where it favours another."""
        values = self._critics_values(decision)
        return at_most(values, decision.of_choices(values))

    def values_of(self, decision: Decision) -> np.ndarray:
        log_odds = self.score_moves(self._critic_for("values"), decision.compact, decision.masks)
        return (self.probabilities_of(decision) * expit(log_odds)).sum(axis=1)

    def _critics_values(self, decision: Decision) -> np.ndarray:
        """Tuned features leave out only moves that change nothing of worth, so those have the value of the others."""
        log_odds = self.score_moves(self._critic_for("action_values"), decision.compact, decision.valued)
        return np.where(np.isneginf(log_odds), self.values_of(decision)[:, None], expit(log_odds))


class PpoAgent(MoveAgent):
    """One small network scores each legal move by tuned features of the position that it leads to."""

    def __init__(
        self,
        env_id: str | Game,
        env_options: Mapping[str, Any],
        tensors: Mapping[str, np.ndarray],
        settings: Any = None,
    ) -> None:
        super().__init__(env_id, env_options)
        inputs = tactics_for(self.game, "features").move_size(self.rules)
        self.network, self.critic = read_network(tensors, "actor", inputs, 1), read_critic(tensors, "actor", inputs)

    def score_moves(self, network: Network, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits = np.full(masks.shape, -np.inf, np.float32)
        score = _move_scoring_kernel(self.rules, tactics_for(self.game, "features"))
        score(network, compact, masks, self.new_table(), logits)
        return logits


class GenericPpoAgent(MoveAgent):
    """Likewise with generic features. It uses none of a game's tactics, even where there are some."""

    def __init__(self, env_id: str | Game, env_options: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> None:
        super().__init__(env_id, env_options)
        self.lookahead, self.network = Lookahead(self.game, self.env_options), read_network(tensors, "actor", WIDTH, 1)
        self.table, self.critic = (
            np.array(tensors.get("cards.table", ()), np.float32),
            read_critic(tensors, "actor", WIDTH),
        )
        if self.table.shape != (self.lookahead.rows, WIDTH) or not np.isfinite(self.table).all():
            raise ValueError("cards.table is missing, has the wrong shape or is not finite")

    def score_moves(
        self, network: Network, compact: np.ndarray, masks: np.ndarray, every_move: bool = False
    ) -> np.ndarray:
        prospects, scores = (
            self.lookahead.prospects(compact, masks, every_move),
            np.full(masks.shape, -np.inf, np.float32),
        )
        outputs = np.empty((len(prospects.places), 1), np.float32)
        run_rows(network, prospects.features(self.table), outputs)
        scores.ravel()[prospects.places] = outputs[:, 0]
        return scores

    def _critics_values(self, decision: Decision) -> np.ndarray:
        critic = self._critic_for("action_values")
        return expit(self.score_moves(critic, decision.compact, decision.valued, every_move=True).astype(np.float64))


def ppo_agent(
    game: Game, env_options: Mapping[str, Any], tensors: Mapping[str, np.ndarray], settings: Mapping[str, Any]
) -> PolicyAgent:
    return (GenericPpoAgent if settings["features"] == "generic" else PpoAgent)(game, env_options, tensors)


class MlpAgent(PolicyAgent):
    """A plain network from the default observation to a logit for each action."""

    value_unit = "expected discounted reward"

    def __init__(
        self,
        env_id: str | Game,
        env_options: Mapping[str, Any],
        tensors: Mapping[str, np.ndarray],
        settings: Any = None,
    ) -> None:
        super().__init__(env_id, env_options)
        self.relabels, (inputs,) = f"{RELABELLED}.0.weight" in tensors, space(self.rules, "default").shape
        actor = RELABELLED if self.relabels else "actor"
        self.network, self.critic = (
            read_network(tensors, actor, inputs, len(self.game.moves)),
            read_critic(tensors, actor, inputs),
        )

    def logits(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits, actions = self._run(self.network, compact)
        return logits if actions is None else np.take_along_axis(logits, actions, axis=1)

    def values_of(self, decision: Decision) -> np.ndarray:
        return self._run(self._critic_for("values"), decision.compact)[0][:, 0]

    def _run(self, network: Network, compact: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Its outputs, and what each action has become if the positions were relabelled."""
        compact, actions = relabel(self.game, compact) if self.relabels else (compact, None)
        outputs = np.empty((len(compact), network.last.shape[1]), np.float32)
        _mlp_kernel(layout_of(self.rules))(network, compact, self.new_table(), outputs)
        return outputs, actions


@cache
def _move_scoring_kernel(rules: CompiledRules, features: Features) -> Callable[..., None]:
    @kernel_of("the policy")
    def score_moves(
        network: Network, compact: np.ndarray, masks: np.ndarray, record: np.ndarray, logits: np.ndarray
    ) -> None:
        described = bits.scratch(MAX_WIDTH, np.float32)[: features.move_size(rules)]
        for slot in range(len(compact)):
            read_compact(rules, compact[slot], record[0])
            for move in range(rules.END + 1):
                if masks[slot, move] and features.describe_move(rules, record[0], move, described):
                    run_network(network, described, logits[slot, move:])

    return score_moves


@cache
def _mlp_kernel(layout: CompiledRules) -> Callable[..., None]:
    @kernel_of("the policy")
    def run_mlp(network: Network, compact: np.ndarray, record: np.ndarray, logits: np.ndarray) -> None:
        observation = bits.scratch(MAX_INPUTS, np.float32)
        for slot in range(len(compact)):
            read_cards(layout, compact[slot], record[0])
            write_default(layout, record[0], observation)
            run_network(network, observation, logits[slot])

    return run_mlp
