"""A recorded game: where it started, and its moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from patience_gym import Position
from patience_gym.env import PatienceEnv
from patience_gym.options import refuse_unknown


class Moment(NamedTuple):
    """The game after a move, or at the start."""

    position: Position
    move: str | None
    score: int
    illegal: bool = False
    over: bool = False
    won: bool = False


@dataclass(frozen=True)
class RecordedGame:
    """`start` holds the options of `reset`, such as `{"deal": 7}`. Moves are in the notation."""

    env: str
    start: Mapping[str, Any]
    moves: Sequence[str]
    env_options: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def moments(self) -> list[Moment]:
        """The start, and then the game after each move."""
        env = PatienceEnv(self.env, **self.env_options)
        env.engine.warns = False
        refuse_unknown(self.moves, env.action_names, "move")
        _, info = env.reset(options=dict(self.start))
        moments = [Moment(env.position, None, info["score"])]
        for move in self.moves:
            _, _, over, _, info = env.step(env.action_names.index(move))
            moments.append(Moment(env.position, move, info["score"], info["illegal"], over, info["is_success"]))
        return moments
