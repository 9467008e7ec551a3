"""A recorded game: where it started, and its moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from patience_gym import Game, Position
from patience_gym.lowlevel import GameConfig, PatienceEnv, find_game, read_move, refuse_unknown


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
    """A game that can be played again.

    Args:
        env: The game's id.
        start: The options of `reset`, such as `{"deal": 7}`.
        moves: The name of each move, in any spelling that the practice table reads.
        env_options: The options of the environment.
    """

    env: str | Game
    start: Mapping[str, Any]
    moves: Sequence[str]
    env_options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.moves, str):
            raise ValueError(f"moves is a list with the name of each move, not the one text {self.moves!r:.60}")
        known = find_game(self.env).moves
        names = [read_move(move, known) for move in self.moves]
        object.__setattr__(self, "moves", tuple(names) if isinstance(self.moves, tuple) else names)

    @property
    def config(self) -> GameConfig:
        """The game with those of its options that change the rules."""
        return GameConfig.of(self.env, self.env_options).only()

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
