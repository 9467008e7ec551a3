"""Our speed beside the peers', in one run. Each figure is the median of the rounds, with their range."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial

import workloads
from timing import Measured, hardware, print_table, rates, use_one_core

from patience_agents import evaluate
from patience_gym.games import MAIN

GAMES = [game.id for game in MAIN]
ACES = "AcesUp-v0"
FIRST_STEP = "import gymnasium as gym; e = gym.make('patience_gym:{}'); e.step(e.reset()[1]['action_mask'].argmax())"
PEERS = {
    "Pgx Kuhn poker": partial(workloads.pgx, "kuhn_poker"),
    "Pgx 2048": partial(workloads.pgx, "2048"),
    "vectorised CartPole, `step` alone": partial(workloads.batch, "CartPole-v1", step_alone=True),
    "one CartPole": partial(workloads.single, "CartPole-v1"),
    "OpenSpiel solitaire": workloads.open_spiel_solitaire,
}
KUHN, GAME_2048, CARTPOLES, CARTPOLE, SOLITAIRE = PEERS


def threads(rounds: int, seconds: float) -> None:
    """The only figures on two cores, and so by the wall clock."""
    rows, clock = [], time.perf_counter
    for game, observation in ((ACES, "compact"), (ACES, "default"), ("UpAndUpStock-v0", "compact")):
        make = partial(workloads.batch, game, 262_144, True, clock, observation=observation)
        one, two = rates({str(count): make(num_threads=count) for count in (1, 2)}, rounds, seconds, clock).values()
        rows.append((f"{game}, {observation}", one.show(1e6), two.show(1e6), (two / one).show(suffix="×")))
    print_table(["`step` on 262,144 games", "one thread, M steps/s", "two threads", "gain"], rows)


def peers(rounds: int, seconds: float) -> None:
    loads = {}
    for name, make in PEERS.items():
        try:
            loads[name] = make()
        except ImportError as error:
            print(f"{name} is missing ({error}); install the 'peers' extra", file=sys.stderr)
    for game in GAMES:
        loads[f"{game} compact"] = workloads.batch(game, observation="compact")
        loads[f"{game} step"] = workloads.batch(game, observation="compact", step_alone=True)
        loads[f"{game} default"] = workloads.batch(game)
        loads[f"{game} writing"] = workloads.writing(game)
        loads[f"{game} single"] = workloads.single(game)
    found = rates(loads, rounds, seconds)

    def row(label: str, ours: str, *others: str) -> list[str]:
        ratios = [(found[ours] / found[other]).show(suffix="×") if other in found else "missing" for other in others]
        return [label, found[ours].show(1e6), *ratios]

    print_table(["peer", "M steps/s"], [row(name, name) if name in found else [name, "missing"] for name in PEERS])
    for title, kind, others in (
        ("4,096 games, compact", "compact", [KUHN]),
        ("4,096 games, compact, `step` alone", "step", [CARTPOLES]),
        ("one game through `gym.make`", "single", [CARTPOLE, SOLITAIRE]),
    ):
        print_table(
            [title, "M steps/s", *(f"against {other}" for other in others)],
            [row(game, f"{game} {kind}", *others) for game in GAMES],
        )
    print_table(
        ["4,096 games, default observation", "M steps/s", f"against {GAME_2048}", "against only writing the bytes"],
        [row(game, f"{game} default", GAME_2048, f"{game} writing") for game in GAMES],
    )


def vec_env(rounds: int, seconds: float) -> None:
    rows = []
    for game in GAMES:
        loads = {str(native): workloads.stable_baselines(game, native) for native in (True, False)}
        native, dummy = rates(loads, rounds, seconds).values()
        rows.append((game, native.show(1e6), (native / dummy).show(suffix="×")))
    print_table(["native `VecEnv`, 1,024 games", "M steps/s", "against `DummyVecEnv`"], rows)


def evaluation(rounds: int, seconds: float) -> None:
    def greedy() -> tuple[int, None]:
        return int(evaluate("greedy", ACES, 1_000_000).games["steps"].sum()), None

    evaluate("greedy", ACES, 1)
    bare, evaluating = workloads.batch(ACES, observation="compact"), Measured([])
    stepping = Measured([])
    for _ in range(min(rounds, 3)):
        began = time.process_time()
        evaluating.rounds.append(greedy()[0] / (time.process_time() - began))
        stepping.rounds.append(rates({"": bare}, 1, seconds)[""].median)
    tracemalloc.start()
    evaluate("greedy", ACES, 1_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print_table(
        ["evaluating", "M steps/s", "time against bare compact stepping", "peak memory"],
        [
            (
                "greedy, a million Aces Up deals",
                evaluating.show(1e6),
                (stepping / evaluating).show(suffix="×"),
                f"{peak / 1e6:.0f} MB",
            )
        ],
    )


def scaling(rounds: int, seconds: float) -> None:
    rows = []
    for observation in ("compact", "default"):
        for size in (4096, 40_960, 409_600):
            tracemalloc.start()
            work = workloads.batch(ACES, size, observation=observation)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            rows.append(
                (f"{size:,}, {observation}", rates({"": work}, rounds, seconds)[""].show(1e6), f"{peak / size:,.0f}")
            )
    print_table(["Aces Up games", "M steps/s", "peak bytes for each game"], rows)


def startup(rounds: int, seconds: float) -> None:
    def timed(code: str, **environment: str) -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True, capture_output=True)
        return time.perf_counter() - began

    rows = []
    for game in GAMES:
        first_step = FIRST_STEP.format(game)
        with tempfile.TemporaryDirectory() as cache:
            compiling = timed(first_step, NUMBA_CACHE_DIR=cache)
            pairs = [
                (timed(first_step, NUMBA_CACHE_DIR=cache), timed("import gymnasium, numba")) for _ in range(rounds)
            ]
        ours, bare = (Measured(list(times)) for times in zip(*pairs, strict=True))
        rows.append((game, f"{compiling:.1f}", ours.show(), (ours / bare).show(suffix="×")))
    print_table(
        ["import and first step", "first time, s", "once compiled, s", "against importing Gymnasium and Numba"], rows
    )


def training(rounds: int, seconds: float) -> None:
    """Training is bound by torch and by describing moves, so it is shown apart from the engine."""
    import torch

    from patience_agents.algorithms.records import ALGORITHMS
    from patience_agents.training.recipe import make_recipe

    def measure(game: str, algo: str) -> str:
        learner, in_env = ALGORITHMS[algo].new_learner(make_recipe(game, algo), "cpu"), [0.0]
        step = learner.env.step_wait

        def timed_step() -> object:
            began, result = time.process_time(), step()
            in_env[0] += time.process_time() - began
            return result

        def work() -> tuple[int, None]:
            before = learner.steps
            learner.update()
            return learner.steps - before, None

        work()
        learner.env.step_wait, began = timed_step, time.process_time()
        speed = rates({"": work}, rounds, seconds)[""]
        return f"{speed.show(1e3)}; {in_env[0] / (time.process_time() - began):.0%}"

    torch.set_num_threads(1)
    print_table(
        ["training: k steps/s; share spent in the environment", "`ppo`", "`ppo-mlp`"],
        [(game, measure(game, "ppo"), measure(game, "ppo-mlp")) for game in GAMES],
    )


if __name__ == "__main__":
    sections = {
        section.__name__: section for section in (threads, peers, vec_env, evaluation, scaling, startup, training)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each workload in each round")
    arguments = parser.parse_args()
    print(hardware(), end="\n\n")
    for name, section in sections.items():
        if name in arguments.only:
            if section is not threads:
                use_one_core()
            section(arguments.rounds, arguments.seconds)
