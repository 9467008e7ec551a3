"""The specialist planners beside the general one, in about the same time, paired on validation deals."""

import time
from pathlib import Path
from typing import NamedTuple

from figures import parser_for, report
from kept_games import KEPT, Games

from patience_agents import evaluate, load_agent, train
from patience_agents.players.arena import FIRST_VALIDATION_DEAL
from patience_agents.storage.files import read_json
from patience_gym.game import find_game


class Match(NamedTuple):
    """The specialist's steps and settings are chosen so that it takes no longer than the general planner."""

    deals: int
    general_trained_on: str
    general_effort: int
    specialist_steps: int
    specialist_settings: dict[str, int]


GENERAL_STEPS = 3_000_000  # its preset
MATCHES = {
    "AcesUp-v0": Match(20_000, "AcesUp-v0", 3, 4_000_000, {"effort": 30_000}),
    "UpAndUpStock-v0": Match(6000, "UpAndUpStock-v0", 3, 2_000_000, {"effort": 5000}),
    "UpAndUp-v0": Match(500, "UpAndUp-v0", 15, 500_000, {"beam": 32}),
    # The general planner trains very slowly on winnable deals, so it plays them with its weights for Up and Up.
    "UpAndUpWinnable-v0": Match(500, "UpAndUp-v0", 15, 500_000, {"beam": 32}),
}
HEADINGS = [
    "",
    "deals",
    "general planner",
    "lead of the shipped specialist",
    "lead of a briefly trained one",
    "CPU-ms a game: general, shipped, brief",
    "CPU-seconds of training: general, brief",
]


def trained(game: str, features: str, steps: int) -> Path:
    """Return the folder of a run with the preset's other settings. It is trained only if it is not there."""
    run = KEPT / "specialists" / f"{game}-{features}"
    if not (run / "run.json").exists() or not read_json(run / "run.json")["finished"]:
        train(game, run, algo="planner", steps=steps, settings={"features": features}, validation_deals=100)
    return run


def training_seconds(run: Path) -> float:
    return read_json(run / "run.json")["validation"][-1]["cpu_seconds"]


def play(name: str | Path, game: str, deals: int, settings: dict[str, int]) -> Games:
    agent = load_agent(name, game, settings=settings)
    evaluate(agent, game, [FIRST_VALIDATION_DEAL])  # This compiles it.
    began = time.process_time()
    games = evaluate(agent, game, range(FIRST_VALIDATION_DEAL, FIRST_VALIDATION_DEAL + deals)).games
    seconds = time.process_time() - began
    return Games(games["won"], games["score"].astype(int), seconds / deals)


def row_of(game: str, match: Match) -> list[str]:
    general_run = trained(match.general_trained_on, "generic", GENERAL_STEPS)
    brief_run = trained(game, "tuned", match.specialist_steps)
    general = play(f"{general_run}@{match.general_trained_on}", game, match.deals, {"effort": match.general_effort})
    shipped = play("planner", game, match.deals, match.specialist_settings)
    brief = play(brief_run, game, match.deals, match.specialist_settings)
    figure = find_game(game).headline
    return [
        f"{game}, win rate, %" if figure == "win_rate" else f"{game}, mean score",
        f"{match.deals:,}",
        general.figure(figure),
        shipped.lead(general, figure),
        brief.lead(general, figure),
        ", ".join(f"{1000 * games.cpu_seconds:.1f}" for games in (general, shipped, brief)),
        ", ".join(f"{training_seconds(run):.0f}" for run in (general_run, brief_run)),
    ]


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    report("specialists", HEADINGS, [row_of(game, match) for game, match in MATCHES.items()])
