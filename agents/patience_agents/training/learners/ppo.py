"""MaskablePPO on the native vector environment, driven one update at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from sb3_contrib import MaskablePPO

from patience_agents.players.policy import RELABELLED
from patience_agents.storage.checkpoint import Tensors
from patience_agents.storage.design import Design
from patience_agents.storage.recipe import Recipe
from patience_agents.training.learners.batches import ppo_batches
from patience_agents.training.learners.learner import FUSED, prefixed
from patience_agents.training.learners.network_policy import NetworkPolicy
from patience_agents.training.learners.policies import MovePolicy, PlainPolicy
from patience_agents.training.learners.stable_baselines import StableBaselinesLearner
from patience_gym import Game
from patience_gym.lowlevel import Step, space

_PASSED_ON = ("n_steps", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef")


class _PpoLearner(StableBaselinesLearner):
    def __init__(self, recipe: Recipe, device: str, observation: str, policy: Any, **design: Any) -> None:
        settings = recipe.settings
        n_envs, batch_size = ppo_batches(recipe.steps, settings)
        arguments = {name: settings[name] for name in _PASSED_ON} | {"policy": policy, "batch_size": batch_size}
        arguments["policy_kwargs"] = {**design, "optimizer_kwargs": {"eps": 1e-5, "fused": FUSED}}
        super().__init__(recipe, device, MaskablePPO, n_envs, observation, arguments)
        self.ppo = self.algorithm


class MoveLearner(_PpoLearner):
    def __init__(self, recipe: Recipe, device: str) -> None:
        design = {name: recipe.settings[name] for name in ("layers", "sharpness", "features")}
        super().__init__(
            recipe, device, "compact", MovePolicy, env_id=recipe.game, env_options=recipe.config.rule_options, **design
        )

    def _pay(self, step: Step) -> np.ndarray:
        """The whole game's value, from 0 to 1: a share for winning, the rest for coming near."""
        shortfall, settings = np.abs(self.env.engine.perfect_scores() - step.scores), self.recipe.settings
        if self.recipe.game.rules.HIDES_CARDS:  # turning cards up comes long before any score
            shortfall += self.env.engine.records["down"].sum(axis=1, dtype=np.int64)
        nearness = np.exp(-shortfall / settings["near_miss_cards"])
        return (settings["win_share"] * step.won + (1 - settings["win_share"]) * nearness) * step.terminated

    def weights(self) -> Tensors:
        policy: Any = self.algorithm.policy
        weights = prefixed("actor", policy.actor().state_dict()) | prefixed("cards", policy.cards.state_dict())
        weights |= prefixed("critic.4", {name: tensor[:1] for name, tensor in policy.network[4].state_dict().items()})
        if self.recipe.game.rules.HIDES_CARDS and policy.features == "generic":
            weights["cards.table"][policy.cards.unused_rows(self.optimizer)] = 0
        return weights

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        """Only the logit was saved. The values start from their likely part in it, with little say at first."""
        share = 1 / max(self.recipe.settings["sharpness"], 1)
        last = {name: torch.cat([share * layers[name], (1 - share) * layers[name]]) for name in ("4.weight", "4.bias")}
        self.model.get_parameter("log_sharpness").data.zero_()
        for part in map(self.model.get_submodule, ("network", "cards")):
            part.load_state_dict({name: last.get(name, layers[name]) for name in part.state_dict()})

    def _load_critic(self, layers: Mapping[str, torch.Tensor]) -> None:
        """The preference takes up the rest of the logit."""
        for name, rows in self.model.get_submodule("network.4").named_parameters():
            rows.data = torch.cat(
                [value := layers[f"4.{name}"].to(rows.device), rows.data.sum(0, keepdim=True) - value]
            )


class MlpLearner(_PpoLearner):
    def __init__(self, recipe: Recipe, device: str) -> None:
        design = {name: recipe.settings[name] for name in ("layers", "shared_trunk", "relabel")}
        if design["shared_trunk"] or design["relabel"]:
            game = {"env_id": recipe.game, "env_options": recipe.config.rule_options}
            super().__init__(recipe, device, "compact", PlainPolicy, **game, **design)
        else:
            super().__init__(
                recipe, device, "default", "MlpPolicy", net_arch=design["layers"], activation_fn=torch.nn.ReLU
            )

    def weights(self) -> Tensors:
        actor = prefixed(RELABELLED if self.recipe.settings["relabel"] else "actor", self._actor().state_dict())
        return actor | prefixed("critic", self._critic().state_dict())

    def _load_critic(self, layers: Mapping[str, torch.Tensor]) -> None:
        self._critic().load_state_dict(layers)

    def _critic(self) -> torch.nn.Module:
        policy: Any = self.algorithm.policy
        if not isinstance(policy, PlainPolicy):
            return torch.nn.Sequential(*policy.mlp_extractor.value_net, policy.value_net)
        return torch.nn.ModuleDict({"4": policy.critic}) if policy.shared_trunk else policy.critic

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        self._actor().load_state_dict(layers)

    def _actor(self) -> torch.nn.Sequential:
        if isinstance(self.algorithm.policy, PlainPolicy):
            return self.algorithm.policy.network
        return torch.nn.Sequential(*self.algorithm.policy.mlp_extractor.policy_net, self.algorithm.policy.action_net)


class NetworkLearner(_PpoLearner):
    """PPO on a network of the user's."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        design = {"env_id": recipe.game, "env_options": recipe.config.rule_options, "design": recipe.design}
        super().__init__(recipe, device, "compact", NetworkPolicy, **design)

    @classmethod
    def _blank_policy(
        cls, game: Game, rule_options: Mapping[str, Any], settings: Mapping[str, Any], design: Design
    ) -> Any:
        spaces = space(game.rules, "compact"), Discrete(len(game.moves))
        return NetworkPolicy(*spaces, lambda _: 0.0, env_id=game, env_options=rule_options, design=design)
