"""The PPO designs on equal CPU time, with five seeds each."""

import tempfile
from pathlib import Path
from statistics import mean

from figures import parser_for, report

from patience_agents import benchmark, train
from patience_agents.evaluation.rows import by_game
from patience_agents.evaluation.tables import seeds_frame
from patience_agents.reports.learning import learning_chart
from patience_agents.storage.files import read_json

GAMES = ("AcesUp-v0", "UpAndUpStock-v0")
SEEDS = range(5)
KEPT = Path("results/designs")
MLP_POLICY = {
    "n_envs": 256,
    "n_steps": 32,
    "n_epochs": 2,
    "learning_rate": 1.5e-3,
    "gamma": 0.98,
    "gae_lambda": 0.9,
    "shared_trunk": False,
    "relabel": False,
    "avoid_loops": False,
}
DESIGNS = {
    "ppo, tuned": ("ppo", {}),
    "ppo, generic": ("ppo", {"features": "generic"}),
    "ppo-mlp": ("ppo-mlp", {}),
    "MlpPolicy": ("ppo-mlp", MLP_POLICY),
}


def cpu_seconds(run: Path) -> float:
    return read_json(run / "run.json")["validation"][-1]["cpu_seconds"]


def steps_in(seconds: float, game: str, algo: str, settings: dict) -> int:
    """The learning rate's schedule needs the steps in advance, and the pace changes as an agent learns."""
    steps = 140_000
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            trial = train(game, folder, algo=algo, settings=settings, steps=steps, validation_deals=1)
            steps = int(round(steps * seconds / cpu_seconds(trial), -4))
    return steps


def runs_of(game: str, design: str, seconds: float) -> list[Path]:
    (algo, settings) = DESIGNS[design]
    folders = [KEPT / game / design / str(seed) for seed in SEEDS]
    first = folders[0] / "run.json"
    steps = read_json(first)["request"]["steps"] if first.exists() else steps_in(seconds, game, algo, settings)
    recipe = {"algo": algo, "settings": settings, "steps": steps, "validation_deals": 2000, "resume": True}
    return [train(game, folder, seed=seed, **recipe) for seed, folder in zip(SEEDS, folders, strict=True)]


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each run")
    seconds = parser.parse_args().seconds
    rows = []
    curves = []
    spent = {}
    for game in GAMES:
        runs = {design: runs_of(game, design, seconds) for design in DESIGNS}
        spent[game] = {design: f"{mean(map(cpu_seconds, own)):.0f}" for design, own in runs.items()}
        agents = {"greedy": "greedy"} | runs
        outcome = benchmark(game, agents=agents, deals=10_000, out=KEPT / game / "played", resume=True)
        rows = rows + outcome.rows
        curves = curves + outcome.curves
    table = [
        ("" if place else game, design, spent[game].get(design, ""), *figures)
        for game, own in by_game(rows).items()
        for place, (design, _, *figures) in enumerate(seeds_frame(own).itertuples())
    ]
    headings = ["10,000 deals", "design", "CPU-seconds", "win rate, %", "interquartile mean", "beats greedy, %"]
    report("designs", headings, table, learning_chart(rows, curves, "cpu_seconds").png())
