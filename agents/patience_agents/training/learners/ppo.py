"""The learners that run MaskablePPO: "ppo", "ppo-mlp", and a design with its own network."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from patience_agents import sb3_internals
from patience_agents.players.policy import RELABELLED
from patience_agents.storage.checkpoint import Tensors
from patience_agents.training.learners.learner import FUSED, prefixed
from patience_agents.training.learners.network_policy import NetworkPolicy
from patience_agents.training.learners.pieces import PieceBuffer, PiecePolicy
from patience_agents.training.learners.policies import MovePolicy, PlainPolicy
from patience_agents.training.learners.stable_baselines import StableBaselinesLearner, TrainingEnv
from patience_agents.training.recipe import Recipe
from patience_agents.training.settings import ppo_batches
from patience_gym.lowlevel import MOST_IDLE, Step

# The settings that MaskablePPO is given as they are.
_PASSED_ON = ("n_steps", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef")


class _PpoEnv(TrainingEnv):
    most_idle = MOST_IDLE

    def action_masks(self) -> np.ndarray:
        return self.engine.offered(most_idle=self.most_idle).view(np.bool_)

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> Any:
        """MaskablePPO asks only for the masks. It stacks what it gets an item at a time, so they come as one item."""
        return [super().env_method(method_name, *args, **kwargs)]


class _PpoLearner(StableBaselinesLearner):
    env_class = _PpoEnv
    env: _PpoEnv

    def __init__(self, recipe: Recipe, device: str, policy: Any, buffer: Any = None, **policy_arguments: Any) -> None:
        observation = "default"
        if policy != "MlpPolicy":  # Our policies know their game, and read compact observations.
            observation = "compact"
            policy_arguments |= {"env_id": recipe.game, "env_options": recipe.config.rule_options}
        n_envs, batch_size = ppo_batches(recipe.steps, recipe.settings)
        arguments = {name: recipe.settings[name] for name in _PASSED_ON} | {
            "policy": policy,
            "batch_size": batch_size,
            "rollout_buffer_class": buffer,
            "policy_kwargs": policy_arguments | {"optimizer_kwargs": {"eps": 1e-5, "fused": FUSED}},
        }
        super().__init__(recipe, device, MaskablePPO, n_envs, observation, arguments)
        sb3_internals.skip_episode_statistics(self.algorithm)


class MoveLearner(_PpoLearner):
    """Trains "ppo", which scores each move by the position that it leads to."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        shape = {name: recipe.settings[name] for name in ("layers", "sharpness", "features")}
        if device == "cpu":
            super().__init__(recipe, device, PiecePolicy, PieceBuffer, **shape)
            self.algorithm.policy.keep_pieces(self.algorithm.rollout_buffer, self.algorithm.batch_size)
        else:
            super().__init__(recipe, device, MovePolicy, **shape)
        self.env.most_idle = recipe.settings["most_idle"]

    def _pay(self, step: Step) -> np.ndarray:
        """Pay from 0 to 1 when a game ends: one share for winning, and the rest for coming near."""
        engine = self.env.engine
        settings = self.recipe.settings
        # Face-down cards count as short, since turning them up comes long before any score.
        face_down = engine.records["down"].sum(axis=1, dtype=np.int64)
        shortfall = np.abs(engine.perfect_scores() - step.scores) + face_down
        nearness = np.exp(-shortfall / settings["near_miss_cards"])
        value = settings["win_share"] * step.won + (1 - settings["win_share"]) * nearness
        return np.where(step.terminated, value, 0.0)

    def state(self) -> Tensors:
        if isinstance(self.model, PiecePolicy):
            self.model.kept.clear()  # The segment is over, and the garbage collector could leave them for many more.
        return super().state()

    def weights(self) -> Tensors:
        policy: Any = self.algorithm.policy
        value_layer = {name: tensor[:1] for name, tensor in policy.network[4].state_dict().items()}
        weights = prefixed("actor", policy.actor().state_dict()) | prefixed("critic.4", value_layer)
        if policy.features == "generic":
            weights |= policy.cards.weights(self)
        return weights

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        """The weights hold only the logit, so split it into the two outputs: a value and a preference.

        The value starts from its likely part of the logit, and with a sharpness of 1, so it has little say at first.
        """
        share = 1 / max(self.recipe.settings["sharpness"], 1)
        last = {name: torch.cat([share * layers[name], (1 - share) * layers[name]]) for name in ("4.weight", "4.bias")}
        self.model.get_parameter("log_sharpness").data.zero_()
        for part in map(self.model.get_submodule, ("network", "cards")):
            part.load_state_dict({**layers, **last}, strict=False)  # Each takes its own.

    def _load_critic(self, layers: Mapping[str, torch.Tensor]) -> None:
        """Set the value, and let the preference take up the rest of the logit."""
        for name, rows in self.model.get_submodule("network.4").named_parameters():
            value = layers[f"4.{name}"].to(rows.device)
            logit = rows.data.sum(0, keepdim=True)
            rows.data = torch.cat([value, logit - value])


class MlpLearner(_PpoLearner):
    """Trains "ppo-mlp", a plain network. `critic` holds only the layers that `actor` does not share."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        shape = {name: recipe.settings[name] for name in ("layers", "shared_trunk", "relabel")}
        if shape["shared_trunk"] or shape["relabel"]:
            super().__init__(recipe, device, PlainPolicy, **shape)
            policy = self.algorithm.policy
            self.actor = policy.network
            self.critic = torch.nn.ModuleDict({"4": policy.critic}) if policy.shared_trunk else policy.critic
        else:
            super().__init__(recipe, device, "MlpPolicy", net_arch=shape["layers"], activation_fn=torch.nn.ReLU)
            actor, critic = sb3_internals.mlp_layers(self.model)
            self.actor = torch.nn.Sequential(*actor)
            self.critic = torch.nn.Sequential(*critic)

    def weights(self) -> Tensors:
        prefix = RELABELLED if self.recipe.settings["relabel"] else "actor"
        return prefixed(prefix, self.actor.state_dict()) | prefixed("critic", self.critic.state_dict())

    def _load_player(self, layers: Mapping[str, torch.Tensor]) -> None:
        self.actor.load_state_dict(layers)

    def _load_critic(self, layers: Mapping[str, torch.Tensor]) -> None:
        self.critic.load_state_dict(layers)


class NetworkLearner(_PpoLearner):
    """Trains the network of a user's design."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe, device, NetworkPolicy, design=recipe.design)
