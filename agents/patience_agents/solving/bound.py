"""The solver's results in the form of an agent's, for comparing the two."""

from collections.abc import Callable

import numpy as np

from patience_agents.players.arena import GAME, Line
from patience_agents.solving.search import Budget, engine_for_solving, search
from patience_gym import States
from patience_gym.lowlevel import GameConfig

SOLVER = "solver"
SOLVED_GAME = np.dtype([*GAME.descr, ("ceiling", np.uint8), ("unknown", np.bool_)])
AT_ONCE = 20  # deals; compiled code cannot be interrupted, so they are few enough for Ctrl-C to get in


def solve_deals(
    config: GameConfig,
    deals: np.ndarray,
    budget: Budget,
    *,
    on_finish: Callable[[int], object] | None = None,
    moves: list[Line] | None = None,
    starts: States | None = None,
) -> np.ndarray:
    """Solve numbered deals, and return a SOLVED_GAME for each. The other arguments are those of `play_deals`."""
    games = np.zeros(len(deals), SOLVED_GAME)
    games["deal"] = deals
    for first in range(0, len(deals), AT_ONCE):
        batch = games[first : first + AT_ONCE]
        engine = engine_for_solving(config, len(batch))
        engine.deal(np.arange(len(batch)), batch["deal"].copy(), starts)
        verdicts, lines = search(engine, budget, by_hand=starts is not None)
        for field in ("score", "ceiling", "won"):
            batch[field] = verdicts[field]
        batch["steps"] = verdicts["length"]
        batch["unknown"] = ~(verdicts["won"] | verdicts["lost"])
        if moves:
            for slot, length in enumerate(verdicts["length"]):
                moves[first + slot].extend(lines[slot, :length].tolist())
        if on_finish:
            on_finish(len(batch))
    return games
