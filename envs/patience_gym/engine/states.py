"""Games as values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from patience_gym import migrations
from patience_gym.engine.decoding import are_sound
from patience_gym.engine.kernels import perfect_scores
from patience_gym.engine.loops import MEMORY
from patience_gym.game import Game
from patience_gym.position import Position

MAX_GAMES = 2**20  # one step's default observations then take some gigabytes
FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class States:
    """Games of one kind, with their unseen cards. They never change.

    They are indexed like an array: by a number, a slice, an array of numbers or an array of flags. The result is always
    a `States`.
    """

    game: Game
    rule_options: Mapping[str, Any]
    _records: np.ndarray
    _masks: np.ndarray
    # A memory for `avoid_loops` is several times the size of a game, so states with nothing to remember have none.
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
        """Each game's score."""
        return self._records["score"].astype(np.int64)

    @property
    def terminated(self) -> np.ndarray:
        """Whether each game has ended."""
        return self._records["finished"].copy()

    @property
    def won(self) -> np.ndarray:
        """Whether each game has ended in a win."""
        return self.terminated & (self.scores == perfect_scores(self.game.rules, self._records))

    @property
    def positions(self) -> tuple[Position, ...]:
        """Each game's cards, the unseen ones too."""
        return tuple(self.game.position_of(record) for record in self._records)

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
        fits = self._masks.shape == (len(self), len(rules.MOVES)) and len(memories) in (0, len(self))
        if not (fits and are_sound(rules, records, self._masks).all()):
            raise ValueError(f"these states are damaged, or the rules of {self.game.id} have changed")


def check_size(games: int) -> int:
    """Return the number of games, or raise ValueError if one batch cannot hold so many."""
    if games > MAX_GAMES:
        raise ValueError(f"a batch holds at most {MAX_GAMES:,} games, not {games:,}")
    return games


def check_states(states: object, game: Game, rule_options: Mapping[str, Any]) -> States:
    """Return the states, or raise ValueError if they are not of this game with these options."""
    if not isinstance(states, States):
        raise ValueError(f"states come from a Simulator or an environment's `states`, not as {type(states).__name__}")
    if states.game != game:
        other = states.game.id if states.game.id != game.id else f"an earlier definition of {game.id}"
        raise ValueError(f"these states, from row 0 on, are of {other}, not {game.id}")
    if states.rule_options != rule_options:
        raise ValueError(f"these states, from row 0 on, have the options {states.rule_options}, not {rule_options}")
    return states


def copy_records(array: np.ndarray) -> np.ndarray:
    """Copy a structured array as bytes. NumPy would copy it field by field, which is ten times slower."""
    return array.view(np.uint8).copy().view(array.dtype)
