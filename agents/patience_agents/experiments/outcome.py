"""What a benchmark or a sweep found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.results import Difference, Row, same_game
from patience_agents.evaluation.tables import agent_label, game_label
from patience_agents.experiments.comparison import Comparison
from patience_agents.experiments.findings import Findings
from patience_agents.solving.search import Budget
from patience_gym.lowlevel import refuse_unknown

_OF_ONE_GAME = (
    *("evaluations", "deals", "runs", "ranking", "verdict", "against"),
    *("parting_deals", "game", "replay", "review", "for_review"),
)


@dataclass(frozen=True, repr=False)
class Outcome(Findings):
    """A `Comparison` for each game. If there is only one, its own methods work here too."""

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
        baseline: str | None = None,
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
            comparisons[game] = Comparison(played, its_references, budget, baseline)
        return cls(comparisons, [f"{label}: {reason}" for label, reason in failures.items()])

    @property
    def rows(self) -> list[Row]:
        return [row for comparison in self.comparisons.values() for row in comparison.rows]

    def difference(self, first: str, second: str, game: str | None = None) -> Difference:
        return self._comparison(game).difference(first, second)

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_ONE_GAME:
            raise AttributeError(f"'Outcome' object has no attribute {name!r}")
        return getattr(self._comparison(None), name)

    def _comparison(self, game: str | None) -> Comparison:
        if game is None and len(self.comparisons) != 1:
            raise ValueError(f"choose a game, as in outcome.comparisons[game], from {', '.join(self.comparisons)}")
        game = game or next(iter(self.comparisons))
        refuse_unknown([game], self.comparisons, "game")
        return self.comparisons[game]
