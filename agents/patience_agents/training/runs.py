"""`train`, and the run folder that it keeps."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from patience_agents.files import PathLike, write_file, write_json
from patience_agents.folders import claim, read_manifest
from patience_agents.progress import advance, notify, progress_bar
from patience_agents.training.checkpoint import Checkpoint, save_tensors
from patience_agents.training.curves import summarise, write_curve, write_events
from patience_agents.training.recipe import Recipe, check_device, make_recipe
from patience_agents.workers import Job
from patience_gym.game import find_game
from patience_gym.options import check_count

MANIFEST, WEIGHTS, CURVE, CHECKPOINT, EVENTS = CONTENTS = (
    "run.json",
    "weights.safetensors",
    "curve.csv",
    "checkpoint.safetensors",
    "tensorboard",
)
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

    `algo` is "ppo" (the default), "ppo-mlp" or "planner". What is left out comes from the game's
    preset or, when resuming, from the run itself.
    """
    folder, earlier = Path(out), dict[str, Any]()
    if resume and (folder / MANIFEST).exists():
        earlier = read_manifest(folder / MANIFEST)["request"]
    algo = algo or earlier.get("algo", "ppo")
    alike = earlier if (earlier.get("algo"), earlier.get("env")) == (algo, find_game(env_id).id) else {}
    recipe = make_recipe(
        env_id,
        algo,
        earlier.get("steps") if steps is None else steps,
        earlier.get("seed", 0) if seed is None else seed,
        {**alike.get("env_options", {}), **(env_options or {})},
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

    def __init__(self, folder: Path, recipe: Recipe, manifest: dict[str, Any]) -> None:
        self.folder, self.recipe, self.manifest = folder, recipe, manifest
        path = folder / CHECKPOINT
        self.checkpoint = Checkpoint.from_bytes(path.read_bytes(), path) if path.exists() else None

    @property
    def steps(self) -> int:
        return self.checkpoint.steps if self.checkpoint else self.manifest.get("steps_done", 0)

    @property
    def finished(self) -> bool:
        return bool(self.manifest.get("finished"))

    def next_segment(self, device: str, checkpoint_every: int) -> Callable[..., Checkpoint]:
        self.manifest["device"] = device
        until = min((self.steps // checkpoint_every + 1) * checkpoint_every, self.recipe.steps)
        return partial(_train_segment, self.recipe, device, self.checkpoint, until)

    def save(self, checkpoint: Checkpoint) -> None:
        """Each write is atomic, and they are ordered so that stopping between any two loses nothing."""
        curve = summarise(checkpoint.curve)
        write_events(self.folder / EVENTS, curve, after=self.steps)
        write_curve(self.folder / CURVE, curve)
        write_file(self.folder / CHECKPOINT, checkpoint.to_bytes())
        self.checkpoint = checkpoint
        if checkpoint.steps >= self.recipe.steps:
            write_file(self.folder / WEIGHTS, save_tensors(checkpoint.weights, recipe=self.recipe.as_json()))
            seconds = round(sum(point["seconds"] for point in checkpoint.curve), 1)
            self.manifest |= {"finished": True, "steps_done": checkpoint.steps, "seconds": seconds}
            write_json(self.folder / MANIFEST, self.manifest)


@contextmanager
def open_run(folder: Path, recipe: Recipe, resume: bool, overwrite: bool) -> Iterator[Run]:
    with claim(folder, CONTENTS, recipe.as_json(), resume, overwrite) as manifest:
        yield Run(folder, recipe, manifest)


def _train_segment(*args: Any, **kwargs: Any) -> Checkpoint:
    from patience_agents.training.segments import train_segment  # only a process that trains loads torch

    return train_segment(*args, **kwargs)
