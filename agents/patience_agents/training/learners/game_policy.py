"""What our MaskablePPO policies share: they know their game, and read any kind of its observations."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.utils import get_device

from patience_agents.storage.migrations import upgrade_policy_arguments
from patience_gym import Game
from patience_gym.lowlevel import GameConfig, Reader, Reference

NEVER = -1e8  # the logit of a move that is not considered
# Stable-Baselines3's settings for a network that these policies do not build, each with what is true of theirs.
_FIXED = {
    "activation_fn": torch.nn.ReLU,
    "features_extractor_class": FlattenExtractor,
    "features_extractor_kwargs": {},
    "ortho_init": False,
    "share_features_extractor": True,
}


class GamePolicy(MaskableActorCriticPolicy):
    """It works on tensors directly, since building torch's distributions costs as much as a small network."""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Schedule,
        *,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None,
        layers: Sequence[int],
        **kwargs: Any,
    ) -> None:
        config = GameConfig.of(env_id, env_options)
        self.game, self.env_options, self.layers = config.game, config.rule_options, layers
        for name, own in {"net_arch": list(layers), **_FIXED}.items():
            if (given := kwargs.pop(name, None)) not in (None, own):
                raise ValueError(
                    f"{type(self).__name__} cannot take {name}={given!r:.60}: it builds its own network, of two ReLU "
                    f'layers whose widths are layers={tuple(layers)}. For another design, use "MlpPolicy"'
                )
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    @classmethod
    def load(cls, path: str, device: torch.device | str = "auto") -> Self:
        """Open a file that `save` wrote, in this release or an earlier one."""
        saved = torch.load(path, map_location=get_device(device), weights_only=False)
        policy = cls(**upgrade_policy_arguments(saved["data"]))
        policy.load_state_dict(saved["state_dict"])
        return policy.to(get_device(device))

    @abstractmethod
    def _build_network(self) -> None: ...

    @abstractmethod
    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability of every action, and the value of each or else of the position."""

    def _build(self, lr_schedule: Schedule) -> None:
        self._build_network()
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"env_id": Reference.to(self.game), "env_options": self.env_options, "layers": self.layers}
        usual = super()._get_constructor_parameters()
        return {name: value for name, value in usual.items() if name not in ("net_arch", *_FIXED)} | own

    def _assess(self, observations: Any, action_masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        if torch.jit.is_tracing() or torch.onnx.is_in_onnx_export():
            raise ValueError(
                f"{type(self).__name__} cannot be traced for TorchScript or ONNX: it reads "
                'positions outside torch, so the trace would always play one move. Train "MlpPolicy" for that'
            )
        compact, masks = Reader(self.game, self.env_options).legal_moves(observations.cpu().numpy())
        if action_masks is not None:
            masks &= torch.as_tensor(action_masks).cpu().numpy().reshape(masks.shape) != 0
        return self._log_probabilities_and_values(compact, masks)

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, values = self._assess(obs, action_masks)
        values = _mean_value(log_chances, values)
        if deterministic:
            actions = log_chances.argmax(1, keepdim=True)
        else:  # one random number for each game, where `multinomial` draws one for each action
            totals = log_chances.softmax(1).cumsum(1)
            actions = torch.searchsorted(totals, (1 - torch.rand_like(values)) * totals[:, -1:])
        return actions.flatten(), values, log_chances.gather(1, actions).flatten()

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, values = self._assess(obs, action_masks)
        entropy = -(log_chances.softmax(1) * log_chances).sum(1)
        # The return followed from the move that was played, so it is that move's value which learns from it.
        played = actions[:, None]
        return values.expand_as(log_chances).gather(1, played), log_chances.gather(1, played).flatten(), entropy

    def get_distribution(self, obs: Any, action_masks: np.ndarray | None = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self._assess(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> torch.Tensor:
        return _mean_value(*self._assess(obs))


def _mean_value(log_chances: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    return values if values.shape[1] == 1 else (log_chances.softmax(1) * values).sum(1, keepdim=True)
