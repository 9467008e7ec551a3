"""The solver's results in the form of an agent's, for comparing the two."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.evaluation.arena import GAME
from patience_agents.solving.search import Budget, search
from patience_gym import Game, States
from patience_gym.engine.batch import Engine

SOLVER = "solver"
SOLVED_GAME = np.dtype([*GAME.descr, ("ceiling", np.uint8), ("unknown", np.bool_)])


def solve_deals(
    env_id: str | Game,
    deals: np.ndarray,
    env_options: Mapping[str, Any],
    budget: Budget,
    starts: States | None = None,
    moves: list[bytearray] | None = None,
) -> np.ndarray:
    engine, games = Engine(env_id, len(deals), **env_options), np.zeros(len(deals), SOLVED_GAME)
    engine.deal(np.arange(len(deals)), deals, starts)
    verdicts, lines = search(engine, budget)
    if moves is not None:
        moves += [bytearray(line[:length]) for line, length in zip(lines, verdicts["length"], strict=True)]
    games["deal"], games["steps"] = deals, verdicts["length"]
    games["score"], games["ceiling"] = verdicts["score"], verdicts["ceiling"]
    games["won"] = verdicts["won"]
    games["unknown"] = ~games["won"] & (verdicts["ceiling"] == verdicts["perfect"])
    return games
