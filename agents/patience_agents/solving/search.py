"""Solving a batch of positions, once the game's claims have been tested."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from patience_agents.solving.claims import check_claims
from patience_agents.solving.kernel import finish_lines, is_general, run_solver, workspace_for
from patience_agents.specialists import tactics_for
from patience_gym import Game
from patience_gym.lowlevel import Engine, GameConfig, check_count, read_start, warn_of_clearing


@dataclass(frozen=True)
class Budget:
    """What the solver may spend on one solution. Aces Up also gives up on a turn that has more than 65,536 positions.

    Args:
        nodes: The most positions to search.
        megabytes: The memory for each worker.
    """

    nodes: int = 20_000_000
    megabytes: int = 256

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", check_count("nodes", self.nodes, most=2**62 - 1))
        object.__setattr__(self, "megabytes", check_count("megabytes", self.megabytes, most=2**16))


def engine_for_solving(config: GameConfig, size: int) -> Engine:
    """An engine whose masks hold every legal move."""
    return config.only().with_options(avoid_loops=False).new_engine(size)


def engine_at(config: GameConfig, start: Mapping[str, Any]) -> Engine:
    """One game, begun as these options of `reset` say. The next call from the same thread reuses the engine."""
    engine = _single_engine(config.game, tuple(config.rule_options.items()), threading.get_ident())
    engine.start(np.arange(1), read_start(config.game, start, 1, config.rule_options))
    return engine


@lru_cache(maxsize=2)
def _single_engine(game: Game, rule_options: tuple[tuple[str, Any], ...], thread: int) -> Engine:
    return engine_for_solving(GameConfig.of(game, dict(rule_options)), 1)


def search(
    engine: Engine, budget: Budget, wins_only: bool = False, by_hand: bool = False, finish_lost: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Solve every slot and play its best line out. Return a VERDICT and a row of moves for each.

    Positions set `by_hand` may be unlike any that is dealt, so the game's symmetries are checked near them too.
    Greedy finishes any line that stops short. Without `finish_lost`, it is spared if every game is proved lost.
    """
    solver = tactics_for(engine.game, "solver")
    if is_general(solver):
        check_claims(engine, by_hand)
    workspace = workspace_for(engine.game, solver, budget.megabytes)
    verdicts, lines = run_solver(engine, solver, workspace, budget.nodes, wins_only)
    if finish_lost or not verdicts["lost"].all():
        finish_lines(engine, verdicts, lines)
    cleared = np.flatnonzero(verdicts["is_cleared_but_lost"])
    if len(cleared):
        warn_of_clearing(engine.game, engine.records[cleared[0] :])
    return verdicts, lines[:, : verdicts["length"].max()].copy()
