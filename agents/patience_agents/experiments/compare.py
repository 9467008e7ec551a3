"""`compare`, which plays a plan in the caller's own thread, where a debugger can follow it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from patience_agents.evaluation.deals import ChosenDeals, Deals, read_starts
from patience_agents.evaluation.evaluate import Evaluation, warn_of_bad_play
from patience_agents.experiments.comparison import Comparison
from patience_agents.experiments.plan import Plan
from patience_agents.experiments.trials import Trial, check_named, listed, one_for_each_seed
from patience_agents.loading import resolve_agent
from patience_agents.players.adapter import is_repeatable
from patience_agents.players.arena import new_line, timed
from patience_agents.runtime.progress import progress_bar
from patience_agents.solving.search import Budget
from patience_gym.lowlevel import GameConfig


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
    """Play several agents on the same deals of one game.

    Args:
        agents: Agents by name, of any kind that `evaluate` takes. A list is one agent's training seeds. An `Evaluation`
            is not played again, and supplies the game, options and deals that are not given.
        env_id, deals, env_options, seed, progress, starts: As in `evaluate`.
        bound: Whether to add the solver, which sees all cards.
        budget: What the solver may spend on each deal.
        baseline: The name of the agent that the others are set against. By default it is greedy.

    Returns:
        The results, with their tables, charts and replays.
    """
    given = [agent for own in check_named(agents).values() for agent in listed(own)]
    if first := next((agent for agent in given if isinstance(agent, Evaluation)), None):
        env_id = env_id or first.env
        env_options = {**first.env_options, "avoid_loops": first.avoid_loops, **(env_options or {})}
        if deals is None and starts is None and "starts" not in env_options:
            starts = first.starts
            deals = None if starts else first.games["deal"]
    if env_id is None:
        raise ValueError("compare needs a game's id, unless an agent is a finished Evaluation")
    config, chosen = read_starts(GameConfig.of(env_id, env_options), deals, starts)
    trials = []
    for name, own in agents.items():
        trials += one_for_each_seed(name, own, partial(_trial, config, chosen, name))
    plan = Plan(trials, chosen, seed, bound, budget, baseline)

    played = {}
    total = len(chosen.numbers) * sum(not trial.finished for trial in plan.all_trials)
    with progress_bar("playing", total, " games", progress) as bar:
        for trial in plan.all_trials:
            played[trial] = _evaluation(plan, trial, bar)
    for trial in trials:
        if not trial.finished:
            warn_of_bad_play(played[trial])
    return plan.comparison(played, lambda trial: trial.seeded_name)


def _trial(config: GameConfig, chosen: ChosenDeals, name: str, agent: Any) -> Trial:
    if not isinstance(agent, Evaluation):
        return Trial(config, name, resolve_agent(agent, config))
    is_same_game = agent.env == config.game.id and agent.env_options == config.rule_options
    if not (is_same_game and agent.starts == chosen.starts and np.array_equal(agent.games["deal"], chosen.numbers)):
        raise ValueError(
            f"{agent.agent} was evaluated on {agent.deals:,} deals of {agent.env} with {agent.env_options}, which are "
            f"not these {len(chosen.numbers):,} of {config.game.id} with {config.rule_options}: agents are compared on "
            "the same deals"
        )
    return Trial(config.with_options(avoid_loops=agent.avoid_loops), name, agent.player, finished=agent)


def _evaluation(plan: Plan, trial: Trial, bar: Any) -> Evaluation:
    if trial.finished:
        return replace(trial.finished, agent=trial.name, algorithm=None, seed=trial.training_seed)
    deals = plan.deals.numbers
    can_play_again = trial.is_solver or is_repeatable(trial.player)
    moves = None if can_play_again else [new_line(trial.config) for _ in deals]
    games, seconds = timed(plan.playing(trial, trial.config, deals, moves=moves, on_finish=bar.update))
    return plan.evaluation(trial, games, moves=moves, cpu_seconds=seconds)
