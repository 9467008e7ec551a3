"""Learning curves of the PPO examples as they stand, with a plain network and with CardNetwork.

Each finished run is kept in benchmarks/runs/, and is not run again. After a change to an example or to the network,
delete the runs that it outdates. The figures show whichever runs are there.
"""

import runpy
import sys
import time
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from figures import hardware, parser_for, report
from kept_games import cell
from matplotlib.ticker import EngFormatter

from patience_agents import evaluate
from patience_agents.evaluation.rows import DIFFERENCES, HEADINGS, estimate, scale_of
from patience_agents.reports.charts import panels
from patience_agents.storage.files import FORMAT, read_json, write_json
from patience_gym import GAMES
from patience_gym.games import SHIPPED

KEPT = Path(__file__).parent / "runs"
EXAMPLES = Path(__file__).parents[1] / "examples"
MAIN_GAMES = ("Klondike-v0", "FreeCell-v0", "Golf-v0", "AcesUp-v0", "UpAndUp-v0", "UpAndUpStock-v0")
OTHER_GAMES = tuple(game.id for game in SHIPPED if game.id not in MAIN_GAMES)
MAIN_OPTIONS = ("--deals", "4000")
SHORT_OPTIONS = ("--steps", "50000", "--deals", "300")
LONG_GAMES = ("Klondike-v0", "AcesUp-v0")
LONG_OPTIONS = ("--steps", "3500000", "--deals", "10000")
NAMES = {"cleanrl_ppo": "CleanRL", "maskable_ppo": "MaskablePPO"}
COLOURS = {
    ("cleanrl_ppo", "cards"): "#0072B2",
    ("maskable_ppo", "cards"): "#009E73",
    ("cleanrl_ppo", "plain"): "#CC79A7",
    ("maskable_ppo", "plain"): "#D55E00",
}
BASELINES = {"greedy": "#E69F00", "random": "#999999"}
AXES = {"steps": "training steps", "cpu_seconds": "CPU-seconds of training"}


class Run(NamedTuple):
    game: str
    example: str
    network: str
    seed: int
    options: tuple[str, ...]

    @property
    def path(self) -> Path:
        folder = KEPT / "long" if self.options == LONG_OPTIONS else KEPT
        return folder / self.game / f"{self.example}-{self.network}-{self.seed}.json"

    def play(self) -> None:
        """Run the example, and keep its curve and the rows of its final comparison."""
        script = f"{self.example}.py"
        command = [script, self.game, "--network", self.network, "--seed", str(self.seed), *self.options]
        print(*command, flush=True)
        evaluate("random", self.game, 1)  # so that the curve's time has no compiling in it
        with patch.object(sys, "argv", command):
            finished = runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        rows = {row["agent"]: row for row in finished["result"].rows}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_json(self.path, {"format": FORMAT, "hardware": hardware(), "curve": finished["curve"], "rows": rows})


LONG_RUNS = [Run(game, "cleanrl_ppo", "cards", 0, LONG_OPTIONS) for game in LONG_GAMES]


def planned(seeds: int) -> list[Run]:
    """Every first seed comes before any second one."""
    main = [Run(game, *design, seed, MAIN_OPTIONS) for seed, design, game in product(range(seeds), COLOURS, MAIN_GAMES)]
    short = [Run(game, "cleanrl_ppo", "cards", 0, SHORT_OPTIONS) for game in OTHER_GAMES]
    return sorted(main + short + LONG_RUNS, key=lambda run: run.seed)


def kept(game: str) -> dict[tuple[str, str], list[dict]]:
    """The finished runs of each example and network that has any."""
    paths = {design: sorted((KEPT / game).glob("{}-{}-*.json".format(*design))) for design in COLOURS}
    return {design: [read_json(path) for path in own] for design, own in paths.items() if own}


