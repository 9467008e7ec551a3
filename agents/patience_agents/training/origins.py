"""Runs that do not begin from nothing: from another run's weights, or from their own last checkpoint."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from patience_agents.algorithms.loading import weights_file
from patience_agents.store.checkpoint import Checkpoint
from patience_agents.store.files import PathLike
from patience_agents.store.folders import read_manifest
from patience_agents.store.runs import CHECKPOINT, MANIFEST, check_origin, read_weights
from patience_gym import Game


def finished_run(folder: Path) -> Checkpoint:
    """Its last checkpoint or, if that has been deleted, just its weights."""
    if not (folder / MANIFEST).is_file():
        raise ValueError(f"{folder} is not a run folder: it has no {MANIFEST}")
    manifest = read_manifest(folder / MANIFEST)
    if not manifest.get("finished"):
        raise ValueError(f"{folder} has not finished training: continue it with train --resume")
    weights, path = read_weights(folder, manifest["request"]), folder / CHECKPOINT
    if not path.exists():
        return Checkpoint({}, weights, [], manifest["request"])
    last = Checkpoint.from_bytes(path.read_bytes(), path)
    check_origin(folder, CHECKPOINT, last.recipe or manifest["request"], manifest["request"])
    return replace(last, recipe=manifest["request"])


def source_run(name: PathLike, game: Game) -> tuple[Checkpoint, dict[str, Any]]:
    """A run folder, or a shipped agent, to start from; and what a recipe says of it."""
    file = weights_file(name, game.id)
    return finished_run(file.parent), {"weights": hashlib.sha256(file.read_bytes()).hexdigest()}
