"""Running a solver on a batch of positions, and checking each answer by playing it."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from patience_agents.search.greedy import greedy_move
from patience_agents.specialists import kernel_for, tactics_for
from patience_agents.specialists.protocols import Moves, Solver
from patience_gym import Game
from patience_gym.lowlevel import (
    CompiledRules,
    Engine,
    Record,
    advance,
    bits,
    compiled,
    is_cleared_but_lost,
    is_won,
    kernel_of,
    signed,
)

MAX_LINE = 8192  # more moves than any solver writes
VERDICT = np.dtype(
    [
        ("score", np.uint8),
        ("ceiling", np.uint8),
        ("length", np.int16),
        ("won", np.bool_),
        ("lost", np.bool_),
        ("is_cleared_but_lost", np.bool_),
    ]
)


def run_solver(
    engine: Engine, solver: Solver, workspace: Any, nodes: int, wins_only: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Solve every slot, and play the best line found. Return a VERDICT and a row of moves for each slot."""
    verdicts = np.zeros(engine.size, VERDICT)
    lines = np.zeros((engine.size, engine.game.step_limit), np.uint16)
    solve_all = kernel_for(engine.game, _solving_kernel, solver)
    solve_all(engine.records, engine.masks, workspace, nodes, wins_only, verdicts, lines)
    return verdicts, lines


def finish_lines(engine: Engine, verdicts: np.ndarray, lines: np.ndarray) -> None:
    """Let greedy finish the games whose lines stop short. It is compiled only once there is such a line."""
    if not engine.records["finished"].all():
        finish_all = kernel_for(engine.game, _finishing_kernel, tactics_for(engine.game, "moves"))
        finish_all(engine.records, engine.masks, verdicts, lines)


def is_general(solver: Solver) -> bool:
    """Whether a solver serves any game, and so relies on the game's claims."""
    return getattr(solver, "GENERAL", False)


def workspace_for(game: Game, solver: Solver, megabytes: int) -> Any:
    """The solver's memory, which later calls from the same thread reuse."""
    rules = game.rules if is_general(solver) else game.playing_rules
    return _workspace(rules, solver, megabytes, threading.get_ident())


@lru_cache(maxsize=2)
def _workspace(rules: CompiledRules, solver: Solver, megabytes: int, thread: int) -> Any:
    return solver.new_workspace(rules, megabytes << 20)


@cache
def _solving_kernel(source: CompiledRules, solver: Any) -> Callable[..., None]:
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
    ) -> None:
        rules = source.attach(description, records)
        found = bits.scratch(MAX_LINE, np.uint16)
        for slot in range(len(records)):
            record = records[slot]
            verdict = verdicts[slot]
            length, verdict.ceiling = solver.solve(rules, record, workspace, nodes, wins_only, found)
            verdict.lost = solver.is_lost(workspace) if tells_if_lost else verdict.ceiling < rules.perfect_score(record)
            _play(rules, record, masks[slot], found[:length], verdict, lines[slot])

    return solve_all


@cache
def _finishing_kernel(source: CompiledRules, rating: Moves) -> Callable[..., None]:
    @kernel_of("the solver")
    def finish_all(
        description: int, records: np.ndarray, masks: np.ndarray, verdicts: np.ndarray, lines: np.ndarray
    ) -> None:
        rules = source.attach(description, records)
        move = bits.scratch(1, np.uint16)
        for slot in range(len(records)):
            record = records[slot]
            verdict = verdicts[slot]
            while not record.finished and verdict.length < lines.shape[1]:
                move[0] = greedy_move(rules, rating, record, masks[slot], signed(verdict.length))
                _play(rules, record, masks[slot], move, verdict, lines[slot])

    return finish_all


@compiled
def _play(
    rules: CompiledRules, record: Record, mask: np.ndarray, moves: np.ndarray, verdict: Any, line: np.ndarray
) -> None:
    """Play the moves, and `end` as soon as it is legal. Add them to the line, and bring the verdict up to date."""
    played = 0
    while not record.finished and verdict.length < len(line) and (mask[rules.END] or played < len(moves)):
        move = rules.END if mask[rules.END] else signed(moves[played])
        _, is_illegal = advance(rules, record, mask, move, False)
        if is_illegal:
            raise RuntimeError("the solver chose an illegal move, which is a bug in patience-gym")
        line[verdict.length] = move
        verdict.length += 1
        played += 1
    verdict.score = record.score
    verdict.ceiling = max(verdict.ceiling, record.score)
    verdict.won = is_won(rules, record)
    verdict.is_cleared_but_lost = is_cleared_but_lost(rules, record)
