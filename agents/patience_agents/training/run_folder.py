"""A run folder that this process holds, and the segments that it asks for."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from patience_agents.runtime.progress import notify
from patience_agents.storage.checkpoint import Checkpoint, save_tensors
from patience_agents.storage.curves import EVENT_FILES, summarise, write_curve, write_events
from patience_agents.storage.files import write_file
from patience_agents.storage.folders import Claim, claim
from patience_agents.storage.recipe import Recipe
from patience_agents.storage.runs import (
    CHECKPOINT,
    CONTENTS,
    CURVE,
    EVENTS,
    WEIGHTS,
    check_origin,
    read_weights,
)
from patience_agents.training.design_checks import check_design_trains
from patience_agents.training.validation import default_deals, next_due, warn_if_below_random


class Run:
    def __init__(self, held: Claim, recipe: Recipe) -> None:
        self.held, self.folder, self.recipe = held, held.folder, recipe
        path = self.folder / CHECKPOINT
        self.checkpoint = Checkpoint.from_bytes(path.read_bytes(), path) if path.exists() else None
        if self.checkpoint and self.checkpoint.recipe:
            check_origin(self.folder, CHECKPOINT, self.checkpoint.recipe, recipe.as_json())
        if self.finished:
            self._mend()
        if recipe.design and (self.checkpoint or self.finished):
            stored = self.checkpoint or read_weights(self.folder, recipe.as_json())
            check_design_trains(recipe, stored, str(self.folder))

    @property
    def steps(self) -> int:
        return self.checkpoint.steps if self.checkpoint else self.held.manifest.get("steps_done", 0)

    @property
    def finished(self) -> bool:
        return bool(self.held.manifest.get("finished"))

    @property
    def validation(self) -> list[dict[str, Any]]:
        return self.checkpoint.validation if self.checkpoint else self.held.manifest.get("validation", [])

    def warn_if_below_random(self) -> None:
        if self.validation and self.validation[-1]["steps"] == self.steps:
            warn_if_below_random(self.recipe, self.validation[-1])

    def next_segment(
        self, device: str, checkpoint_every: int, validation_deals: int | None = None, to_validation: bool = False
    ) -> Callable[..., Checkpoint]:
        self.held.manifest["device"] = device
        if validation_deals is None:  # one curve keeps to the same deals
            validation_deals = self.validation[-1]["deals"] if self.validation else default_deals(self.recipe)
        until = min((self.steps // checkpoint_every + 1) * checkpoint_every, self.recipe.steps)
        until = min(until, next_due(self.recipe, self.steps)) if to_validation else until
        return partial(run_segment, self.recipe, device, self.checkpoint, until, validation_deals=validation_deals)

    def save(self, checkpoint: Checkpoint) -> None:
        """Each write is atomic, and they are ordered so that stopping between any two loses nothing."""
        write_events(self.folder / EVENTS, summarise(checkpoint.curve), after=self.steps)
        write_file(self.folder / CHECKPOINT, checkpoint.to_bytes())
        self.checkpoint = checkpoint
        self._save_curve(checkpoint)
        if checkpoint.steps >= self.recipe.steps:
            self.finish(checkpoint)

    def finish(self, checkpoint: Checkpoint) -> None:
        self._save_weights(checkpoint)
        seconds = round(sum(point["seconds"] for point in checkpoint.curve), 1)
        self.held.record(finished=True, steps_done=checkpoint.steps, seconds=seconds, validation=checkpoint.validation)

    def _save_weights(self, checkpoint: Checkpoint) -> None:
        notes = {"design": checkpoint.design} if checkpoint.design else {}
        write_file(self.folder / WEIGHTS, save_tensors(checkpoint.weights, recipe=self.recipe.as_json(), **notes))

    def _save_curve(self, checkpoint: Checkpoint) -> None:
        try:
            write_curve(self.folder / CURVE, summarise(checkpoint.curve))
        except OSError as error:  # a spreadsheet may hold it open
            warnings.warn(
                f"{error.filename} was not updated ({error.strerror}); delete it, and --resume rebuilds it",
                stacklevel=2,
            )

    def _mend(self) -> None:
        """Rebuild what a finished run has lost from its last checkpoint."""
        last = (
            self.checkpoint
            if self.checkpoint and self.checkpoint.steps == self.held.manifest.get("steps_done")
            else None
        )
        try:
            read_weights(self.folder, self.recipe.as_json())
        except ValueError as error:
            if last is None:
                raise ValueError(f"{error}, and no last checkpoint to rebuild it from: train it afresh") from None
            notify(f"{error}; rebuilding it from the checkpoint")
            self._save_weights(last)
        if last and not (self.folder / CURVE).exists():
            self._save_curve(last)
        if last and not any((self.folder / EVENTS).glob(EVENT_FILES)):
            write_events(self.folder / EVENTS, summarise(last.curve), after=0)


@contextmanager
def open_run(folder: Path, recipe: Recipe, resume: bool, overwrite: bool) -> Iterator[Run]:
    rules = {config.game.id: config.behaviour.digest for config in (recipe.config, *recipe.others)}
    with claim(folder, CONTENTS, recipe.as_json(), resume, overwrite, rules=rules) as held:
        yield Run(held, recipe)


def run_segment(*args: Any, **kwargs: Any) -> Checkpoint:
    from patience_agents.training.segments import train_segment  # only a process that trains loads torch

    return train_segment(*args, **kwargs)
