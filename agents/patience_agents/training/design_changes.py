"""Telling whether a user's `Design` still behaves as it did when a run was trained.

A run stores a record of what each part of the design gave on some fixed random games. Those games are part of the
format, so nothing that decides them may change.
"""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import patience_gym
from patience_agents.players.adapter import adapt
from patience_agents.runtime.generators import borrowed_generators, seed_generators
from patience_agents.storage.checkpoint import Checkpoint, Tensors, digest_of
from patience_agents.storage.files import versions
from patience_agents.training.algorithms import stored_settings
from patience_agents.training.design import VALUE_NETWORK, Transitions
from patience_agents.training.learners.threads import one_torch_thread
from patience_agents.training.recipe import Recipe
from patience_gym.lowlevel import Engine

GAMES = 16
STEPS = 120  # enough for random play to end most games
FIRST_DEAL = 2**40
STEPS_OF_A_TRIAL_RUN = 1_000_000  # Only its first update is made.

# The parts that each kind of design has, beside its reward.
PARTS = {
    "network": ["network"],
    VALUE_NETWORK: ["network"],
    "stable-baselines3": ["network", "update"],
    "learner": ["player", "update"],
}
# How far a figure may move, as a share of the largest. Processors round float32 differently, by about 1e-6.
TOLERANCES = {"reward": 1e-4, "network": 1e-3}


