"""`load_agent`: from an agent's name to something that plays. `players/names.py` parses the name."""

import os
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from patience_agents import sb3_internals
from patience_agents.players.adapter import check_game
from patience_agents.players.agent import Agent
from patience_agents.players.by_hand import ByHandAgent, with_shortcuts
from patience_agents.players.names import BASELINES, AgentName, parse_agent_name
from patience_agents.players.player import Player
from patience_agents.players.rollout import SAMPLES
from patience_agents.players.sb3_models import MasklessAgent, match_spaces
from patience_agents.runtime.progress import notify
from patience_agents.storage.curves import read_curve
from patience_agents.storage.files import PathLike
from patience_agents.storage.folders import has_same_rules
from patience_agents.training.algorithms import ALGORITHMS, preset
from patience_agents.training.design import find_design
from patience_agents.training.design_changes import check_design_plays
from patience_agents.training.recipe import PLANNERS, Recipe
from patience_agents.training.run_folder import CURVE, StoredRun
from patience_agents.training.settings import PlannerSettings
from patience_gym import Game
from patience_gym.games import CLASSICS
from patience_gym.lowlevel import NAMESPACE, GameConfig, find_game


def load_agent(
    name_or_path: PathLike | AgentName,
    env_id: str | Game | GameConfig,
    env_options: Mapping[str, Any] | None = None,
    *,
    allow_pickle: bool = False,
    settings: Mapping[str, Any] | None = None,
    design: Any = None,
) -> Any:
    """Load an agent for a game.

    Weights play only the id and the rules that they were trained for, unless the name has an `@`.

    Args:
        name_or_path: "random", "greedy" or "rollout"; the shipped "ppo", "ppo-mlp" or "planner"; a run folder, finished
            or not; a Stable-Baselines3 file; or `module:attribute`. A name such as "planner@Klondike-v0" plays the
            weights that were trained for that game on this one.
        env_id: The game to play.
        env_options: The game's options.
        allow_pickle: Whether to open a Stable-Baselines3 file, which can execute any code. Its content shows
            whether it holds MaskablePPO, PPO, RecurrentPPO, A2C, TRPO, ARS, DQN or QR-DQN.
        settings: Settings that trade strength for time: `samples` for "rollout", and for a planner those of `effort`,
            `beam` and `held_discards` that work in the game. `train` describes them. Otherwise a shipped planner has
            its preset's values, and a run folder those that it was trained with.
        design: The `Design` of a run folder that has a network or an algorithm of your own.

    Returns:
        An agent of a kind that `evaluate` takes.
    """
    config = GameConfig.of(env_id, env_options)
    game = config.game
    name = parse_agent_name(name_or_path, game)
    if design is None:
        design = name.design
    if design is not None and name.kind != "run":
        raise ValueError(f"a design goes with the folder of its run, and {name.base!r:.200} is not one")

    usual = adjustable_settings(name, config)
    settings = {**usual, **(settings or {})}
    for setting in settings:
        if not usual:
            raise ValueError(f"{name.base} takes no settings, so not {setting!r:.60}")
        if setting not in usual:
            raise ValueError(
                f"unknown {name.base} setting {setting!r:.60}: in {game.id} it takes {' and '.join(usual)}"
            )

    if name.kind == "baseline":
        return BASELINES[name.base](game, config.rule_options, **settings)
    if name.kind == "attribute":
        return resolve_agent(_import_agent(name.base), config, allow_pickle=allow_pickle)
    if name.kind == "model":
        assert name.weights
        return _load_model(name.weights, game, allow_pickle)
    run = StoredRun.named(name, game)
    played = config
    if run.request["algo"] in ALGORITHMS and any(options.get("shortcuts") for options in run.games.values()):
        played = with_shortcuts(config)
    if name.trained_on:
        _check_transfer(run, name.trained_on, game)
    else:
        _check_game(run, played)
    agent = _load_run(run, played, settings, design)
    return agent if played is config else ByHandAgent(agent)


def adjustable_settings(name_or_path: PathLike | AgentName, game: Game | GameConfig) -> dict[str, Any]:
    """Return the `settings` that `load_agent` takes for this agent on this game, with their usual values."""
    config = GameConfig.of(game)
    name = parse_agent_name(name_or_path, config.game)
    if name.kind == "run":
        run = StoredRun.named(name, config.game)
        return PlannerSettings.adjustable(config, run.settings) if run.request["algo"] in PLANNERS else {}
    if name.kind == "shipped" and name.base == "planner":
        return PlannerSettings.adjustable(config, preset("planner", find_game(name.trained_on or config.game)))
    if name.kind == "baseline" and name.base == "rollout":
        return {"samples": SAMPLES}
    return {}


def resolve_agent(agent: Any, config: GameConfig, *, allow_pickle: bool = False) -> Any:
    """Return an agent that is ready to play this game. A name or a path is loaded, also inside a `Player`."""
    if isinstance(agent, Player):
        return replace(agent, agent=resolve_agent(agent.agent, config, allow_pickle=allow_pickle))
    if isinstance(agent, str | os.PathLike | AgentName):
        return load_agent(agent, config, allow_pickle=allow_pickle)
    if hasattr(agent, "as_agent"):  # Results keep the weights that a module from `as_module` has now.
        agent = agent.as_agent()
    check_game(agent, config)
    return agent


