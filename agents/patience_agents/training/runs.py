"""`train`, and the run folder that it keeps."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from patience_agents.algorithms.records import default_algorithm
from patience_agents.running.progress import advance, notify, progress_bar
from patience_agents.running.workers import Job
from patience_agents.store.checkpoint import Checkpoint, save_tensors
from patience_agents.store.curves import EVENT_FILES, summarise, write_curve, write_events
from patience_agents.store.files import PathLike, write_file
from patience_agents.store.folders import Claim, claim, latest_request
from patience_agents.store.recipe import Recipe, read_training_options
from patience_agents.store.runs import CHECKPOINT, CONTENTS, CURVE, EVENTS, WEIGHTS, check_origin, read_weights
from patience_agents.training.recipe import check_device, make_recipe
from patience_gym.game import find_game
from patience_gym.options import check_count

CHECKPOINT_EVERY = 500_000


def train(
    env_id: str,
    out: PathLike,
    *,
    algo: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    env_options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Train an agent into the folder `out`, and return that for `load_agent`.

    `algo` is "ppo", "ppo-mlp" or "planner"; by default, the first that the game can use. What is left out
    comes from the game's preset or, when resuming, from the run itself.
    """
    folder = Path(out)
    earlier = latest_request(folder, CONTENTS) if resume else {}
    algo = algo or earlier.get("algo") or default_algorithm(find_game(env_id))
    alike = earlier if (earlier.get("algo"), earlier.get("env")) == (algo, find_game(env_id).id) else {}
    recipe = make_recipe(
        env_id,
        algo,
        earlier.get("steps") if steps is None else steps,
        earlier.get("seed", 0) if seed is None else seed,
        {**alike.get("env_options", {}), **read_training_options(alike), **(env_options or {})},
        {**({} if "reward" in (env_options or {}) else alike.get("settings", {})), **(settings or {})},
    )
    check_count("checkpoint_every", checkpoint_every)
    check_device(device)
    with open_run(folder, recipe, resume, overwrite) as run:
        if resume:
            notify(f"resuming from step {run.steps}")
        with progress_bar(f"{algo} on {recipe.env}", recipe.steps, " steps", progress, run.steps) as bar:
            while not run.finished:
                run.save(run.next_segment(device, checkpoint_every)(on_update=lambda done: advance(bar, done)))
    return folder


def training_job(folder: Path, recipe: Recipe, device: str, checkpoint_every: int, bar: Any) -> Job:
    """`train` as a job for workers, which always carries on from what the folder holds."""
    with open_run(folder, recipe, resume=True, overwrite=False) as run:
        advance(bar, min(run.steps, recipe.steps))
        while not run.finished:
            before = run.steps
            run.save((yield run.next_segment(device, checkpoint_every)))
            advance(bar, min(run.steps, recipe.steps) - before)


class Run:
    """A run folder that this process holds."""

    def __init__(self, held: Claim, recipe: Recipe) -> None:
        self.held, self.folder, self.recipe = held, held.folder, recipe
        path = self.folder / CHECKPOINT
        self.checkpoint = Checkpoint.from_bytes(path.read_bytes(), path) if path.exists() else None
        if self.checkpoint and self.checkpoint.recipe:
            check_origin(self.folder, CHECKPOINT, self.checkpoint.recipe, recipe.as_json())
        if self.finished:
            self._mend()

    @property
    def steps(self) -> int:
        return self.checkpoint.steps if self.checkpoint else self.held.manifest.get("steps_done", 0)

    @property
    def finished(self) -> bool:
        return bool(self.held.manifest.get("finished"))

    def next_segment(self, device: str, checkpoint_every: int) -> Callable[..., Checkpoint]:
        self.held.manifest["device"] = device
        until = min((self.steps // checkpoint_every + 1) * checkpoint_every, self.recipe.steps)
        return partial(_train_segment, self.recipe, device, self.checkpoint, until)

    def save(self, checkpoint: Checkpoint) -> None:
        """Each write is atomic, and they are ordered so that stopping between any two loses nothing."""
        write_events(self.folder / EVENTS, summarise(checkpoint.curve), after=self.steps)
        write_file(self.folder / CHECKPOINT, checkpoint.to_bytes())
        self.checkpoint = checkpoint
        self._save_curve(checkpoint)
        if checkpoint.steps >= self.recipe.steps:
            self._save_weights(checkpoint)
            seconds = round(sum(point["seconds"] for point in checkpoint.curve), 1)
            self.held.record(finished=True, steps_done=checkpoint.steps, seconds=seconds)

    def _save_weights(self, checkpoint: Checkpoint) -> None:
        write_file(self.folder / WEIGHTS, save_tensors(checkpoint.weights, recipe=self.recipe.as_json()))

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
        last = self.checkpoint if self.checkpoint and self.checkpoint.steps >= self.recipe.steps else None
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
    with claim(folder, CONTENTS, recipe.as_json(), resume, overwrite) as held:
        yield Run(held, recipe)


def _train_segment(*args: Any, **kwargs: Any) -> Checkpoint:
    from patience_agents.training.segments import train_segment  # only a process that trains loads torch

    return train_segment(*args, **kwargs)