def record_design(recipe: Recipe, weights: Tensors, earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Return a record of how the recipe's design, if it has one, behaves with these weights.

    `earlier` is the record in the same run's previous checkpoint. It saves making the trial update again.
    """
    if not recipe.design:
        return {}
    record: dict[str, Any] = {"settings": dict(recipe.design.settings)}
    for part in ["reward", *PARTS.get(recipe.algo, [])]:
        if part == "update":
            record["platform"] = _platform()
        is_known = part == "update" and earlier.get("platform") == _platform()
        record[part] = earlier[part] if is_known else _measure(part, recipe, weights)
    return record


def check_design_plays(recipe: Recipe, run: Checkpoint, label: str, also: tuple[str, ...] = ()) -> None:
    """Refuse the recipe's design if it plays otherwise than the run recorded, or differs in the parts named `also`."""
    assert run.recipe
    recipe = replace(recipe, settings=stored_settings(run.recipe))
    is_same_platform = "platform" in run.design and run.design["platform"] == _platform()
    for part in ("reward", "network", "player", *also):
        # On another platform, the least difference in rounding could change a sampled move, and so the whole update.
        if part not in run.design or (part == "update" and not is_same_platform):
            continue
        found = _measure(part, recipe, run.weights)
        if _agree(part, run.design[part], found, is_same_platform):
            continue
        is_repeatable = _agree(part, found, _measure(part, recipe, run.weights), is_same_platform=True)
        if is_repeatable:  # A part that gives other values each time cannot be compared.
            raise ValueError(
                f"the {part} of the design {recipe.name!r} no longer behaves as it did when {label} was trained. "
                "Put its code back, or train a new run: with start_from, that begins with these weights"
            )


def check_design_trains(recipe: Recipe, run: Checkpoint, label: str) -> None:
    """Before a run goes on, refuse a design whose settings, play or updates have changed."""
    if not recipe.design or not run.design:
        return
    in_use = recipe.settings | {"steps": recipe.steps}
    for name, value in recipe.design.settings.items():
        if value not in (run.design["settings"].get(name), in_use[name]):
            raise ValueError(
                f"{label} has {name}={in_use[name]}, but the design {recipe.name!r} now "
                f"says {value}. Put that back, or give it as a setting of a new run or of one with more steps"
            )
    check_design_plays(recipe, run, label, also=("update",))


def _agree(part: str, stored: Any, found: Any, is_same_platform: bool) -> bool:
    if part == "player" and not is_same_platform:  # Rounding may break its ties the other way.
        return len(stored) == len(found) and np.mean(np.equal(stored, found)) >= 0.75
    if part in TOLERANCES and stored and found:
        return np.allclose(found, stored, rtol=0, atol=TOLERANCES[part] * np.abs(stored).max())
    return stored == found


@cache
def _platform() -> str:
    """Return a digest of all that decides an update but the user's code: ours, the libraries and the arithmetic."""
    import torch

    digest = hashlib.sha256(repr(versions()).encode())
    for package in (Path(patience_gym.__file__).parent, Path(__file__).parents[1]):
        for path in sorted(package.rglob("*.py")):
            digest.update(path.read_bytes())
    with one_torch_thread():
        numbers = torch.randn(200, 200, generator=torch.Generator().manual_seed(0))
        digest.update((numbers @ numbers).tanh().log_softmax(1).numpy().tobytes())
    digest.update(np.exp(numbers.numpy() @ numbers.numpy() / 100).tobytes())
    return digest.hexdigest()[:16]


def _measure(part: str, recipe: Recipe, weights: Tensors) -> Any:
    """Try one part of a design on the fixed games, and return what it gave in a form that JSON can hold."""
    trial = Recipe(recipe.config.only(), recipe.algo, recipe.steps, 0, dict(recipe.settings), recipe.design)
    with borrowed_generators():
        seed_generators(0)
        if part == "reward":
            return _rewards(trial)
        if part == "network":
            return _outputs(trial, trial.new_player(weights))
        if part == "player":
            return _moves(trial, trial.new_player(weights))
        with one_torch_thread():
            learner = trial.algorithm.new_learner(replace(trial, steps=STEPS_OF_A_TRIAL_RUN), "cpu")
            learner.update()
        return digest_of(learner.weights())


def _rewards(trial: Recipe) -> list[float] | None:
    design = trial.design
    if not (design and design.reward):
        return None
    figures = []
    steps = []
    for engine, actions in _random_play(trial):
        before = engine.observe(kind=design.observation)
        step = engine.step(actions)
        after = engine.observe(kind=design.observation)
        played = Transitions(before, actions, after, step.rewards, step.scores, step.terminated, step.won)
        figures.append(_weighted_sum(design.reward(played)))
        steps.append(played)

    # Random play hardly ever wins, so the games' last steps are offered again with ever better scores.
    joined = Transitions(*map(np.concatenate, zip(*steps, strict=True)))
    last_rows = np.argsort(joined.terminated, kind="stable")[-GAMES:]
    endings = Transitions(*(column[last_rows] for column in joined))
    shares = np.linspace(0, 1, GAMES)
    scores = (shares * engine.perfect_scores()).astype(np.int64)
    better = endings._replace(scores=scores, terminated=np.ones(GAMES, np.bool_), won=shares == 1)
    return [*figures, _weighted_sum(design.reward(better))]


def _outputs(trial: Recipe, agent: Any) -> list[float]:
    """Sum up the network's logits and its values at every tenth step."""
    figures = []
    for turn, (engine, actions) in enumerate(_random_play(trial)):
        if turn % 10 == 0 and trial.is_planner:
            figures.append(_weighted_sum(agent.value.predictor(engine.observe(kind="compact"), np.arange(GAMES) % 2)))
        elif turn % 10 == 0:
            compact = engine.observe(kind="compact")
            logits = np.where(engine.masks, agent.logits(compact, engine.masks), 0)
            figures.append(_weighted_sum(logits / engine.masks.sum(axis=1, keepdims=True)))
            figures.append(_weighted_sum(agent.values(compact, action_masks=engine.masks)))
        engine.step(actions)
    return figures


def _moves(trial: Recipe, agent: Any) -> list[int]:
    """List what the agent would play wherever it has a choice. The random move is played, so no difference grows."""
    adapter = adapt(agent, trial.config, GAMES)
    moves = []
    for engine, actions in itertools.islice(_random_play(trial), STEPS // 8):
        starting = np.flatnonzero(engine.records["steps"] == 0)
        adapter.start(starting, starting.astype(np.uint64))
        chosen = np.asarray(adapter.choose(engine.observe(kind=adapter.observation), engine.masks.copy()))
        moves += chosen.ravel()[engine.masks.sum(axis=1) > 1].tolist()
        adapter.note(actions, engine.step(actions).rewards)
    return moves


def _random_play(trial: Recipe) -> Iterator[tuple[Engine, np.ndarray]]:
    """Yield the engine before each step of the fixed games, with the moves that the caller is to play."""
    engine = trial.config.with_options(avoid_loops=False).new_engine(GAMES)
    random = np.random.RandomState(0)  # Its numbers, unlike a Generator's, are the same in every release of NumPy.
    ended = np.arange(GAMES)
    for turn in range(STEPS):
        engine.deal(ended, (FIRST_DEAL + turn * GAMES + ended).astype(np.uint64))
        preferences = 1 + random.random_sample(engine.masks.shape)
        if "resign" in engine.moves:
            preferences[:, engine.moves.index("resign")] = 0.5
        yield engine, (preferences * engine.masks).argmax(axis=1)
        ended = np.flatnonzero(engine.ended)


def _weighted_sum(values: Any) -> float:
    """Sum with unequal weights, so that two values cannot change places unnoticed."""
    numbers = np.nan_to_num(np.asarray(values, np.float64).ravel(), posinf=0, neginf=0)
    return float(numbers @ (1 + np.random.RandomState(1).random_sample(len(numbers))))
