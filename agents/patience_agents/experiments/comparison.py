"""`compare`: several agents on the same deals of one game."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from patience_agents.evaluation.evaluate import ChosenDeals, Deals, Evaluation, read_starts, warn_of_bad_play
from patience_agents.evaluation.results import Difference, Row, difference, result_rows
from patience_agents.evaluation.tables import FIGURES, agent_label, by_algorithm, game_label
from patience_agents.experiments.findings import Findings
from patience_agents.experiments.plan import Plan, Trial, check_named, one_for_each_seed
from patience_agents.experiments.runner import Runner
from patience_agents.experiments.stored import read_results
from patience_agents.loading import resolve_agent
from patience_agents.players.adapter import is_repeatable
from patience_agents.players.arena import new_line, play_deals
from patience_agents.players.player import Player
from patience_agents.practice.opening import open_table
from patience_agents.reports.replay import Replay
from patience_agents.solving.search import Budget
from patience_agents.solving.solutions import solve
from patience_agents.storage.files import PathLike
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import GameConfig, refuse_unknown


@dataclass(frozen=True, repr=False)
class Comparison(Findings):
    """Of one game. `evaluations` holds each agent's games, by name."""

    evaluations: Mapping[str, Evaluation]
    references: Sequence[Evaluation] = ()  # greedy, if it was played only for the paired differences
    budget: Budget = Budget()
    baseline: str | None = None  # the agent that the others are set against, in place of greedy
    stored_rows: list[Row] | None = None  # if it was loaded
    failures = ()

    @classmethod
    def load(
        cls, folder: PathLike, game: str | None = None, *, agents: Mapping[str, Any] | None = None
    ) -> "Comparison":
        """What `save`, `benchmark` or `sweep` wrote. A user's own `agents` are needed only for replays."""
        rows, evaluations = read_results(Path(folder), game, agents or {})
        names = [
            f"{one.agent} (seed {one.seed})" if [row["agent"] for row in rows].count(one.agent) > 1 else one.agent
            for one in evaluations
        ]
        names = names if len(set(names)) == len(names) else list(map(agent_label, rows))
        return cls(dict(zip(names, evaluations, strict=True)), baseline=rows[0].get("baseline"), stored_rows=rows)

    def against(self, baseline: str) -> "Comparison":
        """The same games, with every difference taken from this agent."""
        refuse_unknown([baseline], dict.fromkeys(one.agent for one in self.evaluations.values()), "baseline")
        return replace(self, baseline=baseline, stored_rows=None)

    @property
    def comparisons(self) -> Mapping[str, "Comparison"]:  # type: ignore[override]
        return {game_label(self.rows[0]): self}

    @cached_property
    def rows(self) -> list[Row]:
        return self.stored_rows or result_rows(list(self.evaluations.values()), self.references, self.baseline)

    @property
    def deals(self) -> np.ndarray:
        return next(iter(self.evaluations.values())).games["deal"]

    @property
    def _headline(self) -> str:
        return next(iter(self.evaluations.values())).config.game.headline

    @cached_property
    def runs(self) -> dict[str, list[str]]:
        """For each agent, the names of its evaluations: one for each seed."""
        names = list(self.evaluations)
        groups = {label: [names[index] for index in runs] for (_, label), runs in by_algorithm(self.rows).items()}
        return {
            label if len(runs) > 1 or runs[0].startswith(f"{label} (") else runs[0]: runs
            for label, runs in groups.items()
        }

    @property
    def ranking(self) -> list[str]:
        """The agents that do not see all cards, the best first. A tie in wins is ordered by score."""
        blind = [name for name, runs in self.runs.items() if not self.evaluations[runs[0]].sees_all_cards]
        return sorted(blind, key=lambda name: (self._mean_of(name, self._headline), self._mean_of(name)), reverse=True)

    @property
    def verdict(self) -> str:
        """Who leads on how many deals, by how much, and whether the interval supports it."""
        if not self.ranking:
            return "Every agent here sees all cards, so none is ranked."
        best, *others = self.ranking
        by_wins = self._headline == "win_rate"
        value = self._mean_of(best, self._headline)
        deals = "1 deal" if len(self.deals) == 1 else f"{len(self.deals):,} deals"
        result = f"wins {value:.2%} of {deals}" if by_wins else f"scores {value:.2f} on average over {deals}"
        if not others:
            return f"{best} {result}, with no other agent to compare."

        scale = FIGURES[self._headline][1]
        lead, low, high = getattr(self.difference(best, others[0]), self._headline)
        level = [name for name in others if math.isclose(self._mean_of(name, self._headline), value)]
        if level:
            return f"{', '.join([best, *level[:-1]])} and {level[-1]} tie: each {result}."
        unit = " points" if by_wins else ""
        margin = f"{_never_as_zero(lead * scale)}{unit} more than {others[0]}"
        if low is None:
            return f"{best} {result}, {margin}, but one deal shows nothing."
        interval = f"{_never_as_zero(low * scale)} to {_never_as_zero(high * scale)}"
        support = "supports that lead" if low > 0 else "includes zero, so the lead may be luck"
        return f"{best} {result}, {margin}; the interval, {interval}, {support}."

    def _mean_of(self, name: str, figure: str = "mean_score") -> float:
        """An agent's figure, as the mean of its seeds'."""
        return float(np.mean([getattr(self.evaluations[run], figure) for run in self.runs[name]]))

    def difference(self, first: str, second: str) -> Difference:
        """How far `first` is ahead, paired by deal. A name without its seed stands for all of that agent's seeds."""
        agents = [self.evaluations[runs[0]].agent for runs in self.runs.values()]
        known = {
            agent: runs for agent, runs in zip(agents, self.runs.values(), strict=True) if agents.count(agent) == 1
        }
        known |= self.runs | {name: [name] for name in self.evaluations}
        refuse_unknown([first, second], known, "agent")
        return difference(*([self.evaluations[run] for run in known[name]] for name in (first, second)))

    def to_frame(self) -> pd.DataFrame:
        return super().to_frame().set_axis(list(self.evaluations))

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
        config, start, chosen = played.config, played.start_of(deal), ChosenDeals(self.deals[places[:1]], played.starts)
        if played.is_bound:
            return RecordedGame(played.env, start, solve(config, **start, budget=self.budget).moves, played.env_options)
        moves = [new_line(config)] if played.moves is None else [played.moves[places[0]]]
        if played.moves is None:  # our agents repeat themselves exactly, so their moves need no keeping
            if isinstance(played.player, Player) and played.player.agent is None:
                raise ValueError(
                    f"{name}'s moves are not in the files: pass it, as in "
                    f"Comparison.load(folder, agents={{{played.agent!r}: ...}})"
                )
            manner: dict[str, Any] = {"seed": played.evaluation_seed, "deterministic": played.deterministic}
            games = play_deals(
                played.player, config, chosen.numbers, moves=moves, starts=chosen.begin(config), **manner
            )
            if games[0] != played.games[places[0]]:
                cause = "it has changed since" if is_repeatable(played.player) else "evaluate it with keep_moves=True"
                raise ValueError(f"{name} does not repeat its game on deal {deal}: {cause}")
        return RecordedGame(played.env, start, [config.game.moves[move] for move in moves[0]], played.env_options)

    def replay(self, deal: int, *names: str) -> Replay:
        """These agents, or all, side by side on one deal."""
        games = {name: self.game(name, deal) for name in names or self.evaluations}
        return Replay(games, self._players(*games))

    def review(self, deal: int, name: str, *others: str) -> Any:
        """A notebook's table with this agent's game under review, by it and any other that is named."""
        game, agents = self.for_review(deal, name, *others)
        return open_table(game, agents=agents, played_by=name)

    def for_review(self, deal: int, name: str, *others: str) -> tuple[RecordedGame, dict[str, Any]]:
        """The game, and those of the agents that can be asked about it."""
        refuse_unknown(others, self.evaluations, "agent")
        return self.game(name, deal), self._players(name, *others)

    def _players(self, *names: str) -> dict[str, Any]:
        """The solver is none, nor is a user's agent that was loaded without its code."""
        players = {}
        for name, played in ((name, self.evaluations[name]) for name in names):
            own = played.player if isinstance(played.player, Player) else Player(played.player)
            if own.agent is not None:
                players[name] = replace(own, observation=own.observation or played.config.given.get("observation"))
        return players


