"""A recipe: everything that decides the outcome of a training run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from patience_agents.storage.design import Design
from patience_gym import Game
from patience_gym.lowlevel import GameConfig, starts_as_json


@dataclass(frozen=True)
class Recipe:
    config: GameConfig  # with the rules' options, and `starts` if that is set
    algo: str
    steps: int
    seed: int
    settings: dict[str, Any]
    origin: dict[str, Any] = field(default_factory=dict)  # the weights that it began with; the steps it was extended at
    implied: Mapping[str, Any] = field(default_factory=dict)  # values of settings that go without saying
    design: Design | None = None
    others: tuple[GameConfig, ...] = ()  # games that the same weights learn too

    @property
    def game(self) -> Game:
        return self.config.game

    @property
    def name(self) -> str:
        return self.design.name if self.design else self.algo

    @property
    def training_config(self) -> GameConfig:
        """The game that the learner plays."""
        return self.config.with_options(avoid_loops=self.settings["avoid_loops"])

    def as_json(self) -> dict[str, Any]:
        stated: dict[str, Any] = {"env": self.game.id, "env_options": self.config.rule_options}
        stated |= {"algo": self.algo, "steps": self.steps, "seed": self.seed}
        stated["settings"] = {
            name: value for name, value in self.settings.items() if (name, value) not in self.implied.items()
        }
        stated |= {"design": self.design.name} if self.design else {}
        stated |= {"other_envs": {other.game.id: other.rule_options for other in self.others}} if self.others else {}
        if (starts := self.config.given.get("starts")) is not None:
            stated["training_options"] = {"starts": starts_as_json(self.game, self.config.rule_options, starts)}
        if self.origin:
            stated["origin"] = self.origin
        return stated
