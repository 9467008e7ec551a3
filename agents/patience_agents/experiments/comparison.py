"""`Comparison`, which `compare`, `benchmark` and `sweep` all return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from patience_agents.evaluation import differences, tables
from patience_agents.evaluation.deals import ChosenDeals
from patience_agents.evaluation.evaluate import Curve, Evaluation
from patience_agents.evaluation.rows import Row, by_agent, by_game
from patience_agents.experiments import result_files
from patience_agents.players.adapter import is_repeatable
from patience_agents.players.arena import Line, new_line, play_deals
from patience_agents.players.player import Player
from patience_agents.practice.opening import open_table
from patience_agents.reports import charts
from patience_agents.reports.learning import learning_chart
from patience_agents.reports.replay import Replay
from patience_agents.solving.search import Budget
from patience_agents.solving.solutions import solve
from patience_agents.storage.files import PathLike
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import refuse_unknown


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Several agents' results on the same deals, in one game or in several. It shows itself as a table.

    `compare`, `benchmark` and `sweep` return it. Tables, charts and files cover every game. Whatever names an agent or
    a deal is about one game, so where there are several, first choose one from `comparisons`.

    The table and `to_frame` add the CPU time of a game, without compiling. In a chart, a name that no installed font
    can draw is spelt in codes, with a warning.

    Attributes:
        folder: Where the files of a `benchmark` or a `sweep` are.
        failures: Each trial that failed, with the cause.
    """

    games: Mapping[str, Mapping[str, Evaluation]]  # by the game's label, and then by name
    references: Mapping[str, Sequence[Evaluation]] = field(default_factory=dict)  # greedy, where it has no row
    budget: Budget = Budget()
    baseline: str | None = None  # the agent that the others are set against, in place of greedy
    known_rows: list[Row] | None = None  # `rows`, if they were loaded or are already worked out
    failures: Sequence[str] = ()
    folder: Path | None = None

    @classmethod
    def load(
        cls, folder: PathLike, game: str | None = None, *, agents: Mapping[str, Any] | None = None
    ) -> "Comparison":
        """Return the comparison that `save`, `benchmark` or `sweep` wrote.

        Args:
            folder: The folder of results.
            game: Which game to open, if the folder holds several.
            agents: Your own agents, by name. They are needed only to replay their games.
        """
        return cls(**result_files.read(Path(folder), game, agents or {}))

    def save(self, folder: PathLike, *, overwrite: bool = False) -> Path:
        """Write the files that `benchmark` does, such as results.json and report.html, and return the folder.

        Args:
            folder: The folder to write.
            overwrite: Whether to replace results that are there.
        """
        result_files.save(self, Path(folder), overwrite)
        return Path(folder)

    @cached_property
    def comparisons(self) -> dict[str, "Comparison"]:
        """A comparison for each game, by its id and any options that are not at their defaults."""
        return {
            game: replace(self, games={game: self.games[game]}, known_rows=rows, folder=None)
            for game, rows in by_game(self.rows).items()
        }

    def against(self, baseline: str) -> "Comparison":
        """Return the same games, with every difference taken from the agent named `baseline`."""
        refuse_unknown([baseline], dict.fromkeys(played.agent for played in self.played), "baseline")
        return replace(self, baseline=baseline, known_rows=None, folder=None)

    @property
    def played(self) -> list[Evaluation]:
        """The evaluation of each of `rows`."""
        return [played for own in self.games.values() for played in own.values()]

    @property
    def curves(self) -> list[Curve]:
        """The learning curve of each of `rows`, which may be empty."""
        return [played.curve for played in self.played]

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of `results.json`, which are the same every time."""
        if self.known_rows:
            return self.known_rows
        rows = []
        for game, own in self.games.items():
            rows += differences.result_rows(list(own.values()), self.references.get(game, ()), self.baseline)
        return rows

    @property
    def _timed_rows(self) -> list[Row]:
        return [row | played.cost for row, played in zip(self.rows, self.played, strict=True)]

    def __repr__(self) -> str:
        return tables.text_table(self._timed_rows)

    def _repr_html_(self) -> str:
        return tables.html_table(self._timed_rows)

    def to_latex(self) -> str:
        """Return the tables, for a document that uses booktabs."""
        return tables.latex_table(self.rows)

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas frame with a row for each agent and seed, and a column for each figure, option and setting.

        The index is the agents' names. A study's rows are numbered instead, since its games share their names.
        """
        lines = []
        for row in self._timed_rows:
            line = row | {"agent": row["algorithm"]}
            for name, value in (row["env_options"] | row["settings"]).items():
                line[f"{name}_setting" if name in row else name] = value
            lines.append(line)
        names = [name for own in self.games.values() for name in own]
        frame = pd.DataFrame(lines, index=None if self.folder else names)
        return frame.drop(columns=["algorithm", "settings", "across_seeds"], errors="ignore")

    def across_seeds(self) -> pd.DataFrame:
        """Return a pandas frame with a row for each agent that has several seeds.

        It has the mean and the interquartile mean of the headline figure. The latter leaves out the best and the worst
        quarter of the seeds, so under four seeds it is only the mean. `beats_greedy` is the chance that a training run
        is ahead of the baseline on these deals, with a tie as half.
        """
        lines = []
        for rows in by_game(self.rows).values():
            for row, *other_seeds in by_agent(rows, rows).values():
                if other_seeds:
                    lines.append({key: row[key] for key in ("env", "env_options", "agent")} | row["across_seeds"])
        return pd.DataFrame(lines)

    def plot_headline(self) -> charts.Chart:
        """Return a Matplotlib figure of each agent's headline figure."""
        return charts.headline_chart(self.rows)

    def plot_win_rates(self) -> charts.Chart:
        """Return a Matplotlib figure of each agent's win rate."""
        return charts.headline_chart(self.rows, "win_rate")

    def plot_scores(self) -> charts.Chart:
        """Return a Matplotlib figure of how often each agent ends with each score."""
        games = {game: comparison.runs for game, comparison in self.comparisons.items()}
        return charts.score_chart(games, charts.colours_for(self.rows))

    def plot_differences(self) -> charts.Chart:
        """Return a Matplotlib figure of each agent's paired difference from the baseline."""
        return charts.difference_chart(self.rows)

    def plot_learning_curves(self, against: str = "steps") -> charts.Chart:
        """Return a Matplotlib figure of the learning curves. A band is over seeds or, for one seed, over its deals.

        Args:
            against: "steps" or "cpu_seconds".
        """
        greedy = []
        if self.baseline is None:
            for game in self.games:
                greedy += differences.result_rows(self.references.get(game, ()), (), None)
        return learning_chart(self.rows + greedy, self.curves + [()] * len(greedy), against)

    # The rest is about one game.

    @property
    def evaluations(self) -> Mapping[str, Evaluation]:
        """The games of each agent and seed, by name."""
        if len(self.games) != 1:
            raise ValueError(f"choose a game, as in result.comparisons[game], from {', '.join(self.games)}")
        return next(iter(self.games.values()))

    @property
    def runs(self) -> dict[str, list[Evaluation]]:
        """Each agent's evaluations, one for each seed."""
        return by_agent(self.rows, self.evaluations.values())

    @property
    def verdict(self) -> str:
        """A sentence that says who leads, by how much, and whether the interval supports it."""
        return differences.verdict(self.runs)

    def difference(self, first: str, second: str) -> differences.Difference:
        """Return the `Difference` by which the agent named `first` is ahead of `second`, paired by deal.

        A name without its seed stands for all of that agent's seeds.
        """
        agents = self.runs
        names = [runs[0].agent for runs in agents.values()]
        known = {runs[0].agent: runs for runs in agents.values() if names.count(runs[0].agent) == 1}
        known |= agents
        known |= {name: [played] for name, played in self.evaluations.items()}
        refuse_unknown([first, second], known, "agent")
        return differences.difference(known[first], known[second])

    def parting_deals(self, first: str, second: str, by: Literal["won", "score"] = "won") -> pd.DataFrame:
        """Return a pandas frame of the deals on which two agents' results differ.

        Args:
            first, second: The agents' names.
            by: "won" for the deals that only one of them won, or "score" for those on which their scores differ.
        """
        refuse_unknown([by], ("won", "score"), "criterion")
        columns = {}
        for name in (first, second):
            games = self._evaluation(name).games
            columns[f"{name} won"] = games["won"]
            columns[f"{name} score"] = games["score"].astype(int)
        frame = pd.DataFrame(columns, index=pd.Index(games["deal"].astype(np.int64), name="deal"))
        return frame[frame[f"{first} {by}"] != frame[f"{second} {by}"]]

    def game(self, name: str, deal: int) -> RecordedGame:
        """Return the `RecordedGame` that the agent called `name` played on `deal`.

        Raises:
            ValueError: The agent does not repeat the game that was scored.
        """
        played = self._evaluation(name)
        indices = np.flatnonzero(played.games["deal"] == deal)
        if not len(indices):
            raise ValueError(f"deal {deal!r} is not among those that were compared")
        start = played.start_of(deal)
        moves: Sequence[str]
        if played.is_bound:
            solution = solve(played.config, **start, budget=self.budget)
            if solution.best_score != played.games["score"][indices[0]]:
                raise ValueError(f"{name} does not repeat its game on deal {deal}: it or its budget has changed since")
            moves = solution.moves
        else:
            actions = played.moves[indices[0]] if played.moves else _play_again(played, name, int(indices[0]))
            moves = [played.config.game.moves[action] for action in actions]
        return RecordedGame(played.env, start, moves, played.env_options)

    def replay(self, deal: int, *names: str) -> Replay:
        """Return a `Replay` of `deal`, with the games of the agents that `names` lists, or of all."""
        games = {name: self.game(name, deal) for name in names or self.evaluations}
        return Replay(games, self._players(*games))

    def review(self, deal: int, name: str, *others: str) -> Any:
        """Return a practice table for a notebook, with one game under review.

        Args:
            deal: The deal's number.
            name: The agent whose game it is.
            *others: Further agents to ask about it.
        """
        game, agents = self.for_review(deal, name, *others)
        return open_table(game, agents=agents, played_by=name)

    def for_review(self, deal: int, name: str, *others: str) -> tuple[RecordedGame, dict[str, Any]]:
        """This agent's game, and those of the named agents that can be asked about it."""
        return self.game(name, deal), self._players(name, *others)

    def _evaluation(self, name: str) -> Evaluation:
        refuse_unknown([name], self.evaluations, "agent")
        return self.evaluations[name]

    def _players(self, *names: str) -> dict[str, Player]:
        """The agents, each with the observation that it played on. Those that have no code are left out."""
        players = {}
        for name in names:
            played = self._evaluation(name)
            if played.player is not None:
                player = played.player if isinstance(played.player, Player) else Player(played.player)
                observation = player.observation or played.config.given.get("observation")
                players[name] = replace(player, observation=observation)
        return players


def _play_again(played: Evaluation, name: str, index: int) -> Line:
    """The actions of a game whose moves were not kept. Our own agents repeat theirs exactly."""
    if played.player is None:
        raise ValueError(
            f"{name}'s moves are not in the files: pass it, as in "
            f"Comparison.load(folder, agents={{{played.agent!r}: ...}})"
        )
    chosen = ChosenDeals(played.games["deal"][[index]], played.starts)
    actions = new_line(played.config)
    (game,) = play_deals(
        played.player,
        played.config,
        chosen.numbers,
        seed=played.evaluation_seed,
        deterministic=played.deterministic,
        moves=[actions],
        starts=chosen.states(played.config),
    )
    if game != played.games[index]:
        cause = "it has changed since" if is_repeatable(played.player) else "evaluate it with keep_moves=True"
        raise ValueError(f"{name} does not repeat its game on deal {game['deal']}: {cause}")
    return actions
