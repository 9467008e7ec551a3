"""What the shipped planner's settings are worth, on paired validation deals."""

import time
from collections.abc import Sequence
from typing import Any

from figures import parser_for, report, run_sections
from kept_games import cell

from patience_agents import Evaluation, evaluate, load_agent
from patience_agents.evaluation.differences import lead
from patience_agents.evaluation.statistics import Estimate, proportion
from patience_agents.players.arena import FIRST_VALIDATION_DEAL

ACES = "AcesUp-v0"
EFFORTS = {ACES: (100_000, (0, 3e4, 3e5)), "UpAndUpStock-v0": (40_000, (0, 1e4, 1e5))}


def percent(estimate: Estimate, sign: str = "") -> str:
    return cell(estimate, 100, sign)


def played(game: str, deals: int, **settings: Any) -> tuple[Evaluation, float]:
    """The result, and the games a CPU-second."""
    planner = load_agent("planner", game, settings=settings)
    numbers = range(deals + FIRST_VALIDATION_DEAL)[-deals:]
    evaluate(planner, game, numbers[:1])  # compiles
    began = time.process_time()
    return evaluate(planner, game, numbers, progress=True), deals / (time.process_time() - began)


def win_rate(result: Evaluation) -> str:
    return percent(proportion(result.wins, result.deals))


def effort(games: Sequence[str]) -> None:
    for game in games:
        (deals, efforts) = EFFORTS[game]
        rows = []
        results = {value: played(game, deals, effort=value) for value in efforts}
        for value, (result, rate) in results.items():
            gain = percent(lead([result], [results[0][0]], "win_rate"), "+") if value else ""
            rows.append((f"{value:,.0f}", win_rate(result), gain, f"{rate:,.0f}"))
        headings = [f"`effort`, on {deals:,} deals", "win rate, %", "gain, %", "games a CPU-second"]
        report(f"efforts-{game}", headings, rows)


def held_discards() -> None:
    never, once = (played(ACES, 400_000, held_discards=held, effort=0)[0] for held in (0, 1))
    row = win_rate(never), win_rate(once), percent(lead([once], [never], "win_rate"), "+")
    report("held-discards", ["never holds: win rate, %", "may hold one", "paired difference"], [row])


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--games", nargs="+", choices=EFFORTS, default=list(EFFORTS), help="for the section `effort`")
    run_sections(parser, effort, held_discards)
