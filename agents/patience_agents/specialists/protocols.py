"""The protocols of a game's tactics. Each is met by a module of compiled functions.

One that sets `GENERAL = True` must need no more of `rules` than `LinkedRules` has, and is compiled once for all games.
"""

from collections.abc import Hashable
from typing import Any, Protocol

import numpy as np

from patience_agents.specialists.evaluator import Evaluator
from patience_gym.lowlevel import CompiledRules, Record


class Moves(Hashable, Protocol):
    """How greedy rates moves. It plays the first of those with the highest merit."""

    DEPTH: int  # Greedy always looks so many moves ahead. It looks further only until it finds a move with merit.

    def rate_move(self, rules: CompiledRules, before: Record, move: int, after: Record, depth: int) -> float:
        """The merit of a move, which comes after `depth - 1` idle ones. Its records hold a guess at the unseen cards.

        With the merit `IDLE`, the search goes on from `after`. `search/greedy.py` has that and the other special ones.
        """


class Features(Hashable, Protocol):
    def move_size(self, rules: CompiledRules) -> int: ...

    def describe_move(self, rules: CompiledRules, record: Record, move: int, out: np.ndarray) -> bool:
        """Write `move_size` features, none negative. Return whether the move is worth considering."""


class Planning(Hashable, Protocol):
    """A choice is one way to play up to the next unseen card, and a determinization is what may turn up then."""

    def turn_size(self, rules: CompiledRules, detailed: bool) -> int: ...

    def new_workspace(self, evaluator: Evaluator) -> Any: ...

    def list_choices(self, rules: CompiledRules, evaluator: Evaluator, record: Record, space: Any) -> int:
        """Keep the choices in `space`, and return how many: from 1 to MAX_CHOICES."""

    def list_move(self, rules: CompiledRules, evaluator: Evaluator, record: Record, space: Any, move: int) -> bool:
        """If this legal move is a whole choice by itself, keep that as the first in `space`. Return whether it is."""

    def evaluate_choice(
        self,
        rules: CompiledRules,
        evaluator: Evaluator,
        record: Record,
        space: Any,
        index: int,
        features: np.ndarray,
        chances: np.ndarray,
    ) -> tuple[float, bool]:
        """Write its chances and, unless they are exact, its features. Return its value, and whether they are."""

    def write_choice(self, rules: CompiledRules, record: Record, space: Any, index: int, moves: np.ndarray) -> int:
        """Write its moves, and return how many."""

    def count_determinizations(self, rules: CompiledRules, record: Record) -> int:
        """0 if looking at them could add nothing."""

    def write_determinization(self, rules: CompiledRules, record: Record, determinization: int) -> int:
        """Put its cards next in the deck, and return its weight. The first few must be a fair sample of all."""


class Solver(Hashable, Protocol):
    def new_workspace(self, rules: CompiledRules, memory: int) -> Any: ...

    def solve(
        self, rules: CompiledRules, record: Record, space: Any, nodes: int, wins_only: bool, moves: np.ndarray
    ) -> tuple[int, int]:
        """Write the best line found. Return its length, and a score that no line can beat.

        With `wins_only`, it may pass over any line that cannot win. A game is taken to be lost if that score is below
        the starting position's `perfect_score`, unless the module has an `is_lost(space)` that says whether it is.
        """
