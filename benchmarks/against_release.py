"""Today's speed beside that of an earlier commit, and each relative's beside Up and Up with a stock."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import workloads
from figures import parser_for, report
from rate_server import KINDS, MAIN
from timing import rates, use_one_core

CHECKOUT = Path(__file__).resolve().parents[1]


def server(tree: Path, cache: Path) -> subprocess.Popen:
    variables = {"PYTHONPATH": f"{tree / 'envs'}{os.pathsep}{tree / 'agents'}", "NUMBA_CACHE_DIR": str(cache)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, CHECKOUT / "benchmarks/rate_server.py"], env=os.environ | variables, **pipes
    )


def ask(process: subprocess.Popen, game: str, kind: str) -> float:
    print(game, kind, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def beside(commit: str, rounds: int) -> None:
    """The two take turns many times a second, since the machine's pace may change from one second to the next."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(["git", "-C", CHECKOUT, "archive", commit], check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        with server(CHECKOUT, Path(scratch, "ours")) as ours, server(Path(scratch), Path(scratch, "theirs")) as theirs:

            def ratio(game: str, kind: str, turns: int) -> str:
                return f"{median(ask(ours, game, kind) / ask(theirs, game, kind) for _ in range(turns)):.2f}×"

            rows = [
                (
                    game,
                    ratio(game, "cold compile", 1),
                    *(ratio(game, kind, rounds * (1 if "training" in kind else 4)) for kind in KINDS),
                )
                for game in MAIN
            ]
    report("release", [f"speed against {commit}", "cold compile", *KINDS], rows)


def relatives(rounds: int) -> None:
    from patience_gym import GAMES

    found = rates({game: workloads.batch(game, observation="compact") for game in list(GAMES)[3:]}, 2 * rounds, 0.1)
    stock = found.pop("UpAndUpStock-v0")
    rows = [(game, rate.show(1e6), (rate / stock).show(suffix="×")) for game, rate in found.items()]
    report("relatives-speed", ["4,096 games, compact", "M steps/s", "against UpAndUpStock-v0"], rows)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--commit", default="e2f1ea2")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    use_one_core()
    beside(arguments.commit, arguments.rounds)
    relatives(arguments.rounds)
