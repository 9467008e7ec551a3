"""Our speed beside the peers', in one run. Each figure is the median of the rounds, with their range."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import workloads
from figures import parser_for, report, run_sections
from timing import Measured, Workload, rates, use_one_core

from patience_gym import register
from patience_gym.games import MAIN, SHIPPED
from patience_gym.rules.inheritance import claimed

GAMES = [game.id for game in MAIN]
ACES = "AcesUp-v0"
STOCK = "UpAndUpStock-v0"
KLONDIKE = "Klondike-v0"
FIRST_STEP = "import gymnasium as gym; e = gym.make('patience_gym:{}'); e.step(e.reset()[1]['action_mask'].argmax())"
FIRST_HINT = "import io, sys, patience_agents; sys.stdin = io.StringIO('hint'); patience_agents.play('{}', deal=0)"
VARIANT = """
import time, gymnasium as gym, patience_gym
from patience_agents import Budget, evaluate, solve

@patience_gym.register
class Variant(patience_gym.GAMES["{game}"].definition):
    id = "Variant-v0"

    def ends_early(self, table):
        return table.discarded == {edit} or super().ends_early(table)

began, env = time.perf_counter(), gym.make(Variant.id)
env.step(env.reset()[1]["action_mask"].argmax())
stepped = time.perf_counter()
evaluate("greedy", Variant.id, 1), evaluate("rollout", Variant.id, 1), solve(Variant.id, deal=0, budget=Budget(1000))
print(stepped - began, time.perf_counter() - stepped)
"""
PEERS = {
    "Pgx Kuhn poker": partial(workloads.pgx, "kuhn_poker"),
    "Pgx 2048": partial(workloads.pgx, "2048"),
    "vectorised CartPole, `step` alone": partial(workloads.batch, "CartPole-v1", step_alone=True),
    "one CartPole": partial(workloads.single, "CartPole-v1"),
    "OpenSpiel solitaire": workloads.open_spiel_solitaire,
}
KINDS = {"compact": "a compact batch", "default": "a default batch", "single": "one game"}
KUHN, GAME_2048, CARTPOLES, CARTPOLE, SOLITAIRE = PEERS


def threads(rounds: int, seconds: float) -> None:
    """On two cores, and so by the wall clock."""
    rows = []
    clock = time.perf_counter
    for game, observation in ((ACES, "compact"), (ACES, "default"), (STOCK, "compact")):
        make = partial(workloads.batch, game, 262_144, True, clock, observation=observation)
        one, two = rates({str(count): make(num_threads=count) for count in (1, 2)}, rounds, seconds, clock).values()
        rows.append((f"{game}, {observation}", (two / one).show(suffix="×")))
    report("threads", ["`step` on 262,144 games", "two threads against one"], rows)


def peers(rounds: int, seconds: float) -> None:
    use_one_core()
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
    loads[f"{KLONDIKE} compact"] = workloads.batch(KLONDIKE, observation="compact")
    loads[f"{KLONDIKE} default"] = workloads.batch(KLONDIKE)
    loads[f"{KLONDIKE} single"] = workloads.single(KLONDIKE)
    found = rates(loads, rounds, seconds)

    def row(game: str, kind: str, *others: str) -> list[str]:
        ours = found[f"{game} {kind}"]
        ratios = [(ours / found[other]).show(suffix="×") if other in found else "missing" for other in others]
        return [ours.show(1e6), *ratios]

    report(
        "batch",
        ["M steps/s, 4,096 games", "default observation", f"against {GAME_2048}", "compact", f"against {KUHN}"],
        [(game, *row(game, "default", GAME_2048), *row(game, "compact", KUHN)) for game in GAMES],
    )
    report(
        "limits",
        ["4,096 games", "compact `step` alone, against CartPole's", "default, against only writing its bytes"],
        [(game, row(game, "step", CARTPOLES)[1], row(game, "default", f"{game} writing")[1]) for game in GAMES],
    )
    report(
        "single",
        ["one game through `gym.make`", "M steps/s", f"against {CARTPOLE}", f"against {SOLITAIRE}"],
        [(game, *row(game, "single", CARTPOLE, SOLITAIRE)) for game in GAMES],
    )
    report(
        "klondike",
        [KLONDIKE, "M steps/s", f"against {SOLITAIRE}"],
        [(name, *row(KLONDIKE, kind, SOLITAIRE)) for kind, name in KINDS.items()],
    )
    report(
        "peers",
        ["peer", "M steps/s"],
        [(name, found[name].show(1e6) if name in found else "missing") for name in PEERS],
    )


def games(rounds: int, seconds: float) -> None:
    """Each as it ships, and as the plain class that a user would have written."""
    use_one_core()
    loads = {}
    for game in SHIPPED:
        plain = register(type(f"Plain{game.__name__}", (game,), {"id": f"Plain{game.id}", "tuned": None}))
        loads[game.id] = workloads.batch(game.id, observation="compact")
        loads[f"{game.id} free"] = workloads.batch(game.id, observation="compact", avoid_loops=False)
        if claimed(game, "tuned"):
            loads[plain.id] = workloads.batch(plain.id, observation="compact")
    found = rates(loads, rounds, seconds)
    rows = [
        (
            name,
            found[name].show(1e6),
            (found[name] / found[STOCK]).show(suffix="×"),
            found.get(f"Plain{name}", found[name]).show(1e6),
            found[f"{name} free"].show(1e6),
        )
        for name in (game.id for game in SHIPPED)
    ]
    kinds = ["as shipped", f"against {STOCK}", "the class alone", "with every legal move"]
    report("games", ["M steps/s, 4,096 games, compact", *kinds], rows)


def vec_env(rounds: int, seconds: float) -> None:
    use_one_core()
    rows = []
    for game in GAMES:
        loads = {str(native): workloads.stable_baselines(game, native) for native in (True, False)}
        native, dummy = rates(loads, rounds, seconds).values()
        rows.append((game, native.show(1e6), (native / dummy).show(suffix="×")))
    report("vec-env", ["native `VecEnv`, 1,024 games", "M steps/s", "against `DummyVecEnv`"], rows)


def scaling(rounds: int, seconds: float) -> None:
    use_one_core()
    rows = []
    for observation in ("compact", "default"):
        loads = {}
        peaks = {}
        for size in (4096, 40_960, 409_600):
            tracemalloc.start()
            loads[f"{size:,}"] = workloads.batch(ACES, size, observation=observation)
            peaks[f"{size:,}"] = tracemalloc.get_traced_memory()[1] // size
            tracemalloc.stop()
        found = rates(loads, rounds, seconds)
        usual = found.pop("4,096")
        rows += [
            (f"{size}, {observation}", (rate / usual).show(suffix="×"), peaks[size]) for size, rate in found.items()
        ]
    report("scaling", ["Aces Up games", "rate against 4,096", "peak bytes for each game"], rows)


def startup(rounds: int, seconds: float) -> None:
    use_one_core()

    def run(code: str, cache: str) -> tuple[float, str]:
        (script := Path(cache, "script.py")).write_text(code)
        began = time.perf_counter()
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        done = subprocess.run([sys.executable, script], env=environment, check=True, capture_output=True, text=True)
        return time.perf_counter() - began, done.stdout

    rows = []
    for game in GAMES:
        with tempfile.TemporaryDirectory() as cache:
            hint = run(FIRST_HINT.format(game), cache)[0]
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (run(FIRST_STEP.format(game), cache)[0] for _ in range(rounds + 1))
            edited = [run(VARIANT.format(game=game, edit=edit), cache)[1] for edit in (98, 99)][1].split()
        rows.append((game, f"{first:.1f}", Measured(later).show(), *(f"{float(one):.1f}" for one in (hint, *edited))))
    headings = "first step", "once compiled", "first hint", "first step after an edit", "then three agents"
    report("startup", ["seconds", *headings], rows)


def training(rounds: int, seconds: float) -> None:
    """Training is bound by describing moves and by the network, so it is shown apart from the engine."""
    import torch

    from patience_agents.training.algorithms import ALGORITHMS
    from patience_agents.training.recipe import make_recipe

    def measure(game: str, algo: str, **settings: str) -> str:
        learner = ALGORITHMS[algo].new_learner(make_recipe(game, algo, settings=settings), "cpu")
        in_env = [0.0]
        step = learner.env.step_wait

        def timed_step() -> object:
            began = time.process_time()
            result = step()
            in_env[0] += time.process_time() - began
            return result

        (work := workloads.updates(learner))()
        learner.env.step_wait = timed_step
        began = time.process_time()
        speed = rates({"": work}, rounds, seconds)[""]
        return f"{speed.show(1e3)}; {in_env[0] / (time.process_time() - began):.0%}"

    use_one_core()
    torch.set_num_threads(1)
    report(
        "training",
        ["k steps/s; share spent in the environment", "`ppo`, tuned", "`ppo`, generic", "`ppo-mlp`"],
        [
            (game, *(measure(game, "ppo", features=kind) for kind in ("tuned", "generic")), measure(game, "ppo-mlp"))
            for game in GAMES
        ],
    )


def training_threads(rounds: int, seconds: float) -> None:
    """By the wall clock, as `threads` is. Each run has learned for a while first, since that changes its pace."""
    from patience_agents.training.algorithms import ALGORITHMS
    from patience_agents.training.learners import threads as run_threads
    from patience_agents.training.recipe import make_recipe

    def with_threads(count: int, work: Workload) -> tuple[int, float | None]:
        with run_threads.training_threads(count):
            return work()

    rows = []
    with run_threads.one_torch_thread():
        for game in [*GAMES, KLONDIKE]:
            work = workloads.updates(ALGORITHMS["ppo"].new_learner(make_recipe(game), "cpu"))
            for _ in range(10):
                work()
            loads = {str(count): partial(with_threads, count, work) for count in (1, 2)}
            one, two = rates(loads, rounds, 3 * seconds, time.perf_counter).values()
            rows.append((game, one.show(1e3), two.show(1e3), (two / one).show(suffix="×")))
    report("training-threads", ["`ppo`, k steps/s", "one thread", "two", "two against one"], rows)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each workload in each round")
    run_sections(parser, threads, training_threads, peers, games, vec_env, scaling, startup, training)
