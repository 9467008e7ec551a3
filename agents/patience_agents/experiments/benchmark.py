"""`benchmark`: the main job."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from patience_agents.algorithms.loading import SETTINGS
from patience_agents.algorithms.records import ALGORITHMS
from patience_agents.experiments.outcome import Outcome
from patience_agents.experiments.study import Study, run_study
from patience_agents.experiments.trials import MAX_TRIALS, default_agents, options_for, trials_for
from patience_agents.running.workers import Workers
from patience_agents.solving.search import Budget
from patience_agents.store.files import PathLike
from patience_agents.training.runs import CHECKPOINT_EVERY
from patience_gym.game import find_game
from patience_gym.games import MAIN
from patience_gym.options import check_count


def benchmark(
    envs: str | Sequence[str] | None = None,
    *,
    agents: str | Sequence[PathLike] | None = None,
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
) -> Outcome:
    """Train the agents that learn, play every agent on the same deals, and write the results to `out`.

    By default the agents are random, greedy and PPO, on Aces Up and the three forms of Up and Up.
    Each environment option applies to those of the games that have it. Training uses `seeds` seeds,
    counting up from `seed`; with `pretrained`, the shipped weights play instead.
    """
    ids = [envs] if isinstance(envs, str) else [] if envs is None else list(envs)
    games = [find_game(env) for env in ids or [definition.id for definition in MAIN]]
    agents = default_agents(games) if agents is None else agents
    names = _split_agents(agents) if isinstance(agents, str) else [os.fspath(agent) for agent in agents]
    seed, seeds = check_count("seed", seed, 0), check_count("seeds", seeds, most=MAX_TRIALS)
    training_seeds, learners = list(range(seed, seed + seeds)), [] if pretrained else set(names) & set(ALGORITHMS)
    if steps is not None:
        check_count("steps", steps)
    fixed = {
        name: value for name, value in (settings or {}).items() if any(name in SETTINGS.get(one, ()) for one in names)
    }
    settings = {name: value for name, value in (settings or {}).items() if name not in fixed}
    if (env_options or {}).get("starts") is not None and not learners:
        raise ValueError("`starts` is for training, but no agent is being trained; `deals` chooses the deals to play")
    if settings and not learners:
        raise ValueError("training settings were given, but no agent is being trained")
    if (steps is not None or seeds > 1) and not learners:
        warnings.warn("`steps` and `seeds` have no effect, since no agent is being trained", stacklevel=2)
    if len(games) * len(learners) * seeds > MAX_TRIALS:
        raise ValueError(f"a study holds at most {MAX_TRIALS:,} trials: use fewer seeds")

    trials = []
    for game, options in zip(games, options_for(games, env_options or {}), strict=True):
        for name in names:
            trials += trials_for(
                game,
                options,
                name,
                training_seeds,
                steps,
                fixed if name in SETTINGS else settings,
                pretrained=pretrained,
                allow_pickle=allow_pickle,
            )
    numbers = deals if isinstance(deals, range) else range(check_count("deals", deals))
    return run_study(
        Study(trials, numbers, seed, bound, budget),
        Path(out),
        Workers(workers, cluster),
        device=device,
        checkpoint_every=checkpoint_every,
        resume=resume,
        overwrite=overwrite,
        progress=progress,
    )


def _split_agents(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
