"""The description of a game, and the registry that turns one into an environment id."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import gymnasium as gym

from patience_gym.options import INTERFACE_OPTIONS, Option, refuse_unknown, resolve
from patience_gym.position import Position

STEP_LIMIT = 1000


@dataclass(frozen=True)
class Game:
    """A game: an id, and the module that holds its rules.

    That module defines the constants PILES, MOVES (with `end` last), OPTIONS, PILE_FACTS, SUITS_MATTER and
    STOCK_FACE_UP; the compiled functions `shuffle`, `lay_out`, `mark_legal`, `play`, `count_score`,
    `perfect_score` and `write_pile_facts`; and `check_position`.
    """

    id: str
    title: str
    module: str
    headline: Literal["win_rate", "mean_score"] = "win_rate"

    @property
    def rules(self) -> ModuleType:
        return importlib.import_module(self.module)

    @property
    def moves(self) -> tuple[str, ...]:
        return self.rules.MOVES

    @property
    def options(self) -> tuple[Option, ...]:
        return *self.rules.OPTIONS, *INTERFACE_OPTIONS

    def rule_options(self, given: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Check all given options, and return those that change the rules, with defaults added."""
        values = resolve(self.options, given or {})
        return {option.name: values[option.name] for option in self.rules.OPTIONS}

    def check_position(self, position: object) -> Position:
        if not isinstance(position, Position):
            raise ValueError(f"a position must be a patience_gym.Position, not {type(position).__name__}")
        if len(position.piles) != self.rules.PILES:
            raise ValueError(f"{self.title} has {self.rules.PILES} piles, not {len(position.piles)}")
        self.rules.check_position(position)
        return position


GAMES: dict[str, Game] = {}


def register(game: Game) -> None:
    GAMES[game.id] = game
    gym.register(
        game.id,
        entry_point="patience_gym.env:PatienceEnv",
        vector_entry_point="patience_gym.vector:PatienceVectorEnv",
        max_episode_steps=STEP_LIMIT,
        kwargs={"game": game.id},
    )


def find_game(env_id: str) -> Game:
    """The game with this id, which may carry Gymnasium's `patience_gym:` prefix."""
    name = env_id.removeprefix("patience_gym:") if isinstance(env_id, str) else env_id
    refuse_unknown([name], GAMES, "environment")
    return GAMES[name]
