"""The PPO designs on equal CPU time, with five seeds each."""

import time
from pathlib import Path

import torch
from figures import parser_for, report

from patience_agents import benchmark, train
from patience_agents.algorithms.records import ALGORITHMS, former_preset
from patience_agents.evaluation.tables import by_game, seed_cells
from patience_agents.reports.learning import learning_chart
from patience_agents.store.files import read_json
from patience_agents.training.recipe import make_recipe

GAMES, SEEDS, KEPT = ("AcesUp-v0", "UpAndUpStock-v0"), range(5), Path("results/designs")
DESIGNS = {
    "ppo, tuned": ("ppo", {}),
    "ppo, generic": ("ppo", {"features": "generic"}),
    "ppo-mlp": ("ppo-mlp", {}),
    "MlpPolicy": ("ppo-mlp", {name: value for name, value in former_preset("ppo-mlp").items() if name != "steps"}),
}


def steps_in(seconds: float, game: str, algo: str, settings: dict) -> int:
    """The learning rate's schedule needs the steps in advance, so the pace is measured first."""
    learner = ALGORITHMS[algo].new_learner(make_recipe(game, algo, settings=settings), "cpu")
    learner.update()
    before, began = learner.steps, time.process_time()
    while time.process_time() - began < 2:
        learner.update()
    return int(round(seconds * (learner.steps - before) / (time.process_time() - began), -4))


def runs_of(game: str, design: str, seconds: float) -> list[Path]:
    (algo, settings), folders = DESIGNS[design], [KEPT / game / design / str(seed) for seed in SEEDS]
    first = folders[0] / "run.json"
    steps = read_json(first)["request"]["steps"] if first.exists() else steps_in(seconds, game, algo, settings)
    recipe = {"algo": algo, "settings": settings, "steps": steps, "validation_deals": 2000, "resume": True}
    return [train(game, folder, seed=seed, **recipe) for seed, folder in zip(SEEDS, folders, strict=True)]


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each run")
    seconds, rows, curves = parser.parse_args().seconds, [], []
    torch.set_num_threads(1)
    for game in GAMES:
        agents = {"greedy": "greedy"} | {design: runs_of(game, design, seconds) for design in DESIGNS}
        outcome = benchmark(game, agents=agents, deals=10_000, out=KEPT / game / "played", resume=True, workers=1)
        rows, curves = rows + outcome.rows, curves + outcome.curves
    table = [
        ("" if place else game, design, *figures)
        for game, own in by_game(rows).items()
        for place, (design, _, *figures) in enumerate(seed_cells(own)[1:])
    ]
    headings = ["10,000 deals", "design", "win rate, %", "interquartile mean", "beats greedy, %"]
    report("designs", headings, table, learning_chart(rows, curves, "cpu_seconds").png())
