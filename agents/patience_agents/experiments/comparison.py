"""`compare`: several agents on the same deals of one game."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from patience_agents.algorithms.loading import load_agent
from patience_agents.evaluation.arena import is_repeatable, play_deals
from patience_agents.evaluation.evaluate import DEALS, Deals, Evaluation, evaluate, read_starts
from patience_agents.evaluation.results import Row, is_baseline, result_rows
from patience_agents.evaluation.tables import html_table, text_table
from patience_agents.reports import charts
from patience_agents.reports.replay import Replay
from patience_agents.running.progress import progress_bar
from patience_agents.solving.bound import SOLVER, solve_deals
from patience_agents.solving.search import Budget
from patience_agents.solving.solutions import solve
from patience_agents.store.recording import RecordedGame
from patience_gym.engine.starts import begin_all
from patience_gym.game import find_game
from patience_gym.options import refuse_unknown


@dataclass(frozen=True, repr=False)
class Comparison:
    """Shows itself as a table. `evaluations` holds each agent's games, by name."""

    evaluations: Mapping[str, Evaluation]
    references: Sequence[Evaluation] = ()  # greedy, if it was played only for the paired differences
    budget: Budget = Budget()

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of `results.json`."""
        return result_rows(list(self.evaluations.values()), self.references)

    @property
    def deals(self) -> np.ndarray:
        return next(iter(self.evaluations.values())).games["deal"]

    def to_frame(self) -> pd.DataFrame:
        """A row for each agent."""
        return pd.DataFrame(self.rows, index=list(self.evaluations))

    def parting_deals(self, first: str, second: str, by: Literal["won", "score"] = "won") -> pd.DataFrame:
        """The deals that only one of two agents won or, `by="score"`, on which their scores differ."""
        refuse_unknown([first, second], self.evaluations, "agent")
        refuse_unknown([by], ("won", "score"), "criterion")
        games = {name: self.evaluations[name].games for name in (first, second)}
        differ = games[first][by] != games[second][by]
        columns = {
            f"{name} {field}": its_games[field][differ].astype(kind)
            for name, its_games in games.items()
            for field, kind in (("won", bool), ("score", int))
        }
        return pd.DataFrame(columns, index=pd.Index(self.deals[differ].astype(np.int64), name="deal"))

    def game(self, name: str, deal: int) -> RecordedGame:
        """The game that an agent played on one of the deals."""
        refuse_unknown([name], self.evaluations, "agent")
        played, places = self.evaluations[name], np.flatnonzero(self.deals == deal)
        if not len(places):
            raise ValueError(f"deal {deal!r} is not among those that were compared")
        env, options, start = played.env, played.env_options, played.start_of(deal)
        if played.is_bound:
            return RecordedGame(env, start, solve(env, **start, env_options=options, budget=self.budget).moves, options)
        moves = None if played.moves is None else played.moves[places[0]]
        if moves is None:  # our agents repeat themselves exactly, so their moves need no keeping
            again, game = [bytearray()], find_game(env)
            games = play_deals(
                played.player,
                game,
                self.deals[places[:1]],
                {**options, "avoid_loops": played.avoid_loops},
                seed=played.evaluation_seed,
                deterministic=played.deterministic,
                moves=again,
                starts=begin_all(game, options, played.starts) if played.starts else None,
            )
            if games[0] != played.games[places[0]]:
                raise ValueError(f"{name} does not repeat its game on deal {deal}: evaluate it with keep_moves=True")
            moves = again[0]
        return RecordedGame(env, start, [find_game(env).moves[move] for move in moves], options)

    def replay(self, deal: int, *names: str) -> Replay:
        """These agents, or all, side by side on one deal."""
        return Replay({name: self.game(name, deal) for name in names or self.evaluations})

    def plot_headline(self) -> charts.Chart:
        """Win rates or, for a game that is played for score, mean scores."""
        return charts.headline_chart(self.rows)

    def plot_win_rates(self) -> charts.Chart:
        return charts.headline_chart(self.rows, "win_rate")

    def plot_scores(self) -> charts.Chart:
        return charts.score_chart(list(self.evaluations.values()))

    def plot_differences(self) -> charts.Chart:
        """Each agent's paired difference from greedy."""
        return charts.difference_chart(self.rows)

    def plot_learning_curves(self) -> charts.Chart:
        curves = [getattr(evaluation.player, "curve", ()) for evaluation in self.evaluations.values()]
        return charts.learning_chart(self.rows, curves)

    def __repr__(self) -> str:
        return text_table(self.rows)

    def _repr_html_(self) -> str:
        return html_table(self.rows)


def compare(
    agents: Mapping[str, Any],
    env_id: str,
    deals: Deals = DEALS,
    env_options: Mapping[str, Any] | None = None,
    *,
    bound: bool = False,
    budget: Budget = Budget(),
    seed: int = 0,
    progress: bool = False,
    starts: Any = None,
) -> Comparison:
    """Play each named agent, of any kind that `evaluate` takes, on the same deals. `bound` adds the solver."""
    if not isinstance(agents, Mapping) or not agents or not all(isinstance(name, str) for name in agents):
        raise ValueError('agents must be a dict from names to agents, such as {"mine": model, "greedy": "greedy"}')
    if bound and SOLVER in agents:
        raise ValueError(f"the name {SOLVER!r} is taken by the bound")
    game = find_game(env_id)
    env_options, numbers, listed = read_starts(game, env_options, deals, starts)
    games: dict[str, Any] = {"starts": listed} if listed else {"deals": numbers}
    options = game.rule_options(env_options)
    players = {
        name: load_agent(agent, env_id, env_options) if isinstance(agent, str | os.PathLike) else agent
        for name, agent in agents.items()
    }
    evaluations = {
        name: evaluate(
            player,
            env_id,
            env_options=env_options,
            seed=seed,
            progress=progress,
            name=name,
            keep_moves=not is_repeatable(player),
            **games,
        )
        for name, player in players.items()
    }
    has_greedy = any(is_baseline(evaluation, "greedy") for evaluation in evaluations.values())
    references = [] if has_greedy else [evaluate("greedy", env_id, env_options=options, **games)]
    if bound:
        shards, pool = [], begin_all(game, options, listed) if listed else None
        with progress_bar(SOLVER, len(numbers), " deals", progress) as bar:
            for shard in np.array_split(numbers, -(-len(numbers) // 20)):  # few at a time, so that Ctrl-C gets in
                shards.append(solve_deals(game.id, shard, options, budget, pool))
                bar.update(len(shard))
        evaluations[SOLVER] = Evaluation(game.id, options, SOLVER, np.concatenate(shards), starts=listed)
    return Comparison(evaluations, references, budget)
