"""What `compare`, `benchmark` and `sweep` all give: tables, charts and a report, for one game or several."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from patience_agents.evaluation.evaluate import Evaluation, trained
from patience_agents.evaluation.results import Row, write_games
from patience_agents.evaluation.tables import html_table, latex_table, text_table
from patience_agents.experiments.page import report_page
from patience_agents.reports import charts
from patience_agents.reports.learning import Curve, learning_chart
from patience_agents.storage.files import FORMAT, PathLike, versions, write_file, write_json
from patience_agents.storage.folders import Contents, claim
from patience_gym.lowlevel import starts_as_json

RESULTS, GAMES, CHART, REPORT, DETAILS = RESULT_FILES = (
    "results.json",
    "games.csv",
    "chart.png",
    "report.html",
    "details.json",
)
SAVED = Contents("comparison.json", RESULT_FILES)


class Findings(ABC):
    """Shows itself as a table."""

    comparisons: Mapping[str, Any]  # a `Comparison` for each game
    failures: Sequence[str]

    @property
    @abstractmethod
    def rows(self) -> list[Row]:
        """The rows of `results.json`."""

    @property
    def timed_rows(self) -> list[Row]:
        """`rows`, with `cpu_seconds_per_game` where that is known."""
        return [row | played.cost for row, played in zip(self.rows, self._played, strict=True)]

    @property
    def curves(self) -> list[Curve]:
        players = [evaluation.player for evaluation in self._played]
        return [trained(player, "validation") or trained(player, "curve") or () for player in players]

    def to_frame(self) -> pd.DataFrame:
        """A row for each agent and seed, with a column for each option and setting."""
        lines = []
        for row in self.timed_rows:
            own = {**row["env_options"], **row["settings"]}
            columns = {f"{name}_setting" if name in row else name: value for name, value in own.items()}
            lines.append({**row, "agent": row["algorithm"], **columns})
        return pd.DataFrame(lines).drop(columns=["algorithm", "settings", "across_seeds"], errors="ignore")

    def across_seeds(self) -> pd.DataFrame:
        """A row for each agent that has several seeds: the mean and interquartile mean of its headline figure."""
        keys = "env", "env_options", "agent"
        lines = [{key: row[key] for key in keys} | row["across_seeds"] for row in self.rows if "across_seeds" in row]
        return pd.DataFrame({str(line): line for line in lines}.values())

    def to_latex(self) -> str:
        """Tables for a document that uses booktabs."""
        return latex_table(self.rows)

    def plot_headline(self) -> charts.Chart:
        """Win rates or, for a game that is played for score, mean scores."""
        return charts.headline_chart(self.rows)

    def plot_win_rates(self) -> charts.Chart:
        return charts.headline_chart(self.rows, "win_rate")

    def plot_scores(self) -> charts.Chart:
        return charts.score_chart(self._played)

    def plot_differences(self) -> charts.Chart:
        """Each agent's paired difference from the baseline."""
        return charts.difference_chart(self.rows)

    def plot_learning_curves(self, against: str = "steps") -> charts.Chart:
        """Against "steps" or "cpu_seconds"."""
        unseen = [reference for game in self.comparisons.values() for reference in game.references if not game.baseline]
        greedy = [
            reference.row() | dict.fromkeys(("win_diff", "win_diff_ci_low", "win_diff_ci_high"), 0)
            for reference in unseen
        ]
        return learning_chart([*self.rows, *greedy], [*self.curves, *[()] * len(greedy)], against)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> Path:
        """Write results.json, games.csv, chart.png and report.html, as `benchmark` does."""
        request = {game: list(comparison.evaluations) for game, comparison in self.comparisons.items()}
        if (Path(folder) / SAVED.manifest).exists() and not overwrite:
            raise ValueError(f"{folder} already holds results: pass overwrite=True, or choose another folder")
        with claim(Path(folder), SAVED, request, False, overwrite) as held:
            self.write(held.folder)
            held.record(finished=True, starts=self._starts_as_json())
        return Path(folder)

    def write(self, folder: Path) -> None:
        write_games(folder / GAMES, self._played)
        write_json(folder / RESULTS, self.rows)
        write_json(folder / DETAILS, {"format": FORMAT, "rows": list(map(_details, self._played, self.curves))})
        if self.comparisons:
            write_file(folder / CHART, self.plot_headline().png())
        write_file(folder / REPORT, report_page(list(self.comparisons.values()), self.failures, versions()))

    def _starts_as_json(self) -> Any:
        first = next((played for played in self._played if played.starts), None)
        return first and starts_as_json(first.config.game, first.env_options, first.starts)

    @property
    def _played(self) -> list[Evaluation]:
        return [played for comparison in self.comparisons.values() for played in comparison.evaluations.values()]

    def __repr__(self) -> str:
        return text_table(self.timed_rows)

    def _repr_html_(self) -> str:
        return html_table(self.timed_rows)


def _details(played: Evaluation, curve: Curve) -> dict[str, Any]:
    """What else it takes to load an evaluation again."""
    details, games = {"cpu_seconds": played.cpu_seconds, "curve": list(map(dict, curve))}, played.games
    if not played.is_bound:
        return details
    unproven = np.flatnonzero(games["unknown"] | (games["ceiling"] > games["score"]))
    return details | {
        "unproven": unproven.tolist(),
        **{name: games[name][unproven].tolist() for name in ("ceiling", "unknown")},
    }
