"""`load_agent`: from a name, a run folder or a Stable-Baselines3 file to something that plays."""

import os
import re
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from patience_agents.algorithms.model_files import load_zip
from patience_agents.algorithms.records import ALGORITHMS, complete_settings, preset
from patience_agents.players.agent import Agent
from patience_agents.players.baselines import GreedyAgent, RandomAgent
from patience_agents.players.player import Player
from patience_agents.players.rollout import SAMPLES, RolloutAgent
from patience_agents.store.curves import read_curve
from patience_agents.store.files import PathLike
from patience_agents.store.folders import read_manifest
from patience_agents.store.runs import CURVE, MANIFEST, WEIGHTS, read_weights
from patience_gym.config import GameConfig
from patience_gym.game import NAMESPACE, Game, find_game
from patience_gym.games import CLASSICS
from patience_gym.options import refuse_unknown, suggestion

BASELINES: dict[str, type[Agent]] = {"random": RandomAgent, "greedy": GreedyAgent, "rollout": RolloutAgent}
SHIPPED = Path(__file__).parents[1] / "weights"


def load_agent(
    name_or_path: PathLike,
    env_id: str | Game | GameConfig,
    env_options: Mapping[str, Any] | None = None,
    *,
    allow_pickle: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Any:
    """Load "random", "greedy", "rollout", the shipped "ppo", "ppo-mlp" or "planner", a folder written by `train`,
    or the agent at `module:attribute`.

    A Stable-Baselines3 file needs `allow_pickle=True`, because opening one can run any code. `settings`
    trade strength for time: `samples` for "rollout", and `effort`, `beam` and `held_discards` for a planner.
    """
    config = GameConfig.of(env_id, env_options)
    game, options = config.game, config.rule_options
    if not isinstance(name_or_path, str | os.PathLike):
        raise ValueError(f"an agent is loaded by name or by path, not from {type(name_or_path).__name__}")
    settings = dict(settings or {})
    if name_or_path in BASELINES:
        _check_names(settings, adjustable_settings(name_or_path, game), str(name_or_path))
        return BASELINES[str(name_or_path)](game, options, **settings)
    if name_or_path in ALGORITHMS:
        folder = weights_file(name_or_path, game).parent
        if not folder.is_dir():
            raise ValueError(f"no {name_or_path} weights ship for {game.id}: train an agent, and give its folder")
        settings = adjustable_settings(name_or_path, game) | settings
        return _load_run(folder, f"the shipped {name_or_path}", config, settings)
    path = None if is_attribute(name_or_path) else _find(name_or_path)
    if path and path.is_dir():
        return _load_run(path, str(path), config, settings)
    _check_names(settings, (), str(name_or_path))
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


def adjustable_settings(name: PathLike, game: Game) -> dict[str, Any]:
    """What `load_agent` takes as `settings` for one of our agents, with the usual values."""
    if name in ALGORITHMS:
        return {setting: preset(str(name), game)[setting] for setting in ALGORITHMS[str(name)].adjustable}
    return {"samples": SAMPLES} if name == "rollout" else {}


def _check_names(settings: Mapping[str, Any], known: Collection[str], called: str) -> None:
    if settings and not known:
        raise ValueError(f"{called} takes no settings")
    refuse_unknown(settings, known, f"{called} setting")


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
    if name_or_path in ALGORITHMS:
        return SHIPPED / (find_game(env_id).shipped_id or "") / name_or_path / WEIGHTS
    path = _find(name_or_path)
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


def _load_run(folder: Path, called: str, config: GameConfig, changes: Mapping[str, Any]) -> Agent:
    game, options = config.game, config.rule_options
    if not (folder / MANIFEST).is_file():
        raise ValueError(f"{called} is not a trained agent for {game.id}: there is no {folder / MANIFEST}")
    manifest = read_manifest(folder / MANIFEST)
    if not manifest.get("finished"):
        raise ValueError(f"{called} has not finished training: continue it with train --resume")
    recipe = manifest["request"]
    tensors = read_weights(folder, recipe)
    if recipe["env"].removeprefix(NAMESPACE) != (game.shipped_id or game.id):
        raise ValueError(f"{called} was trained for {recipe['env']}, not {game.id}")
    if _is_for_a_namesake(manifest, config):
        raise ValueError(
            f"{called} was trained for another game that has the id {recipe['env']}. If that is one of your own, "
            f"name it as module:{recipe['env'].removeprefix(NAMESPACE)}"
        )
    if recipe["env_options"] != options:
        raise ValueError(f"{called} was trained with the options {recipe['env_options']}, not {options}")

    algorithm = ALGORITHMS[recipe["algo"]]
    _check_names(changes, algorithm.adjustable, recipe["algo"])
    settings = complete_settings(recipe)
    if changes:
        checked = algorithm.settings.checked({"steps": recipe["steps"], **settings, **changes})
        settings |= {name: checked[name] for name in changes}
    agent = algorithm.player(game, options, tensors, settings)
    agent.seed, agent.settings = recipe["seed"], {"steps": recipe["steps"], **settings}
    agent.validation = tuple(manifest.get("validation", ()))
    agent.curve = read_curve(folder / CURVE) if (folder / CURVE).exists() else ()
    return agent


def _is_for_a_namesake(manifest: Mapping[str, Any], config: GameConfig) -> bool:
    """A user's game may have a classic's id. A run with no digest is older than our game, and so is for theirs."""
    game, recipe = config.game, manifest["request"]
    if not any(classic.id == (game.shipped_id or game.id) for classic in CLASSICS):
        return False
    if not (digest := manifest.get("rules", {}).get(recipe["env"])):
        return bool(game.shipped_id)
    if recipe["env_options"] != config.rule_options:
        return recipe["env_options"].keys() != config.rule_options.keys()
    return digest != config.behaviour.digest
