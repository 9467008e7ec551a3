"""Solving a batch of positions, once the game's claims have been tested."""

from dataclasses import dataclass

import numpy as np

from patience_agents.solving.claims import check_claims
from patience_agents.solving.kernel import run_solver, workspace_for
from patience_agents.specialists import tactics_for
from patience_gym.lowlevel import Engine, GameConfig, check_count, warn_of_clearing


@dataclass(frozen=True)
class Budget:
    """What the search of one deck may use."""

    nodes: int = 20_000_000
    megabytes: int = 256

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", check_count("nodes", self.nodes, most=2**62 - 1))
        object.__setattr__(self, "megabytes", check_count("megabytes", self.megabytes, most=2**16))


def engine_for_solving(config: GameConfig, size: int) -> Engine:
    return config.only().with_options(avoid_loops=False).new_engine(size)


def search(
    engine: Engine, budget: Budget, wins_only: bool = False, by_hand: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Solve every slot and play its best line out. Return a VERDICT and a row of moves for each.

    Positions that were set `by_hand` may be unlike any that is dealt, so its symmetries are checked near them too.
    """
    solver = tactics_for(engine.game, "solver")
    if getattr(solver, "GENERAL", False):
        check_claims(engine, by_hand)
    workspace = workspace_for(engine.game, solver, budget.megabytes)
    verdicts, lines = run_solver(engine, solver, workspace, budget.nodes, wins_only)
    for slot in verdicts["is_cleared_but_lost"].nonzero()[0][:1]:
        warn_of_clearing(engine.game, engine.records[slot:])
    return verdicts, lines