def compare(
    agents: Mapping[str, Any],
    env_id: str | None = None,
    deals: Deals | None = None,
    env_options: Mapping[str, Any] | None = None,
    *,
    bound: bool = False,
    budget: Budget = Budget(),
    seed: int = 0,
    progress: bool = False,
    starts: Any = None,
    baseline: str | None = None,
) -> Comparison:
    """Play each named agent, of any kind that `evaluate` takes, on the same deals. `bound` adds the solver.

    A list of agents is one agent's training seeds. An `Evaluation` is not played again, and the game, options and
    deals that are not given are then its own.
    """
    listed = [given if isinstance(given, list | tuple) else [given] for given in check_named(agents).values()]
    finished = [agent for own in listed for agent in own if isinstance(agent, Evaluation)]
    if finished:
        env_id = env_id or finished[0].env
        env_options = {**finished[0].env_options, "avoid_loops": finished[0].avoid_loops, **(env_options or {})}
        if deals is None and starts is None and "starts" not in env_options:
            starts = finished[0].starts
            deals = None if starts else finished[0].games["deal"]
    if env_id is None:
        raise ValueError("compare needs a game's id, unless an agent is a finished Evaluation")
    config, chosen = read_starts(GameConfig.of(env_id, env_options), deals, starts)
    for one in finished:
        same_game = (one.env, one.env_options, one.starts) == (config.game.id, config.rule_options, chosen.starts)
        if not (same_game and np.array_equal(one.games["deal"], chosen.numbers)):
            raise ValueError(
                f"{one.agent} was evaluated on {one.deals:,} deals of {one.env} with {one.env_options}, which are not "
                f"these {len(chosen.numbers):,} of {config.game.id} with {config.rule_options}: agents are compared on "
                "the same deals"
            )

    def trial_of(name: str, agent: Any) -> Trial:
        if isinstance(agent, Evaluation):
            return Trial(config.with_options(avoid_loops=agent.avoid_loops), name, player=agent)
        return Trial(config, name, player=_checked(agent, config))

    def trials_of(name: str, given: Any) -> list[Trial]:
        return one_for_each_seed(name, given, partial(trial_of, name))

    plan = Plan(
        [trial for named in agents.items() for trial in trials_of(*named)],
        chosen,
        seed,
        bound,
        budget,
        baseline=baseline,
    )
    runner = Runner(plan, progress)
    runner.play()
    played = runner.evaluations([*plan.trials, *plan.solvers])
    for trial in plan.trials:
        if not isinstance(trial.player, Evaluation):
            warn_of_bad_play(played[trial])
    references = list(runner.evaluations(plan.references).values())
    return Comparison(
        {trial.seeded_name: evaluation for trial, evaluation in played.items()}, references, budget, baseline
    )


def _never_as_zero(value: float) -> str:
    """To two decimal places, or as many more as it takes to show a first digit."""
    places = max(2, -math.floor(math.log10(abs(value)))) if value else 2
    return f"{value:.{places}f}"


def _checked(agent: Any, config: GameConfig) -> Any:
    if agent is None:
        raise ValueError("an agent needs a predict method or must be a function, not NoneType")
    return resolve_agent(agent, config)
