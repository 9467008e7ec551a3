"""A run's folder: `Run` writes one, and `StoredRun` reads one. docs/formats.md describes the files."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from patience_agents.players.names import AgentName
from patience_agents.runtime.progress import notify
from patience_agents.storage.checkpoint import CHECKPOINT, WEIGHTS, Checkpoint, load_tensors, save_tensors
from patience_agents.storage.curves import EVENT_FILES, summarise, write_curve, write_events
from patience_agents.storage.files import write_file
from patience_agents.storage.folders import Contents, HeldFolder, describe_differences, hold_folder, read_manifest
from patience_agents.storage.migrations import upgrade_request
from patience_agents.training.algorithms import stored_settings
from patience_agents.training.design_changes import check_design_trains
from patience_agents.training.recipe import Recipe, fits_any_game
from patience_agents.training.segments import train_segment
from patience_agents.training.settings import Values
from patience_agents.training.validation import default_deals, next_validation, warn_if_below_random
from patience_gym import Game

MANIFEST = "run.json"
CURVE = "curve.csv"
EVENTS = "tensorboard"
CONTENTS = Contents(
    MANIFEST, (CURVE, WEIGHTS, CHECKPOINT), (EVENTS,), lambda folder, _: (folder / EVENTS).glob(EVENT_FILES)
)


@contextmanager
def open_run(folder: Path, recipe: Recipe, resume: bool, overwrite: bool) -> Iterator["Run"]:
    """Hold a folder for a run, so that no other process writes to it."""
    with hold_folder(folder, CONTENTS, recipe.as_json(), resume, overwrite, rules=recipe.rule_digests) as held:
        yield Run(held, recipe)


class Run:
    """A run whose folder this process holds. It hands out segments to train, and saves their checkpoints."""

    def __init__(self, held: HeldFolder, recipe: Recipe) -> None:
        self.held = held
        self.folder = held.folder
        self.recipe = recipe
        self.checkpoint = _read_checkpoint(self.folder, recipe.as_json())
        latest = self.checkpoint
        if self.finished:
            self._mend()
            latest = _read_weights(self.folder, recipe.as_json())
        if latest:
            check_design_trains(recipe, latest, str(self.folder))

    @property
    def steps(self) -> int:
        return self.checkpoint.steps if self.checkpoint else self.held.manifest.get("steps_done", 0)

    @property
    def finished(self) -> bool:
        return bool(self.held.manifest.get("finished"))

    @property
    def validation(self) -> list[dict[str, Any]]:
        return self.checkpoint.validation if self.checkpoint else self.held.manifest.get("validation", [])

    @property
    def latest_validation(self) -> dict[str, Any] | None:
        """The result of validating the present weights, if they have been validated."""
        return next((result for result in self.validation if result["steps"] == self.steps), None)

    def warn_if_below_random(self) -> None:
        if self.latest_validation:
            warn_if_below_random(self.recipe, self.latest_validation)

    def next_segment(
        self, device: str, checkpoint_every: int, validation_deals: int | None = None, to_validation: bool = False
    ) -> Callable[..., Checkpoint]:
        """Return a call that trains up to the next checkpoint. With `to_validation`, it stops at a validation too."""
        self.held.manifest["device"] = device
        if validation_deals is None:  # A curve keeps to the deals that it began with.
            validation_deals = self.validation[-1]["deals"] if self.validation else default_deals(self.recipe)
        next_checkpoint = (self.steps // checkpoint_every + 1) * checkpoint_every
        until = min(next_checkpoint, self.recipe.steps)
        if to_validation:
            until = min(until, next_validation(self.recipe, self.steps))
        return partial(train_segment, self.recipe, device, self.checkpoint, until, validation_deals=validation_deals)

    def save(self, checkpoint: Checkpoint) -> None:
        """Save a segment's result. Each write is atomic, and stopping between any two of them loses nothing."""
        write_events(self.folder / EVENTS, summarise(checkpoint.curve), after=self.steps)
        write_file(self.folder / CHECKPOINT, checkpoint.to_bytes())
        self.checkpoint = checkpoint
        self._save_curve(checkpoint)
        if checkpoint.steps >= self.recipe.steps:
            self.finish(checkpoint)

    def finish(self, checkpoint: Checkpoint) -> None:
        """Write the weights, and record that the run has finished."""
        write_weights(self.folder, checkpoint, self.recipe)
        seconds = round(sum(point["seconds"] for point in checkpoint.curve), 1)
        self.held.record(finished=True, steps_done=checkpoint.steps, seconds=seconds, validation=checkpoint.validation)

    def _save_curve(self, checkpoint: Checkpoint) -> None:
        try:
            write_curve(self.folder / CURVE, summarise(checkpoint.curve))
        except OSError as error:  # A spreadsheet may hold it open.
            warnings.warn(
                f"{error.filename} was not updated ({error.strerror}); delete it, and --resume rebuilds it",
                stacklevel=2,
            )

    def _mend(self) -> None:
        """Rebuild the files that a finished run has lost from its last checkpoint."""
        last = self.checkpoint if self.steps == self.held.manifest.get("steps_done") else None
        try:
            _read_weights(self.folder, self.recipe.as_json())
        except ValueError as error:
            if last is None:
                raise ValueError(f"{error}, and no last checkpoint to rebuild it from: train it afresh") from None
            notify(f"{error}; rebuilding it from the checkpoint")
            write_weights(self.folder, last, self.recipe)
        if last and not (self.folder / CURVE).exists():
            self._save_curve(last)
        if last and not any((self.folder / EVENTS).glob(EVENT_FILES)):
            write_events(self.folder / EVENTS, summarise(last.curve), after=0)


