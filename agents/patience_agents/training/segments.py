"""Training from one checkpoint to the next. This is all that a worker does for a run."""

import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch

from patience_agents.algorithms.records import ALGORITHMS
from patience_agents.learners.learner import Tally
from patience_agents.running.generators import borrowed_generators
from patience_agents.store.checkpoint import Checkpoint
from patience_agents.store.recipe import Recipe
from patience_agents.training.recipe import check_device

CURVE_POINTS = 100


def train_segment(
    recipe: Recipe, device: str, start: Checkpoint | None, until: int, on_update: Callable[[int], object] | None = None
) -> Checkpoint:
    """Train until at least `until` steps are done. Where segments end makes no difference to the weights."""
    check_device(device)
    with borrowed_generators():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # small networks gain little from more, and sums then have one order
        try:
            learner = ALGORITHMS[recipe.algo].new_learner(recipe, device)
            curve = [dict(point) for point in start.curve] if start else []
            if start:
                try:
                    learner.restore(start.state)
                except (KeyError, RuntimeError, ValueError) as error:
                    raise ValueError(f"the checkpoint is from another run: {error}") from None
            while learner.steps < until:
                before, began = learner.steps, time.perf_counter()
                tally = learner.update()
                _extend(curve, tally, learner.steps, time.perf_counter() - began, recipe.steps)
                if on_update:
                    on_update(learner.steps - before)
            return Checkpoint(learner.state(), learner.weights(), curve, recipe.as_json())
        finally:
            torch.set_num_threads(threads)


def _extend(curve: list[dict[str, Any]], tally: Tally, steps: int, seconds: float, total: int) -> None:
    """Add an update to the last point, or start a new one once that spans its share of the run."""
    began = curve[-2]["steps"] if len(curve) > 1 else 0
    if not curve or (curve[-1]["steps"] - began) * CURVE_POINTS >= total:
        curve.append({"steps": steps, "seconds": 0.0, **asdict(Tally())})
    point = curve[-1]
    point["steps"] = steps
    for name, amount in {"seconds": seconds, **asdict(tally)}.items():
        point[name] += amount
