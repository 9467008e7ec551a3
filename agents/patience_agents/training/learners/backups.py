"""Learning from a search: each position that it opened takes its target from its best move."""

import numpy as np

from patience_agents.search.beam import LineEnds
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.search.value import LearnedValue

LINE_LAMBDA = 0.8  # of TD(λ) between two unseen cards, where there is no luck to average out


class Backups:
    """Watches a `Beam`, which must ask `value_of`. Else the lines that a search wastes would never be corrected."""

    def __init__(self, value: LearnedValue) -> None:
        self.value, self.opened = value, 0
        self._levels: list[tuple[bool, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]] = []

    def value_of(self, ends: LineEnds) -> np.ndarray:
        self._compact, self._outcomes = ends.observations, self.value.outcomes(ends)
        return self.value.weigh(self._outcomes, ends.steps)

    def note(self, nodes: np.ndarray, merits: np.ndarray, go_on: np.ndarray) -> None:
        order = np.lexsort((-merits, nodes["parent"]))
        parents, firsts = np.unique(nodes["parent"][order], return_index=True)
        best, places = order[firsts], np.full(len(nodes), -1)
        places[go_on] = np.arange(len(go_on))
        self._levels.append(
            (
                nodes["steps"][0] == 1,
                self._compact[go_on],
                self._outcomes[go_on],
                parents,
                self._outcomes[best],
                places[best],
            )
        )
        self.opened += len(go_on)

    def examples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Afterstates, their draws and their targets."""
        afterstates, targets, parents, backed_up = [], [], np.empty(0, np.int64), np.empty((0, OUTCOMES))
        for is_first, opened, returns, own_parents, predicted, places in reversed(self._levels):
            afterstates.append(opened[parents])
            targets.append(backed_up)
            returns[parents] += LINE_LAMBDA * (backed_up - returns[parents])
            predicted[places >= 0] = returns[places[places >= 0]]
            parents, backed_up = (
                (own_parents[:0], predicted[:0]) if is_first else (own_parents, predicted * self.value.discounts)
            )
        compact = np.concatenate(afterstates)
        return compact, np.zeros(len(compact), np.int64), np.concatenate(targets)
