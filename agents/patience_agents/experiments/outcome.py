"""What a benchmark or a sweep found, and the files that say so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.results import Row, same_game, write_games
from patience_agents.evaluation.tables import agent_label, game_label, html_table, text_table
from patience_agents.experiments.comparison import Comparison
from patience_agents.experiments.page import report_page
from patience_agents.reports.charts import headline_chart
from patience_agents.solving.search import Budget
from patience_agents.store.files import versions, write_file, write_json

RESULTS, GAMES, CHART, REPORT = RESULT_FILES = "results.json", "games.csv", "chart.png", "report.html"


@dataclass(frozen=True, repr=False)
class Outcome:
    """Shows itself as a table."""

    comparisons: Mapping[str, Comparison]  # by game
    failures: list[str]
    folder: Path | None = None  # where its files are

    @classmethod
    def gather(
        cls,
        evaluations: Sequence[Evaluation],
        references: Sequence[Evaluation],
        failures: Mapping[str, str],
        budget: Budget,
    ) -> "Outcome":
        games: dict[str, dict[str, Evaluation]] = {}
        for evaluation in evaluations:
            row = evaluation.row()
            games.setdefault(game_label(row), {})[agent_label(row)] = evaluation
        comparisons = {}
        for game, played in games.items():
            its_references = [
                reference for reference in references if same_game(reference, next(iter(played.values())))
            ]
            comparisons[game] = Comparison(played, its_references, budget)
        return cls(comparisons, [f"{label}: {reason}" for label, reason in failures.items()])

    @property
    def rows(self) -> list[Row]:
        """The rows of `results.json`."""
        return [row for comparison in self.comparisons.values() for row in comparison.rows]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def write(self, folder: Path) -> None:
        comparisons = list(self.comparisons.values())
        write_games(
            folder / GAMES, [played for comparison in comparisons for played in comparison.evaluations.values()]
        )
        write_json(folder / RESULTS, self.rows)
        if comparisons:
            write_file(folder / CHART, headline_chart(self.rows).png())
        write_file(folder / REPORT, report_page(comparisons, self.failures, versions()))

    def __repr__(self) -> str:
        return text_table(self.rows)

    def _repr_html_(self) -> str:
        return html_table(self.rows)
