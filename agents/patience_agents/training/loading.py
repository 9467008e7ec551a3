"""`load_agent`: from a name, a run folder or a Stable-Baselines3 file to something that plays."""

import os
import re
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from patience_agents.players.agent import Agent
from patience_agents.players.baselines import GreedyAgent, RandomAgent
from patience_agents.players.player import Player
from patience_agents.players.rollout import SAMPLES, RolloutAgent
from patience_agents.storage.curves import read_curve
from patience_agents.storage.files import PathLike
from patience_agents.storage.folders import read_manifest
from patience_agents.storage.runs import CURVE, MANIFEST, WEIGHTS, read_weights
from patience_agents.training.algorithms import ALGORITHMS, algorithm_of, complete_settings, preset
from patience_agents.training.design_checks import check_design_plays
from patience_agents.training.designs import find_design
from patience_agents.training.model_files import load_zip
from patience_agents.training.planner_settings import adjustable_in_planner, check_planner_changes, unused_by_planner
from patience_gym import Game
from patience_gym.games import CLASSICS
from patience_gym.lowlevel import NAMESPACE, GameConfig, find_game, suggestion

BASELINES: dict[str, type[Agent]] = {"random": RandomAgent, "greedy": GreedyAgent, "rollout": RolloutAgent}
SHIPPED = Path(__file__).parents[1] / "weights"


class Source(NamedTuple):
    """An agent's name, as in NAME@GAME or FOLDER+module:attribute."""

    name: PathLike
    trained_on: str | None = None
    design: Any = None


def read_source(given: PathLike) -> Source:
    found = (
        re.fullmatch(r"(.+?)(?:@([\w.:/-]+-v\d+))?(?:\+([\w.]+:[\w.]+))?", given) if isinstance(given, str) else None
    )
    return Source(*found.groups()) if found and not os.path.exists(given) else Source(given)  # noqa: PTH110 (a long name is no error)


def refuse_other_table(game: Game, other: Game) -> None:
    if game.rules.HIDES_CARDS != other.rules.HIDES_CARDS:
        raise ValueError(f"{game.id} and {other.id} cannot share weights: only one of them has the extended table")


def load_agent(
    name_or_path: PathLike,
    env_id: str | Game | GameConfig,
    env_options: Mapping[str, Any] | None = None,
    *,
    allow_pickle: bool = False,
    settings: Mapping[str, Any] | None = None,
    design: Any = None,
) -> Any:
    """Load "random", "greedy", "rollout", the shipped "ppo", "ppo-mlp" or "planner", a folder written by `train`,
    or the agent at `module:attribute`.

    A Stable-Baselines3 file needs `allow_pickle=True`, because opening one can run any code. `settings`
    trade strength for time: `samples` for "rollout", and for a planner those of `effort`, `beam` and `held_discards`
    that work in the game. "planner@Klondike-v0" plays the weights that were trained for that game on this one.
    `design` is the `Design` of a run that has a network or an algorithm of the user's.
    """
    config = GameConfig.of(env_id, env_options)
    game, options = config.game, config.rule_options
    if not isinstance(name_or_path, str | os.PathLike):
        raise ValueError(f"an agent is loaded by name or by path, not from {type(name_or_path).__name__}")
    settings = dict(settings or {})
    source = read_source(name_or_path)
    source = source._replace(design=source.design if design is None else design)
    if source.design is not None and not os.path.isdir(source.name):  # noqa: PTH112 (a long name is no error)
        raise ValueError(f"a design goes with the folder of its run, and {os.fspath(source.name)!r:.200} is not one")
    if name_or_path in BASELINES:
        _check_names(settings, adjustable_settings(name_or_path, config), str(name_or_path), game)
        return BASELINES[str(name_or_path)](game, options, **settings)
    if source.name in ALGORITHMS:
        folder = weights_file(name_or_path, game).parent
        if not folder.is_dir():
            raise ValueError(
                f"no {source.name} weights ship for {source.trained_on or game.id}: train an agent, and give its folder"
            )
        settings = adjustable_settings(name_or_path, config) | settings
        return _load_run(folder, f"the shipped {source.name}", config, settings, source)
    path = None if is_attribute(name_or_path) else _find(source.name)
    if path and path.is_dir():
        return _load_run(path, str(path), config, settings, source)
    _check_names(settings, (), str(name_or_path), game)
    if path is None:
        return _import_agent(str(name_or_path), config, allow_pickle)
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is damaged, or is neither a run folder nor a Stable-Baselines3 model")
    if not allow_pickle:
        raise ValueError(
            f"opening {path} unpickles it, which can run any code: if you trust it, "
            "pass allow_pickle=True or --allow-pickle"
        )
    return load_zip(path, game)


