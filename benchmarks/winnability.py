"""The share of Up and Up deals that can be won, for each number of cards."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from timing import print_table

from patience_agents import solve_many
from patience_agents.evaluation.statistics import proportion
from patience_agents.reports.charts import panels
from patience_agents.store.files import write_file

CARDS = (10, 12, 15, 18, 20, 23, 26, 30, 35, 40)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=20_000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--chart", type=Path, default=Path("docs/images/winnability.png"))
    arguments = parser.parse_args()
    deals, rows, shares = arguments.deals, [], []
    for cards in CARDS:
        solutions = solve_many(
            "UpAndUp-v0", deals=range(deals), env_options={"cards": cards}, workers=arguments.workers
        )
        counts = Counter(solution.status for solution in solutions)
        least, most = proportion(counts["won"], deals), proportion(counts["won"] + counts["unknown"], deals)
        shares.append((least.value, least.low, most.high))
        rows.append((cards, f"{counts['won']:,}", counts["unknown"], "{:.3%} [{:.3%}, {:.3%}]".format(*shares[-1])))
    print_table(["`cards`", "won", "unknown", "winnable"], rows)

    chart, (axis,) = panels(1, 3.2, width=6.5)
    share, low, high = 100 * np.array(shares).T
    axis.plot(CARDS, np.where(share > 0, share, np.nan), marker="o")
    axis.vlines(CARDS, np.maximum(low, 1e-3), high, color="black")
    axis.set(xlabel="cards", ylabel="winnable, % (95% interval)", yscale="log", ylim=(1e-3, 200))
    axis.set_title(f"UpAndUp-v0, {deals:,} deals at each point", fontsize=10)
    axis.yaxis.set_major_formatter("{x:g}")
    write_file(arguments.chart, chart.png())
