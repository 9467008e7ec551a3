"""`Learner`, the base class of every algorithm's training."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from patience_agents.runtime.generators import seed_generators
from patience_agents.storage.checkpoint import Tensors, section
from patience_agents.storage.curves import METRICS
from patience_agents.training.recipe import Recipe
from patience_gym import Game
from patience_gym.lowlevel import refuse_unknown

FUSED = torch.__version__ >= "2.4"  # Adam's quicker form runs on a CPU from this version.
LARGEST_WEIGHT = 1e9  # Three layers of such weights stay within float32.


@dataclass
class Tally:
    """Totals over the games that ended during one update.

    Args:
        games, wins, truncated: How many games ended, were won, and were cut off.
        score: The sum of their scores.
        metrics: Any of `approx_kl`, `entropy` and `explained_variance`, for the curve.
    """

    games: int = 0
    wins: int = 0
    score: int = 0
    truncated: int = 0
    metrics: dict[str, float] = field(default_factory=dict)


class Learner(ABC):
    """A training algorithm, which learns one update at a time. Give a subclass to `Design` as its `algo`.

    A subclass must set `model` and `optimizer`, and define `learn` and `player`. Between updates, `state()` must hold
    all that the next one depends on. The global generators of Python, NumPy and torch are seeded from the seed and the
    step before each update, so they need no saving.

    Args:
        recipe: What to train. It has the `game`, `steps`, `seed`, `settings` and `design`, and the `training_config` to
            play, which goes wherever a game's id does.
        device: "cpu" or "cuda".
    """

    model: nn.Module
    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe, device: str = "cpu") -> None:
        self.recipe = recipe
        self.steps = 0
        seed_generators(recipe.seed, 0)

    @abstractmethod
    def learn(self) -> Tally:
        """Make one update, add the steps that it played to `self.steps`, and return a `Tally`."""

    def weights(self) -> Tensors:
        """Return the arrays that `player` is given. By default they are the model's, with `model.` before each name."""
        return prefixed("model", self.model.state_dict())

    @classmethod
    def player(cls, game: Game, rule_options: Mapping[str, Any], weights: Tensors, settings: Mapping[str, Any]) -> Any:
        """Return the trained agent, of any kind that `evaluate` takes.

        Args:
            game, rule_options: The game, and the options that change its rules.
            weights: What `weights()` returned.
            settings: Those of the training run.
        """
        raise ValueError(f"{cls.__name__} needs a class method player(game, rule_options, weights, settings)")

    @property
    def learning_rate(self) -> float:
        """The present learning rate, which falls in a straight line to zero over the run."""
        return self.recipe.settings["learning_rate"] * max(1 - self.steps / self.recipe.steps, 0)

    def update(self) -> Tally:
        """Call `learn`, and check what it did. The global generators are seeded first, so they need no saving."""
        before = self.steps
        seed_generators(self.recipe.seed, before)
        try:
            tally = self.learn()
        finally:  # If `learn` failed because the weights diverged, this is the clearer error.
            self._refuse_divergence()
        if self.steps <= before:
            raise ValueError(f"{type(self).__name__}.learn must add the steps that it plays to self.steps")
        if not isinstance(tally, Tally):
            raise ValueError(f"a learner's `learn` returns a Tally of the games that ended, not {tally!r:.60}")
        refuse_unknown(tally.metrics, METRICS, "metric")
        return tally

    def state(self) -> Tensors:
        """Return the arrays that a checkpoint needs in order to go on: the model, the optimiser and the steps."""
        state = prefixed("model", self.model.state_dict())
        for name, parameter in self.model.named_parameters():
            state |= prefixed(f"optimizer.{name}", self.optimizer.state.get(parameter, {}))
        return state | {"steps": np.array([self.steps])}

    def restore(self, state: Tensors) -> None:
        """Put back the arrays that `state` returned. Extend both if an update depends on more."""
        self.model.load_state_dict(torch_section("model", state))
        saved = self.optimizer.state_dict()
        names = dict(self.model.named_parameters())
        saved["state"] = {index: torch_section(f"optimizer.{name}", state) for index, name in enumerate(names)}
        self.optimizer.load_state_dict(saved)
        self.steps = int(state["steps"][0])

    def share(self, first: "Learner") -> None:
        """From now on, train the weights of `first`, which is the learner of another game."""
        self.model.load_state_dict(first.model.state_dict(keep_vars=True), assign=True)
        self.optimizer = first.optimizer

    def adopt(self, weights: Tensors, state: Tensors) -> None:
        """Begin with another run's model: all of it if its `state` was kept, or else what its `weights` hold."""
        playing = {name: array for name, array in weights.items() if not name.startswith("critic.")}
        for name, own in self.weights().items():
            shape = playing[name].shape if name in playing else None
            # A critic is optional, and generic features check their own tensors as they load them.
            if shape != own.shape and not name.startswith(("critic.", "cards.")):
                raise ValueError(f"those weights do not fit: {name} has shape {shape}, not {own.shape}")
        if state:
            self.model.load_state_dict(torch_section("model", state))
            return
        self._load_player({name.partition(".")[2]: torch.tensor(array) for name, array in playing.items()})
        if critic := torch_section("critic", weights):
            self._load_critic(critic)

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        """Load the layers that play. Their names have lost their first part, such as "actor."."""
        self.model.load_state_dict(layers)

    def _load_critic(self, layers: Mapping[str, torch.Tensor]) -> None:  # noqa: B027
        """Load those layers of the critic that the actor does not share."""

    def _refuse_divergence(self) -> None:
        if all((np.abs(array) < LARGEST_WEIGHT).all() for array in self.weights().values()):
            return
        rate = self.recipe.settings.get("learning_rate")
        advice = f" Try a learning_rate below {rate:g}." if rate else ""
        raise ValueError(f"training diverged by step {self.steps:,}: the weights are huge or not numbers.{advice}")


def make_network(inputs: int, layers: Sequence[int], outputs: int) -> nn.Sequential:
    """Return a network of the shape that `search/network.py` can run, whose outputs start near zero."""
    if len(layers) != 2 or min(layers) < 1:
        raise ValueError(f"layers must be a list of 2 widths, not {layers!r:.60}")
    first, second = layers
    last = nn.Linear(second, outputs)
    last.weight.data *= 0.1
    last.bias.data.zero_()
    return nn.Sequential(nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), last)


def load_design_weights(model: nn.Module, weights: Tensors, name: str) -> None:
    """Load a run's weights into the model of the design with this name."""
    try:
        model.load_state_dict(torch_section("model", weights))
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"these weights do not fit the design {name}: {cause}") from None


def prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> Tensors:
    """Return copies of torch tensors as NumPy arrays, named `prefix.name`."""
    return {f"{prefix}.{name}": tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def torch_section(prefix: str, arrays: Tensors) -> dict[str, torch.Tensor]:
    """Undo `prefixed`: return the arrays named `prefix.name` as torch tensors named `name`."""
    return {name: torch.tensor(array) for name, array in section(prefix, arrays).items()}
