"""Games as values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from patience_gym import migrations
from patience_gym.engine.kernels import kernels_for
from patience_gym.engine.loops import MEMORY
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.rules.positions import read_position

MAX_GAMES = 2**20  # one step's default observations then take some gigabytes
FORMAT = 1


def check_size(games: int) -> int:
    if games > MAX_GAMES:
        raise ValueError(f"a batch holds at most {MAX_GAMES:,} games, not {games:,}")
    return games


@dataclass(frozen=True, eq=False, repr=False)
class States:
    """Games of one kind, with their unseen cards. They never change, and are indexed like an array."""

    game: Game
    rule_options: Mapping[str, Any]
    _records: np.ndarray
    _masks: np.ndarray
    # For `avoid_loops`. They outweigh the games, so states with nothing to remember have none.
    _memories: np.ndarray = field(default_factory=lambda: np.zeros(0, MEMORY))

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: Any) -> "States":
        rows = np.arange(*index.indices(len(self))) if isinstance(index, slice) else np.atleast_1d(index)
        if rows.ndim > 1 or (rows.size and rows.dtype.kind not in "biu"):
            raise IndexError(f"states take a number, a slice, or a flat array of numbers or flags, not {index!r:.60}")
        rows = np.arange(len(self))[rows] if rows.dtype.kind == "b" else rows.astype(np.int64, copy=False)
        check_size(len(rows))
        memories = self._memories.take(rows) if len(self._memories) else self._memories
        return States(self.game, self.rule_options, self._records.take(rows), self._masks.take(rows, axis=0), memories)

    @property
    def scores(self) -> np.ndarray:
        return self._records["score"].astype(np.int64)

    @property
    def terminated(self) -> np.ndarray:
        return self._records["finished"].copy()

    @property
    def won(self) -> np.ndarray:
        perfect = np.empty(len(self), np.int64)
        kernels_for(self.game.rules).perfect_scores(self._records, perfect)
        return self.terminated & (self.scores == perfect)

    @property
    def positions(self) -> tuple[Position, ...]:
        return tuple(read_position(record, self.game.rules.PLACES) for record in self._records)

    def _copy_memories(self, avoids_loops: bool) -> np.ndarray:
        """One for each game if loops are to be avoided, and else none."""
        if avoids_loops and len(self._memories):
            return copy_records(self._memories)
        return np.zeros(len(self) if avoids_loops else 0, MEMORY)

    def __repr__(self) -> str:
        return f"<{len(self):,} states of {self.game.id}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (found := state.pop("format")) > FORMAT:
            raise ValueError(f"these states have format {found}, which is newer: upgrade patience-gym")
        rules = state["game"].rules
        records = migrations.upgrade_records(state.pop("_tables" if "_tables" in state else "_records"), rules.RECORD)
        memories = migrations.upgrade_memories(state["_memories"], 0, MEMORY)
        vars(self).update(state, _records=records, _memories=memories)
        fits = self._masks.shape == (len(self), len(rules.MOVES)) and len(self._memories) in (0, len(self))
        if not (fits and kernels_for(rules).is_consistent(self._records, self._masks)):
            raise ValueError(f"these states are damaged, or the rules of {self.game.id} have changed")


def copy_records(array: np.ndarray) -> np.ndarray:
    """NumPy would copy them field by field, which is ten times slower."""
    return array.view(np.uint8).copy().view(array.dtype)


def check_states(states: object, game: Game, rule_options: Mapping[str, Any]) -> States:
    if not isinstance(states, States):
        raise ValueError(f"states come from a Simulator or an environment's `states`, not as {type(states).__name__}")
    if states.game != game:
        other = states.game.id if states.game.id != game.id else f"an earlier definition of {game.id}"
        raise ValueError(f"these states, from row 0 on, are of {other}, not {game.id}")
    if states.rule_options != rule_options:
        raise ValueError(f"these states, from row 0 on, have the options {states.rule_options}, not {rule_options}")
    return states
