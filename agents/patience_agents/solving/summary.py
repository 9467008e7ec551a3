"""Solutions in words, and totals over a stream of them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np


def describe(record: Mapping[str, Any], place: int, with_moves: bool, wins_only: bool = False) -> str:
    name = (
        "board" if record["deck"] is None else f"deck {place}" if record["deal"] is None else f"deal {record['deal']}"
    )
    doubt = "" if record["proven"] else f" so far, and at most {record['ceiling']}"
    line = f"{name}: {record['status']}" + ("" if wins_only else f", best score {record['best_score']}{doubt}")
    deck = f"\ndeck: {record['deck']}" if record["deck"] else ""
    return f"{line}{deck}\nmoves: {' '.join(record['moves'])}" if with_moves else line


class Summary:
    """Intervals count what is unknown both ways: as lost for the low end, and as won for the high."""

    def __init__(self, possible: tuple[int, int] | None) -> None:
        self.possible = possible  # the lowest and the highest score, or None if scores were not sought
        self.decks, self.unproven = 0, 0
        self.statuses, self.scores, self.ceilings = Counter[str](), Counter[int](), Counter[int]()

    def add(self, record: Mapping[str, Any]) -> None:
        self.decks += 1
        self.unproven += not record["proven"]
        self.statuses[record["status"]] += 1
        self.scores[record["best_score"]] += 1
        self.ceilings[record["ceiling"]] += 1

    def __str__(self) -> str:
        from patience_agents.evaluation.statistics import counted_mean, winnable_share

        won, lost, unknown = (self.statuses[status] for status in ("won", "lost", "unknown"))
        counts = f"{self.decks:,} decks: {won:,} won, {lost:,} lost, {unknown:,} unknown"
        winnable = "winnable: {:.3%} [{:.3%}, {:.3%}]".format(*winnable_share(won, unknown, self.decks))
        if self.possible is None:
            return f"{counts}\n{winnable} (95% interval)"
        score, ceiling = (
            counted_mean(np.array(list(tally)), np.array(list(tally.values()))).within(*self.possible)
            for tally in (self.scores, self.ceilings)
        )
        return (
            f"{counts}; {self.unproven:,} best scores unproven\n{winnable}\n"
            f"mean best score: {score.value:.3f} [{score.low:.3f}, {ceiling.high:.3f}] (95% intervals)"
        )
