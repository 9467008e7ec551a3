"""A game with its checked options. It is made once, where a caller names them, and then passed inward."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from patience_gym.engine.batch import Engine
from patience_gym.engine.behaviour import Behaviour, behaviour_of
from patience_gym.engine.reading import Reader
from patience_gym.game import Game, find_game
from patience_gym.options import resolve
from patience_gym.rules import RulesError


@dataclass(frozen=True, eq=False)
class GameConfig:
    """A game, and the options that its caller named."""

    game: Game
    given: Mapping[str, Any]
    expected: str | None = None  # the digest of the game's behaviour in the process that this came from

    @classmethod
    def of(cls, env_id: "str | Game | GameConfig", env_options: Mapping[str, Any] | None = None) -> "GameConfig":
        """Find a game, and check its options. Those of a `GameConfig` are kept unless they are named again."""
        config = env_id if isinstance(env_id, GameConfig) else cls(find_game(env_id), {})
        return config.with_options(**env_options) if env_options else config

    def with_options(self, **options: Any) -> "GameConfig":
        """Return a copy with these options checked and added."""
        checked = resolve(self.game.options, options)
        return replace(self, given={**self.given, **{name: checked[name] for name in options}})

    def only(self, *names: str) -> "GameConfig":
        """Return a copy that keeps only these options, and those that change the rules."""
        kept = {name: value for name, value in self.given.items() if name in names or name in self.rule_options}
        return self if len(kept) == len(self.given) else replace(self, given=kept)

    @cached_property
    def rule_options(self) -> dict[str, Any]:
        """The options that change the rules, with defaults added."""
        return self.game.rule_options(self.given)

    @property
    def avoid_loops(self) -> bool:
        return self.given.get("avoid_loops", True)

    @property
    def behaviour(self) -> Behaviour:
        return behaviour_of(self.game, tuple(self.rule_options.items()))

    @property
    def reader(self) -> Reader:
        return Reader(self.game, self.rule_options)

    def new_records(self, size: int) -> np.ndarray:
        """Return so many blank records."""
        return self.game.new_records(size, self.rule_options)

    def for_workers(self) -> "GameConfig":
        """Return a copy for another process. That imports the game afresh, so must show that it plays the same."""
        return replace(self, expected=self.behaviour.digest)

    def check_arrival(self) -> None:
        """Raise RulesError if this came from a process in which the game played differently."""
        if self.expected and self.expected != self.behaviour.digest:
            raise RulesError(
                f"{self.game.id} has other rules in a worker than here. A worker imports {self.game.module} afresh, so "
                "its file has changed since, or this process has changed something in it; workers=1 imports nothing"
            )

    def new_engine(self, size: int) -> Engine:
        """Return a batch of so many games."""
        self.check_arrival()
        return Engine(self.game, size, **self.given)
