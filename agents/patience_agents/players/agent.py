"""The call that every agent answers, and the memory that it keeps for each slot."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from patience_agents.players.sight import read_observations
from patience_agents.tactics import playing_rules
from patience_gym.engine import new_tables
from patience_gym.game import find_game

# For each slot: the state of its random numbers, and a record of the agent's MEMORY.
State = tuple[np.ndarray, np.ndarray]


class Agent(ABC):
    """A player of one game, with MaskablePPO's `predict`."""

    MEMORY: ClassVar[np.dtype] = np.dtype([("unused", np.uint8)])
    curve: tuple[Mapping[str, float], ...] = ()  # the learning curve, if it was trained
    seed: int | None = None  # the seed that it was trained with

    def __init__(self, env_id: str, env_options: Mapping[str, Any] | None = None) -> None:
        self.game = find_game(env_id)
        self.env_options = self.game.rule_options(env_options)
        self.rng = np.random.default_rng()  # seeds the slots when `predict` gets no state

    @property
    def rules(self) -> Any:
        return playing_rules(self.game)

    def new_table(self) -> np.ndarray:
        """Room for a kernel to lay out what it sees."""
        return new_tables(1, self.env_options)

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
        compact, legal = read_observations(self.game, observation, self.new_table())
        allowed = legal if action_masks is None else _read_masks(action_masks, legal.shape)
        state = self._carry_over(state, episode_start, len(compact))
        masks = legal & allowed
        masks[:, -1] |= ~masks.any(axis=1)  # a finished slot's mask may allow only `end`
        actions = self.act(compact, masks, state, deterministic)
        refused = allowed[np.arange(len(actions)), actions] == 0
        actions[refused] = allowed[refused].argmax(axis=1)
        return actions.reshape(np.shape(observation)[:-1]), state

    @abstractmethod
    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        """`predict` for compact observations and int8 masks from the engine. It updates `state` in place."""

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


def _read_masks(action_masks: Any, shape: tuple[int, ...]) -> np.ndarray:
    masks = np.atleast_2d(action_masks) != 0
    if masks.shape != shape:
        raise ValueError(f"action_masks must have shape {shape}, not {masks.shape}")
    if not masks.any(axis=1).all():
        raise ValueError(f"mask {masks.any(axis=1).argmin()} allows no action")
    return masks.view(np.int8)
