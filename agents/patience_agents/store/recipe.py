"""A recipe: everything that decides the outcome of a training run."""

from dataclasses import dataclass
from typing import Any

from patience_gym import Game


@dataclass(frozen=True)
class Recipe:
    game: Game
    env_options: dict[str, Any]
    algo: str
    steps: int
    seed: int
    settings: dict[str, Any]

    @property
    def env(self) -> str:
        return self.game.id

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("env", "env_options", "algo", "steps", "seed", "settings")}
