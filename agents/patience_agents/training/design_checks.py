"""Telling whether a user's `Design` still behaves as it did when a run was trained.

A run stores a record of what the design's code gave on some fixed games. Those games are part of the format, so
nothing that decides them may change.
"""

import hashlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import patience_gym
from patience_agents.players.adapter import adapt
from patience_agents.runtime.generators import borrowed_generators, seed_generators
from patience_agents.storage.checkpoint import Checkpoint, Tensors, digest_of
from patience_agents.storage.design import Design, Transitions
from patience_agents.storage.recipe import Recipe
from patience_agents.training.algorithms import algorithm_of, complete_settings
from patience_agents.training.learners.threads import one_torch_thread
from patience_gym.lowlevel import Engine, GameConfig

GAMES = 16
STEPS = 120  # enough for random play to end most games
FIRST_DEAL = 2**40
STEPS_OF_A_TRIAL_RUN = 1_000_000  # of which only the first update is made

# The share of the largest figure by which any may differ. Processors round float32 differently, by about 1e-6.
TOLERANCES = {"reward": 1e-4, "network": 1e-3}


def record_design(recipe: Recipe, weights: Tensors, so_far: Mapping[str, Any]) -> dict[str, Any]:
    """How the recipe's design behaves with these weights. `so_far` is the record of the same run's last checkpoint."""
    assert recipe.design
    probe = _Probe(recipe.design, recipe.config.only(), recipe.settings, weights)
    record = {"settings": dict(recipe.design.settings), "reward": probe.measure("reward")}
    if recipe.algo in ("network", "stable-baselines3"):
        record["network"] = probe.measure("network")
    if recipe.algo == "learner":
        record["player"] = probe.measure("player")
    if recipe.algo in ("learner", "stable-baselines3"):
        record["platform"] = _platform()
        is_known = so_far.get("platform") == record["platform"]
        record["update"] = so_far["update"] if is_known else probe.measure("update")
    return record


def check_design_plays(design: Design, config: GameConfig, run: Checkpoint, called: str) -> None:
    _check(design, config, run, called, ("reward", "network", "player"))


def check_design_trains(recipe: Recipe, run: Checkpoint, called: str) -> None:
    """Before a run goes on with this recipe."""
    if not recipe.design or not run.design:
        return
    for name, value in recipe.design.settings.items():
        if value not in (run.design["settings"].get(name), recipe.steps if name == "steps" else recipe.settings[name]):
            raise ValueError(
                f"{called} has {name}={recipe.settings.get(name, recipe.steps)}, but the design {recipe.name!r} now "
                f"says {value}. Put that back, or give it as a setting of a new run or of one with more steps"
            )
    _check(recipe.design, recipe.config, run, called, ("reward", "network", "player", "update"))


def _check(design: Design, config: GameConfig, run: Checkpoint, called: str, parts: tuple[str, ...]) -> None:
    assert run.recipe
    probe = _Probe(design, config.only(), complete_settings(run.recipe), run.weights)
    is_same_platform = "platform" in run.design and run.design["platform"] == _platform()
    for part in parts:
        # Elsewhere, the least difference in rounding could change a sampled move, and with it the whole update.
        if part not in run.design or (part == "update" and not is_same_platform):
            continue
        found = probe.measure(part)
        if _agree(part, run.design[part], found, is_same_platform):
            continue
        if _agree(part, found, probe.measure(part), is_same_platform=True):  # what never repeats itself proves nothing
            raise ValueError(
                f"the {part} of the design {design.name!r} no longer behaves as it did when {called} was trained. "
                "Put its code back, or train a new run: with start_from, that begins with these weights"
            )


def _agree(part: str, stored: Any, found: Any, is_same_platform: bool) -> bool:
    if part == "player" and not is_same_platform:  # rounding may break its ties the other way
        return len(stored) == len(found) and np.mean(np.equal(stored, found)) >= 0.75
    if part in TOLERANCES and stored and found:
        return np.allclose(found, stored, rtol=0, atol=TOLERANCES[part] * np.abs(stored).max())
    return stored == found


