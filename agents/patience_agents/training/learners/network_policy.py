"""A MaskablePPO policy around the network of a user's design."""

from typing import Any

import numpy as np
import torch

from patience_agents.training.design import Design
from patience_agents.training.learners.game_policy import NEVER, GamePolicy
from patience_gym.lowlevel import Reader, space


class NetworkPolicy(GamePolicy):
    """Gives the network its observations, checks the shapes of what it returns, and masks its logits."""

    def __init__(self, *args: Any, design: Design, **kwargs: Any) -> None:
        self.design = design
        super().__init__(*args, layers=(), **kwargs)

    def build_network(self) -> None:
        assert self.design.network
        (inputs,) = space(self.game.rules, self.design.observation).shape
        self.network = self.design.network(inputs, len(self.game.moves))
        if not isinstance(self.network, torch.nn.Module):
            raise ValueError(
                f"{self.design.name}'s network must make a torch module, not {type(self.network).__name__}"
            )

    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        seen = compact if self.design.observation == "compact" else Reader(self.game, self.env_options).widen(compact)
        outputs = self.network(torch.as_tensor(seen, dtype=torch.float32, device=self.device))
        if not isinstance(outputs, tuple | list):
            outputs = [outputs]
        shapes = [tuple(getattr(output, "shape", ())) for output in outputs]
        if shapes not in ([masks.shape, (len(masks),)], [masks.shape, (len(masks), 1)]):
            raise ValueError(
                f"{self.design.name}'s network must return logits of shape {masks.shape} and values of shape "
                f"({len(masks)},), not {' and '.join(map(str, shapes))}"
            )
        logits, values = outputs
        logits = logits.masked_fill(torch.as_tensor(masks == 0, device=self.device), NEVER)
        return logits.log_softmax(1), values.reshape(-1, 1)
