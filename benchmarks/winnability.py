"""The share of deals that can be won by a player who knows every card. It resumes from the counts in results/."""

import math
import sys
import time
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
from figures import parser_for, report, run_sections

from patience_agents import Budget, solve, solve_many
from patience_agents.evaluation.statistics import Estimate, proportion, winnable_share
from patience_agents.reports.charts import panels
from patience_agents.storage.files import FORMAT, read_json, write_json
from patience_gym import register
from patience_gym.games import RELATIVES, FreeCell

KEPT = Path("results/winnable")
KEPT_EVERY = 10_000
ACES = "AcesUp-v0"
FORCED = {"forced_discards": True}
# The game, its options and the deals.
CASES = {
    "Aces Up": (ACES, {}, 270_000),
    "Aces Up, forced discards": (ACES, FORCED, 250_000),
    "Aces Up, forced discards and no lone moves": (ACES, FORCED | {"lone_moves": False}, 1_000_000),
    "Up and Up with a stock": ("UpAndUpStock-v0", {}, 100_000),
}
SECONDS_FOR_A_RELATIVE = 60
# The game, its options, the deals, each one's budget in millions of positions, and the published share.
CLASSICS = {
    "Klondike": ("Klondike-v0", {}, 1500, 2, "81.945%"),
    "Klondike, drawing one": ("KlondikeDraw1-v0", {}, 1500, 2, "90.480%"),
    "FreeCell": ("FreeCell-v0", {}, 5000, 20, "99.999%"),
    "FreeCell, two cells": ("FreeCell-v0", {"cells": 2}, 2000, 20, "79.544%"),
    "FreeCell, one cell": ("FreeCell-v0", {"cells": 1}, 5000, 20, "see below"),
    "FreeCell, one cell, nothing taken back": ("OneWayFreeCell-v0", {"cells": 1}, 5000, 2, "19.348%"),
    "Baker's Game": ("bakers_game:BakersGame-v0", {}, 2000, 20, "75.053%"),
    "Trigon": ("trigon:Trigon-v0", {}, 2000, 2, "15.996%"),
    "Golf": ("Golf-v0", {}, 3000, 20, "45.109%"),
    "TriPeaks": ("TriPeaks-v0", {}, 3000, 20, "about 97%"),
    "Pyramid": ("Pyramid-v0", {}, 3000, 20, "about 66%"),
    "Black Hole": ("black_hole:BlackHole-v0", {}, 2000, 20, "86.9%"),
    "Yukon": ("Yukon-v0", {}, 6000, 2, "none"),
}
SPIDER_DEALS = {"Spider1Suit-v0": 1000, "Spider2Suits-v0": 500, "Spider-v0": 150}
SECONDS_FOR_SPIDER = 3
SPIDER_BUDGET = Budget(nodes=7_000_000)  # The default only goes on for longer, mostly past those seconds.
CARDS = (10, 12, 15, 18, 20, 23, 26, 30, 35, 40)
DEALS_FOR_EACH = 10_000
HEADINGS = ["game", "deals", "won", "lost", "undecided", "winnable", "CPU-minutes"]


@register
class OneWayFreeCell(FreeCell):
    """Nothing comes back from a foundation, as in Solvitaire's FreeCell."""

    id = "OneWayFreeCell-v0"
    piles_alike = True
    dominances = FreeCell.dominances

    def can_take_back(self, card: int) -> bool:
        return False


