"""Turn result folders into the tables and charts of docs/results.md."""

import argparse
from pathlib import Path

import numpy as np
from timing import print_table

from patience_agents.evaluation.tables import by_game, cells, estimate
from patience_agents.reports.charts import headline_chart, learning_chart
from patience_agents.store.curves import read_curve
from patience_agents.store.files import read_json, write_file
from patience_gym import GAMES

IMAGES = Path(__file__).parents[1] / "docs/images"


def tables(folders: list[Path]) -> None:
    for folder in folders:
        for game, rows in by_game(read_json(folder / "results.json")).items():
            print(f"{game}, {rows[0]['deals']:,} deals\n")
            headings, *body = cells(
                [row | {"seed": None, "random_win_diff": None, "random_score_diff": None} for row in rows]
            )
            print_table(headings, body)


def headline(folders: list[Path]) -> None:
    rows = [row | {"seed": None} for folder in folders for row in read_json(folder / "results.json")]
    write_file(IMAGES / "headline.png", headline_chart(rows).png())


def seeds(folders: list[Path]) -> None:
    """The spread between training seeds, apart from each seed's error over the deals."""
    (folder,) = folders
    rows, curves, table = read_json(folder / "results.json"), {}, []
    for run in folder.glob("trained/*"):
        recipe = read_json(run / "run.json")["request"]
        curves[recipe["env"], recipe["algo"], recipe["seed"]] = read_curve(run / "curve.csv")
    chart = learning_chart(rows, [curves.get((row["env"], row["agent"], row["seed"]), ()) for row in rows])
    write_file(IMAGES / "learning-curves.png", chart.png())
    for game, agent in dict.fromkeys((row["env"], row["agent"]) for row in rows):
        figure = GAMES[game].headline
        own = [estimate(row, figure) for row in rows if (row["env"], row["agent"]) == (game, agent)]
        values, lows, highs = np.array(own).T * (100 if figure == "win_rate" else 1)
        spread = f"{values.std(ddof=1):.2f} ({values.min():.2f} to {values.max():.2f})" if len(values) > 1 else ""
        unit = "%" if figure == "win_rate" else ""
        table.append((game, agent, f"{values.mean():.2f}{unit}", spread, f"± {np.mean(highs - lows) / 2:.2f}"))
    print_table(["game", "agent", "mean", "between seeds: deviation (range)", "over deals: 95% interval"], table)


if __name__ == "__main__":
    actions = {action.__name__: action for action in (tables, headline, seeds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    actions[arguments.action](arguments.folders)
