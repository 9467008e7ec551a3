"""Training from one checkpoint to the next, which is all that a worker does for a run."""

import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from patience_agents.runtime.generators import borrowed_generators
from patience_agents.storage.checkpoint import Checkpoint
from patience_agents.training.design_changes import record_design
from patience_agents.training.learners.threads import cpu_time, one_torch_thread
from patience_agents.training.recipe import Recipe, check_device
from patience_agents.training.validation import next_validation, validate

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
    """Train until at least `until` steps are done. Where segments end makes no difference to the weights.

    Args:
        recipe: What to train.
        device: "cpu" or "cuda".
        start: The checkpoint to go on from, or None at the start of a run.
        until: The step of the run at which to stop.
        on_update: A function that is given the number of steps in each update.
        validation_deals: How many deals each validation plays, or 0 for no validation.
        adopted: Another run's checkpoint, whose weights a new run begins with.
    """
    from patience_agents.training.learners.several_games import SeveralGames  # This loads torch.

    check_device(device)
    recipe.config.check_arrival()
    with borrowed_generators(), one_torch_thread():
        learner = SeveralGames(recipe, device) if recipe.others else recipe.algorithm.new_learner(recipe, device)
        curve = []
        validation = []
        if adopted:
            learner.adopt(adopted.weights, adopted.state)
        if start:
            curve = [dict(point) for point in start.curve]
            validation = list(start.validation)
            try:
                learner.restore(start.state)
            except (KeyError, RuntimeError, ValueError) as error:
                raise ValueError(f"the checkpoint is from another run: {error}") from None

        while learner.steps < until:
            before = learner.steps
            amounts = _timed_update(learner)
            _add_to_curve(curve, amounts, learner.steps, recipe.steps)
            if validation_deals and learner.steps >= next_validation(recipe, before):
                cpu_seconds = sum(point.get("cpu_seconds", point["seconds"]) for point in curve)
                result = validate(recipe, learner.weights(), validation_deals)
                validation.append({"steps": learner.steps, "cpu_seconds": round(cpu_seconds, 2), **result})
            if on_update:
                on_update(learner.steps - before)

        weights = learner.weights()
        request = recipe.as_json()
        earlier_record = start.design if start and start.recipe == request else {}
        state = learner.state()
        return Checkpoint(state, weights, curve, request, validation, record_design(recipe, weights, earlier_record))


def _timed_update(learner: Any) -> dict[str, float]:
    """Make one update, and return the amounts that it adds to the curve's totals."""
    began = time.perf_counter()
    cpu_began = cpu_time()
    tally = asdict(learner.update())
    amounts = {"seconds": time.perf_counter() - began, "cpu_seconds": cpu_time() - cpu_began}
    for name, value in tally.pop("metrics").items():
        amounts[name] = float(value)
        amounts[f"{name}_updates"] = 1
    return amounts | {name: int(count) for name, count in tally.items()}


def _add_to_curve(curve: list[dict[str, Any]], amounts: dict[str, float], steps: int, total_steps: int) -> None:
    """Add an update to the curve's last point, or begin a new point once that one spans its share of the run."""
    last_began = curve[-2]["steps"] if len(curve) > 1 else 0
    if not curve or (curve[-1]["steps"] - last_began) * CURVE_POINTS >= total_steps:
        curve.append({})
    point = curve[-1]
    point["steps"] = steps
    for name, amount in amounts.items():
        point[name] = point.get(name, 0) + amount
