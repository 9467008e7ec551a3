"""`benchmark`: the main job."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from patience_agents.algorithms.loading import adjustable_settings
from patience_agents.algorithms.records import ALGORITHMS
from patience_agents.experiments.entrants import Entrant, list_entrants, seeds_of
from patience_agents.experiments.outcome import Outcome
from patience_agents.experiments.study import Study, run_study
from patience_agents.experiments.trials import DEFAULT_AGENTS, MAX_TRIALS, options_for, trials_for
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
    agents: str | Sequence[PathLike] | Mapping[str, Any] | None = None,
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
    `agents` may be a dict of names and agents, as in `compare`.
    Each environment option applies to those of the games that have it. Training uses `seeds` seeds,
    counting up from `seed`; with `pretrained`, the shipped weights play instead.
    """
    ids = [envs] if isinstance(envs, str) else [] if envs is None else list(envs)
    games = [find_game(env) for env in ids or [definition.id for definition in MAIN]]
    agents = DEFAULT_AGENTS if agents is None else agents
    entrants = _list_agents(agents)
    names = [entrant.agent for entrant in entrants if isinstance(entrant.agent, str)]
    seed, seeds = check_count("seed", seed, 0), check_count("seeds", seeds, most=MAX_TRIALS)
    training_seeds, learners = list(range(seed, seed + seeds)), [] if pretrained else set(names) & set(ALGORITHMS)
    if steps is not None:
        check_count("steps", steps)
    given = settings or {}
    fixed = {
        agent: {name: given[name] for name in adjustable_settings(agent, games[0]) if name in given}
        for agent in set(names) - set(learners)
    }
    settings = {name: value for name, value in given.items() if not any(name in own for own in fixed.values())}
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
        own = []
        for name, agent, place in entrants:
            its_settings = fixed.get(agent, settings) if isinstance(agent, str) else {}
            loading = {"pretrained": pretrained or place is not None, "allow_pickle": allow_pickle}
            own.append(trials_for(game, options, agent, training_seeds, steps, its_settings, name=name, **loading))
        for entrant, found, its_seed in zip(
            entrants, own, seeds_of(entrants, [found[0].player for found in own]), strict=True
        ):
            trials += found if entrant.place is None else [replace(found[0], seed=its_seed)]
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


def _list_agents(agents: Any) -> list[Entrant]:
    if isinstance(agents, Mapping):
        entrants = list_entrants(agents)
    else:
        given = (
            [name.strip() for name in agents.split(",") if name.strip()] if isinstance(agents, str) else list(agents)
        )
        if not all(isinstance(agent, str | os.PathLike) for agent in given):
            raise ValueError('to benchmark an agent of your own, name it: agents={"mine": policy, "greedy": "greedy"}')
        entrants = [Entrant(os.fspath(agent), agent) for agent in given]
    return [one._replace(agent=os.fspath(one.agent)) if isinstance(one.agent, os.PathLike) else one for one in entrants]
