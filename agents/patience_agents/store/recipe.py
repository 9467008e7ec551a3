"""A recipe: everything that decides the outcome of a training run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from patience_gym import Game, Position


@dataclass(frozen=True)
class Recipe:
    game: Game
    env_options: dict[str, Any]
    algo: str
    steps: int
    seed: int
    settings: dict[str, Any]
    training_options: dict[str, Any] = field(default_factory=dict)  # `avoid_loops` and `starts`, if they are set
    origin: dict[str, Any] = field(default_factory=dict)  # the weights that it began with; the steps it was extended at
    implied: Mapping[str, Any] = field(default_factory=dict)  # values of settings that go without saying

    @property
    def env(self) -> str:
        return self.game.id

    def as_json(self) -> dict[str, Any]:
        stated = {name: getattr(self, name) for name in ("env", "env_options", "algo", "steps", "seed")}
        stated["settings"] = {name: value for name, value in self.settings.items() if value != self.implied.get(name)}
        if options := dict(self.training_options):
            if "starts" in options:
                options["starts"] = _write_starts(options["starts"])
            stated["training_options"] = options
        return stated | ({"origin": self.origin} if self.origin else {})


def read_training_options(stated: Mapping[str, Any]) -> dict[str, Any]:
    options = dict(stated.get("training_options", {}))
    if isinstance(starts := options.get("starts"), dict):
        options["starts"] = range(*starts["range"])
    elif starts:
        options["starts"] = [Position(**start) if isinstance(start, dict) else start for start in starts]
    return options


def _write_starts(starts: Sequence[Any]) -> Any:
    def written(start: Any) -> Any:
        if isinstance(start, Position):
            return {"piles": [" ".join(pile) for pile in start.piles], "stock": " ".join(start.stock)}
        return start if isinstance(start, int) else " ".join(start)

    return (
        {"range": [starts.start, starts.stop, starts.step]} if isinstance(starts, range) else list(map(written, starts))
    )
