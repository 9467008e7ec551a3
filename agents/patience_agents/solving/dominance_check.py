"""Testing a game's dominances against the search that prunes nothing."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from patience_agents.search import solver
from patience_agents.search.pruning import NO_CLAIMS, Claims
from patience_agents.solving.kernel import finish_lines, run_solver, workspace_for
from patience_gym import Game
from patience_gym.lowlevel import Engine, PatienceEnv, spell
from patience_gym.rules import RulesError

MEGABYTES = 32
NODES = 20_000
GLANCE = 100  # nodes, which is enough to see that a position is given up, or its forced moves are
GLANCED_DEALS = 10  # for each one that is searched in depth
POINTS = 10  # along a line, from which to make detours
LONGEST_DETOUR = 4


class Snapshot(NamedTuple):
    record: bytes
    mask: bytes


def check_dominances(game: Game, rule_options: Mapping[str, Any], deals: int) -> None:
    """Raise RulesError if a game's dominances prove a position lost that has a win.

    Every position on a winning line can be won, so a glance at each tests them cheaply on many deals. A dominance
    that loses a win only where there is no other way shows a few random moves off the line, where a win is often
    barely there. That takes two full searches for each position, so it is tried on the first `deals` alone.
    """
    probe = _Probe(game, rule_options)
    for deal in range(GLANCED_DEALS * deals):
        probe.env.reset(options={"deal": deal})
        is_won, line = probe.best_line(probe.now())
        along = probe.snapshots_along(line)
        if is_won:
            lost = np.flatnonzero(probe.are_lost(along, probe.everything, GLANCE))
            if len(lost):
                raise probe.error(along[lost[0]], line[lost[0] :])
        if deal < deals:
            near = probe.detours_from(along)
            for index in np.flatnonzero(probe.are_lost(near, probe.everything, NODES)):
                is_won, line = probe.best_line(near[index])
                if is_won:
                    raise probe.error(near[index], line)


class _Probe:
    """A game to walk about in, and searches with any set of its dominances."""

    def __init__(self, game: Game, rule_options: Mapping[str, Any]) -> None:
        self.game = game
        self.options = {**rule_options, "observation": "compact", "avoid_loops": False}
        self.env = PatienceEnv(game, **self.options)
        self.space = workspace_for(game, solver, MEGABYTES)
        self.everything = 2 ** len(game.rules.DOMINANCES) - 1
        self.rng = np.random.default_rng(0)

    def now(self) -> Snapshot:
        return Snapshot(self.env.engine.records.tobytes(), self.env.engine.masks.tobytes())

    def snapshots_along(self, line: np.ndarray) -> list[Snapshot]:
        """Play a line from the current position, and return the snapshot before each move."""
        snapshots = []
        for move in line:
            snapshots.append(self.now())
            self.env.step(move)
        return snapshots

    def detours_from(self, along: Sequence[Snapshot]) -> list[Snapshot]:
        """The snapshots of a few short random walks that start along a line."""
        snapshots = []
        stride = math.ceil(len(along) / POINTS)
        for start in along[::stride]:
            self.env.engine.restore(*start)
            for _ in range(LONGEST_DETOUR):
                snapshots.append(self.now())
                move = self.rng.choice(np.flatnonzero(self.env.action_masks()))
                is_over = self.env.step(move)[2]
                if is_over:
                    break
        return snapshots

    def best_line(self, start: Snapshot) -> tuple[bool, np.ndarray]:
        """Whether the best line that is found with no dominances wins, and its moves."""
        space = self.space._replace(claims=NO_CLAIMS)
        engine = self._engine([start])
        verdicts, lines = run_solver(engine, solver, space, NODES, wins_only=True)
        finish_lines(engine, verdicts, lines)
        return verdicts["won"][0], lines[0, : verdicts["length"][0]]

    def are_lost(self, snapshots: Sequence[Snapshot], dominances: int, nodes: int) -> np.ndarray:
        """Which snapshots these dominances prove lost. Only the search for a proof runs, since only it can err."""
        claims = Claims(*(own & dominances for own in self.space.claims))
        space = self.space._replace(claims=claims, strategies=self.space.strategies[:0])
        verdicts, _ = run_solver(self._engine(snapshots), solver, space, nodes, wins_only=True)
        return verdicts["lost"]

    def error(self, snapshot: Snapshot, winning_line: np.ndarray) -> RulesError:
        """Name the dominances that lose the win by themselves, or else those that the loss needs, or else all."""
        claimed = self.game.rules.DOMINANCES
        alone = []
        needed = []
        for bit, dominance in enumerate(claimed):
            itself = 1 << bit
            if self.are_lost([snapshot], itself, NODES)[0]:
                alone.append(dominance)
            if not self.are_lost([snapshot], self.everything ^ itself, NODES)[0]:
                needed.append(dominance)
        names = " and ".join(f"the dominance {one.__name__}" for one in alone or needed or claimed)
        position = spell(self._engine([snapshot]).position(0))
        moves = " ".join(self.game.moves[move] for move in winning_line)
        return RulesError(
            f"{self.game.id}: with {names}, the solver finds no win at {position}, but this wins: {moves}"
        )

    def _engine(self, snapshots: Sequence[Snapshot]) -> Engine:
        engine = Engine(self.game, len(snapshots), **self.options)
        engine.restore(b"".join(one.record for one in snapshots), b"".join(one.mask for one in snapshots))
        return engine
