"""A recorded game: where it started, and its moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from patience_agents.storage.files import FORMAT, PathLike, read_json, write_json
from patience_gym import Game, Position
from patience_gym.lowlevel import (
    GameConfig,
    PatienceEnv,
    find_game,
    list_starts,
    read_move,
    refuse_unknown,
    starts_as_json,
)


class Moment(NamedTuple):
    """A recorded game after a move, or at its start.

    Attributes:
        position, score: The cards and the score.
        move, illegal: The move that led here, and whether it was illegal. The start has no move.
        over, won: Whether the game has ended, and whether in a win.
    """

    position: Position
    move: str | None
    score: int
    illegal: bool = False
    over: bool = False
    won: bool = False


class _Stored(BaseModel, strict=True):
    """The file of a recorded game."""

    env: str = Field(pattern="^[^:]+$")  # It names no module, so that opening a file executes no code.
    env_options: dict[str, Any]
    start: dict[Literal["deal", "deck", "position"], Any] = Field(min_length=1, max_length=1)
    moves: list[str]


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

    def save(self, path: PathLike) -> None:
        """Write the game to a JSON file at `path`, atomically."""
        config = GameConfig.of(self.env, self.env_options)
        starts = starts_as_json(config.game, config.rule_options, list(self.start.values()))
        stored = _Stored(
            env=config.game.id,
            env_options={**config.given, **config.rule_options},
            start=dict(zip(self.start, starts, strict=True)),  # type: ignore[arg-type]
            moves=list(self.moves),
        )
        write_json(Path(path), {"format": FORMAT, **stored.model_dump()})

    @classmethod
    def load(cls, path: PathLike) -> "RecordedGame":
        """Return the game that `save` or the practice table wrote to `path`. Register a game of your own first."""
        try:
            stored = _Stored.model_validate(read_json(Path(path)))
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise ValueError(f"{path} is not a recorded game: {where}: {fault['msg']}") from None
        config = GameConfig.of(stored.env, stored.env_options)
        starts = list_starts(config.game, config.rule_options, list(stored.start.values()))
        return cls(stored.env, dict(zip(stored.start, starts, strict=True)), stored.moves, stored.env_options)

    @property
    def config(self) -> GameConfig:
        """The game with those of its options that change the rules."""
        return GameConfig.of(self.env, self.env_options).only()

    @cached_property
    def moments(self) -> list[Moment]:
        """The start, and then the game after each move."""
        env = PatienceEnv(self.env, **{"observation": "compact", **self.env_options})  # It is the quickest to compile.
        env.engine.warns = False
        refuse_unknown(self.moves, env.action_names, "move")
        _, info = env.reset(options=dict(self.start))
        moments = [Moment(env.position, None, info["score"])]
        for move in self.moves:
            _, _, over, _, info = env.step(env.action_names.index(move))
            moments.append(Moment(env.position, move, info["score"], info["illegal"], over, info["is_success"]))
        return moments
