"""The solver's results in the form of an agent's, for comparing the two."""

from collections.abc import Callable

import numpy as np

from patience_agents.players.arena import GAME, Line
from patience_agents.solving.search import Budget, engine_for_solving, search
from patience_gym import States
from patience_gym.lowlevel import GameConfig

SOLVER = "solver"
SOLVED_GAME = np.dtype([*GAME.descr, ("ceiling", np.uint8), ("unknown", np.bool_)])
AT_ONCE = 20  # deals; few, so that Ctrl-C gets in


def solve_deals(
    config: GameConfig,
    deals: np.ndarray,
    budget: Budget,
    *,
    on_finish: Callable[[int], object] | None = None,
    moves: list[Line] | None = None,
    starts: States | None = None,
) -> np.ndarray:
    """As `play_deals` does for an agent."""
    games = np.zeros(len(deals), SOLVED_GAME)
    games["deal"] = deals
    for first in range(0, len(deals), AT_ONCE):
        own = games[first : first + AT_ONCE]
        engine = engine_for_solving(config, len(own))
        engine.deal(np.arange(len(own)), own["deal"].copy(), starts)
        verdicts, lines = search(engine, budget, by_hand=starts is not None)
        for moves_so_far, line, length in zip(moves[first:] if moves else (), lines, verdicts["length"], strict=False):
            moves_so_far.extend(line[:length].tolist())
        own["steps"], own["score"], own["ceiling"] = verdicts["length"], verdicts["score"], verdicts["ceiling"]
        own["won"], own["unknown"] = verdicts["won"], ~verdicts["won"] & ~verdicts["lost"]
        if on_finish:
            on_finish(len(own))
    return games
