"""`train`, here or as a job for workers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from patience_agents.runtime.progress import advance, notify, progress_bar
from patience_agents.runtime.workers import Job, Workers
from patience_agents.storage.files import PathLike
from patience_agents.storage.folders import latest_request
from patience_agents.storage.recipe import Recipe
from patience_agents.storage.runs import CONTENTS
from patience_agents.training.algorithms import algorithm_of, complete_settings
from patience_agents.training.designs import as_design, find_design
from patience_agents.training.origins import Origin, for_fine_tuning, is_extended_by, other_run, own_checkpoint
from patience_agents.training.recipe import check_device, make_recipe, options_for
from patience_agents.training.run_folder import open_run
from patience_gym.lowlevel import GameConfig, check_count, find_game

CHECKPOINT_EVERY = 500_000


def train(
    env_id: str | Sequence[str],
    out: PathLike,
    *,
    algo: Any = None,
    steps: int | None = None,
    seed: int | None = None,
    env_options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    start_from: PathLike | None = None,
    more_steps: int | None = None,
    validation_deals: int | None = None,
    callback: Callable[[dict[str, Any]], object] | None = None,
) -> Path:
    """Train an agent into the folder `out`, and return that for `load_agent`.

    `algo` is "ppo", which is the default, "ppo-mlp", "planner" or a `Design`. What is left out comes from the game's
    preset or, when resuming, from the run itself. With a list of games, one set of weights learns them all.

    `start_from` is a run whose weights this one begins with. `more_steps` trains the finished run in `out` further.
    `callback` is given each result on the validation deals, and ends the run there by returning True.
    """
    config, *others = _configs_of(env_id, env_options or {})
    folder, settings, algo = Path(out), dict(settings or {}), as_design(algo) or algo
    earlier = latest_request(folder, CONTENTS) if resume else {}
    origin = Origin(earlier.get("origin", {}))
    if more_steps is not None and (start_from is not None or steps is not None):
        raise ValueError("more_steps goes on from the run's own weights and steps: give neither start_from nor steps")
    if more_steps is not None and not is_extended_by(earlier, more_steps):
        origin, resume, overwrite = own_checkpoint(folder), False, True
        earlier, steps = origin.request, origin.stated["extended_at"][-1] + check_count("more_steps", more_steps)
    elif start_from is not None:
        origin = other_run(start_from, config.game, origin)
        algo, theirs = algo or _algo_of(origin.request), complete_settings(origin.request)
        origin.check_algorithm(kind := getattr(algo, "kind", algo))
        settings = {name: theirs[name] for name in algorithm_of(kind, as_design(algo)).design} | settings
    algo = algo or _algo_of(earlier) or "ppo"
    seed = earlier.get("seed", 0) if seed is None else seed
    recipe = make_recipe(config, algo, steps, seed, settings=settings, others=others, earlier=earlier)
    recipe = replace(recipe, origin=origin.stated)
    if start_from is not None and not earlier and "learning_rate" in recipe.settings.keys() - settings.keys():
        recipe = for_fine_tuning(recipe)
    if validation_deals is not None and not check_count("validation_deals", validation_deals, 0, 10**6) and callback:
        raise ValueError("a callback is given the results on validation deals, so validation_deals cannot be 0")
    check_count("checkpoint_every", checkpoint_every)
    check_device(device)
    first = origin.first_checkpoint(recipe, device)  # before the folder is touched, since the weights may not fit

    with open_run(folder, recipe, resume, overwrite) as run:
        if recipe.origin and not (run.checkpoint or run.finished):
            if first is None:
                raise ValueError(f"{folder} stopped before its first checkpoint: repeat the command that began it")
            run.save(first)
        if resume:
            notify(f"resuming from step {run.steps}")
        with progress_bar(f"{recipe.name} on {recipe.game.id}", recipe.steps, " steps", progress, run.steps) as bar:
            while not run.finished:
                segment = run.next_segment(
                    device, checkpoint_every, validation_deals, to_validation=callback is not None
                )
                run.save(checkpoint := segment(on_update=lambda done: advance(bar, done)))
                due = [point for point in checkpoint.validation if point["steps"] == checkpoint.steps]
                if callback and due and callback(dict(due[0])) and not run.finished:
                    run.finish(checkpoint)
        run.warn_if_below_random()
    return folder


def _configs_of(env_id: Any, options: Mapping[str, Any]) -> list[GameConfig]:
    if not isinstance(env_id, list | tuple):
        return [GameConfig.of(env_id, options)]
    if not env_id:
        raise ValueError("there are no games to train on")
    games = list(map(find_game, env_id))
    return list(map(GameConfig.of, games, options_for(games, options)))


def _algo_of(request: Mapping[str, Any]) -> Any:
    return find_design(request, None, "that") if "design" in request else request.get("algo")


def training_job(folder: Path, recipe: Recipe, workers: Workers, device: str, checkpoint_every: int, bar: Any) -> Job:
    """`train` as a job for workers, which always carries on from what the folder holds."""
    recipe = replace(recipe, config=workers.sent(recipe.config))
    with open_run(folder, recipe, resume=True, overwrite=False) as run:
        advance(bar, min(run.steps, recipe.steps))
        while not run.finished:
            before = run.steps
            run.save((yield run.next_segment(device, checkpoint_every)))
            advance(bar, min(run.steps, recipe.steps) - before)
        run.warn_if_below_random()
