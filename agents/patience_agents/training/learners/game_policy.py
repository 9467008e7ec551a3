"""What our MaskablePPO policies share: they know their game, and read any kind of its observations."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.utils import get_device

from patience_agents import sb3_internals
from patience_agents.storage.migrations import upgrade_policy_arguments
from patience_gym import Game
from patience_gym.lowlevel import GameConfig, Reference

NEVER = -1e8  # the logit of a move that is not considered

# Stable-Baselines3's settings for its own network. These policies take each only with the value that is true of theirs.
_FIXED = {
    "activation_fn": torch.nn.ReLU,
    "features_extractor_class": FlattenExtractor,
    "features_extractor_kwargs": {},
    "ortho_init": False,
    "share_features_extractor": True,
}


class GamePolicy(sb3_internals.OwnNetwork, MaskableActorCriticPolicy):
    """A subclass defines `build_network` and `_log_probabilities_and_values`.

    It works on tensors directly, since building torch's distributions costs as much as running a small network.
    """

    def __init__(
        self,
        *args: Any,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None = None,
        layers: Sequence[int],
        **kwargs: Any,
    ) -> None:
        config = GameConfig.of(env_id, env_options)
        self.config = config
        self.game = config.game
        self.env_options = config.rule_options
        self.layers = layers
        for name, own in {"net_arch": list(layers), **_FIXED}.items():
            given = kwargs.pop(name, None)
            if given not in (None, own):
                raise ValueError(
                    f"{type(self).__name__} cannot take {name}={given!r:.60}: it builds its own network, of two ReLU "
                    f'layers whose widths are layers={tuple(layers)}. For another design, use "MlpPolicy"'
                )
        super().__init__(*args, **kwargs)

    @classmethod
    def load(cls, path: str, device: torch.device | str = "auto") -> Self:
        """Open a file that `save` wrote, in this release or an earlier one."""
        saved = torch.load(path, map_location=get_device(device), weights_only=False)
        policy = cls(**upgrade_policy_arguments(saved["data"]))
        policy.load_state_dict(saved["state_dict"])
        return policy.to(get_device(device))

    @abstractmethod
    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability of every action, and either the value of every action or one column of values."""

    def saved_arguments(self, usual: dict[str, Any]) -> dict[str, Any]:
        own = {"env_id": Reference.to(self.game), "env_options": self.env_options, "layers": self.layers}
        return {name: value for name, value in usual.items() if name not in ("net_arch", *_FIXED)} | own

    def _assess(self, observations: Any, action_masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        if torch.jit.is_tracing() or torch.onnx.is_in_onnx_export():
            raise ValueError(
                f"{type(self).__name__} cannot be traced for TorchScript or ONNX: it reads "
                'positions outside torch, so the trace would always play one move. Train "MlpPolicy" for that'
            )
        compact, masks = self.config.reader.legal_moves(observations.cpu().numpy())
        if action_masks is not None:
            masks &= torch.as_tensor(action_masks).cpu().numpy().reshape(masks.shape) != 0
        return self._log_probabilities_and_values(compact, masks)

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_probabilities, values = self._assess(obs, action_masks)
        values = _mean_value(log_probabilities, values)
        if deterministic:
            actions = log_probabilities.argmax(1, keepdim=True)
        else:  # one random number for each game, where `multinomial` draws one for each action
            totals = log_probabilities.softmax(1).cumsum(1)
            actions = torch.searchsorted(totals, (1 - torch.rand_like(values)) * totals[:, -1:])
        return actions.flatten(), values, log_probabilities.gather(1, actions).flatten()

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_probabilities, values = self._assess(obs, action_masks)
        entropy = -(log_probabilities.softmax(1) * log_probabilities).sum(1)
        # The return followed from the move that was played, so it is that move's value which learns from it.
        played = actions[:, None]
        values = values.expand_as(log_probabilities).gather(1, played)
        return values, log_probabilities.gather(1, played).flatten(), entropy

    def get_distribution(self, obs: Any, action_masks: np.ndarray | None = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._assess(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> torch.Tensor:
        return _mean_value(*self._assess(obs))


def _mean_value(log_probabilities: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """A column with the value of each position."""
    return values if values.shape[1] == 1 else (log_probabilities.softmax(1) * values).sum(1, keepdim=True)