class StoredRun:
    """A run to be played or trained further. An unfinished one has its last checkpoint. Errors call it `label`."""

    def __init__(self, folder: Path, label: str = "") -> None:
        self.folder = folder
        self.label = label or str(folder)
        if not (folder / MANIFEST).is_file():
            raise ValueError(f"{folder} is not a trained agent's run folder: it has no {MANIFEST}")
        self.manifest = read_manifest(folder / MANIFEST)
        self.request = self.manifest["request"]
        self.unfinished = None if self.manifest.get("finished") else _read_checkpoint(folder, self.request)
        if not (self.manifest.get("finished") or self.unfinished):
            raise ValueError(f"{folder} has not finished training, and has no checkpoint: continue it with --resume")
        self.validation = self.unfinished.validation if self.unfinished else self.manifest.get("validation", [])
        self.settings = stored_settings(self.request)
        self.fits_other_games = fits_any_game(self.request["algo"], self.settings)
        # The options of each game that it learned, by the game's id.
        self.games = {self.request["env"]: self.request["env_options"], **self.request.get("other_envs", {})}

    @classmethod
    def named(cls, name: AgentName, game: Game) -> "StoredRun":
        """Open the run folder that a name refers to, which for a shipped agent is inside the package."""
        if name.kind != "shipped":
            return cls(Path(name.base))
        if not (name.weights and name.weights.is_file()):
            raise ValueError(
                f"no {name.base} weights ship for {name.trained_on or game.id}: train an agent, and give its folder"
            )
        return cls(name.weights.parent, f"the shipped {name.base}")

    def read_weights(self) -> Checkpoint:
        """Return the weights, as a checkpoint that may have no state to go on from."""
        return self.unfinished or _read_weights(self.folder, self.request)

    def read_last_checkpoint(self) -> Checkpoint:
        """Return the last checkpoint or, if that has been deleted, only the weights."""
        weights = self.read_weights()
        return self.unfinished or _read_checkpoint(self.folder, self.request) or weights


def write_weights(folder: Path, checkpoint: Checkpoint, recipe: Recipe) -> None:
    """Write the file that a finished run plays from."""
    notes = {"design": checkpoint.design} if checkpoint.design else {}
    write_file(folder / WEIGHTS, save_tensors(checkpoint.weights, recipe=recipe.as_json(), **notes))


def _read_weights(folder: Path, request: Values) -> Checkpoint:
    path = folder / WEIGHTS
    if not path.is_file():
        raise ValueError(f"{folder} is damaged: it has no {WEIGHTS}")
    tensors, notes = load_tensors(path.read_bytes(), path)
    _check_belongs(path, upgrade_request(notes.get("recipe")), request)
    return Checkpoint({}, tensors, [], dict(request), design=notes.get("design", {}))


def _read_checkpoint(folder: Path, request: Values) -> Checkpoint | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    checkpoint = Checkpoint.from_bytes(path.read_bytes(), path)
    _check_belongs(path, checkpoint.recipe or request, request)  # The oldest checkpoints state no recipe.
    return replace(checkpoint, recipe=dict(request))


def _check_belongs(path: Path, stated: Any, request: Values) -> None:
    """Refuse a file whose `stated` recipe shows that it was copied in from another run."""
    if differences := describe_differences(stated, request, "the recipe"):
        raise ValueError(f"{path.parent} is damaged: its {path.name} and {MANIFEST} disagree ({differences})")
