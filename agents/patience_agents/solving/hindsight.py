"""Finding where a game was lost."""

from dataclasses import dataclass
from typing import Literal

from patience_agents.solving.search import Budget
from patience_agents.solving.solutions import find_win
from patience_agents.storage.recording import RecordedGame
from patience_gym import Position


@dataclass(frozen=True)
class LosingMove:
    """What `find_losing_move` returns. All but the verdict are set only for "thrown away".

    Attributes:
        verdict: "thrown away", "never winnable", "never lost" or "unknown".
        index, move: The move's index in the game's list, and its name.
        position: The position before it.
        winning_moves: A line that wins from there.
    """

    verdict: Literal["thrown away", "never winnable", "never lost", "unknown"]
    index: int | None = None
    move: str | None = None
    position: Position | None = None
    winning_moves: tuple[str, ...] = ()


def find_losing_move(game: RecordedGame, budget: Budget = Budget()) -> LosingMove:
    """Find the move after which even a player who knew every card could no longer win.

    Args:
        game: A `RecordedGame`.
        budget: What the solver may spend on each of the positions that it tries.

    Returns:
        A `LosingMove`.
    """
    moments = game.moments

    # A lost game stays lost, so bisect between the last moment known to be winnable and the first known to be lost.
    winnable = -1
    lost = len(moments)
    line: tuple[str, ...] = ()
    untried = list(range(len(moments)))
    while untried:
        index = untried.pop(0 if untried[0] == 0 else len(untried) // 2)  # The start is tried first.
        solution = find_win(game.config, moments[index].position, budget)
        if solution.status == "won":
            winnable = index
            line = solution.moves
        elif solution.status == "lost":
            lost = index
        untried = [other for other in untried if winnable < other < lost]

    if lost == 0:
        return LosingMove("never winnable")
    if winnable == len(moments) - 1:
        return LosingMove("never lost")
    if lost > winnable + 1:
        return LosingMove("unknown")
    return LosingMove("thrown away", winnable, game.moves[winnable], moments[winnable].position, line)
