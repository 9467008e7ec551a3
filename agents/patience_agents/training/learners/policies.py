"""Our two MaskablePPO policies: one scores each move by the position that it leads to, and one is a plain network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from patience_agents.players.policy_inputs import plain_inputs
from patience_agents.specialists import choose_features
from patience_agents.training.learners.game_policy import NEVER, GamePolicy
from patience_agents.training.learners.learner import make_network
from patience_agents.training.learners.move_features import GenericFeatures, TunedFeatures, spread
from patience_gym.lowlevel import space

POLICY_SHARE = 0.1  # of the policy's gradient along the value's weights, since all of it would drown the value's own


class MovePolicy(GamePolicy):
    """The policy of `ppo`, for MaskablePPO. One network scores each move by the position that it leads to.

    It gives each move a value and a preference. A move's logit is its preference plus the log-odds of its value times a
    learned sharpness. So what the critic learns about one position at once guides every move that leads to a similar
    one. A position's value is the mean of its moves' values under the policy.

    Values lie between 0 and 1, so returns must too, as they do with `reward="win"`:

        envs = make_vec_env(game, 256, observation="compact", reward="win")
        MaskablePPO(MovePolicy, envs, policy_kwargs={"env_id": game})

    It refuses `net_arch`, `activation_fn` and `features_extractor_class`. It reads positions in compiled code, which a
    trace cannot record, so it refuses TorchScript and ONNX too.

    Args:
        env_id, env_options: The game, and its options.
        layers: The widths of the two hidden layers.
        sharpness: The first value of the sharpness.
        features: "generic", which any game has, or "tuned", the default for a game with hand-written ones.
    """

    def __init__(
        self,
        *args: Any,
        layers: Sequence[int] = (64, 32),
        sharpness: float = 20.0,
        features: str | None = None,
        **kwargs: Any,
    ) -> None:
        if not sharpness > 0:
            raise ValueError(f"sharpness must be greater than 0, not {sharpness!r}")
        self.first_sharpness = sharpness
        self.features = features
        super().__init__(*args, layers=layers, **kwargs)

    def build_network(self) -> None:
        self.features = choose_features(self.game, self.features)
        kind = GenericFeatures if self.features == "generic" else TunedFeatures
        self.cards = kind(self.config)
        self.network = make_network(self.cards.size, self.layers, 2)
        self.log_sharpness = torch.nn.Parameter(torch.tensor([self.first_sharpness]).log())

    def saved_arguments(self, usual: dict[str, Any]) -> dict[str, Any]:
        return super().saved_arguments(usual) | {"sharpness": self.first_sharpness, "features": self.features}

    def actor(self) -> torch.nn.Sequential:
        """The network with its two outputs combined into the logit."""
        *hidden, last = self.network
        mix = torch.cat([self.log_sharpness.exp(), torch.ones(1, device=self.device)])[None]
        combined = torch.nn.Linear(self.layers[-1], 1)
        combined.load_state_dict({name: mix @ tensor for name, tensor in last.state_dict().items()})
        return torch.nn.Sequential(*hidden, combined)

    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        features, indices = self.cards(compact, masks)
        hidden = self.network[:-1](features.to(self.device))
        values = self.network[-1](hidden)[:, 0].sigmoid()
        logits = spread(self._logits(hidden), indices, masks, NEVER)
        return logits.log_softmax(1), spread(values, indices, masks, 0.0)

    def _logits(self, hidden: torch.Tensor) -> torch.Tensor:
        """The policy's gradient leaves the value's output weights alone, but passes through them.

        A change in the shared layers moves the value's part of a logit far more than the preference. A gradient that
        overlooked that part could point the wrong way, and drive the policy ever further from the better move.
        In the directions that leave the value as it is, the gradient passes whole.
        """
        head: Any = self.network[-1]
        along_value = torch.nn.functional.normalize(head.weight[0].detach(), dim=0)
        change = (hidden - hidden.detach()) @ along_value  # zero, but it has a gradient
        hidden = hidden - (1 - POLICY_SHARE) * torch.outer(change, along_value)
        log_odds = hidden @ head.weight[0].detach() + head.bias[0].detach()
        preferences = hidden @ head.weight[1] + head.bias[1]
        return preferences + self.log_sharpness.exp() * log_odds


class PlainPolicy(GamePolicy):
    """The policy of `ppo-mlp`, for MaskablePPO. Two ReLU layers read the default observation.

    Compact observations are the quickest to store, and it widens them itself:

        MaskablePPO(PlainPolicy, make_vec_env(game, 512, observation="compact"), policy_kwargs={"env_id": game})

    It refuses the same arguments and exports as `MovePolicy`.

    Args:
        env_id, env_options: The game, and its options.
        layers: The widths of the two hidden layers.
        shared_trunk: Whether the critic shares those layers.
        relabel: Whether the network sees what `Simulator.relabel` gives.
    """

    def __init__(
        self,
        *args: Any,
        layers: Sequence[int] = (128, 128),
        shared_trunk: bool = True,
        relabel: bool = True,
        **kwargs: Any,
    ) -> None:
        self.shared_trunk = shared_trunk
        self.relabel = relabel
        super().__init__(*args, layers=layers, **kwargs)

    def build_network(self) -> None:
        (inputs,) = space(self.game.rules, "default").shape
        self.network = make_network(inputs, self.layers, len(self.game.moves))
        self.critic = torch.nn.Linear(self.layers[-1], 1) if self.shared_trunk else make_network(inputs, self.layers, 1)

    def saved_arguments(self, usual: dict[str, Any]) -> dict[str, Any]:
        return super().saved_arguments(usual) | {"shared_trunk": self.shared_trunk, "relabel": self.relabel}

    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        device = self.device  # Stable-Baselines3 searches for it each time
        observations, outputs = plain_inputs(self.config, compact, self.relabel)
        inputs = torch.as_tensor(observations, device=device)
        hidden = self.network[:-1](inputs)
        logits = self.network[-1](hidden).gather(1, torch.as_tensor(outputs, device=device))
        logits = logits.masked_fill(torch.as_tensor(masks == 0, device=device), NEVER)
        return logits.log_softmax(1), self.critic(hidden if self.shared_trunk else inputs)
