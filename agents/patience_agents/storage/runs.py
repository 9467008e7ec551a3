"""The files of a run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from patience_agents.storage.checkpoint import Checkpoint, load_tensors
from patience_agents.storage.curves import EVENT_FILES
from patience_agents.storage.folders import Contents, describe_differences
from patience_agents.storage.migrations import upgrade_request

MANIFEST, WEIGHTS, CHECKPOINT = "run.json", "weights.safetensors", "checkpoint.safetensors"
CURVE, EVENTS = "curve.csv", "tensorboard"
CONTENTS = Contents(
    MANIFEST, (CURVE, WEIGHTS, CHECKPOINT), (EVENTS,), lambda folder, _: (folder / EVENTS).glob(EVENT_FILES)
)


def read_weights(folder: Path, recipe: Mapping[str, Any]) -> Checkpoint:
    """A finished run's weights, which must be those of this recipe, with no state to go on from."""
    if not (folder / WEIGHTS).is_file():
        raise ValueError(f"{folder} is damaged: it has no {WEIGHTS}")
    tensors, notes = load_tensors((folder / WEIGHTS).read_bytes(), folder / WEIGHTS)
    check_origin(folder, WEIGHTS, upgrade_request(notes.get("recipe")), recipe)
    return Checkpoint({}, tensors, [], dict(recipe), design=notes.get("design", {}))


def check_origin(folder: Path, file: str, stated: Any, recipe: Mapping[str, Any]) -> None:
    mismatch = "; ".join(describe_differences(stated, recipe, "the recipe"))
    if mismatch:
        raise ValueError(f"{folder} is damaged: its {file} and {MANIFEST} disagree ({mismatch})")
