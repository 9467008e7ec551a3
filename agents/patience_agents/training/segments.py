"""Training from one checkpoint to the next. This is all that a worker does for a run."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from patience_agents.runtime.generators import borrowed_generators
from patience_agents.storage.checkpoint import Checkpoint
from patience_agents.storage.curves import METRICS
from patience_agents.storage.recipe import Recipe
from patience_agents.training.algorithms import algorithm_of
from patience_agents.training.design_checks import record_design
from patience_agents.training.learners.learner import Learner, Tally
from patience_agents.training.learners.several_games import SeveralGames
from patience_agents.training.learners.threads import one_torch_thread
from patience_agents.training.recipe import check_device
from patience_agents.training.validation import next_due, validate
from patience_gym.lowlevel import refuse_unknown

CURVE_POINTS = 100


def train_segment(
    recipe: Recipe,
    device: str,
    start: Checkpoint | None,
    until: int,
    on_update: Callable[[int], object] | None = None,
    validation_deals: int = 0,
    adopted: Checkpoint | None = None,
) -> Checkpoint:
    """Train until at least `until` steps are done. Where segments end makes no difference to the weights."""
    check_device(device)
    recipe.config.check_arrival()
    with borrowed_generators(), one_torch_thread():
        learner = _new_learner(recipe, device)
        curve = [dict(point) for point in start.curve] if start else []
        validation = list(start.validation) if start else []
        if adopted:
            learner.adopt(adopted.weights, adopted.state)
        if start:
            try:
                learner.restore(start.state)
            except (KeyError, RuntimeError, ValueError) as error:
                raise ValueError(f"the checkpoint is from another run: {error}") from None
        while learner.steps < until:
            before, began, cpu_began = learner.steps, time.perf_counter(), time.thread_time()
            tally = learner.update()
            times = {"seconds": time.perf_counter() - began, "cpu_seconds": time.thread_time() - cpu_began}
            if learner.steps <= before:
                raise ValueError(f"{type(learner).__name__}.learn must add the steps that it plays to self.steps")
            _extend(curve, times | _amounts(tally), learner.steps, recipe.steps)
            if validation_deals and learner.steps >= next_due(recipe, before):
                spent = sum(point.get("cpu_seconds", point["seconds"]) for point in curve)
                found = validate(recipe, learner.weights(), validation_deals)
                validation.append({"steps": learner.steps, "cpu_seconds": round(spent, 2), **found})
            if on_update:
                on_update(learner.steps - before)
        weights = learner.weights()
        checkpoint = Checkpoint(learner.state(), weights, curve, recipe.as_json(), validation)
        if recipe.design is None:
            return checkpoint
        so_far = start.design if start and start.recipe == checkpoint.recipe else {}
        return replace(checkpoint, design=record_design(recipe, weights, so_far))


def _new_learner(recipe: Recipe, device: str) -> Learner:
    recipes = [replace(recipe, config=config, others=()) for config in (recipe.config, *recipe.others)]
    learners = [algorithm_of(recipe.algo, recipe.design).new_learner(own, device) for own in recipes]
    return SeveralGames(learners) if recipe.others else learners[0]


def _amounts(tally: Tally) -> dict[str, Any]:
    if not isinstance(tally, Tally):
        raise ValueError(f"a learner's `learn` returns a Tally of the games that ended, not {tally!r:.60}")
    amounts = asdict(tally)
    refuse_unknown(metrics := amounts.pop("metrics"), METRICS, "metric")
    counts = {name: int(amount) for name, amount in amounts.items()} | {f"{name}_updates": 1 for name in metrics}
    return counts | {name: float(value) for name, value in metrics.items()}


def _extend(curve: list[dict[str, Any]], amounts: dict[str, Any], steps: int, total: int) -> None:
    """Add an update to the last point, or start a new one once that spans its share of the run."""
    began = curve[-2]["steps"] if len(curve) > 1 else 0
    if not curve or (curve[-1]["steps"] - began) * CURVE_POINTS >= total:
        curve.append({})
    point = curve[-1]
    point["steps"] = steps
    for name, amount in amounts.items():
        point[name] = point.get(name, 0) + amount