def adjustable_settings(name: PathLike, game: Game | GameConfig) -> dict[str, Any]:
    """What `load_agent` takes as `settings` for this agent on this game, with the usual values."""
    config = GameConfig.of(game)
    name, trained_on, _ = read_source(name)
    if name in BASELINES or name in ALGORITHMS:
        if name == "planner":
            return adjustable_in_planner(config, preset("planner", find_game(trained_on or config.game)))
        return {"samples": SAMPLES} if name == "rollout" else {}
    if not os.path.isfile(Path(name) / MANIFEST):  # noqa: PTH113 (a long name is no error)
        return {}
    request = read_manifest(Path(name) / MANIFEST)["request"]
    return adjustable_in_planner(config, complete_settings(request)) if request.get("algo") == "planner" else {}


def _check_names(settings: Mapping[str, Any], known: Collection[str], called: str, game: Game) -> None:
    for name in settings:
        if not known:
            raise ValueError(f"{called} takes no settings, so not {name!r:.60}")
        if name not in known:
            raise ValueError(f"unknown {called} setting {name!r:.60}: in {game.id} it takes {' and '.join(known)}")


def resolve_agent(agent: Any, config: GameConfig, *, allow_pickle: bool = False) -> Any:
    """Load it if it is a name or a path, also inside a `Player`, and check that it is for this game."""
    if isinstance(agent, Player):
        return replace(agent, agent=resolve_agent(agent.agent, config, allow_pickle=allow_pickle))
    if isinstance(agent, str | os.PathLike):
        return load_agent(agent, config, allow_pickle=allow_pickle)
    game, options = config.game, config.rule_options
    if isinstance(agent, Agent) and (agent.game, agent.env_options) != (game, options):
        if (agent.game.id, agent.env_options) == (game.id, options):
            raise ValueError(f"this agent was made for an earlier definition of {game.id}: make it again")
        raise ValueError(f"this agent plays {agent.game.id} with {agent.env_options}, not {game.id} with {options}")
    return agent


