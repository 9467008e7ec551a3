"""`Agent`, the base of our agents: how they are asked for a move, and for the figures behind that move."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from patience_agents.players.completing import complete, lines_behind
from patience_agents.players.loop_guard import LoopGuard
from patience_agents.search.beam import LineEnds
from patience_gym import Game, Position
from patience_gym.lowlevel import CompiledRules, GameConfig, begin_all

# For each slot, the state of its random numbers, and a record of the agent's MEMORY.
State = tuple[np.ndarray, np.ndarray]
ROUNDING = 1e-6  # Values this close are equal, since a network's sums depend a little on the order of the piles.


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
        """Given a figure for each move of each row, return that of each row's chosen move."""
        return figures[np.arange(len(figures)), self.actions]


class Agent(ABC):
    """A player of one game, with MaskablePPO's `predict`. The shipped agents are of this class.

    A subclass defines `act`. To offer figures, it also defines `probabilities_of`, `action_values_of` or `values_of`.
    Asking for a figure that an agent lacks raises `NotImplementedError`.

    Args:
        env_id: The game.
        env_options: Its options, as for `gym.make`.

    Attributes:
        value_unit: What `values` and `action_values` measure, in words.
        values_the_ending: Whether they say how the game will end. If not, `SearchAgent` takes them for the rewards
            that are still to come.
        settings, seed: Its settings, and the seed that it was trained with.
        validation: Its learning curve.
        unfinished_at: The step of its checkpoint if its training has not finished, or else None.
    """

    MEMORY: np.dtype = np.dtype([("unused", np.uint8)])  # what it keeps for each game; all zeros at the start
    curve: tuple[Mapping[str, float], ...] = ()  # its results in the games that it trained on
    validation: tuple[Mapping[str, float], ...] = ()  # its results on validation deals as it trained
    settings: Mapping[str, Any] = {}
    seed: int | None = None  # the seed that it was trained with
    recipe: Any = None  # how it was trained, if it was loaded from a run folder
    unfinished_at: int | None = None  # the step of its checkpoint, if its training has not finished
    value_unit = "value"  # of `values` and `action_values`, in words
    values_the_ending = False
    is_repeatable = True  # whether its game follows from the seed and the deal, if it is one of ours
    knows_when_to_resign = False  # whether it resigns only with no progress in sight, when the mask lets it
    loop_guard: LoopGuard | None = None  # for an agent that needs the environment's mask to end its games

    def __init__(self, env_id: str | Game, env_options: Mapping[str, Any] | None = None) -> None:
        config = GameConfig.of(env_id, env_options)
        self.game = config.game
        self.env_options = config.rule_options
        self.game_config = GameConfig(self.game, self.env_options)  # with only the options that change the rules
        self.rng = np.random.default_rng()  # seeds the slots when `predict` gets no state

    @property
    def rules(self) -> CompiledRules:
        return self.game.playing_rules

    def new_record(self) -> np.ndarray:
        """An array of one blank record, in which a kernel can lay out what it sees."""
        return self.game_config.new_records(1)

    def initial_state(self, seeds: np.ndarray) -> State:
        """The state at the start of a game, for one slot with each of these seeds."""
        return seeds.astype(np.uint64), np.zeros(len(seeds), self.MEMORY)

    def predict(
        self,
        observation: Any,
        state: State | None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, State]:
        """Choose an action. Pass the environment's masks, the last state or both, to keep the agent out of loops.

        With no masks, `ppo`, `ppo-mlp` and `rollout` work out the same masks from their state. `greedy` and the
        planners then choose among all the legal moves.

        Args:
            observation: One observation of any kind, or a batch.
            state: What the last call returned, or None to start afresh. It holds each game's plan and random numbers,
                and is not changed.
            episode_start: A flag for each row, which clears its memory.
            deterministic: Whether a policy plays its favourite move, or samples one.
            action_masks: The moves that it may choose among.

        Returns:
            The action, or one for each row of a batch, and the new state.
        """
        compact, legal = self.game_config.reader.legal_moves(observation)
        state = self._carry_over(state, episode_start, len(compact))
        allowed = self._allowed(compact, legal, state, action_masks)
        masks = _in_both(legal, allowed)
        actions = self.act(compact, masks, state, deterministic)

        # A legal move that the caller ruled out is replaced. An illegal one is passed on, so that the fault shows.
        slots = np.arange(len(compact))
        ruled_out = (legal[slots, actions] != 0) & (allowed[slots, actions] == 0)
        actions[ruled_out] = masks[ruled_out].argmax(axis=1)
        allows_no_legal_move = ~(legal & allowed).any(axis=1)
        actions[allows_no_legal_move] = allowed[allows_no_legal_move].argmax(axis=1)
        if self.loop_guard and action_masks is None:
            self.loop_guard.note(compact, state[1], actions)
        return actions.reshape(np.shape(observation)[:-1]), state

    @abstractmethod
    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        """Choose an action for each compact observation and int8 mask, and update `state` in place."""

    def decide(self, compact: np.ndarray, valued: np.ndarray, masks: np.ndarray, state: State) -> Decision:
        """Act deterministically, and keep what is needed to give figures for the `valued` moves."""
        actions = self.act(compact, masks, state, True)
        return Decision(compact, valued, masks, actions, state[1], np.empty((len(compact), 0)))

    def probabilities(self, observations: Any, state: State | None = None, action_masks: Any = None) -> np.ndarray:
        """The chance that it plays each move. The move that `predict` plays deterministically has the highest.

        Args:
            observations: One observation, a batch, a `Position` or a list of positions.
            state: As for `predict`.
            action_masks: As for `predict`.

        Returns:
            An array of shape (rows, actions), with 0 for a move that is illegal or not in the mask.
        """
        return self.probabilities_of(self._decide_on(observations, state, action_masks))

    def action_values(self, observations: Any, state: State | None = None, action_masks: Any = None) -> np.ndarray:
        """What each move is worth, in `value_unit`. No move is worth more than the one that `predict` plays.

        Args:
            observations, state, action_masks: As for `probabilities`.

        Returns:
            An array of shape (rows, actions), with NaN for a move that is illegal or not in the mask.
        """
        decision = self._decide_on(observations, state, action_masks)
        return np.where(decision.valued, self.action_values_of(decision), np.nan)

    def values(self, observations: Any, state: State | None = None, action_masks: Any = None) -> np.ndarray:
        """What each row's position is worth, in `value_unit`.

        An afterstate that waits for a card, and so has no masks or state, is worth its mean over a few guesses.

        Args:
            observations, state, action_masks: As for `probabilities`.

        Returns:
            An array of shape (rows,).
        """
        if state is None and action_masks is None:
            ends = lines_behind(observations)
            if ends and (values := self.values_of_afterstates(ends)) is not None:
                return values
            compact, rows = complete(self.game_config, as_rows(self.game_config, observations))
            return mean_by_row(rows, self.values_of(self._decide_on(compact, None, None)))
        return self.values_of(self._decide_on(observations, state, action_masks)).astype(np.float64)

    def values_of_afterstates(self, ends: LineEnds) -> np.ndarray | None:
        """The values of a search's lines, if it can give them without seeing the cards that they turn up."""
        return None

    def probabilities_of(self, decision: Decision) -> np.ndarray:
        raise self._lacks("probabilities")

    def action_values_of(self, decision: Decision) -> np.ndarray:
        raise self._lacks("action_values")

    def values_of(self, decision: Decision) -> np.ndarray:
        raise self._lacks("values")

    def _sure_choices(self, decision: Decision) -> np.ndarray:
        """The probabilities of an agent that leaves nothing to chance."""
        return self._certain(decision.actions)

    def _certain(self, actions: np.ndarray) -> np.ndarray:
        """A row of probabilities for each of these actions, in which it has them all."""
        return (np.arange(len(self.game.moves)) == actions[:, None]).astype(np.float64)

    def _lacks(self, name: str, reason: str = "") -> NotOfferedError:
        message = f"{type(self).__name__} has no {name}"
        return NotOfferedError(f"{message}: {reason}" if reason else message)

    def _guard_against_loops(self) -> None:
        """Have `predict` work out the loop mask from its state whenever it is given no masks."""
        self.loop_guard = LoopGuard(self.game_config)
        self.MEMORY = LoopGuard.MEMORY

    def _decide_on(self, observations: Any, state: State | None, action_masks: Any) -> Decision:
        compact, legal = read_rows(self.game_config, observations)
        state = self._carry_over(state, None, len(compact))
        masks = _in_both(legal, self._allowed(compact, legal, state, action_masks))
        valued = legal if action_masks is None else masks
        return self.decide(compact, valued, masks, state)

    def _allowed(self, compact: np.ndarray, legal: np.ndarray, state: State, action_masks: Any) -> np.ndarray:
        if action_masks is None:
            return self.loop_guard.masks(compact, state[1]) if self.loop_guard else legal
        masks = np.atleast_2d(action_masks) != 0
        if masks.shape != legal.shape:
            raise ValueError(f"action_masks must have shape {legal.shape}, not {masks.shape}")
        if not masks.any(axis=1).all():
            raise ValueError(f"mask {masks.any(axis=1).argmin()} allows no action")
        return masks.view(np.int8)

    def _new_seeds(self, slots: int) -> np.ndarray:
        return self.rng.integers(2**63, size=slots)

    def _carry_over(self, state: State | None, episode_start: Any, slots: int) -> State:
        """A checked copy of the caller's state, with the memory of each new game cleared."""
        if state is None:
            return self.initial_state(self._new_seeds(slots))
        kinds = [(np.shape(part), getattr(part, "dtype", None)) for part in state]
        if kinds != [((slots,), np.uint64), ((slots,), self.MEMORY)]:
            raise ValueError(f"state must be None, or what this agent returned for the same {slots} slots")
        memory = state[1].copy()
        if episode_start is not None:
            if np.size(episode_start) not in (1, slots):
                raise ValueError(f"episode_start needs one flag for each of {slots} slots")
            memory[np.broadcast_to(np.ravel(episode_start).astype(bool), slots)] = 0
        return state[0].copy(), memory


