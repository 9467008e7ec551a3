"""A MaskablePPO policy that is a plain network on the default observation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from patience_agents.learners.game_policy import NEVER, GamePolicy
from patience_agents.learners.learner import make_network
from patience_gym.engine.observation import space
from patience_gym.engine.reading import Reader
from patience_gym.engine.relabelling import relabel
from patience_gym.game import Game


class PlainPolicy(GamePolicy):
    """Two ReLU layers give a logit for each action and, with `shared_trunk`, the value too.

    With `relabel`, the network sees what `Simulator.relabel` gives. Compact observations are the quickest to
    store, and it widens them itself:

        MaskablePPO(PlainPolicy, make_vec_env(game, 512, observation="compact"), policy_kwargs={"env_id": game})
    """

    def __init__(
        self,
        *args: Any,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None = None,
        layers: Sequence[int] = (128, 128),
        shared_trunk: bool = True,
        relabel: bool = True,
        **kwargs: Any,
    ) -> None:
        self.shared_trunk, self.relabel = shared_trunk, relabel
        super().__init__(*args, env_id=env_id, env_options=env_options, layers=layers, **kwargs)

    def _build_network(self) -> None:
        (inputs,) = space(self.game.rules, "default").shape
        self.network = make_network(inputs, self.layers, len(self.game.moves))
        self.critic = torch.nn.Linear(self.layers[-1], 1) if self.shared_trunk else make_network(inputs, self.layers, 1)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"shared_trunk": self.shared_trunk, "relabel": self.relabel}

    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        device = self.device  # which Stable-Baselines3 searches for each time
        if self.relabel:
            compact, actions = relabel(self.game, compact)
        inputs = hidden = torch.as_tensor(Reader(self.game, self.env_options).widen(compact), device=device)
        *trunk, head = self.network
        for layer in trunk:
            hidden = layer(hidden)
        logits = head(hidden)
        if self.relabel:
            logits = logits.gather(1, torch.as_tensor(actions, device=device))
        logits = logits.masked_fill(torch.as_tensor(masks == 0, device=device), NEVER)
        return logits.log_softmax(1), self.critic(hidden if self.shared_trunk else inputs)
