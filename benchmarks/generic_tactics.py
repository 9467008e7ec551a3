"""How the solver and greedy do with no knowledge of a game but its class."""

import sys
import time
from pathlib import Path

import numpy as np
from figures import parser_for, report
from timing import use_one_core

from patience_agents import Budget, evaluate
from patience_agents.evaluation.statistics import proportion, winnable_share
from patience_agents.solving.kernel import workspace_for
from patience_agents.solving.search import search
from patience_agents.specialists import tactics_for
from patience_gym import register
from patience_gym.engine.batch import Engine
from patience_gym.games import SHIPPED, AcesUp

sys.path.append(str(Path(__file__).parents[1] / "examples"))
DEALS = {"TrustyTwelve-v0": 1000, "black_hole:BlackHole-v0": 500}


@register
class WithoutTactics(AcesUp):
    id = "GenericAcesUp-v0"
    tactics = None


def solver_row(game: str, deals: int) -> tuple[object, ...]:
    engine = Engine(game, 1)
    budget = Budget()
    positions = 0
    verdicts = []
    for deal in (0, *range(deals)):
        if len(verdicts) == 1:  # the first compiles
            began = time.process_time()
            positions = 0
        engine.deal(np.arange(1), np.array([deal], np.uint64))
        verdicts.append(search(engine, budget)[0][0])
        workspace = workspace_for(engine.game, tactics_for(engine.game, "solver"), budget.megabytes)
        positions += budget.nodes - workspace.progress["nodes"][0]
    rate = positions / (time.process_time() - began)
    found = np.array(verdicts[1:])
    won = int(found["won"].sum())
    unknown = int((~found["won"] & ~found["lost"]).sum())
    share = "{:.1%} [{:.1%}, {:.1%}]".format(*winnable_share(won, unknown, deals))
    if any(game == shipped.id for shipped in SHIPPED):
        share = "[in Results](results.md#how-many-deals-can-be-won)"
    return engine.game.id, deals, share, unknown, f"{rate / 1e6:.2f}"


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--greedy-deals", type=int, default=200_000)
    arguments = parser.parse_args()
    use_one_core()
    headings = ["game", "deals", "winnable", "undecided", "M positions a CPU-second"]
    report("generic-solver", headings, [solver_row(*case) for case in DEALS.items()])
    result = evaluate("greedy", WithoutTactics.id, arguments.greedy_deals)
    wins = "{:.2%} [{:.2%}, {:.2%}]".format(*proportion(result.wins, result.deals))
    report("generic-greedy", ["generic greedy", "deals", "wins"], [("AcesUp-v0", f"{result.deals:,}", wins)])