def at_most(values: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Cap each row's values at that of the agent's `own` move, since it did not believe any higher estimate."""
    return np.where(values > own[:, None] - ROUNDING, own[:, None], values)


def as_array(numbers: Any) -> np.ndarray:
    """A NumPy array of what a user's function returned, which may be a torch tensor."""
    return np.asarray(numbers.detach().cpu() if hasattr(numbers, "detach") else numbers)


def mean_by_row(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Average the `values` that belong to each row. Each of them is a number, or an array of numbers."""
    counts = np.bincount(rows)
    totals = np.zeros((len(counts), *values.shape[1:]))
    np.add.at(totals, rows, values)
    return (totals.T / counts).T


def as_rows(config: GameConfig, given: Any) -> Any:
    """Observations as they are, or those of a `Position` or of a list of positions."""
    listed = [given] if isinstance(given, Position) else given
    if isinstance(listed, list | tuple) and listed and isinstance(listed[0], Position):
        games = begin_all(config.game, config.rule_options, listed)
        return config.reader.observe(games._records, "compact")
    return given


def read_rows(config: GameConfig, given: Any) -> tuple[np.ndarray, np.ndarray]:
    """The compact observations and the legal moves of anything that `as_rows` takes."""
    return config.reader.legal_moves(as_rows(config, given))


def _in_both(legal: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The moves that are in both masks. Where there is none, as in a finished slot, the one move is `end`."""
    masks = legal & allowed
    masks[~masks.any(axis=1), -1] = 1
    return masks
