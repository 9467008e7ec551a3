"""Running a game's solver on a batch of positions, and proving each answer by replaying it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from patience_agents.tactics import playing_rules, tactics_for
from patience_gym import bits
from patience_gym.compiler import kernel
from patience_gym.engine import Engine
from patience_gym.game import STEP_LIMIT
from patience_gym.kernels import advance
from patience_gym.options import check_count

MAX_LINE = 8192  # more moves than any solver writes
VERDICT = np.dtype([("score", np.uint8), ("ceiling", np.uint8), ("perfect", np.uint8), ("length", np.int16)])


@dataclass(frozen=True)
class Budget:
    """What the search of one deck may use."""

    nodes: int = 20_000_000
    megabytes: int = 256

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", check_count("nodes", self.nodes, most=2**62 - 1))
        object.__setattr__(self, "megabytes", check_count("megabytes", self.megabytes, most=2**16))


def search(engine: Engine, budget: Budget) -> tuple[np.ndarray, np.ndarray]:
    """Solve every slot and play its best line out. Return a VERDICT and a row of moves for each."""
    solver, moves = tactics_for(engine.game, "solver"), tactics_for(engine.game, "moves")
    verdicts, lines = np.zeros(engine.size, VERDICT), np.zeros((engine.size, STEP_LIMIT), np.uint8)
    solve_all = _kernel(playing_rules(engine.game), solver, moves)
    workspace = _workspace(solver, budget.megabytes, threading.get_ident())
    if not solve_all(engine.tables, engine.masks, workspace, budget.nodes, verdicts, lines):
        raise RuntimeError("the solver chose an illegal move, which is a bug in patience-gym")
    return verdicts, lines


@lru_cache(maxsize=2)
def _workspace(solver: ModuleType, megabytes: int, thread: int) -> Any:
    return solver.new_workspace(megabytes << 20)


@cache
def _kernel(rules: ModuleType, solver: ModuleType, tactics: ModuleType) -> Callable[..., bool]:
    @kernel
    def solve_all(
        tables: np.ndarray, masks: np.ndarray, workspace: Any, nodes: int, verdicts: np.ndarray, lines: np.ndarray
    ) -> bool:
        found, end = bits.scratch(MAX_LINE, np.uint8), len(rules.MOVES) - 1
        for slot in range(len(tables)):
            table, mask, verdict = tables[slot], masks[slot], verdicts[slot]
            length, verdict.ceiling = solver.solve(rules, table, workspace, nodes, found)
            played = 0
            while not table.finished and played < STEP_LIMIT:  # greedy finishes the game: scores never fall
                move = (
                    end if mask[end] else found[played] if played < length else tactics.greedy_move(rules, table, mask)
                )
                if advance(rules, table, mask, move, False)[1]:
                    return False
                lines[slot, played], played = move, played + 1
            verdict.score, verdict.perfect, verdict.length = table.score, rules.perfect_score(table), played
        return True

    return solve_all
