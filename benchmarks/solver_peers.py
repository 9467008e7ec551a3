"""The general solver beside Solvitaire and Freecell Solver, on the same deals, in turns, on one core."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

import gymnasium as gym
from figures import parser_for, report
from timing import use_one_core

from patience_agents import Budget, pysol_deck, solve
from patience_gym import Position

LIMIT = 2.0  # CPU-seconds for a deal
BUDGET = Budget(nodes=6_000_000)  # more than can be searched in that time
# Our id, Solvitaire's, and whether the deals are Microsoft's.
GAMES = {
    "Klondike": ("Klondike-v0", "klondike", False),
    "FreeCell": ("FreeCell-v0", "free-cell", True),
    "Golf": ("Golf-v0", "golf", False),
    "Black Hole": ("black_hole:BlackHole-v0", "black-hole", False),
}
Answer = tuple[str, float, int | None]  # the status, the CPU-seconds and the length of a winning line


def ours(game: str, start: dict[str, Any]) -> Answer:
    began = time.process_time()
    found = solve(game, **start, budget=BUDGET, wins_only=True)
    return found.status, time.process_time() - began, len(found.moves) if found.status == "won" else None


def run(command: list[str], board: str) -> tuple[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "board").write_text(board)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        try:
            output = subprocess.run(
                [*command, path], capture_output=True, text=True, timeout=2 * LIMIT, check=False
            ).stdout
        except subprocess.TimeoutExpired:
            output = ""
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def solvitaire(program: str, kind: str, piles: int, position: Position) -> Answer:
    """With the streamliners that it uses for its own published figures. Its face-down cards are in lower case."""
    down = position.down or [0] * piles

    def spelled(cards: tuple[str, ...], hidden: int = 0) -> list[str]:
        return [
            card.replace("T", "10").lower() if at < hidden else card.replace("T", "10") for at, card in enumerate(cards)
        ]

    deal: dict[str, object] = {"tableau piles": list(map(spelled, position.piles[:piles], down))}
    if kind == "klondike":
        deal["stock"] = spelled(position.piles[piles] + position.stock)[::-1]
    elif kind != "free-cell":
        deal |= {"hole": spelled(position.piles[-1])[0]} | (
            {"stock": spelled(position.stock)[::-1]} if position.stock else {}
        )
    flags = ["--type", kind, "--classify", "--streamliners", "smart-solvability", "--timeout", str(int(1000 * LIMIT))]
    output, seconds = run([program, *flags], json.dumps(deal))
    verdict = output.rpartition(",")[2].strip()
    return {"solved": "won", "unsolvable": "lost"}.get(verdict, "unknown"), seconds, None


def freecell_solver(program: str, position: Position) -> Answer:
    """With its preset that is quickest on average."""
    output, seconds = run(
        [program, "-l", "as", "-m", "-snx"], "".join(" ".join(pile) + "\n" for pile in position.piles[:8])
    )
    status = "won" if "is solveable" in output else "lost" if "could not solve" in output else "unknown"
    moves = output.rpartition("-=-=-\n")[2].partition("This game")[0].split()
    return status, seconds, len(moves) if status == "won" else None


def summary(answers: list[Answer]) -> list[str]:
    in_time = [status for status, seconds, _ in answers if seconds <= LIMIT]
    won, lost, lengths = in_time.count("won"), in_time.count("lost"), [length for *_, length in answers if length]
    times = [1000 * min(seconds, LIMIT) for _, seconds, _ in answers]
    return [
        *(f"{won:,}", f"{lost:,}", f"{(won + lost) / len(answers):.1%}", f"{mean(times):.1f}", f"{median(times):.1f}"),
        f"{mean(lengths):.0f}" if lengths else "",
    ]


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--solvitaire", metavar="PATH", help="a built copy of github.com/thecharlieblake/Solvitaire")
    parser.add_argument("--fc-solve", metavar="PATH", help="as in Debian's freecell-solver-bin")
    parser.add_argument("--deals", type=int, default=200, help="of each game but FreeCell")
    parser.add_argument("--microsoft", type=int, default=1000, help="deals of FreeCell")
    arguments, rows = parser.parse_args(), []
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    use_one_core()
    for name, (game, kind, is_microsoft) in GAMES.items():
        env = gym.make(game).unwrapped
        peers: dict[str, Callable[[Position], Answer]] = {}
        if arguments.solvitaire:
            peers["Solvitaire"] = partial(solvitaire, arguments.solvitaire, kind, env.engine.game.definition.piles)
        if arguments.fc_solve and is_microsoft:
            peers["Freecell Solver"] = partial(freecell_solver, arguments.fc_solve)
        solve(game, deal=0, budget=Budget(1))  # compiles
        answers: dict[str, list[Answer]] = {solver: [] for solver in ("ours", *peers)}
        for deal in range(arguments.microsoft if is_microsoft else arguments.deals):
            start: dict[str, Any] = {"deck": pysol_deck(deal + 1)} if is_microsoft else {"deal": deal}
            env.reset(options=start)
            answers["ours"].append(ours(game, start))
            for solver, ask in peers.items():
                answers[solver].append(ask(env.position))
            if {"won", "lost"} <= {own[-1][0] for own in answers.values()}:
                raise SystemExit(f"the solvers disagree on {name}, at {start}")
        rows += [
            (f"{name}, {len(own):,} deals" * (solver == "ours"), solver, *summary(own))
            for solver, own in answers.items()
        ]
    headings = ["", "solver", "won", "lost", f"decided in {LIMIT:g} s", "mean ms", "median ms", "moves in a win"]
    report("solver-peers", headings, rows)
