"""Runs that begin with earlier training: `start_from` and `more_steps`.

`start_from_weights` and `extend_run` take `new_recipe`, which is `make_recipe` with the user's arguments filled in.
They return the run's recipe, and its first checkpoint.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from patience_agents.players.names import parse_agent_name
from patience_agents.storage.checkpoint import Checkpoint, playing_file
from patience_agents.storage.folders import refuse_changed_rules
from patience_agents.training.algorithms import algorithm_of, stored_algo, training_settings
from patience_agents.training.design_changes import check_design_trains
from patience_agents.training.recipe import Recipe
from patience_agents.training.run_folder import StoredRun
from patience_agents.training.saving import save_agent
from patience_agents.training.segments import train_segment
from patience_agents.training.settings import Values
from patience_gym import Game


@contextmanager
def run_to_start_from(given: Any, game: Game) -> Iterator[StoredRun]:
    """Open the run that `start_from` names. A module or an agent is first saved as one, in a temporary folder."""
    if isinstance(given, str | os.PathLike):
        yield StoredRun.named(parse_agent_name(given, game), game)
        return
    with TemporaryDirectory() as folder:
        yield StoredRun(save_agent(given, folder), "the module")


def start_from_weights(
    source: StoredRun, algo: Any, settings: Values, is_resumed: bool, new_recipe: Callable[..., Recipe], device: str
) -> tuple[Recipe, Checkpoint]:
    """Begin a new run with the weights of `source`, and so with its algorithm and the shape of its network."""
    algo = algo or stored_algo(source.request)
    algorithm = algorithm_of(algo)
    _check_algorithm(algorithm.kind, source)
    shape = {name: source.settings[name] for name in algorithm.shape_settings}
    recipe = new_recipe(algo=algo, settings={**shape, **settings})

    if "learning_rate" in recipe.settings and "learning_rate" not in settings and not is_resumed:
        # The preset's learning rate first undoes good weights, and needs the preset's steps to make that up.
        usual_steps = training_settings(algo, recipe.config, recipe.settings)["steps"]
        learning_rate = recipe.settings["learning_rate"] * min(recipe.steps / usual_steps, 1)
        recipe = replace(recipe, settings=recipe.settings | {"learning_rate": learning_rate})

    adopted = source.read_last_checkpoint()
    digest = hashlib.sha256(playing_file(source.folder).read_bytes()).hexdigest()
    recipe = replace(recipe, origin=recipe.origin | {"weights": digest})
    return recipe, train_segment(recipe, device, None, 0, adopted=adopted)


def extend_run(
    run: StoredRun, more_steps: int, new_recipe: Callable[..., Recipe], device: str
) -> tuple[Recipe, Checkpoint]:
    """Go on from a finished run's last checkpoint, on the schedule of the longer run."""
    if run.unfinished:
        raise ValueError(f"{run.folder} has not finished training: continue it with train --resume")
    last = run.read_last_checkpoint()
    if not last.state:
        raise ValueError(f"{run.folder} has no checkpoint to go on from, but a new run can start_from it")
    recipe = new_recipe(steps=last.steps + more_steps, earlier=run.request)
    _check_algorithm(recipe.algo, run)
    env = run.request["env"]
    options = run.request["env_options"]
    if env != recipe.game.id or options != recipe.config.rule_options:
        raise ValueError(f"this run is on {env} with {options}: to change those, use start_from")
    refuse_changed_rules(run.folder, run.manifest, recipe.rule_digests, "begin a new run with start_from")
    check_design_trains(recipe, last, run.label)

    extended_at = [*recipe.origin.get("extended_at", []), last.steps]
    recipe = replace(recipe, origin=recipe.origin | {"extended_at": extended_at})
    return recipe, train_segment(recipe, device, last, 0)


def is_extended_by(request: Values, more_steps: int) -> bool:
    """Return whether a stored request already has these steps, so that --resume must not add them again."""
    extended_at = request.get("origin", {}).get("extended_at")
    return bool(extended_at) and extended_at[-1] + more_steps == request["steps"]


def _check_algorithm(kind: str, source: StoredRun) -> None:
    if kind != source.request["algo"]:
        raise ValueError(f"{kind} cannot start from a run of {source.request['algo']}")
