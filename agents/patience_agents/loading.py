"""`load_agent`: from a name, a run folder or a Stable-Baselines3 file to something that plays."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from patience_agents.files import PathLike
from patience_agents.folders import describe_differences, read_manifest
from patience_agents.players.agent import Agent
from patience_agents.players.baselines import GreedyAgent, RandomAgent
from patience_agents.players.planner import PlannerAgent
from patience_agents.players.policy import MlpAgent, PpoAgent
from patience_agents.training.checkpoint import load_tensors
from patience_agents.training.curves import read_curve
from patience_agents.training.recipe import ALGORITHMS
from patience_agents.training.runs import CURVE, MANIFEST, WEIGHTS
from patience_gym.game import Game, find_game
from patience_gym.options import refuse_unknown

BASELINES = {"random": RandomAgent, "greedy": GreedyAgent}
SHIPPED = Path(__file__).parent / "weights"


def load_agent(
    name_or_path: PathLike, env_id: str, env_options: Mapping[str, Any] | None = None, *, allow_pickle: bool = False
) -> Any:
    """Load "random", "greedy", the shipped "ppo", "ppo-mlp" or "planner", or a folder written by `train`.

    A Stable-Baselines3 `.zip` needs `allow_pickle=True`, because opening one can run any code.
    """
    game = find_game(env_id)
    options = game.rule_options(env_options)
    if not isinstance(name_or_path, str | os.PathLike):
        raise ValueError(f"an agent is loaded by name or by path, not from {type(name_or_path).__name__}")
    if name_or_path in BASELINES:
        return BASELINES[str(name_or_path)](game.id, options)
    if name_or_path in ALGORITHMS:
        return _load_run(SHIPPED / game.id / name_or_path, f"the shipped {name_or_path}", game, options)
    path = Path(name_or_path)
    if path.suffix == ".zip" and not path.is_dir():
        if not allow_pickle:
            raise ValueError(
                f"opening {path} unpickles it, which can run any code: if you trust it, "
                "pass allow_pickle=True or --allow-pickle"
            )
        from patience_agents.players.foreign import load_zip

        return load_zip(path, game, (env_options or {}).get("observation", "default"))
    if not path.exists():
        refuse_unknown([str(name_or_path)], [*BASELINES, *ALGORITHMS], "agent or run folder")
    return _load_run(path, str(path), game, options)


def _load_run(folder: Path, called: str, game: Game, options: dict[str, Any]) -> Agent:
    if not (folder / MANIFEST).is_file():
        raise ValueError(f"{called} is not a trained agent for {game.id}: there is no {folder / MANIFEST}")
    manifest = read_manifest(folder / MANIFEST)
    if not manifest.get("finished"):
        raise ValueError(f"{called} has not finished training: continue it with train --resume")
    if not (folder / WEIGHTS).is_file():
        raise ValueError(f"{called} is damaged: it has no {WEIGHTS}")
    tensors, notes = load_tensors((folder / WEIGHTS).read_bytes(), folder / WEIGHTS)
    recipe = manifest["request"]
    mismatch = "; ".join(describe_differences(notes.get("recipe"), recipe, "the recipe"))
    if mismatch:
        raise ValueError(f"{called} is damaged: its {WEIGHTS} and {MANIFEST} disagree ({mismatch})")
    if recipe["env"] != game.id:
        raise ValueError(f"{called} was trained for {recipe['env']}, not {game.id}")
    if recipe["env_options"] != options:
        raise ValueError(f"{called} was trained with the options {recipe['env_options']}, not {options}")

    agent: Agent
    if recipe["algo"] == "planner":
        agent = PlannerAgent(game.id, options, tensors, recipe["settings"])
    else:
        agent = (PpoAgent if recipe["algo"] == "ppo" else MlpAgent)(game.id, options, tensors)
    agent.seed = recipe["seed"]
    agent.curve = read_curve(folder / CURVE) if (folder / CURVE).exists() else ()
    return agent
