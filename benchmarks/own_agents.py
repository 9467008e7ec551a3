"""What evaluating a user's agent, validating a run and the statistics across seeds cost. One core."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import workloads
from figures import parser_for, report
from timing import rates, use_one_core

from patience_agents import Evaluation, compare, evaluate, load_agent, train
from patience_agents.training import segments

GAME = "AcesUp-v0"
DEALS = 100_000


class Linear:
    """About the least that a policy can cost, so that the rest shows."""

    weights = np.random.default_rng(0).normal(size=(gym.make(f"patience_gym:{GAME}").observation_space.shape[0], 18))

    def predict(self, observations: np.ndarray, action_masks: np.ndarray) -> tuple[np.ndarray, None]:
        return np.where(action_masks, observations @ self.weights.astype(np.float32), -np.inf).argmax(axis=1), None


def evaluating() -> str:
    envs = gym.make_vec(GAME, 4096, autoreset_mode="SameStep")
    last = list(envs.reset(seed=0))

    def own_loop() -> tuple[int, None]:
        observations, *_, infos = envs.step(Linear().predict(last[0], last[1]["action_mask"] != 0)[0])
        last[:] = observations, infos
        return 4096, None

    def ours() -> tuple[int, None]:
        return int(evaluate(Linear(), GAME, 40_000).games["steps"].sum()), None

    found = rates({"ours": ours, "own": own_loop}, 5, 0.4)
    return (found["ours"] / found["own"]).show(suffix="×")


def greedy() -> str:
    def ours() -> tuple[int, None]:
        return int(evaluate("greedy", GAME, DEALS).games["steps"].sum()), None

    found = rates({"ours": ours, "bare": workloads.batch(GAME, observation="compact")}, 5, 0.4)
    return (found["ours"] / found["bare"]).show(suffix="×")


def validating(game: str, algo: str) -> str:
    """A tenth of a default run, with its one validation."""
    validate = segments.validate
    spent = []

    def timed(*arguments: object) -> object:
        validate(*arguments[:2], 1)  # loads the machine code
        began = time.thread_time()
        result = validate(*arguments)
        spent.append(time.thread_time() - began)
        return result

    segments.validate = timed
    with tempfile.TemporaryDirectory() as folder:
        train(game, Path(folder, "compiling"), algo=algo, steps=100, validation_deals=0, progress=False)
        run = train(game, Path(folder, "run"), algo=algo, callback=lambda point: True, progress=False)
        training = load_agent(run, game).validation[0]["cpu_seconds"]
    segments.validate = validate
    return f"{spent[0] / training:.1%}"


def statistics() -> str:
    rng = np.random.default_rng(0)
    runs = []
    greedy = evaluate("greedy", GAME, DEALS)
    for seed in range(10):
        runs.append(Evaluation.of(greedy.config, "", None, greedy.games.copy(), seed=seed))
        runs[-1].games["won"] = rng.random(DEALS) < 0.03
    tracemalloc.start()
    began = time.process_time()
    compare({"mine": runs, "greedy": greedy}).across_seeds()
    return f"{time.process_time() - began:.1f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    use_one_core()
    rows = [
        ("a batched `predict` in `evaluate`, against a loop over the native batch", evaluating()),
        ("`greedy` in `evaluate`, against random steps of a compact batch", greedy()),
    ]
    for game, algo in ((GAME, "ppo"), ("UpAndUpStock-v0", "ppo"), (GAME, "ppo-mlp"), (GAME, "planner")):
        rows.append((f"validation's addition to `{algo}` on {game}", validating(game, algo)))
    report("own-agents", ["what", "rate or cost"], [*rows, ("statistics for 10 seeds of 100,000 deals", statistics())])
