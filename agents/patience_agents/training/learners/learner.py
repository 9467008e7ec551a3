"""`Learner`, which every algorithm extends: a schedule, and state that can be saved whole."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from patience_agents.runtime.generators import seed_generators
from patience_agents.storage.checkpoint import Tensors, section
from patience_agents.storage.recipe import Recipe
from patience_gym import Game

FUSED = torch.__version__ >= "2.4"  # from which Adam's quicker form runs on a CPU
LARGEST_WEIGHT = 1e9  # three layers of these stay within float32


@dataclass
class Tally:
    """The games that ended during one update."""

    games: int = 0
    wins: int = 0
    score: int = 0
    truncated: int = 0
    metrics: dict[str, float] = field(default_factory=dict)  # any of approx_kl, entropy and explained_variance


def make_network(inputs: int, layers: Sequence[int], outputs: int) -> nn.Sequential:
    """The shape that `patience_agents.search.network` can run. It starts with outputs near zero."""
    if len(layers) != 2 or min(layers) < 1:
        raise ValueError(f"layers must be a list of 2 widths, not {layers!r:.60}")
    first, second = layers
    last = nn.Linear(second, outputs)
    last.weight.data *= 0.1
    last.bias.data.zero_()
    return nn.Sequential(nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), last)


class Learner(ABC):
    """Trains one update at a time. Between updates, `state` is all that the next one depends on.

    It is made with a recipe and a device, and must set `model` and `optimizer`.
    """

    model: nn.Module
    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe, device: str = "cpu") -> None:
        self.recipe = recipe
        self.steps = 0
        self._seed_libraries()

    def update(self) -> Tally:
        self._seed_libraries()
        try:
            return self.learn()
        finally:  # if that is why the update failed, this says so better
            self._refuse_divergence()

    @abstractmethod
    def learn(self) -> Tally:
        """Play some steps, add them to `steps`, and learn from them."""

    def weights(self) -> Tensors:
        """What the trained agent needs in order to play."""
        return prefixed("model", self.model.state_dict())

    @classmethod
    def player(cls, game: Game, rule_options: Mapping[str, Any], weights: Tensors, settings: Mapping[str, Any]) -> Any:
        """The trained agent, of any kind that `evaluate` takes. Ours are made elsewhere, without torch."""
        raise ValueError(f"{cls.__name__} needs a class method player(game, rule_options, weights, settings)")

    def share(self, first: "Learner") -> None:
        """From now on, train the weights of the learner of another game."""
        self.model.load_state_dict(first.model.state_dict(keep_vars=True), assign=True)
        self.optimizer = first.optimizer

    @property
    def learning_rate(self) -> float:
        """Falls in a straight line to zero over the run."""
        return self.recipe.settings["learning_rate"] * max(1 - self.steps / self.recipe.steps, 0)

    def state(self) -> Tensors:
        state = prefixed("model", self.model.state_dict())
        for name, parameter in self.model.named_parameters():
            state |= prefixed(f"optimizer.{name}", self.optimizer.state.get(parameter, {}))
        return state | {"steps": np.array([self.steps])}

    def restore(self, state: Tensors) -> None:
        self.model.load_state_dict(_section("model", state))
        saved = self.optimizer.state_dict()
        names = [name for name, _ in self.model.named_parameters()]
        saved["state"] = {index: _section(f"optimizer.{name}", state) for index, name in enumerate(names)}
        self.optimizer.load_state_dict(saved)
        self.steps = int(state["steps"][0])

    def adopt(self, weights: Tensors, state: Tensors) -> None:
        """Begin with another run's model: all of it if its `state` was kept, or else the part that plays."""
        shapes, wanted = ({name: array.shape for name, array in own.items()} for own in (weights, self.weights()))
        if misfits := [name for name in wanted if not name.startswith("critic.") and shapes.get(name) != wanted[name]]:
            name = misfits[0]
            raise ValueError(f"those weights do not fit: {name} has shape {shapes.get(name)}, not {wanted[name]}")
        if state:
            self.model.load_state_dict(_section("model", state))
        else:
            playing = [(name, array) for name, array in weights.items() if not name.startswith("critic.")]
            self._load_player({name.partition(".")[2]: torch.tensor(array) for name, array in playing})
            if critic := _section("critic", weights):
                self._load_critic(critic)

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        self.model.load_state_dict(layers)

    def _load_critic(self, layers: Mapping[str, torch.Tensor]) -> None:  # noqa: B027
        """Those of its layers that the actor does not share."""

    def _seed_libraries(self) -> None:
        """The global generators follow from the seed and the step, so need no saving."""
        seed_generators(self.recipe.seed, self.steps)

    def _refuse_divergence(self) -> None:
        if not all((np.abs(tensor) < LARGEST_WEIGHT).all() for tensor in self.weights().values()):
            raise ValueError(
                f"training diverged by step {self.steps:,}: the weights are huge or not numbers. "
                + (
                    f"Try a learning_rate below {rate:g}."
                    if (rate := self.recipe.settings.get("learning_rate"))
                    else ""
                )
            )


def prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> Tensors:
    return {f"{prefix}.{name}": tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _section(prefix: str, state: Tensors) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in section(prefix, state).items()}
