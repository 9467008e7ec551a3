"""`benchmark`, which is a sweep with one value for each option and setting."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from patience_agents.experiments.comparison import Comparison
from patience_agents.experiments.grid import DEFAULT_AGENTS, MAX_TRIALS, Grid
from patience_agents.experiments.study import Study
from patience_agents.experiments.trials import check_named
from patience_agents.runtime.workers import Workers
from patience_agents.solving.search import Budget
from patience_agents.storage.files import PathLike
from patience_agents.training.design import as_design
from patience_agents.training.train import CHECKPOINT_EVERY
from patience_gym.games import MAIN
from patience_gym.lowlevel import check_count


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
) -> Comparison:
    """Train the agents that learn, play every agent on the same deals, and write the results to a folder.

    Args:
        envs: The games. By default, Aces Up and the three forms of Up and Up.
        agents: Names, run folders and designs, or a dict as in `compare`. By default, random, greedy and PPO.
        deals: A count of deals from 0 up, or a range.
        steps: The length of each training run. By default, the game's preset.
        seeds: How many training runs each agent that learns gets.
        seed: The first training seed, and the seed of the agents' random numbers in play.
        out: The folder for the results and the trained agents.
        env_options: Options, each for those of the games that have it.
        settings: Settings, each for those of the agents that have it.
        pretrained: Whether to play the shipped weights instead of training.
        bound, budget, baseline: As in `compare`.
        allow_pickle: Whether to open Stable-Baselines3 files, which can execute any code.
        workers: How many local processes to use. By default, one for each core.
        cluster: The address of a Dask scheduler to use instead.
        device, checkpoint_every, resume, overwrite, progress: As in `train`.

    Returns:
        The results. A trial that failed has no row, and is named in their `failures`.
    """
    games = [envs] if isinstance(envs, str) else list(() if envs is None else envs)
    named = _with_names(DEFAULT_AGENTS if agents is None else agents)
    for name, agent in named:
        if pretrained and as_design(agent):
            raise ValueError(f"no weights ship for the design {name}: leave out `pretrained`, or give its run folder")
    seed = check_count("seed", seed, 0)
    if not isinstance(deals, range):
        deals = range(check_count("deals", deals))
    study = Study(Path(out), Workers(workers, cluster), device, checkpoint_every, resume, overwrite, progress)
    grid = Grid(
        games or [game.id for game in MAIN],
        named,
        range(seed, seed + check_count("seeds", seeds, most=MAX_TRIALS)),
        steps,
        env_options or {},
        settings or {},
        pretrained,
        study.earlier,
        allow_pickle,
    )
    return study.run(grid.trials(), deals, seed=seed, bound=bound, budget=budget, baseline=baseline)


def _with_names(agents: Any) -> list[tuple[str, Any]]:
    if isinstance(agents, Mapping):
        return list(check_named(agents).items())
    if isinstance(agents, str):
        agents = [name.strip() for name in agents.split(",") if name.strip()]
    named: list[tuple[str, Any]] = []
    for agent in agents:
        if design := as_design(agent):
            named.append((design.name, design))
        elif isinstance(agent, str | os.PathLike):
            named.append((os.fspath(agent), os.fspath(agent)))
        else:
            raise ValueError('to benchmark an agent of your own, name it: agents={"mine": policy, "greedy": "greedy"}')
    return named
