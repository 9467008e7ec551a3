"""Does dealing with a discard in hand help a blind player? The shipped planner with and without, on paired deals."""

from figures import parser_for, report

from patience_agents import evaluate, load_agent
from patience_agents.evaluation.evaluate import FIRST_VALIDATION_DEAL
from patience_agents.evaluation.results import differences
from patience_agents.evaluation.statistics import Estimate, proportion

GAME = "AcesUp-v0"


def percent(estimate: Estimate) -> str:
    return "{:.3f} [{:.3f}, {:.3f}]".format(*(100 * part for part in estimate))


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--deals", type=int, default=500_000)
    deals = range(FIRST_VALIDATION_DEAL, FIRST_VALIDATION_DEAL + parser.parse_args().deals)
    results = []
    for held in (0, 1):
        planner = load_agent("planner", GAME)
        planner.judge = planner.judge._replace(held_discards=held)
        results.append(evaluate(planner, GAME, deals, progress=True))
    rates = [percent(proportion(result.wins, result.deals)) for result in results]
    report(
        "held-discards",
        ["never holds: win rate, %", "may hold one", "paired difference"],
        [(*rates, percent(differences(results[1], results[0])[0]))],
    )
