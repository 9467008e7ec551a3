"""`sweep`: games × agents × settings × seeds, from a TOML file."""

import itertools
import math
import tomllib
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from patience_agents.evaluation.evaluate import ChosenDeals, read_deals
from patience_agents.experiments.begun import Begun
from patience_agents.experiments.outcome import Outcome
from patience_agents.experiments.plan import DEFAULT_AGENTS, MAX_TRIALS, Plan, Trial
from patience_agents.experiments.study import read_begun, run_study
from patience_agents.experiments.trials import ready_settings, ready_trial, refuse_unused, training_trials
from patience_agents.players.arena import FIRST_VALIDATION_DEAL
from patience_agents.players.names import BASELINES
from patience_agents.runtime.workers import Workers
from patience_agents.solving.search import Budget
from patience_agents.storage.files import FORMAT, PathLike, check_format, open_text
from patience_agents.training.algorithms import ALGORITHMS, training_settings
from patience_agents.training.design import as_design
from patience_agents.training.recipe import options_for
from patience_agents.training.train import CHECKPOINT_EVERY
from patience_gym.lowlevel import INTERFACE_OPTIONS, GameConfig, Option, check_count, find_game, refuse_unknown

MAX_LENGTH = 1 << 20  # characters
DEFAULTS: dict[str, Any] = {
    "format": FORMAT,
    "games": None,
    "agents": None,
    "seeds": [0],
    "deals": 10_000,
    "first_deal": FIRST_VALIDATION_DEAL,  # what is chosen by the reported deals would be flattered on them
    "steps": None,
    "pretrained": False,
    "bound": False,
    "baseline": None,
    "options": {},
    "settings": {},
}