def picture(games: list[str]) -> bytes:
    """A line is the mean over the seeds, and its band is their range."""
    chart, axes = panels([game for game in games for _ in AXES], 2.6)
    lines = {}
    for axis, (game, against) in zip(axes, product(games, AXES), strict=True):
        figure = GAMES[game].headline
        scale = scale_of(figure)
        for (example, network), runs in kept(game).items():
            places = np.mean([[point[against] for point in run["curve"]] for run in runs], axis=0)
            values = scale * np.array([[point[figure] for point in run["curve"]] for run in runs])
            colour = COLOURS[example, network]
            axis.fill_between(places, values.min(0), values.max(0), color=colour, alpha=0.2, linewidth=0)
            (lines[f"{NAMES[example]}, {network}"],) = axis.plot(places, values.mean(0), color=colour, marker=".")
        for name, colour in BASELINES.items():
            lines[name] = axis.axhline(scale * runs[0]["rows"][name][figure], color=colour, linestyle="--")
        axis.set(xlabel=AXES[against], ylabel=HEADINGS[figure], xlim=(0, None))
        axis.xaxis.set_major_formatter(EngFormatter(sep=""))
        axis.grid(axis="y", color="#e4e4e4")
    chart.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines), frameon=False, fontsize=9)
    return chart.png()


def summary(game: str, runs: list[dict]) -> list[str]:
    """CPU-seconds; random's and greedy's figures; and each seed's figure and its lead over greedy."""
    figure = GAMES[game].headline
    scale = scale_of(figure)
    seconds = np.mean([run["curve"][-1]["cpu_seconds"] for run in runs])
    baselines = [f"{scale * runs[0]['rows'][name][figure]:.2f}" for name in ("random", "greedy")]
    own = ", ".join(f"{scale * run['rows']['mine'][figure]:.2f}" for run in runs)
    leads = ", ".join(cell(estimate(run["rows"]["mine"], DIFFERENCES[figure]), scale, "+") for run in runs)
    return [f"{seconds:.0f}", *baselines, own, leads]


def label(game: str) -> str:
    return f"{game}, {HEADINGS[GAMES[game].headline]}"


def report_kept_runs() -> None:
    headings = ["CPU-seconds", "`random`", "`greedy`", "trained", "lead over `greedy`"]
    if games := [game for game in MAIN_GAMES if kept(game)]:
        rows = [
            ("" if place else label(game), f"{NAMES[example]}, {network}", len(runs), *summary(game, runs))
            for game in games
            for place, ((example, network), runs) in enumerate(kept(game).items())
        ]
        report("curves", [f"{int(MAIN_OPTIONS[-1]):,} deals", "example", "seeds", *headings], rows, picture(games))
    if rows := [(label(game), *summary(game, runs)) for game in OTHER_GAMES for runs in kept(game).values()]:
        report("curves-short", [f"{int(SHORT_OPTIONS[1]):,} steps, {SHORT_OPTIONS[-1]} deals", *headings], rows)
    if rows := [(label(run.game), *summary(run.game, [read_json(run.path)])) for run in LONG_RUNS if run.path.exists()]:
        report("curves-long", [f"{int(LONG_OPTIONS[1]):,} steps, {int(LONG_OPTIONS[-1]):,} deals", *headings], rows)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", nargs="+", choices=MAIN_GAMES + OTHER_GAMES, default=MAIN_GAMES + OTHER_GAMES)
    parser.add_argument("--examples", nargs="+", choices=NAMES, default=list(NAMES))
    parser.add_argument("--networks", nargs="+", choices=["cards", "plain"], default=["cards", "plain"])
    parser.add_argument("--minutes", type=float, default=np.inf, help="start no run after so many CPU-minutes")
    args = parser.parse_args()
    for run in planned(args.seeds):
        is_chosen = run.game in args.games and run.example in args.examples and run.network in args.networks
        if is_chosen and not run.path.exists() and time.process_time() < 60 * args.minutes:
            run.play()
    report_kept_runs()
