"""The calls that every agent answers: its move, and the figures behind that move."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from patience_agents.players.loop_guard import LoopGuard
from patience_gym import Game, Position
from patience_gym.lowlevel import CompiledRules, GameConfig, Reader, begin_all

# For each slot: the state of its random numbers, and a record of the agent's MEMORY.
State = tuple[np.ndarray, np.ndarray]
ROUNDING = 1e-6  # a network's sums come in another order when the piles do


class NotOfferedError(NotImplementedError, ValueError):
    """An agent was asked for a figure that it does not have."""


class Decision(NamedTuple):
    """A move for each row, with all that the agent needs in order to give its figures without choosing again."""

    compact: np.ndarray
    valued: np.ndarray  # the moves that are to have a value: those of `masks`, and perhaps other legal ones
    masks: np.ndarray  # the moves that it chose among
    actions: np.ndarray
    memory: np.ndarray  # after the choice
    scores: np.ndarray  # what it made of each move, if it scores them all in order to choose

    @classmethod
    def joined(cls, parts: Sequence["Decision"]) -> "Decision":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def of_choices(self, figures: np.ndarray) -> np.ndarray:
        """From a figure for each move, that of each row's chosen move."""
        return figures[np.arange(len(figures)), self.actions]


class Agent(ABC):
    """A player of one game, with MaskablePPO's `predict`."""

    MEMORY: np.dtype = np.dtype([("unused", np.uint8)])
    curve: tuple[Mapping[str, float], ...] = ()  # of the games that it trained on
    validation: tuple[Mapping[str, float], ...] = ()  # its results on validation deals as it trained
    settings: Mapping[str, Any] = {}
    seed: int | None = None  # the seed that it was trained with
    value_unit = "value"  # of `values` and `action_values`, in words
    is_repeatable = True  # if it is one of ours: whether its game follows from the seed and the deal
    loop_guard: LoopGuard | None = None  # for an agent that needs the environment's mask to end its games

    def __init__(self, env_id: str | Game, env_options: Mapping[str, Any] | None = None) -> None:
        config = GameConfig.of(env_id, env_options)
        self.game = config.game
        self.env_options = config.rule_options
        self.rng = np.random.default_rng()  # seeds the slots when `predict` gets no state

    @property
    def rules(self) -> CompiledRules:
        return self.game.playing_rules

    def new_table(self) -> np.ndarray:
        """Room for a kernel to lay out what it sees."""
        return self.game.new_records(1, self.env_options)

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

        Pass the environment's masks, or the returned state, or both: either keeps an agent out of loops.
        """
        compact, legal = Reader(self.game, self.env_options).legal_moves(observation)
        state = self._carry_over(state, episode_start, len(compact))
        allowed = self._allowed(compact, legal, state, action_masks)
        masks = _both(legal, allowed)
        actions = self.act(compact, masks, state, deterministic)

        # A legal move that the caller ruled out gives way. An illegal one is passed on, to be seen for what it is.
        slots = np.arange(len(compact))
        ruled_out = (legal[slots, actions] != 0) & (allowed[slots, actions] == 0)
        actions[ruled_out] = masks[ruled_out].argmax(axis=1)
        at_odds = ~(legal & allowed).any(axis=1)
        actions[at_odds] = allowed[at_odds].argmax(axis=1)
        if self.loop_guard and action_masks is None:
            self.loop_guard.note(compact, state[1], actions)
        return actions.reshape(np.shape(observation)[:-1]), state

    @abstractmethod
    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        """`predict` for compact observations and int8 masks from the engine. It updates `state` in place."""

    def decide(self, compact: np.ndarray, valued: np.ndarray, masks: np.ndarray, state: State) -> Decision:
        """`act` deterministically, and keep what the figures need."""
        actions = self.act(compact, masks, state, True)
        return Decision(compact, valued, masks, actions, state[1], np.empty((len(compact), 0)))

    def probabilities(self, observations: Any, state: State | None = None, action_masks: Any = None) -> np.ndarray:
        """A row for each observation, or one for a `Position`, with 0 for a move that is illegal or not in the mask.

        Give it what `predict` is given, and the move that `predict` plays has the highest figure.
        """
        return self.probabilities_of(self._decide_on(observations, state, action_masks))

    def action_values(self, observations: Any, state: State | None = None, action_masks: Any = None) -> np.ndarray:
        """Likewise, in its `value_unit`, with NaN for a move that is illegal or not in the mask."""
        decision = self._decide_on(observations, state, action_masks)
        return np.where(decision.valued, self.action_values_of(decision), np.nan)

    def values(self, observations: Any, state: State | None = None, action_masks: Any = None) -> np.ndarray:
        """A number for each row, in its `value_unit`."""
        return self.values_of(self._decide_on(observations, state, action_masks)).astype(np.float64)

    def probabilities_of(self, decision: Decision) -> np.ndarray:
        raise self._lacks("probabilities")

    def action_values_of(self, decision: Decision) -> np.ndarray:
        raise self._lacks("action_values")

    def values_of(self, decision: Decision) -> np.ndarray:
        raise self._lacks("values")

    def _sure_choices(self, decision: Decision) -> np.ndarray:
        """The probabilities of an agent that takes no chances."""
        return (np.arange(len(self.game.moves)) == decision.actions[:, None]).astype(np.float64)

    def _lacks(self, name: str, reason: str = "") -> NotOfferedError:
        message = f"{type(self).__name__} has no {name}"
        return NotOfferedError(f"{message}: {reason}" if reason else message)

    def _guard_against_loops(self) -> None:
        self.loop_guard = LoopGuard(self.game, self.env_options)
        self.MEMORY = self.loop_guard.memory_type

    def _decide_on(self, observations: Any, state: State | None, action_masks: Any) -> Decision:
        compact, legal = read_rows(self.game, self.env_options, observations)
        state = self._carry_over(state, None, len(compact))
        masks = _both(legal, self._allowed(compact, legal, state, action_masks))
        return self.decide(compact, legal if action_masks is None else masks, masks, state)

    def _allowed(self, compact: np.ndarray, legal: np.ndarray, state: State, action_masks: Any) -> np.ndarray:
        if action_masks is not None:
            return _read_masks(action_masks, legal.shape)
        return self.loop_guard.masks(compact, state[1]) if self.loop_guard else legal

    def _new_seeds(self, slots: int) -> np.ndarray:
        return self.rng.integers(2**63, size=slots)

    def _carry_over(self, state: State | None, episode_start: Any, slots: int) -> State:
        if state is None:
            return self.initial_state(self._new_seeds(slots))
        kinds = [(np.shape(part), getattr(part, "dtype", None)) for part in state]
        if kinds != [((slots,), np.uint64), ((slots,), self.MEMORY)]:
            raise ValueError(f"state must be None, or what this agent returned for the same {slots} slots")
        streams = state[0].copy()
        memory = state[1].copy()
        if episode_start is not None:
            if np.size(episode_start) not in (1, slots):
                raise ValueError(f"episode_start needs one flag for each of {slots} slots")
            memory[np.broadcast_to(np.ravel(episode_start).astype(bool), slots)] = 0
        return streams, memory


def at_most(values: np.ndarray, own: np.ndarray) -> np.ndarray:
    """No move is worth more to an agent than its `own`.

    It has passed the others over, so an estimate that puts one higher is evidence that it did not believe.
    """
    return np.where(values > own[:, None] - ROUNDING, own[:, None], values)


def read_rows(game: Game, rule_options: Mapping[str, Any], given: Any) -> tuple[np.ndarray, np.ndarray]:
    """The compact observations and the masks of observations, of a `Position` or of a list of those."""
    reader = Reader(game, rule_options)
    listed = [given] if isinstance(given, Position) else given
    if isinstance(listed, list | tuple) and listed and isinstance(listed[0], Position):
        given = reader.observe(begin_all(game, rule_options, listed)._records, "compact")
    return reader.legal_moves(given)


def _both(legal: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Where they share no move, as when a finished slot's mask allows only `end`, that is the move."""
    masks = legal & allowed
    masks[~masks.any(axis=1), -1] = 1
    return masks


def _read_masks(action_masks: Any, shape: tuple[int, ...]) -> np.ndarray:
    masks = np.atleast_2d(action_masks) != 0
    if masks.shape != shape:
        raise ValueError(f"action_masks must have shape {shape}, not {masks.shape}")
    if not masks.any(axis=1).all():
        raise ValueError(f"mask {masks.any(axis=1).argmin()} allows no action")
    return masks.view(np.int8)
