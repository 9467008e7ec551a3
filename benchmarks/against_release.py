"""Has anything slowed down? Today's speed over that of an earlier commit, so that above 1 is quicker."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from figures import report
from rate_server import KINDS
from timing import use_one_core

from patience_gym.games import MAIN, RELATIVES

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASE = "d8c8e32"


def server(tree: Path) -> subprocess.Popen:
    path = os.pathsep.join(str(tree / folder) for folder in ("envs", "agents", "examples"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, CHECKOUT / "benchmarks/rate_server.py"]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, **pipes)


def ask(process: subprocess.Popen, game: str, kind: str) -> float:
    print(game, kind, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def beside(tree: Path, games: list[str], kinds: list[str], rounds: int) -> None:
    """The two take turns many times a second, since the machine's pace may change from one second to the next."""
    with server(CHECKOUT) as ours, server(tree) as theirs:

        def ratio(game: str, kind: str) -> str:
            turns = rounds * (4 if "batch" in kind or "single" in kind else 1)
            return f"{median(ask(ours, game, kind) / ask(theirs, game, kind) for _ in range(turns)):.2f}×"

        report("release", ["game", *kinds], [(game, *(ratio(game, kind) for kind in kinds)) for game in games])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default=RELEASE, help="or a folder that holds one, which keeps its machine code")
    parser.add_argument(
        "--games", nargs="+", default=[*(game.id for game in MAIN + RELATIVES), "black_hole:BlackHole-v0"]
    )
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    use_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        if not Path(given.commit).is_dir():
            archive = subprocess.run(
                ["git", "-C", CHECKOUT, "archive", given.commit], check=True, stdout=subprocess.PIPE
            )
            subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
        beside(Path(given.commit if Path(given.commit).is_dir() else scratch), given.games, given.kinds, given.rounds)
