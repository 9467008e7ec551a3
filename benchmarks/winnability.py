"""The share of deals that can be won by a player who knows every card."""

from collections import Counter
from typing import Any

import numpy as np
from figures import parser_for, report, run_sections

from patience_agents import Budget, solve_many
from patience_agents.evaluation.statistics import Estimate, winnable_share
from patience_agents.reports.charts import panels

ACES, FORCED = "AcesUp-v0", {"forced_discards": True}
# The game, its options and the deals.
CASES = {
    "Aces Up": (ACES, {}, 50_000),
    "Aces Up, forced discards": (ACES, FORCED, 250_000),
    "Aces Up, forced discards and no lone moves": (ACES, FORCED | {"lone_moves": False}, 1_000_000),
    "Up and Up with a stock": ("UpAndUpStock-v0", {}, 100_000),
}
CARDS, DEALS_FOR_EACH = (10, 12, 15, 18, 20, 23, 26, 30, 35, 40), 10_000


def winnable(game: str, options: dict[str, Any], deals: int) -> tuple[Estimate, int]:
    """The share, and the number of undecided deals."""
    solutions = solve_many(game, deals=range(deals), env_options=options, wins_only=True)
    counts = Counter(solution.status for solution in solutions)
    return winnable_share(counts["won"], counts["unknown"], deals), counts["unknown"]


def shown(share: Estimate, undecided: int) -> tuple[str, str]:
    return "{:.2%} [{:.2%}, {:.2%}]".format(*share), f"{undecided:,}"


def games() -> None:
    rows = [(name, f"{case[2]:,}", f"{Budget().nodes:,}", *shown(*winnable(*case))) for name, case in CASES.items()]
    report("winnable", ["game", "deals", "`--nodes`", "winnable", "undecided"], rows)


def by_cards() -> None:
    found = [winnable("UpAndUp-v0", {"cards": cards}, DEALS_FOR_EACH) for cards in CARDS]
    chart, (axis,) = panels(1, 3.2, width=6.5)
    share, low, high = 100 * np.array([share for share, _ in found]).T
    axis.plot(CARDS, np.where(share > 0, share, np.nan), marker="o")
    axis.vlines(CARDS, np.maximum(low, 1e-3), high, color="black")
    axis.set(xlabel="cards", ylabel="winnable, % (95% interval)", yscale="log", ylim=(1e-3, 200))
    axis.set_title(f"UpAndUp-v0, {DEALS_FOR_EACH:,} deals at each point", fontsize=10)
    axis.yaxis.set_major_formatter("{x:g}")
    rows = [(cards, *shown(*own)) for cards, own in zip(CARDS, found, strict=True)]
    report("winnable-by-cards", ["`cards`", "winnable", "undecided"], rows, chart.png())


if __name__ == "__main__":
    run_sections(parser_for(__doc__), games, by_cards)
