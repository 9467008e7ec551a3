"""Holding a game's dominances to the search that prunes nothing, for `check_game`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.solving.search import Budget, search, workspace_for
from patience_agents.tactics.generic import solver
from patience_agents.tactics.generic.pruning import Claims
from patience_gym import Game, Position
from patience_gym.config import GameConfig
from patience_gym.env import PatienceEnv
from patience_gym.rules import RulesError
from patience_gym.rules.positions import spell

BUDGET = Budget(nodes=20_000, megabytes=32)
POINTS, LONGEST_DETOUR = 10, 4  # along each deal's line, and in random moves from there


def check_dominances(game: Game, rule_options: Mapping[str, Any], deals: int) -> None:
    """Raise RulesError if they prove a position lost that has a win.

    The positions lie along the best lines of so many deals, where they get ever smaller, and a few moves off them,
    where a win is often barely there.
    """
    config, rng, everything = (
        GameConfig.of(game, rule_options),
        np.random.default_rng(0),
        2 ** len(game.rules.DOMINANCES) - 1,
    )
    env = PatienceEnv(game, observation="compact", **rule_options)
    for deal in range(deals):
        env.reset(options={"deal": deal})
        verdicts, lines = _search(config, [env.position], 0)
        positions = _near(env, lines[0, : verdicts["length"][0]], rng)
        suspects = [
            one for one, lost in zip(positions, _search(config, positions, everything)[0]["lost"], strict=True) if lost
        ]
        for position in suspects:
            (verdict,), (line,) = _search(config, [position], 0)
            if verdict["won"]:
                names = _to_blame(config, position, everything)
                moves = " ".join(game.moves[move] for move in line[: verdict["length"]])
                raise RulesError(
                    f"{game.id}: with {names}, the solver finds no win at {spell(position)}, but this wins: {moves}"
                )


def _near(env: PatienceEnv, line: np.ndarray, rng: np.random.Generator) -> list[Position]:
    positions = []
    for step, move in enumerate(line):
        if step % -(-len(line) // POINTS) == 0:
            state = env.save_state()
            for _ in range(LONGEST_DETOUR):
                positions.append(env.position)
                if env.step(rng.choice(np.flatnonzero(env.action_masks())))[2]:
                    break
            env.restore_state(state)
        env.step(move)
    return positions


def _to_blame(config: GameConfig, position: Position, everything: int) -> str:
    """Those that lose the win by themselves or, if none does, all."""
    claimed = config.game.rules.DOMINANCES
    alone = [one for number, one in enumerate(claimed) if _search(config, [position], 1 << number)[0]["lost"][0]]
    needed = [
        one
        for number, one in enumerate(claimed)
        if not _search(config, [position], everything ^ 1 << number)[0]["lost"][0]
    ]
    return " and ".join(f"the dominance {one.__name__}" for one in alone or needed or claimed)


def _search(config: GameConfig, positions: list[Position], dominances: int) -> tuple[np.ndarray, np.ndarray]:
    """With any of them, only the search for a proof is run, since that is where they could do harm."""
    engine, space = config.new_engine(len(positions)), workspace_for(config.game, BUDGET, solver)
    engine.start(np.arange(len(positions)), positions)
    claims = Claims(*(own & dominances for own in space.claims))
    space = space._replace(claims=claims, strategies=space.strategies[: 0 if dominances else None])
    return search(engine, BUDGET, wins_only=True, using=(solver, space))
