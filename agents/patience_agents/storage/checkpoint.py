"""Safetensors files with a checksum and notes, and the checkpoint, which holds a whole run in one of them."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from patience_agents.storage.files import FORMAT, check_format
from patience_agents.storage.migrations import upgrade_request

Tensors = dict[str, np.ndarray]
WEIGHTS = "weights.safetensors"  # the file of a run folder that an agent plays from
CHECKPOINT = "checkpoint.safetensors"  # and the one that it plays from until the run has finished


@dataclass(frozen=True)
class Checkpoint:
    """A run at one step. It is a single file, so that one rename replaces it."""

    state: Tensors  # what the learner needs in order to go on
    weights: Tensors  # what an agent needs in order to play
    curve: list[dict[str, Any]]  # totals for each stretch of the run
    recipe: dict[str, Any] | None = None  # The oldest files have neither this nor the next two.
    validation: list[dict[str, Any]] = field(default_factory=list)
    design: dict[str, Any] = field(default_factory=dict)  # how a user's design behaved with these weights

    @property
    def steps(self) -> int:
        return int(self.state["steps"][0])

    def to_bytes(self) -> bytes:
        tensors = {f"state.{name}": array for name, array in self.state.items()}
        tensors |= {f"weights.{name}": array for name, array in self.weights.items()}
        return save_tensors(
            tensors, curve=self.curve, recipe=self.recipe, validation=self.validation, design=self.design
        )

    @classmethod
    def from_bytes(cls, content: bytes, source: object) -> "Checkpoint":
        """Read a checkpoint's file. `source` is what an error calls it."""
        tensors, notes = load_tensors(content, source)
        if "state.steps" not in tensors or "curve" not in notes:
            raise ValueError(f"{source} is not a checkpoint")
        state = section("state", tensors)
        weights = section("weights", tensors)
        recipe = upgrade_request(notes.get("recipe"))
        return cls(state, weights, notes["curve"], recipe, notes.get("validation", []), notes.get("design", {}))


def playing_file(folder: Path) -> Path:
    """Return the file of a run folder that holds its latest weights."""
    return folder / WEIGHTS if (folder / WEIGHTS).exists() else folder / CHECKPOINT


def section(prefix: str, tensors: Tensors) -> Tensors:
    """Return the tensors that are named `prefix.name`, by `name`."""
    return {name.removeprefix(f"{prefix}."): array for name, array in tensors.items() if name.startswith(f"{prefix}.")}


def save_tensors(tensors: Tensors, **notes: Any) -> bytes:
    """Return a safetensors file whose header has the format's version, a checksum and the notes, as JSON."""
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    header = {"format": FORMAT, "sha256": digest_of(tensors), **notes}
    return safetensors.numpy.save(tensors, metadata={"patience-gym": json.dumps(header)})


def load_tensors(content: bytes, source: object) -> tuple[Tensors, dict[str, Any]]:
    """Return the tensors and the notes that `save_tensors` wrote. `source` is what an error calls the file."""
    try:
        tensors = safetensors.numpy.load(content)
        # The library reads metadata only from a path. A file begins with the size of its header, in eight bytes.
        header_size = int.from_bytes(content[:8], "little")
        header = json.loads(content[8 : 8 + header_size])
        notes = dict(json.loads(header["__metadata__"]["patience-gym"]))
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{source} is damaged or is not a patience-gym file: {error}") from None
    check_format(notes.get("format"), source)
    if notes.get("sha256") != digest_of(tensors):
        raise ValueError(f"{source} is damaged: its checksum does not match")
    return tensors, notes


def digest_of(tensors: Tensors) -> str:
    """Return the SHA-256 of the tensors' names and contents."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()