def _import_agent(name: str) -> Any:
    try:
        found = resolve_name(name)
    except (ModuleNotFoundError, AttributeError) as error:
        raise ValueError(f"cannot import the agent {name}: {error}") from None
    if isinstance(found, type):
        raise ValueError(f"{name} is a class: name an instance of it, or a function")
    return found


def _load_model(path: Path, game: Game, allow_pickle: bool) -> Any:
    """Open a Stable-Baselines3 file with the class that wrote it."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is damaged, or is neither a run folder nor a Stable-Baselines3 model")
    if not allow_pickle:
        raise ValueError(
            f"opening {path} unpickles it, which can execute any code: if you trust it, "
            "pass allow_pickle=True or --allow-pickle"
        )
    algorithm = sb3_internals.class_that_saved(path)
    try:
        with path.open("rb") as file:
            model = algorithm.load(file, device="cpu")
    except Exception as error:  # Unpickling can fail in any way.
        raise ValueError(f"{path} does not open as a {algorithm.__name__} model: {error}") from error
    match_spaces(model, game, str(path))
    return model if algorithm.__name__ == "MaskablePPO" else MasklessAgent(model)


def _load_run(run: StoredRun, config: GameConfig, settings: Mapping[str, Any], design: Any) -> Any:
    """Make the agent of a run, with `settings` in place of the run's own."""
    request = run.request
    if design is not None or request["algo"] not in ALGORITHMS:
        design = find_design(request, design, run.label)
    recipe = Recipe(config.only(), request["algo"], request["steps"], request["seed"], run.settings, design)
    trained = run.read_weights()
    is_same_game = has_same_rules(run.manifest, request["env"], config.behaviour.digest)
    if design and is_same_game:
        check_design_plays(recipe, trained, run.label)

    schema = recipe.algorithm.settings
    if any(value != run.settings[name] for name, value in settings.items()):
        checked = schema.checked({"steps": recipe.steps, **run.settings, **settings})
        changes = {name: checked[name] for name in settings if checked[name] != run.settings[name]}
        schema.check_changes(changes, checked)
        recipe = replace(recipe, settings=run.settings | changes)
    agent = recipe.new_player(trained.weights)

    # The run's curves would mislead about any other game.
    has_curves = is_same_game and request["env"].endswith(config.game.shipped_id or config.game.id)
    validation = tuple(run.validation) if has_curves else ()
    unfinished_at = run.unfinished.steps if run.unfinished else None
    if unfinished_at is not None:
        notify(f"{run.label} is unfinished: playing its checkpoint at step {unfinished_at:,} of {recipe.steps:,}")
    if not isinstance(agent, Agent):
        player = agent if isinstance(agent, Player) else Player(agent)
        return replace(player, seed=recipe.seed, validation=validation, unfinished_at=unfinished_at)
    agent.validation = validation
    agent.unfinished_at = unfinished_at
    if has_curves and (run.folder / CURVE).exists():
        agent.curve = read_curve(run.folder / CURVE)
    return agent


def _check_game(run: StoredRun, config: GameConfig) -> None:
    """Refuse a run that was not trained for this game, with these options and these rules."""
    game = config.game
    override = f"To play it here all the same, add @{run.request['env']} to its name"
    advice = f". {override}" if run.fits_other_games else ""
    env = _trained_id(run, game)
    if env is None:
        raise ValueError(f"{run.label} was trained for {' and '.join(run.games)}, not {game.id}{advice}")

    options = run.games[env]
    # A run with no digest of its rules is older than our classics. So if it has a classic's id, the game was a user's.
    is_classic = any(classic.id == game.shipped_id for classic in CLASSICS)
    predates_game = is_classic and env not in run.manifest.get("rules", {})
    namesake = f"{run.label} was trained for another game that has the id {env}"
    remedies = f"If that is one of your own, name it as module:{env.removeprefix(NAMESPACE)}. {override}"
    if predates_game or options.keys() != config.rule_options.keys():
        raise ValueError(f"{namesake}, or before its options were changed. {remedies}")
    if options != config.rule_options:
        raise ValueError(f"{run.label} was trained with the options {options}, not {config.rule_options}{advice}")
    if not has_same_rules(run.manifest, env, config.behaviour.digest):
        raise ValueError(
            f"{namesake}, or before its rules were changed. {remedies}; "
            "to train it on these rules, give it as start_from"
        )


def _check_transfer(run: StoredRun, trained_on: str, game: Game) -> None:
    """Check a name of the form RUN@GAME. Any weights may be tried on new rules that have kept their game's id."""
    trained_for = [env.removeprefix(NAMESPACE) for env in run.games]
    if trained_on.rpartition(":")[2].removeprefix(NAMESPACE) not in trained_for:
        raise ValueError(f"{run.label} was trained for {' and '.join(trained_for)}, not {trained_on}")
    if not run.fits_other_games and _trained_id(run, game) is None:
        raise ValueError(
            f"the weights of {run.label} depend on its game. "
            "Only ppo and planner with generic features can play another"
        )


def _trained_id(run: StoredRun, game: Game) -> str | None:
    """Return the id by which the run knows this game, or None if it was not trained on it."""
    return next((env for env in (game.id, game.shipped_id, NAMESPACE + game.id) if env in run.games), None)
