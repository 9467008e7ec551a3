"""Finding where a game was lost."""

from dataclasses import dataclass
from typing import Literal

from patience_agents.solving.search import Budget
from patience_agents.solving.solutions import solve
from patience_agents.specialists import tactics_for
from patience_agents.storage.recording import RecordedGame
from patience_gym import Position
from patience_gym.lowlevel import GameConfig


@dataclass(frozen=True)
class LosingMove:
    """The verdict on a game. The other fields are set only for "thrown away"."""

    verdict: Literal["thrown away", "never winnable", "never lost", "unknown"]
    index: int | None = None  # of the move, in the game's list
    move: str | None = None
    position: Position | None = None  # before it
    winning_moves: tuple[str, ...] = ()  # from that position


def find_losing_move(game: RecordedGame, budget: Budget = Budget()) -> LosingMove:
    """Find the move after which even a player who knew every card could no longer win."""
    moments, config = game.moments, GameConfig.of(game.env, game.env_options)
    wins_only = getattr(tactics_for(config.game, "solver"), "GENERAL", False)  # a specialist gains little by it
    first = solve(config, position=moments[0].position, budget=budget, wins_only=wins_only)
    if first.status == "lost":
        return LosingMove("never winnable")
    # A lost game stays lost, so bisect between the last moment known to be winnable and the first known lost.
    winnable, lost, line = (0 if first.status == "won" else -1), len(moments), first.moves
    untried = list(range(1, len(moments)))
    while untried:
        index = untried.pop(len(untried) // 2)
        solution = solve(config, position=moments[index].position, budget=budget, wins_only=wins_only)
        if solution.status == "won":
            winnable, line = index, solution.moves
        elif solution.status == "lost":
            lost = index
        untried = [other for other in untried if winnable < other < lost]
    if winnable == len(moments) - 1:
        return LosingMove("never lost")
    if winnable < 0 or lost > winnable + 1:
        return LosingMove("unknown")
    return LosingMove("thrown away", winnable, game.moves[winnable], moments[winnable].position, line)
