"""Turn result folders into the tables and charts of docs/results.md."""

import argparse
from pathlib import Path

from timing import print_table

from patience_agents.evaluation.tables import by_game, cells, seed_cells
from patience_agents.reports.charts import headline_chart
from patience_agents.reports.learning import learning_chart
from patience_agents.store.files import read_json, write_file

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
    (folder,) = folders
    rows, curves = read_json(folder / "results.json"), {}
    for run in folder.glob("trained/*"):
        manifest = read_json(run / "run.json")
        curves[tuple(manifest["request"][key] for key in ("env", "algo", "seed"))] = manifest["validation"]
    chart = learning_chart(rows, [curves.get((row["env"], row["agent"], row["seed"]), ()) for row in rows])
    write_file(IMAGES / "learning-curves.png", chart.png())
    tables = {game: seed_cells(own) for game, own in by_game(rows).items()}
    headings = ["game", "agent", "mean", "interquartile mean", "beats greedy, %"]
    print_table(headings, [(game, line[0], *line[2:]) for game, table in tables.items() for line in table[1:]])


if __name__ == "__main__":
    actions = {action.__name__: action for action in (tables, headline, seeds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    actions[arguments.action](arguments.folders)