def is_attribute(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[\w.]+:[\w.]+", name)) and not Path(name).exists()


def _import_agent(name: str, config: GameConfig, allow_pickle: bool) -> Any:
    try:
        found = resolve_name(name)
    except (ModuleNotFoundError, AttributeError) as error:
        raise ValueError(f"cannot import the agent {name}: {error}") from None
    if isinstance(found, type):
        raise ValueError(f"{name} is a class: name an instance of it, or a function")
    return resolve_agent(found, config, allow_pickle=allow_pickle)


def weights_file(name_or_path: PathLike, env_id: str | Game) -> Path:
    """The file that holds what a trained agent has learned. Ours are for our games alone, whatever another's id."""
    name, trained_on, _ = read_source(name_or_path)
    if name in ALGORITHMS:
        return SHIPPED / (find_game(trained_on or env_id).shipped_id or "") / name / WEIGHTS
    path = _find(name)
    return path / WEIGHTS if path.is_dir() else path


def _find(name: PathLike) -> Path:
    for path in (Path(name), Path(f"{os.fspath(name)}.zip")):  # `model.save("final")` adds the suffix
        if path.exists():
            return path
    hint = suggestion(os.fspath(name), [*BASELINES, *ALGORITHMS])
    raise ValueError(
        f"unknown agent {os.fspath(name)!r:.200}, and there is no such run folder, "
        f"nor such a model to open with --allow-pickle: {hint}"
    )


def _load_run(folder: Path, called: str, config: GameConfig, changes: Mapping[str, Any], source: Source) -> Any:
    game, options = config.game, config.rule_options
    if not (folder / MANIFEST).is_file():
        raise ValueError(f"{called} is not a trained agent for {game.id}: there is no {folder / MANIFEST}")
    manifest = read_manifest(folder / MANIFEST)
    if not manifest.get("finished"):
        raise ValueError(f"{called} has not finished training: continue it with train --resume")
    recipe = manifest["request"]
    run = read_weights(folder, recipe)
    settings = complete_settings(recipe)
    if source.trained_on:
        _check_transfer(recipe, settings, source.trained_on, game, called)
    else:
        _check_game(manifest, config, called, settings.get("features") == "generic")

    has_same_rules = _has_same_rules(manifest, recipe["env"], config)
    design = None
    if source.design is not None or recipe["algo"] not in ALGORITHMS:
        design = find_design(recipe, source.design, called)
        if has_same_rules:
            check_design_plays(design, config, run, called)
    algorithm = algorithm_of(recipe["algo"], design)
    is_planner = recipe["algo"] == "planner"
    _check_names(changes, adjustable_in_planner(config, settings) if is_planner else (), recipe["algo"], game)
    if changes:
        checked = algorithm.settings.checked({"steps": recipe["steps"], **settings, **changes})
        changes = {name: checked[name] for name in changes if checked[name] != settings[name]}
        check_planner_changes(changes, settings["features"])
        settings |= changes
    agent = algorithm.player(game, options, run.weights, settings)
    is_own_game = has_same_rules and recipe["env"].endswith(game.shipped_id or game.id)  # else curves would mislead
    validation = tuple(manifest.get("validation", ())) if is_own_game else ()
    if not isinstance(agent, Agent):
        return replace(
            agent if isinstance(agent, Player) else Player(agent), seed=recipe["seed"], validation=validation
        )
    unused = unused_by_planner(config, settings) if is_planner else ()
    agent.settings = {"steps": recipe["steps"]} | {name: settings[name] for name in settings if name not in unused}
    agent.seed = recipe["seed"]
    agent.validation = validation
    agent.curve = read_curve(folder / CURVE) if is_own_game and (folder / CURVE).exists() else ()
    return agent


def _check_game(manifest: Mapping[str, Any], config: GameConfig, called: str, fits_others: bool) -> None:
    game = config.game
    games = _games_of(manifest["request"])
    anyway = f"To play it here all the same, add @{manifest['request']['env']} to its name"
    advice = f". {anyway}" if fits_others else ""
    env = _trained_id(games, game)
    if env is None:
        raise ValueError(f"{called} was trained for {' and '.join(games)}, not {game.id}{advice}")

    namesake = f"{called} was trained for another game that has the id {env}"
    how_to_name = f"If that is one of your own, name it as module:{env.removeprefix(NAMESPACE)}"
    if _predates_our_game(manifest, env, game) or games[env].keys() != config.rule_options.keys():
        raise ValueError(f"{namesake}, or before its options were changed. {how_to_name}. {anyway}")
    if games[env] != config.rule_options:
        raise ValueError(f"{called} was trained with the options {games[env]}, not {config.rule_options}{advice}")
    if not _has_same_rules(manifest, env, config):
        raise ValueError(
            f"{namesake}, or before its rules were changed. {how_to_name}. {anyway}; "
            "to train it on these rules, give it as start_from"
        )


def _check_transfer(
    recipe: Mapping[str, Any], settings: Mapping[str, Any], named: str, game: Game, called: str
) -> None:
    """Any weights may be tried on new rules under their own id. Whether they still fit shows as they are loaded."""
    games = _games_of(recipe)
    trained_for = [env.removeprefix(NAMESPACE) for env in games]
    if named.rpartition(":")[2].removeprefix(NAMESPACE) not in trained_for:
        raise ValueError(f"{called} was trained for {' and '.join(trained_for)}, not {named}")
    if settings.get("features") != "generic" and _trained_id(games, game) is None:
        raise ValueError(
            f"the weights of {called} depend on its game. Only ppo and planner with generic features can play another"
        )
    refuse_other_table(find_game(named), game)


def _games_of(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """The options of each game that a run learned, by its id."""
    return {recipe["env"]: recipe["env_options"], **recipe.get("other_envs", {})}


def _trained_id(games: Collection[str], game: Game) -> str | None:
    """The one among a run's games that has this game's id."""
    return next((env for env in (game.id, game.shipped_id, NAMESPACE + game.id) if env and env in games), None)


def _has_same_rules(manifest: Mapping[str, Any], env: str, config: GameConfig) -> bool:
    """Whether the game behaves as `env` did in the run. The oldest runs do not say, and are trusted."""
    digest = manifest.get("rules", {}).get(env)
    return digest is None or digest == config.behaviour.digest


def _predates_our_game(manifest: Mapping[str, Any], env: str, game: Game) -> bool:
    """A run with no digest is older than our classics, so one with a classic's id is for a user's own game."""
    return env not in manifest.get("rules", {}) and any(classic.id == game.shipped_id for classic in CLASSICS)
