"""Runs that do not begin from nothing: from another run's weights, or from their own last checkpoint."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from patience_agents.storage.checkpoint import Checkpoint
from patience_agents.storage.files import PathLike
from patience_agents.storage.folders import read_manifest
from patience_agents.storage.recipe import Recipe
from patience_agents.storage.runs import CHECKPOINT, MANIFEST, check_origin, read_weights
from patience_agents.training.algorithms import ALGORITHMS, preset
from patience_agents.training.design_checks import check_design_trains
from patience_agents.training.loading import read_source, weights_file
from patience_agents.training.run_folder import run_segment
from patience_gym import Game


@dataclass(frozen=True)
class Origin:
    stated: dict[str, Any]  # what the recipe says of it
    checkpoint: Checkpoint | None = None
    own_folder: Path | None = None  # if the run goes on from its own checkpoint

    @property
    def request(self) -> dict[str, Any]:
        """What the run that it comes from was asked for."""
        return (self.checkpoint and self.checkpoint.recipe) or {}

    def check_algorithm(self, algo: str) -> None:
        if algo != self.request["algo"]:
            raise ValueError(f"{algo} cannot start from a run of {self.request['algo']}")

    def first_checkpoint(self, recipe: Recipe, device: str) -> Checkpoint | None:
        if self.checkpoint is None:
            return None
        was = self.request
        self.check_algorithm(recipe.algo)
        if self.own_folder is None:
            return run_segment(recipe, device, None, 0, adopted=self.checkpoint)
        if (was["env"], was["env_options"]) != (recipe.game.id, recipe.config.rule_options):
            raise ValueError(f"this run is on {was['env']} with {was['env_options']}: to change those, use start_from")
        digests = read_manifest(self.own_folder / MANIFEST).get("rules", {})
        for config in (recipe.config, *recipe.others):
            if digests.get(config.game.id, config.behaviour.digest) != config.behaviour.digest:
                raise ValueError(
                    f"cannot train {self.own_folder} further: {config.game.id} no longer plays as it did, so its rules "
                    "have changed. Put them back, or begin a new run with start_from"
                )
        check_design_trains(recipe, self.checkpoint, str(self.own_folder))
        return run_segment(recipe, device, self.checkpoint, 0)


def other_run(name: PathLike, game: Game, so_far: Origin) -> Origin:
    """A run folder, or a shipped agent."""
    file, source = weights_file(name, game), read_source(name)
    if source.name in ALGORITHMS and not file.is_file():
        raise ValueError(f"no {source.name} weights ship for {source.trained_on or game.id}: start from a run folder")
    checkpoint = _finished_run(file.parent)
    return Origin(so_far.stated | {"weights": hashlib.sha256(file.read_bytes()).hexdigest()}, checkpoint)


def for_fine_tuning(recipe: Recipe) -> Recipe:
    """A preset's learning rate first undoes good weights, and needs the preset's steps to make that up."""
    share = min(
        recipe.steps / preset(recipe.design or recipe.algo, recipe.game, recipe.settings.get("features"))["steps"], 1
    )
    return replace(recipe, settings=recipe.settings | {"learning_rate": recipe.settings["learning_rate"] * share})


def own_checkpoint(folder: Path) -> Origin:
    last = _finished_run(folder)
    if not last.state:
        raise ValueError(f"{folder} has no checkpoint to go on from, but a new run can start_from it")
    stated = (last.recipe or {}).get("origin", {})
    return Origin(stated | {"extended_at": [*stated.get("extended_at", []), last.steps]}, last, own_folder=folder)


def is_extended_by(request: Mapping[str, Any], steps: int) -> bool:
    """So that repeating a command with --resume carries on, and does not add the steps again."""
    return request.get("origin", {}).get("extended_at", [None])[-1] == request.get("steps", 0) - steps


def _finished_run(folder: Path) -> Checkpoint:
    """Its last checkpoint or, if that has been deleted, just its weights."""
    if not (folder / MANIFEST).is_file():
        raise ValueError(f"{folder} is not a run folder: it has no {MANIFEST}")
    manifest = read_manifest(folder / MANIFEST)
    if not manifest.get("finished"):
        raise ValueError(f"{folder} has not finished training: continue it with train --resume")
    weights_alone = read_weights(folder, manifest["request"])
    path = folder / CHECKPOINT
    if not path.exists():
        return weights_alone
    last = Checkpoint.from_bytes(path.read_bytes(), path)
    check_origin(folder, CHECKPOINT, last.recipe or manifest["request"], manifest["request"])
    return replace(last, recipe=manifest["request"])