def sweep(
    experiment: PathLike,
    out: PathLike | None = None,
    *,
    env_options: Mapping[str, Any] | None = None,
    budget: Budget = Budget(),
    device: str = "cpu",
    workers: int | None = None,
    cluster: str | None = None,
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Outcome:
    """Run every combination in an experiment file into one folder, by default `results/<its name>`."""
    folder = Path("results", Path(experiment).stem) if out is None else Path(out)
    return run_study(
        read_experiment(Path(experiment), env_options or {}, budget, read_begun(folder, resume)),
        folder,
        Workers(workers, cluster),
        device=device,
        checkpoint_every=checkpoint_every,
        resume=resume,
        overwrite=overwrite,
        progress=progress,
    )


def read_experiment(
    path: Path, env_options: Mapping[str, Any], budget: Budget = Budget(), begun: Begun | None = None
) -> Plan:
    begun = begun or Begun()
    with open_text(path) as file:
        content = file.read(MAX_LENGTH + 1)
    try:
        if len(content) > MAX_LENGTH:
            raise ValueError("it is over a megabyte, so it is not an experiment")
        given = tomllib.loads(content)
        check_format(given.get("format", FORMAT), "it")
        refuse_unknown(given, DEFAULTS, "key")
        asked = DEFAULTS | given
        if "first_deal" not in given and begun.first_deal is not None:
            asked["first_deal"] = begun.first_deal
        for flag in ("pretrained", "bound"):
            Option(flag, False, "").check(asked[flag])
        first, deals = check_count("first_deal", asked["first_deal"], 0), check_count("deals", asked["deals"])
        trials = list(itertools.islice(_trials(asked, env_options, path.parent, begun), MAX_TRIALS + 1))
        if len(trials) > MAX_TRIALS:
            raise ValueError(f"it has more than {MAX_TRIALS:,} trials")
        numbers = range(first, first + deals)
        chosen = ChosenDeals(read_deals(numbers))
        return Plan(trials, chosen, 0, asked["bound"], budget, numbers, asked["baseline"], begun.began_in_0_1)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def _trials(asked: dict[str, Any], env_options: Mapping[str, Any], beside: Path, begun: Begun) -> Iterator[Trial]:
    games = [find_game(env) for env in _names(asked, "games")]
    agents, options, settings = (
        DEFAULT_AGENTS if asked["agents"] is None else _names(asked, "agents"),
        {**_table(asked, "options"), **env_options},
        _table(asked, "settings"),
    )
    seeds = (
        asked["seeds"]
        if isinstance(asked["seeds"], list)
        else range(min(check_count("seeds", asked["seeds"]), MAX_TRIALS + 1))
    )
    learners: dict[str, Any] = {agent: agent for agent in agents if agent in ALGORITHMS and not asked["pretrained"]}
    learners |= {agent: design for agent in agents if (design := as_design(agent))}
    if not seeds:
        raise ValueError("seeds must not be empty")
    if (asked["steps"] is not None or len(seeds) > 1) and not learners:
        warnings.warn("`steps` and `seeds` have no effect, since no agent is being trained", stacklevel=4)
    # Options that leave the rules alone make no new game. The reward and the starts matter only to a learner.
    aims = {"reward": options.pop("reward")} if learners and "reward" in options else {}
    guards = {"avoid_loops": options.pop("avoid_loops")} if "avoid_loops" in options else {}
    if guards and "avoid_loops" in settings:
        raise ValueError("avoid_loops is both an option and a setting: the option covers training too, so keep one")
    starts = {"starts": options.pop("starts")} if "starts" in options else {}
    if starts and not learners:
        raise ValueError("`starts` is for training, but no agent is being trained")
    for option in INTERFACE_OPTIONS:
        if isinstance(options.get(option.name), list) and len(options[option.name]) > 1:
            raise ValueError(f"{option.name} changes nothing for these agents, so there is no choice to make")

    taken = []
    for game, its_options in zip(games, options_for(games, options), strict=True):
        for (rule_options, _), agent in itertools.product(_grid(its_options, {}), agents):
            is_beside = agent not in (*BASELINES, *ALGORITHMS) and (beside / agent).exists()
            source = str(beside / agent) if is_beside else agent
            if agent in learners:
                usual = _learner_settings(learners[agent], GameConfig.of(game, rule_options), settings)
            else:
                usual = ready_settings(source, GameConfig.of(game, rule_options))
            taken.append(usual)
            own = {name: value for name, value in settings.items() if name in usual}
            for chosen, varied in _grid(own | guards | (aims if agent in learners else {}), usual):
                choices = {name: chosen[name] for name in varied if name not in guards}
                given = rule_options | starts | {name: chosen.pop(name) for name in aims | guards if name in chosen}
                config = GameConfig.of(game, given)
                name = " ".join([agent, *(f"{name}={value}" for name, value in choices.items())])
                name = begun.stored_name(name, config)
                if agent in learners:
                    steps = chosen.pop("steps", asked["steps"])
                    found = training_trials(config, name, learners[agent], seeds, steps, chosen, begun)
                else:
                    found = [ready_trial(config, name, source, settings | chosen, begun)]
                yield from (replace(trial, algorithm=agent, choices=choices) for trial in found)
    refuse_unused(settings, taken)


def _learner_settings(algo: Any, config: GameConfig, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that it takes with any of the listed `features`."""
    usual: dict[str, Any] = {}
    for chosen, _ in _grid({"features": settings["features"]} if "features" in settings else {}, {}):
        usual |= training_settings(algo, config, chosen)
    return usual


def _grid(table: Mapping[str, Any], defaults: Mapping[str, Any]) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Every combination of the listed values, with the names that tell it from the others."""
    axes = {}
    for name, value in table.items():
        if value == []:
            raise ValueError(f"{name} lists no values")
        is_choice = isinstance(value, list) and (not isinstance(defaults.get(name), list) or isinstance(value[0], list))
        axes[name] = value if is_choice else [value]
    if math.prod(map(len, axes.values())) > MAX_TRIALS:
        raise ValueError(f"it has more than {MAX_TRIALS:,} trials")
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        yield chosen, [name for name in chosen if len(axes[name]) > 1]


def _names(asked: dict[str, Any], key: str) -> list[str]:
    names = [asked[key]] if isinstance(asked[key], str) else asked[key]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise ValueError(
            f"{key} must be a list of names, such as {key} = {['AcesUp-v0' if key == 'games' else 'greedy']}"
        )
    return names


def _table(asked: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(asked[key], dict):
        raise ValueError(f"{key} must be a table, headed [{key}]")
    return asked[key]
