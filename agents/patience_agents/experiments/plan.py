"""A plan holds everything that decides the results, and is the one path from trials to a `Comparison`."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from patience_agents.evaluation.deals import ChosenDeals
from patience_agents.evaluation.differences import is_baseline
from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.rows import game_label
from patience_agents.experiments.comparison import Comparison
from patience_agents.experiments.trials import Trial, game_key, played_on
from patience_agents.loading import load_agent
from patience_agents.players.arena import play_deals
from patience_agents.solving.bound import SOLVER, solve_deals
from patience_agents.solving.search import Budget
from patience_gym.lowlevel import GameConfig, check_count, refuse_unknown


@dataclass
class Plan:
    trials: Sequence[Trial]
    deals: ChosenDeals
    seed: int  # of the agents' random numbers in play
    bound: bool
    budget: Budget
    baseline: str | None  # the agent that the others are set against, in place of greedy
    masks_references: bool = True  # whether the references play with `avoid_loops` where the trials do

    def __post_init__(self) -> None:
        self.seed = check_count("seed", self.seed, 0)
        names = dict.fromkeys(trial.name for trial in self.trials)
        if not names:
            raise ValueError("there are no agents to play")
        if self.bound and SOLVER in names:
            raise ValueError(f"the name {SOLVER!r} is taken by the bound")
        if self.baseline is not None:
            refuse_unknown([self.baseline], names, "baseline")
        refuse_repeated(trial.label for trial in self.trials)
        if self.budget != Budget() and not self.bound:
            warnings.warn("the solver's budget has no effect without `bound`", stacklevel=4)

    @cached_property
    def games(self) -> dict[str, GameConfig]:
        return {game_key(trial.config): trial.config.only() for trial in self.trials}

    @cached_property
    def references(self) -> list[Trial]:
        """Greedy, for each game in which it is not a trial. It gets no row, and plays for the paired differences."""
        with_greedy = {game_key(trial.config) for trial in self.trials if is_baseline(trial.player, "greedy")}
        name = "our greedy" if any(trial.name == "greedy" for trial in self.trials) else "greedy"
        configs = {}
        for trial in self.trials:
            if game_key(trial.config) not in with_greedy:
                avoid_loops = trial.config.avoid_loops and self.masks_references
                config = trial.config.only().with_options(avoid_loops=avoid_loops)
                configs[played_on(config)] = config
        return [Trial(config, name, load_agent("greedy", config)) for config in configs.values()]

    @cached_property
    def all_trials(self) -> list[Trial]:
        """The caller's trials, then the solver's, and then the references."""
        bounded = self.games.values() if self.bound else ()
        solvers = [Trial(config.with_options(avoid_loops=False), SOLVER, is_solver=True) for config in bounded]
        return [*self.trials, *solvers, *self.references]

    def playing(self, trial: Trial, config: GameConfig, deals: np.ndarray, **watching: Any) -> Callable[[], np.ndarray]:
        """A call that plays some of a trial's deals and returns their records. It can be sent to a worker."""
        starts = self.deals.states(trial.config)
        if trial.is_solver:
            return partial(solve_deals, config, deals, self.budget, starts=starts, **watching)
        return partial(play_deals, trial.player, config, deals, seed=self.seed, starts=starts, **watching)

    def evaluation(self, trial: Trial, games: np.ndarray, **fields: Any) -> Evaluation:
        return Evaluation.of(
            trial.config,
            trial.name,
            trial.player,
            games,
            seed=trial.training_seed,
            evaluation_seed=self.seed,
            starts=self.deals.starts,
            algorithm=trial.algorithm,
            choices=trial.choices,
            **fields,
        )

    def comparison(self, played: Mapping[Trial, Evaluation], name_of: Callable[[Trial], str]) -> Comparison:
        """Gather the trials' evaluations. `name_of` gives the key of each in `Comparison.evaluations`."""
        games: dict[str, dict[str, Evaluation]] = {}
        references: dict[str, list[Evaluation]] = {}
        for trial, evaluation in played.items():
            game = game_label(evaluation.row())
            if trial in self.references:
                references.setdefault(game, []).append(evaluation)
            else:
                games.setdefault(game, {})[name_of(trial)] = evaluation
        return Comparison(games, references, self.budget, self.baseline)


def refuse_repeated(labels: Iterable[str]) -> None:
    for label, times in Counter(labels).items():
        if times > 1:
            raise ValueError(f"{label} is listed twice. Each row needs its own name, counting the seed that we add")