def count(
    game: str, options: dict[str, Any], deals: int = 2**31, seconds: float = math.inf, millions: int = 20
) -> dict[str, Any]:
    """Solve deals from 0 up, on one core, until the deals or the time run out."""
    kept = KEPT / (
        "-".join(map(str, [game.rpartition(":")[2], *options, *options.values(), deals, seconds, millions])) + ".json"
    )
    KEPT.mkdir(parents=True, exist_ok=True)
    counts = {"format": FORMAT} | dict.fromkeys(["deals", "won", "lost", "unknown", "seconds"], 0)
    counts |= read_json(kept) if kept.exists() else {}
    solve(game, deal=0, env_options=options, budget=Budget(1))  # compiles
    while counts["deals"] < deals and counts["seconds"] < seconds:
        began = time.process_time() - counts["seconds"]
        chunk = range(counts["deals"], deals)[:KEPT_EVERY]
        for solution in solve_many(
            game, deals=chunk, env_options=options, budget=Budget(millions * 10**6), wins_only=True, workers=1
        ):
            counts[solution.status] += 1
            counts |= {"deals": counts["deals"] + 1, "seconds": time.process_time() - began}
            if counts["seconds"] >= seconds:
                break
        write_json(kept, counts)
    return counts


def share_of(counts: dict[str, Any]) -> Estimate:
    return winnable_share(counts["won"], counts["unknown"], counts["deals"])


def cells(counts: dict[str, Any]) -> list[str]:
    numbers = [f"{counts[name]:,}" for name in ("deals", "won", "lost", "unknown")]
    return [*numbers, "{1:.2%} to {2:.2%}".format(*share_of(counts)), f"{counts['seconds'] / 60:.1f}"]


def games() -> None:
    report("winnable", HEADINGS, [(name, *cells(count(*case))) for name, case in CASES.items()])


def relatives() -> None:
    rows = [(game.title, *cells(count(game.id, {}, seconds=SECONDS_FOR_A_RELATIVE, millions=2))) for game in RELATIVES]
    report("winnable-relatives", HEADINGS, rows)


def classics() -> None:
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    rows = [
        (name, millions, *cells(count(game, options, deals, millions=millions)), published)
        for name, (game, options, deals, millions, published) in CLASSICS.items()
    ]
    report("winnable-classics", ["game", "`--nodes`, millions", *HEADINGS[1:], "published"], rows)


def spider() -> None:
    """A win counts only if it is found in time."""
    rows = []
    for game, deals in SPIDER_DEALS.items():
        solve(game, deal=0, budget=Budget(1))  # compiles
        times = []
        lengths = []
        for deal in range(deals):
            began = time.process_time()
            found = solve(game, deal=deal, budget=SPIDER_BUDGET)
            times.append(time.process_time() - began)
            if found.status == "won" and times[-1] <= SECONDS_FOR_SPIDER:
                lengths.append(len(found.moves))
        share = "{:.1%} [{:.1%}, {:.1%}]".format(*proportion(len(lengths), deals))
        rows.append((f"`{game}`", f"{deals:,}", share, f"{1000 * median(times):.0f}", f"{mean(lengths):.0f}"))
    headings = ["game", "deals", f"won in {SECONDS_FOR_SPIDER} CPU-seconds", "median ms", "moves in a win"]
    report("winnable-spider", headings, rows)


def by_cards() -> None:
    found = [count("UpAndUp-v0", {"cards": cards}, DEALS_FOR_EACH) for cards in CARDS]
    chart, (axis,) = panels([""], 3.2, width=6.5)
    share, low, high = 100 * np.array([share_of(counts) for counts in found]).T
    axis.plot(CARDS, np.where(share > 0, share, np.nan), marker="o")
    axis.vlines(CARDS, np.maximum(low, 1e-3), high, color="black")
    axis.set(xlabel="cards", ylabel="winnable, % (95% interval)", yscale="log", ylim=(1e-3, 200))
    axis.set_title(f"UpAndUp-v0, {DEALS_FOR_EACH:,} deals at each point", fontsize=10)
    axis.yaxis.set_major_formatter("{x:g}")
    rows = [(cards, *cells(own)) for cards, own in zip(CARDS, found, strict=True)]
    report("winnable-by-cards", ["`cards`", *HEADINGS[1:]], rows, chart.png())


if __name__ == "__main__":
    run_sections(parser_for(__doc__), games, relatives, classics, spider, by_cards)
