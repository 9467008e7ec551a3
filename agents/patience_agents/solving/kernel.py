"""Running a solver on a batch of positions, and proving each answer by replaying it."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from patience_agents.specialists import kernel_for, tactics_for
from patience_agents.specialists.protocols import Moves, Solver
from patience_gym import Game
from patience_gym.lowlevel import (
    STEP_LIMIT,
    CompiledRules,
    Engine,
    advance,
    bits,
    is_cleared_but_lost,
    is_won,
    kernel_of,
)

MAX_LINE = 8192  # more moves than any solver writes
VERDICT = np.dtype(
    [("score", np.uint8), ("ceiling", np.uint8), ("length", np.int16)]
    + [(name, np.bool_) for name in ("won", "lost", "is_cleared_but_lost")]
)


def run_solver(
    engine: Engine, solver: Solver, workspace: Any, nodes: int, wins_only: bool, longest_line: int = STEP_LIMIT
) -> tuple[np.ndarray, np.ndarray]:
    """Return a VERDICT and a row of moves for each slot. Every legal move is open to it, whatever `avoid_loops` is."""
    verdicts = np.zeros(engine.size, VERDICT)
    lines = np.zeros((engine.size, longest_line), np.uint16)
    solve_all = kernel_for(engine.game, _kernel, solver, tactics_for(engine.game, "moves"))
    if not solve_all(engine.records, engine.masks, workspace, nodes, wins_only, verdicts, lines):
        raise RuntimeError("the solver chose an illegal move, which is a bug in patience-gym")
    return verdicts, lines


def workspace_for(game: Game, solver: Solver, megabytes: int) -> Any:
    rules = game.rules if getattr(solver, "GENERAL", False) else game.playing_rules
    return _workspace(rules, solver, megabytes, threading.get_ident())


@lru_cache(maxsize=2)
def _workspace(rules: CompiledRules, solver: Solver, megabytes: int, thread: int) -> Any:
    return solver.new_workspace(rules, megabytes << 20)


@cache
def _kernel(source: CompiledRules, solver: Solver, tactics: Moves) -> Callable[..., bool]:
    tells_if_lost = hasattr(solver, "is_lost")

    @kernel_of("the solver")
    def solve_all(
        description: int,
        records: np.ndarray,
        masks: np.ndarray,
        workspace: Any,
        nodes: int,
        wins_only: bool,
        verdicts: np.ndarray,
        lines: np.ndarray,
    ) -> bool:
        rules = source.attach(description, records)
        found, end = bits.scratch(MAX_LINE, np.uint16), rules.END
        for slot in range(len(records)):
            record, mask, verdict = records[slot], masks[slot], verdicts[slot]
            length, verdict.ceiling = solver.solve(rules, record, workspace, nodes, wins_only, found)
            verdict.lost, played = verdict.ceiling < rules.perfect_score(record), 0
            if tells_if_lost:
                verdict.lost = solver.is_lost(workspace)  # type: ignore[attr-defined]
            while not record.finished and played < lines.shape[1]:  # greedy finishes a line that stops short
                move = (
                    end
                    if mask[end]
                    else found[played]
                    if played < length
                    else tactics.greedy_move(rules, record, mask, played)
                )
                if advance(rules, record, mask, move, False)[1]:
                    return False
                lines[slot, played], played = move, played + 1
            verdict.score, verdict.length = record.score, played
            verdict.is_cleared_but_lost = is_cleared_but_lost(rules, record)
            verdict.won, verdict.ceiling = is_won(rules, record), max(verdict.ceiling, record.score)
        return True

    return solve_all
