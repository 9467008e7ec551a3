"""The call that every agent answers, and the memory that it keeps for each slot."""

import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from patience_gym.config import GameConfig
from patience_gym.engine.reading import Reader
from patience_gym.engine.starts import begin_all
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.rules.protocol import CompiledRules

# For each slot: the state of its random numbers, and a record of the agent's MEMORY.
State = tuple[np.ndarray, np.ndarray]
MIXER = np.random.default_rng(0).integers(2**63, size=128)  # hashes a compact observation


class NotOfferedError(NotImplementedError, ValueError):
    """An agent was asked for a figure that it does not have."""


class Agent(ABC):
    """A player of one game, with MaskablePPO's `predict`."""

    MEMORY: np.dtype = np.dtype([("unused", np.uint8)])
    CAN_CIRCLE: ClassVar[bool] = False  # if its memory is dropped
    curve: tuple[Mapping[str, float], ...] = ()  # of the games that it trained on
    validation: tuple[Mapping[str, float], ...] = ()  # its results on validation deals as it trained
    settings: Mapping[str, Any] = {}
    seed: int | None = None  # the seed that it was trained with
    value_unit = "value"  # of `values` and `action_values`, in words
    is_repeatable = True  # if it is one of ours: whether its game follows from the seed and the deal

    def __init__(self, env_id: str | Game, env_options: Mapping[str, Any] | None = None) -> None:
        config = GameConfig.of(env_id, env_options)
        self.game, self.env_options = config.game, config.rule_options
        self.rng = np.random.default_rng()  # seeds the slots when `predict` gets no state
        self._lately_seen: deque[np.ndarray] = deque(maxlen=32)  # in calls without a state

    @property
    def rules(self) -> CompiledRules:
        return self.game.playing_rules

    def new_table(self) -> np.ndarray:
        """Room for a kernel to lay out what it sees."""
        return self.game.new_tables(1, self.env_options)

    def initial_state(self, seeds: np.ndarray) -> State:
        return seeds.astype(np.uint64), np.zeros(len(seeds), self.MEMORY)

    def predict(
        self,
        observation: Any,
        state: State | None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, State]:
        """Choose an action for one observation, or one for each of a batch.

        Pass the returned state to the next call: it is what keeps an agent from going round in circles.
        Without `action_masks`, the legal moves are worked out from the observation.
        """
        compact, legal = Reader(self.game, self.env_options).legal_moves(observation)
        allowed = legal if action_masks is None else _read_masks(action_masks, legal.shape)
        if state is None and self.CAN_CIRCLE:
            self._warn_of_circling(compact)
        state = self._carry_over(state, episode_start, len(compact))
        masks, slots = legal & allowed, np.arange(len(compact))
        at_odds = ~masks.any(axis=1)  # as when a finished slot's mask allows only `end`
        masks[at_odds, -1] = 1
        actions = self.act(compact, masks, state, deterministic)
        # A legal move that the caller ruled out gives way. An illegal one is passed on, to be seen for what it is.
        ruled_out = (legal[slots, actions] != 0) & (allowed[slots, actions] == 0)
        actions[ruled_out] = masks[ruled_out].argmax(axis=1)
        actions[at_odds] = allowed[at_odds].argmax(axis=1)
        return actions.reshape(np.shape(observation)[:-1]), state

    @abstractmethod
    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        """`predict` for compact observations and int8 masks from the engine. It updates `state` in place."""

    def probabilities(self, observations: Any) -> np.ndarray:
        """A row for each observation, or one for a `Position`, with 0 for each illegal move."""
        return self._probabilities(*self._read(observations))

    def action_values(self, observations: Any) -> np.ndarray:
        """Likewise, in its `value_unit`, with NaN for each illegal move."""
        compact, masks = self._read(observations)
        return np.where(masks, self._action_values(compact, masks), np.nan)

    def values(self, observations: Any) -> np.ndarray:
        """A number for each row, in its `value_unit`."""
        return self._values(*self._read(observations)).astype(np.float64)

    def _probabilities(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        raise self._lacks("probabilities")

    def _action_values(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        raise self._lacks("action_values")

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        raise self._lacks("values")

    def _lacks(self, name: str, reason: str = "") -> NotOfferedError:
        return NotOfferedError(f"{type(self).__name__} has no {name}{f': {reason}' * bool(reason)}")

    def _sure_choices(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The probabilities of an agent that takes no chances, and has no memory of the game so far."""
        actions = self.act(compact, masks, self.initial_state(np.zeros(len(compact))), True)
        return (np.arange(masks.shape[1]) == actions[:, None]).astype(np.float64)

    def _read(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        return read_rows(self.game, self.env_options, observations)

    def _warn_of_circling(self, compact: np.ndarray) -> None:
        """A slot has come back to a recent position for the second time, by way of others."""
        now = compact @ MIXER[: compact.shape[1]]
        before = [seen for seen in self._lately_seen if seen.shape == now.shape]
        self._lately_seen.append(now)
        if before and ((np.sum(now == np.array(before), axis=0) > 1) & (now != before[-1])).any():
            self._lately_seen = deque(maxlen=0)  # once is enough
            warnings.warn(
                "this agent is going round in circles because its state is being dropped: "
                "call it as `action, state = agent.predict(observation, state, ...)`",
                stacklevel=3,
            )

    def _carry_over(self, state: State | None, episode_start: Any, slots: int) -> State:
        if state is None:
            return self.initial_state(self.rng.integers(2**63, size=slots))
        kinds = [(np.shape(part), getattr(part, "dtype", None)) for part in state]
        if kinds != [((slots,), np.uint64), ((slots,), self.MEMORY)]:
            raise ValueError(f"state must be None, or what this agent returned for the same {slots} slots")
        streams, memory = state[0].copy(), state[1].copy()
        if episode_start is not None:
            if np.size(episode_start) not in (1, slots):
                raise ValueError(f"episode_start needs one flag for each of {slots} slots")
            memory[np.broadcast_to(np.ravel(episode_start).astype(bool), slots)] = 0
        return streams, memory


def read_rows(game: Game, rule_options: Mapping[str, Any], given: Any) -> tuple[np.ndarray, np.ndarray]:
    """The compact observations and the masks of observations, of a `Position` or of a list of those."""
    reader, listed = Reader(game, rule_options), [given] if isinstance(given, Position) else given
    if isinstance(listed, list | tuple) and listed and isinstance(listed[0], Position):
        given = reader.observe(begin_all(game, rule_options, listed)._tables, "compact")
    return reader.legal_moves(given)


def _read_masks(action_masks: Any, shape: tuple[int, ...]) -> np.ndarray:
    masks = np.atleast_2d(action_masks) != 0
    if masks.shape != shape:
        raise ValueError(f"action_masks must have shape {shape}, not {masks.shape}")
    if not masks.any(axis=1).all():
        raise ValueError(f"mask {masks.any(axis=1).argmin()} allows no action")
    return masks.view(np.int8)
