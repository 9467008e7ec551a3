"""Learning from a search: each position that it opened takes its target from its best move."""

from typing import NamedTuple

import numpy as np

from patience_agents.search.beam import LineEnds
from patience_agents.search.learned_value import LearnedValue

LINE_LAMBDA = 0.8  # of TD(λ) between two unseen cards, where there is no luck to average out


class _Level(NamedTuple):
    """One move of a search."""

    is_first: bool
    opened: np.ndarray  # the compact observations of the afterstates that the search goes on from
    outcomes: np.ndarray  # and their predicted outcomes
    parents: np.ndarray  # the afterstates that had a move here, as indices in the level before
    best_outcomes: np.ndarray  # for each parent, the outcomes of its best move
    best_opened: np.ndarray  # and that move's index in `opened`, or -1


class Backups:
    """Watches a `Beam`, which must have `value_of` as its value and `note` as its `on_move`.

    Without these examples, a value that leads the search down poor lines would never be corrected there.
    """

    def __init__(self, value: LearnedValue) -> None:
        self.value = value
        self.opened = 0  # positions, in all
        self._levels: list[_Level] = []

    def value_of(self, ends: LineEnds) -> np.ndarray:
        self._compact = ends.observations
        self._outcomes = self.value.outcomes(ends)
        return self.value.weigh(self._outcomes, ends)

    def note(self, nodes: np.ndarray, merits: np.ndarray, go_on: np.ndarray) -> None:
        order = np.lexsort((-merits, nodes["parent"]))
        parents, firsts = np.unique(nodes["parent"][order], return_index=True)
        best = order[firsts]
        index_in_opened = np.full(len(nodes), -1)
        index_in_opened[go_on] = np.arange(len(go_on))
        level = _Level(
            is_first=nodes["steps"][0] == 1,
            opened=self._compact[go_on],
            outcomes=self._outcomes[go_on],
            parents=parents,
            best_outcomes=self._outcomes[best],
            best_opened=index_in_opened[best],
        )
        self._levels.append(level)
        self.opened += len(go_on)

    def examples(self, share: float) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Batches of afterstates, with their draws and their target outcomes. They are this share of those opened."""
        examples = []
        for index in reversed(range(1, len(self._levels))):
            level = self._levels[index]
            if level.is_first:
                continue
            targets = level.best_outcomes
            went_on = level.best_opened >= 0
            targets[went_on] = level.outcomes[level.best_opened[went_on]]
            targets *= self.value.discounts

            before = self._levels[index - 1]
            before.outcomes[level.parents] += LINE_LAMBDA * (targets - before.outcomes[level.parents])
            kept = np.flatnonzero(np.random.random(len(targets)) < share)  # noqa: NPY002 (the learner seeds it)
            examples.append((before.opened[level.parents[kept]], np.zeros(len(kept), np.int64), targets[kept]))
        return examples
