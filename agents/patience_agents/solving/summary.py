"""Solutions in words, and totals over a stream of them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np


def describe(solution: Mapping[str, Any], number: int, with_moves: bool, wins_only: bool) -> str:
    """A solution, given as its JSON, in words. A deck that is no numbered deal is called by `number`."""
    if solution["deal"] is not None:
        name = f"deal {solution['deal']}"
    else:
        name = f"deck {number}" if solution["deck"] else "board"
    text = f"{name}: {solution['status']}"
    if not wins_only:
        text += f", best score {solution['best_score']}"
        if not solution["proven"]:
            text += f" so far, and at most {solution['ceiling']}"
    if with_moves:
        if solution["deck"]:
            text += f"\ndeck: {solution['deck']}"
        text += f"\nmoves: {' '.join(solution['moves'])}"
    return text


class Summary:
    """Totals of solutions. An unknown deck counts as lost for an interval's low end, and as won for its high end."""

    def __init__(self, highest_score: int | None) -> None:
        self.highest_score = highest_score  # None if best scores were not sought
        self.solved = 0
        self.unproven = 0
        self.statuses: Counter[str] = Counter()
        self.scores: Counter[int] = Counter()
        self.ceilings: Counter[int] = Counter()

    def add(self, solution: Mapping[str, Any]) -> None:
        self.solved += 1
        self.unproven += not solution["proven"]
        self.statuses[solution["status"]] += 1
        self.scores[solution["best_score"]] += 1
        self.ceilings[solution["ceiling"]] += 1

    def in_words(self, kind: str) -> str:
        """Return the totals of these "deals" or "decks"."""
        from patience_agents.evaluation.statistics import counted_mean, winnable_share  # SciPy is slow to import.

        won = self.statuses["won"]
        unknown = self.statuses["unknown"]
        counts = f"{self.solved:,} {kind}: {won:,} won, {self.statuses['lost']:,} lost, {unknown:,} unknown"
        winnable = "winnable: {:.3%} [{:.3%}, {:.3%}]".format(*winnable_share(won, unknown, self.solved))
        if self.highest_score is None:
            return f"{counts}\n{winnable} (95% interval)"
        score, ceiling = (
            counted_mean(np.array(list(tally)), np.array(list(tally.values()))).within(0, self.highest_score)
            for tally in (self.scores, self.ceilings)
        )
        return (
            f"{counts}; {self.unproven:,} best scores unproven\n{winnable}\n"
            f"mean best score: {score.value:.3f} [{score.low:.3f}, {ceiling.high:.3f}] (95% intervals)"
        )
