"""A checkpoint: the whole of a run in one safetensors file, so that it can be replaced in one step."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from patience_agents.storage.files import FORMAT, check_format
from patience_agents.storage.migrations import upgrade_request

Tensors = dict[str, np.ndarray]


@dataclass(frozen=True)
class Checkpoint:
    state: Tensors  # what the learner needs in order to go on
    weights: Tensors  # what an agent needs in order to play
    curve: list[dict[str, Any]]  # totals for each stretch of the run
    recipe: dict[str, Any] | None = None  # optional in the format
    validation: list[dict[str, Any]] = field(default_factory=list)  # likewise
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
        tensors, notes = load_tensors(content, source)
        if "state.steps" not in tensors or "curve" not in notes:
            raise ValueError(f"{source} is not a checkpoint")
        state, weights = section("state", tensors), section("weights", tensors)
        recipe = upgrade_request(notes.get("recipe"))
        return cls(state, weights, notes["curve"], recipe, notes.get("validation", []), notes.get("design", {}))


def section(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(f"{prefix}."): array for name, array in tensors.items() if name.startswith(f"{prefix}.")}


def save_tensors(tensors: Tensors, **notes: Any) -> bytes:
    """Safetensors, with a format version, a checksum and any notes as JSON in its header."""
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    header = {"format": FORMAT, "sha256": digest_of(tensors), **notes}
    return safetensors.numpy.save(tensors, metadata={"patience-gym": json.dumps(header)})


def load_tensors(content: bytes, source: object) -> tuple[Tensors, dict[str, Any]]:
    try:
        tensors = safetensors.numpy.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        notes = dict(json.loads(header["__metadata__"]["patience-gym"]))
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{source} is damaged or is not a patience-gym file: {error}") from None
    check_format(notes.get("format"), source)
    if notes.get("sha256") != digest_of(tensors):
        raise ValueError(f"{source} is damaged: its checksum does not match")
    return tensors, notes


def digest_of(tensors: Tensors) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()
