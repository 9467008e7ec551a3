"""Today's speed beside that of an earlier commit, and each relative's beside Up and Up with a stock."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workloads
from timing import Measured, hardware, print_table, rates, use_one_core

MAIN = {"AcesUp-v0": 100, "UpAndUp-v0": 10, "UpAndUpWinnable-v0": 100, "UpAndUpStock-v0": 100}  # deals to solve
CHECKOUT = Path(__file__).resolve().parents[1]


def measure() -> dict[str, float]:
    """In a process that has one release on its path. Every figure is a rate, so that more is better."""
    from patience_agents import Budget, solve_many

    figures = {}
    for game, deals in MAIN.items():
        began = time.process_time()
        single = workloads.single(game)
        single()
        figures[f"{game} start"] = 1 / (time.process_time() - began)
        loads = {"batch": workloads.batch(game, observation="compact"), "single game": single}
        figures |= {f"{game} {name}": max(rate.rounds) for name, rate in rates(loads, 3, 0.1).items()}
        for count in (1, deals):
            began = time.process_time()
            list(solve_many(game, deals=range(count), budget=Budget(nodes=200_000), workers=1))
        figures[f"{game} solver"] = deals / (time.process_time() - began)
    return figures


def run(tree: Path, cache: Path) -> dict[str, float]:
    variables = {"PYTHONPATH": f"{tree / 'envs'}{os.pathsep}{tree / 'agents'}", "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, __file__, "--measure"]
    return json.loads(subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.PIPE).stdout)


def beside(commit: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(["git", "-C", CHECKOUT, "archive", commit], check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        trees = {Path(scratch, "ours"): CHECKOUT, Path(scratch, "theirs"): Path(scratch)}
        pairs = [[run(tree, cache) for cache, tree in trees.items()] for _ in range(rounds)]

    def ratio(figure: str, runs: slice = slice(None)) -> str:
        return Measured([ours[figure] / theirs[figure] for ours, theirs in pairs[runs]]).show(suffix="×")

    kinds = "batch", "single game", "solver"
    rows = [
        (game, *(ratio(f"{game} {kind}") for kind in kinds), ratio(f"{game} start", slice(1)).split()[0])
        for game in MAIN
    ]
    print_table([f"speed against {commit}", *kinds, "cold compile"], rows)


def relatives(rounds: int) -> None:
    from patience_gym import GAMES

    found = rates({game: workloads.batch(game, observation="compact") for game in list(GAMES)[3:]}, 2 * rounds, 0.1)
    stock = found.pop("UpAndUpStock-v0")
    rows = [(game, rate.show(1e6), (rate / stock).show(suffix="×")) for game, rate in found.items()]
    print_table(["4,096 games, compact", "M steps/s", "against UpAndUpStock-v0"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="e2f1ea2")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    use_one_core()
    if arguments.measure:
        print(json.dumps(measure()))
    else:
        print(hardware(), end="\n\n")
        beside(arguments.commit, arguments.rounds)
        relatives(arguments.rounds)
