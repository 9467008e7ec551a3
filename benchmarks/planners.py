"""The general planner: its shipped weights beside `ppo` and `rollout`, and its strength against its time."""

import resource
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from figures import STORED, parser_for, report, run_sections
from kept_games import KEPT, games_of

from patience_agents.players.names import SHIPPED as WEIGHTS
from patience_agents.storage.files import FORMAT, read_json, write_json
from patience_gym.config import GameConfig
from patience_gym.game import find_game

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.append(str(EXAMPLES))
# Deals for the planner and `ppo`, and for `rollout`, which is too slow for the first three. Close games get more.
DEALS = {
    "KlondikeDraw1-v0": (1000, 0),
    "FreeCell-v0": (1000, 0),
    "Yukon-v0": (1000, 0),
    "Golf-v0": (4000, 1000),
    "TriPeaks-v0": (8000, 1000),
    "Pyramid-v0": (2000, 500),
    "Fortunes-v0": (5000, 1000),
    "RussianAces-v0": (100_000, 100_000),
    "FiringSquad-v0": (1500, 250),
    "TrustyTwelve-v0": (3000, 250),
    "KnottyNines-v0": (5000, 500),
    "SweetSixteen-v0": (2000, 250),
}
EFFORTS = {0: 10_000, 3: 10_000, 15: 10_000, 16: 10_000}  # and the deals of Klondike for each


def shipped(games: Sequence[str]) -> None:
    """The other games keep their stored rows, since some take hours."""
    rows = {row[0].split()[0]: row for row in read_json(STORED / "planners.json")["rows"]}
    for game in games:
        (deals, few) = DEALS[game]
        figure = find_game(game).headline
        run = read_json(WEIGHTS / game / "planner/run.json")
        planner = games_of("planner", game, deals, 500)
        ppo = games_of("ppo", game, deals, 500)
        rollout = f"{planner.lead(games_of('rollout', game, few, 250), figure)} on {few:,}" if few else ""
        cost = f"{run['request']['steps'] / 1e6:g}M; {run['validation'][-1]['cpu_seconds'] / 60:.0f}"
        name = game + " (mean score)" * (figure != "win_rate")
        milliseconds = f"{1000 * planner.cpu_seconds:.0f}"
        rows[game] = name, f"{deals:,}", planner.figure(figure), planner.lead(ppo, figure), rollout, milliseconds, cost
    headings = [
        "",
        "deals",
        "win rate, %",
        "lead over `ppo`",
        "lead over `rollout`",
        "CPU-ms a game",
        "steps; CPU-minutes",
    ]
    report("planners", headings, rows.values())


def klondike() -> None:
    played = {
        effort: games_of("planner", "Klondike-v0", deals, 1000, effort=effort) for effort, deals in EFFORTS.items()
    }
    rows = [
        (
            effort,
            f"{len(own.won):,}",
            own.figure("win_rate"),
            own.lead(played[before], "win_rate") if effort else "",
            f"{1000 * own.cpu_seconds:.0f}",
        )
        for before, (effort, own) in zip([0, *played], played.items(), strict=False)
    ]
    report("planner-klondike", ["`effort`", "deals", "win rate, %", "gain on the row above, %", "CPU-ms a game"], rows)


def by_hand() -> None:
    """Klondike with no shortcuts, beside the same agent's games with them."""
    dealt_by_hand = GameConfig.of("Klondike-v0", {"shortcuts": False})
    rows = []
    for agent in ("ppo", "planner"):
        played = games_of(agent, dealt_by_hand, 10_000, 1000)
        with_shortcuts = games_of(agent, "Klondike-v0", 10_000, 1000)
        rows.append((f"`{agent}`", played.figure("win_rate"), played.lead(with_shortcuts, "win_rate")))
    report("by-hand", ["10,000 deals, by hand", "win rate, %", "against the same deals with `shortcuts`, %"], rows)


def own_game() -> None:
    """A user's game, with every default. Training has a process of its own, to be measured."""
    game = "black_hole:BlackHole-v0"
    out = (KEPT / "black-hole").resolve()
    if not (cost := out.with_suffix(".json")).exists():
        command = [sys.executable, "-m", "patience_agents", "train", game, "--algo", "planner", "--out", str(out)]
        subprocess.run([*command, "--overwrite"], cwd=EXAMPLES, check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        write_json(
            cost, {"format": FORMAT, "seconds": used.ru_utime + used.ru_stime, "megabytes": used.ru_maxrss // 1024}
        )
    played = games_of(out, game, 1000, 1000)
    used = read_json(cost)
    row = (
        played.figure("win_rate"),
        f"{1000 * played.cpu_seconds:.0f}",
        f"{used['seconds'] / 60:.1f}",
        used["megabytes"],
    )
    headings = ["Black Hole: win rate on 1,000 deals, %", "CPU-ms a game", "CPU-minutes of training", "MB"]
    report("planner-own-game", headings, [row])


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--games", nargs="+", choices=DEALS, default=list(DEALS), help="for the section `shipped`")
    run_sections(parser, shipped, klondike, by_hand, own_game)
