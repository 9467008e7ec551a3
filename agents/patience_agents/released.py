"""All that exists only for released names and files. It imports little, so that the command line starts quickly."""

import hashlib
import inspect
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

_FOLDERS = {
    "algorithms": ("loading",),
    "evaluation": ("reports.tables",),
    "experiments": ("comparison", "datasets", "reports.page"),
    "learners": ("vec_env", "training.learner", "training.move_policy", "training.planner", "training.ppo"),
    "running": ("progress", "workers"),
    "store": ("files", "folders", "recording", "training.checkpoint", "training.curves"),
    "tactics": ("network",),
}
MODULES = {old: f"{folder}.{old.rpartition('.')[2]}" for folder, names in _FOLDERS.items() for old in names} | {
    "cli": "commands.main",
    "moved": "released",
    "evaluation.seats": "players.adapter",
    "evaluation.wrapping": "players.adapter",
    "players.foreign": "players.adapter",
    "players.sight": "players.agent",
    "experiments.entrants": "experiments.plan",
    "experiments.trials": "experiments.plan",
    "solving.blind": "solving.search",
    "tactics.roles": "tactics.protocols",
}
NAMES = {
    "learners.ppo": {"PpoLearner": "released:new_ppo_learner", "TrainingEnv": "learners.stable_baselines:TrainingEnv"},
    "practice.guides": {"rule_sheet": "released:rule_sheet"},
    "reports.charts": {"learning_chart": "reports.learning:learning_chart"},
    "players.planner": {"make_judge": "players.planner:make_evaluator"},
    "tactics.generic.relations": {name: f"tactics.generic.pooling:{name}" for name in ("WIDTH", "SHARE")},
    "tactics.choosing": {"judge_choices": "tactics.choosing:evaluate_choices"},
    "tactics.outcomes": {"Judge": "tactics.outcomes:Evaluator", "worth_of": "tactics.outcomes:value_of"},
}
_PLANNING = {
    "judge_choice": "evaluate_choice",
    "count_futures": "count_determinizations",
    "write_future": "write_determinization",
}
# A study that was begun with these defaults resumes with them.
FORMER_PRESETS: dict[str, dict[str, Any]] = {
    "ppo-mlp": {"steps": 2_000_000, "n_envs": 256, "n_steps": 32, "n_epochs": 2, "learning_rate": 1.5e-3}
    | {"gamma": 0.98, "gae_lambda": 0.9, "shared_trunk": False, "relabel": False, "avoid_loops": False},
    "planner": {"effort": 0.0, "detailed": False},
}


class _LazyFinder(MetaPathFinder):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{__package__}.") or name.partition(".")[2] not in MODULES | NAMES:
            return None
        from patience_gym.released.finder import Finder  # only now, since that package loads Numba

        return Finder(__package__, MODULES, NAMES).find_spec(name, path)


sys.meta_path.insert(0, _LazyFinder())


def new_ppo_learner(recipe: Any, device: str) -> Any:
    return sys.modules[f"{__package__}.algorithms.records"].ALGORITHMS[recipe.algo].new_learner(recipe, device)


def rule_sheet(env_id: str) -> str:
    from patience_gym.game import find_game

    return find_game(env_id).rules.RULE_SHEET


@cache
def upgrade_planning(module: ModuleType) -> ModuleType:
    """A user's own planning may use the protocol's former names, and the evaluator's former field."""
    if hasattr(module, "judge_choice"):
        from numba import types
        from numba.extending import overload_attribute

        vars(module).update({new: getattr(module, old) for old, new in _PLANNING.items()})
        overload_attribute(types.NamedTuple, "worth")(lambda evaluator: lambda evaluator: evaluator.outcome_weights)
    return module


def is_loading_a_model() -> bool:
    """Our policies once took settings that they ignored, and saved models that name those must still open."""
    frames = [frame.frame for frame in inspect.stack(0)]
    return any(
        frame.f_code.co_name == "load" and frame.f_globals["__name__"].startswith("stable_baselines3.")
        for frame in frames
    )


def former_weights(name: str, weights: Path) -> str:
    """The run folder that a shipped agent's name meant before it was trained again, or else the name."""
    folder = weights.with_name("former")
    return str(folder) if folder.is_dir() and folder.is_relative_to(Path(__file__).parent) else name


def weights_to_start_from(weights: Path, begun_with: str | None, features: str | None) -> Path:
    """A shipped agent's former weights, if a run began with their digest, or asks for the features that they have."""
    if not (folder := former_weights("", weights)):
        return weights
    former = Path(folder) / weights.name
    is_asked_for = features == "tuned" and weights.parent.name == "ppo"
    return former if is_asked_for or hashlib.sha256(former.read_bytes()).hexdigest() == begun_with else weights


def plan_as_begun(plan: Any, begun: Mapping[str, Any]) -> Any:
    """Each trial gets the former defaults and weights, if only those set it apart from the one in a study's files."""

    def as_begun(trial: Any) -> Any:
        stored = begun.get(trial.label)
        if trial.former and stored not in (None, trial.as_json()) and (old := trial.former()).as_json() == stored:
            return replace(trial, recipe=old.recipe, player=old.player, weights=old.weights, settings=old.settings)
        return trial

    return replace(plan, trials=list(map(as_begun, plan.trials))) if begun else plan


def shards_that_agree(stored: dict[int, Any], sample: Mapping[str, Any], name: str) -> dict[int, Any]:
    """Shards once had no sample. Those are kept if the agent's first scores are the same today."""
    unsampled = {start for start, (_, its_sample) in stored.items() if its_sample is None}
    scores = sample["scores"][0]
    if not unsampled or (0 in stored and stored[0][0]["score"][: len(scores)].tolist() == scores):
        return stored
    print(f"{name} does not repeat its stored games; playing those deals again", file=sys.stderr)
    return {start: shard for start, shard in stored.items() if start not in unsampled}
