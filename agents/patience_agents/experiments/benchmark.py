"""`benchmark`: the main job."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from patience_agents.evaluation.evaluate import ChosenDeals, read_deals
from patience_agents.experiments.outcome import Outcome
from patience_agents.experiments.plan import DEFAULT_AGENTS, MAX_TRIALS, Plan, Trial, check_named, one_for_each_seed
from patience_agents.experiments.study import read_begun, run_study
from patience_agents.experiments.trials import ready_settings, ready_trial, refuse_unused, training_trials
from patience_agents.runtime.workers import Workers
from patience_agents.solving.search import Budget
from patience_agents.storage.files import PathLike
from patience_agents.training.algorithms import ALGORITHMS, training_settings
from patience_agents.training.design import as_design
from patience_agents.training.recipe import options_for
from patience_agents.training.train import CHECKPOINT_EVERY
from patience_gym.games import MAIN
from patience_gym.lowlevel import GameConfig, check_count, find_game


def benchmark(
    envs: str | Sequence[str] | None = None,
    *,
    agents: str | Sequence[Any] | Mapping[str, Any] | None = None,
    deals: int | range = 20_000,
    steps: int | None = None,
    seeds: int = 1,
    seed: int = 0,
    out: PathLike = "results",
    env_options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    pretrained: bool = False,
    bound: bool = False,
    budget: Budget = Budget(),
    allow_pickle: bool = False,
    device: str = "cpu",
    workers: int | None = None,
    cluster: str | None = None,
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    baseline: str | None = None,
) -> Outcome:
    """Train the agents that learn, play every agent on the same deals, and write the results to `out`.

    By default the agents are random, greedy and PPO, on Aces Up and the three forms of Up and Up.
    `agents` may be a dict of names and agents, as in `compare`.
    Each environment option applies to those of the games that have it, and each setting to those of the agents.
    Training uses `seeds` seeds, counting up from `seed`; with `pretrained`, the shipped weights play instead.
    """
    ids = [envs] if isinstance(envs, str) else [] if envs is None else list(envs)
    games = [find_game(env) for env in ids or [definition.id for definition in MAIN]]
    named = _name_agents(DEFAULT_AGENTS if agents is None else agents)
    seed, seeds = check_count("seed", seed, 0), check_count("seeds", seeds, most=MAX_TRIALS)
    designs = {name: design for name, agent in named if (design := as_design(agent))}
    if designs and pretrained:
        raise ValueError(
            f"no weights ship for the design {next(iter(designs))}: leave out `pretrained`, or give its run"
        )
    learners: dict[str, Any] = dict(designs)
    if not pretrained:
        learners |= {name: agent for name, agent in named if isinstance(agent, str) and agent in ALGORITHMS}
    if steps is not None:
        check_count("steps", steps)
    if (env_options or {}).get("starts") is not None and not learners:
        raise ValueError("`starts` is for training, but no agent is being trained; `deals` chooses the deals to play")
    if (steps is not None or seeds > 1) and not learners:
        warnings.warn("`steps` and `seeds` have no effect, since no agent is being trained", stacklevel=2)
    if len(games) * len(learners) * seeds > MAX_TRIALS:
        raise ValueError(f"a study holds at most {MAX_TRIALS:,} trials: use fewer seeds")

    given = dict(settings or {})
    begun = read_begun(Path(out), resume)

    def settings_of(config: GameConfig, name: str, agent: Any) -> list[str]:
        if name in learners:
            return list(training_settings(learners[name], config, given))
        listed = agent if isinstance(agent, list | tuple) else [agent]
        return [setting for one in listed for setting in ready_settings(one, config)]

    def trials_of(config: GameConfig, name: str, agent: Any) -> list[Trial]:
        if name in learners:
            taken = settings_of(config, name, agent)
            own = {setting: value for setting, value in given.items() if setting in taken}
            return training_trials(config, name, learners[name], range(seed, seed + seeds), steps, own, begun)
        return one_for_each_seed(name, agent, lambda one: ready_trial(config, name, one, given, begun, allow_pickle))

    configs = list(map(GameConfig.of, games, options_for(games, env_options or {})))
    entries = [(config, name, agent) for config in configs for name, agent in named]
    trials = [trial for entry in entries for trial in trials_of(*entry)]
    refuse_unused(given, (settings_of(*entry) for entry in entries))
    numbers = deals if isinstance(deals, range) else range(check_count("deals", deals))
    return run_study(
        Plan(trials, ChosenDeals(read_deals(numbers)), seed, bound, budget, numbers, baseline, begun.began_in_0_1),
        Path(out),
        Workers(workers, cluster),
        device=device,
        checkpoint_every=checkpoint_every,
        resume=resume,
        overwrite=overwrite,
        progress=progress,
    )


def _name_agents(agents: Any) -> list[tuple[str, Any]]:
    if isinstance(agents, Mapping):
        return list(check_named(agents).items())
    given = [name.strip() for name in agents.split(",") if name.strip()] if isinstance(agents, str) else list(agents)
    if not all(isinstance(agent, str | os.PathLike) or as_design(agent) for agent in given):
        raise ValueError('to benchmark an agent of your own, name it: agents={"mine": policy, "greedy": "greedy"}')
    return [(design.name, design) if (design := as_design(agent)) else (os.fspath(agent),) * 2 for agent in given]
