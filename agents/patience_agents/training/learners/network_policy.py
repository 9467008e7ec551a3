"""MaskablePPO policies around a torch module that gives logits and values: a design's network, or `CardNetwork`."""

from typing import Any

import numpy as np
import torch

from patience_agents.networks.card_network import CardNetwork
from patience_agents.players.torch_modules import logits_and_values
from patience_agents.training.design import Design
from patience_agents.training.learners.game_policy import NEVER, GamePolicy


class _ModulePolicy(GamePolicy):
    """Gives `network` its observations, checks the shapes of what it returns, and masks its logits."""

    network: torch.nn.Module
    network_name = "the network"
    observation = "default"

    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        seen = compact if self.observation == "compact" else self.config.reader.widen(compact)
        logits, values = logits_and_values(self.network, seen, masks, self.network_name)
        if values is None:
            raise ValueError(
                f"{self.network_name} must return logits of shape {masks.shape} and values, not logits alone"
            )
        logits = logits.masked_fill(torch.as_tensor(masks == 0, device=logits.device), NEVER)
        return logits.log_softmax(1), values[:, None]

    def predict_values(self, obs: Any) -> torch.Tensor:
        """MaskablePPO gives no mask here. A critic that reads one must not see `resign`, which play holds back."""
        _, masks = self.config.reader.legal_moves(obs.cpu().numpy())
        if self.game.rules.RESIGN >= 0:
            masks[:, self.game.rules.RESIGN] = 0
        return self._assess(obs, masks)[1]


class NetworkPolicy(_ModulePolicy):
    """The policy of a design that has a network."""

    def __init__(self, *args: Any, design: Design, **kwargs: Any) -> None:
        self.design = design
        self.network_name = f"{design.name}'s network"
        self.observation = design.observation
        super().__init__(*args, layers=(), **kwargs)

    def build_network(self) -> None:
        self.network = self.design.make_network(self.game, self.env_options, len(self.game.moves))


class CardPolicy(_ModulePolicy):
    """A `CardNetwork` as MaskablePPO's policy. The module itself is `model.policy.network`.

        MaskablePPO(CardPolicy, make_vec_env(game, 256), policy_kwargs={"env_id": game})

    Args:
        env_id, env_options: the game, and its options.
        width: the length of a card's vector.
    """

    def __init__(self, *args: Any, width: int = 32, **kwargs: Any) -> None:
        if kwargs.get("net_arch"):
            raise ValueError("CardPolicy cannot take net_arch: `width` sets the size of its layers")
        self.width = width
        super().__init__(*args, layers=(), **kwargs)

    def build_network(self) -> None:
        self.network = CardNetwork(self.game, self.env_options, self.width)

    def saved_arguments(self, usual: dict[str, Any]) -> dict[str, Any]:
        arguments = super().saved_arguments(usual) | {"width": self.width}
        del arguments["layers"]
        return arguments