@cache
def _platform() -> str:
    """A digest of all but the user's code that decides an update: our own code, the libraries and the arithmetic."""
    import sb3_contrib
    import stable_baselines3
    import torch

    libraries = (np, torch, stable_baselines3, sb3_contrib)
    digest = hashlib.sha256(repr([library.__version__ for library in libraries]).encode())
    for package in (Path(patience_gym.__file__).parent, Path(__file__).parents[1]):
        for path in sorted(package.rglob("*.py")):
            digest.update(path.read_bytes())
    with one_torch_thread():
        numbers = torch.randn(200, 200, generator=torch.Generator().manual_seed(0))
        digest.update((numbers @ numbers).tanh().log_softmax(1).numpy().tobytes())
    digest.update(np.exp(numbers.numpy() @ numbers.numpy() / 100).tobytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class _Probe:
    """Each part of a design, tried on the same random games."""

    design: Design
    config: GameConfig
    settings: Mapping[str, Any]
    weights: Tensors

    def measure(self, part: str) -> Any:
        ways: dict[str, Callable[[], Any]] = {
            "reward": self._rewards,
            "network": self._outputs,
            "player": self._moves,
            "update": self._first_update,
        }
        with borrowed_generators():
            seed_generators(0)
            return ways[part]()

    def _rewards(self) -> list[float] | None:
        reward = self.design.reward
        if reward is None:
            return None
        kind = self.design.observation
        figures = []
        steps = []
        for engine, actions in self._random_play():
            before = engine.observe(kind=kind)
            step = engine.step(actions)
            after = engine.observe(kind=kind)
            played = Transitions(before, actions, after, step.rewards, step.scores, step.terminated, step.won)
            figures.append(_weighted_sum(reward(played)))
            steps.append(played)

        # Random play hardly ever wins, so the games' last steps are offered again with ever better scores.
        joined = Transitions(*map(np.concatenate, zip(*steps, strict=True)))
        last_rows = np.argsort(joined.terminated, kind="stable")[-GAMES:]
        endings = Transitions(*(column[last_rows] for column in joined))
        shares = np.linspace(0, 1, GAMES)
        scores = (shares * engine.perfect_scores()).astype(np.int64)
        better = endings._replace(scores=scores, terminated=np.ones(GAMES, np.bool_), won=shares == 1)
        return [*figures, _weighted_sum(reward(better))]

    def _outputs(self) -> list[float]:
        agent = self._agent()
        figures = []
        for turn, (engine, actions) in enumerate(self._random_play()):
            if turn % 10 == 0:
                compact = engine.observe(kind="compact")
                logits = np.where(engine.masks, agent.logits(compact, engine.masks), 0)
                figures.append(_weighted_sum(logits / engine.masks.sum(axis=1, keepdims=True)))
                figures.append(_weighted_sum(agent.values(compact, action_masks=engine.masks)))
            engine.step(actions)
        return figures

    def _moves(self) -> list[int]:
        """What the agent would play wherever it has a choice. Random moves are played, so no difference grows."""
        adapter = adapt(self._agent(), self.config, GAMES)
        moves = []
        for engine, actions in itertools.islice(self._random_play(), STEPS // 8):
            starting = np.flatnonzero(engine.records["steps"] == 0)
            adapter.start(starting, starting.astype(np.uint64))
            chosen = np.asarray(adapter.choose(engine.observe(kind=adapter.observation), engine.masks.copy()))
            moves += chosen.ravel()[engine.masks.sum(axis=1) > 1].tolist()
            adapter.note(actions, engine.step(actions).rewards)
        return moves

    def _first_update(self) -> str:
        algo = str(self.design.kind)
        recipe = Recipe(self.config, algo, STEPS_OF_A_TRIAL_RUN, 0, dict(self.settings), design=self.design)
        with one_torch_thread():
            learner = algorithm_of(algo, self.design).new_learner(recipe, "cpu")
            learner.update()
        return digest_of(learner.weights())

    def _agent(self) -> Any:
        algorithm = algorithm_of(str(self.design.kind), self.design)
        return algorithm.player(self.config.game, self.config.rule_options, self.weights, self.settings)

    def _random_play(self) -> Iterator[tuple[Engine, np.ndarray]]:
        """The engine before each step, and the moves that the caller is to play."""
        engine = self.config.with_options(avoid_loops=False).new_engine(GAMES)
        random = np.random.RandomState(0)  # whose numbers, unlike a Generator's, are the same in every NumPy
        ended = np.arange(GAMES)
        for turn in range(STEPS):
            engine.deal(ended, (FIRST_DEAL + turn * GAMES + ended).astype(np.uint64))
            preferences = 1 + random.random_sample(engine.masks.shape)
            if "resign" in engine.moves:
                preferences[:, engine.moves.index("resign")] = 0.5
            yield engine, (preferences * engine.masks).argmax(axis=1)
            ended = np.flatnonzero(engine.ended)


def _weighted_sum(values: Any) -> float:
    """The weights differ, so that values cannot change places unnoticed."""
    numbers = np.nan_to_num(np.asarray(values, np.float64).ravel(), posinf=0, neginf=0)
    return float(numbers @ (1 + np.random.RandomState(1).random_sample(len(numbers))))
