"""Every use of the private parts of Stable-Baselines3 and sb3-contrib.

They may change in any minor release, so pyproject.toml caps both packages. Before you raise the cap, run
tests/agents/test_sb3_internals.py. Importing this module does not load torch.
"""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

# Training one update at a time


def set_total_steps(model: Any, total: int) -> None:
    """Make a model's schedules span `total` steps. Otherwise each call of `learn` would count as a whole run."""
    note_progress = model._update_current_progress_remaining
    model._update_current_progress_remaining = lambda done, _: note_progress(min(done, total), total)


def skip_episode_statistics(model: Any) -> None:
    """Spare a model its search of every game's info, at every step, for statistics that only its own log shows."""
    model._update_info_buffer = lambda infos, dones: None


def continue_from(model: Any, steps: int, observations: np.ndarray, episode_starts: np.ndarray) -> None:
    """Make the next `learn(reset_num_timesteps=False)` carry on from this step and these games."""
    model.num_timesteps = steps
    model._n_calls = steps // model.n_envs  # DQN updates its target network by this count.
    model._last_obs = observations
    model._last_episode_starts = episode_starts


def logged_metrics(model: Any) -> dict[str, float]:
    """Return the last update's `approx_kl`, `entropy` and `explained_variance`, where the algorithm has them."""
    logged = model.logger.name_to_value
    metrics = {
        "approx_kl": logged.get("train/approx_kl", np.nan),
        "entropy": -logged.get("train/entropy_loss", np.nan),
        "explained_variance": logged.get("train/explained_variance", np.nan),
    }
    return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}


def replay_state(model: Any) -> dict[str, np.ndarray]:
    """Return a copy of the filled part of a model's replay buffer, with its position and the exploration rate."""
    buffer = model.replay_buffer
    state = {name: array[: buffer.size()].copy() for name, array in vars(buffer).items() if type(array) is np.ndarray}
    state["place"] = np.array([buffer.pos, buffer.full, model.exploration_rate], np.float64)
    return state


def restore_replay_state(model: Any, state: Mapping[str, np.ndarray]) -> None:
    """Put back what `replay_state` returned."""
    buffer = model.replay_buffer
    position, is_full, model.exploration_rate = state["place"]
    buffer.pos = int(position)
    buffer.full = bool(is_full)
    for name, array in vars(buffer).items():
        if type(array) is np.ndarray:
            array[: buffer.size()] = state[name]


# Policies


class OwnNetwork:
    """A mixin for a policy that builds its own layers. List it before the Stable-Baselines3 base class."""

    def build_network(self) -> None:
        """Make the layers. The optimiser is made afterwards."""
        raise NotImplementedError

    def saved_arguments(self, usual: dict[str, Any]) -> dict[str, Any]:
        """Return the constructor's arguments for `save` to store, given those that the base class would store."""
        return usual

    def _build(self: Any, lr_schedule: Any) -> None:
        self.build_network()
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return self.saved_arguments(super()._get_constructor_parameters())  # type: ignore[misc]


def mlp_layers(policy: Any) -> tuple[list[Any], list[Any]]:
    """Return the layers of an "MlpPolicy"'s actor, and those of its critic."""
    hidden = policy.mlp_extractor
    return [*hidden.policy_net, policy.action_net], [*hidden.value_net, policy.value_net]


def action_values(policy: Any, inputs: Any) -> Any:
    """Return a tensor of the action values of a DQN's or QR-DQN's policy, or None for any other policy."""
    if hasattr(policy, "quantile_net"):
        return policy.quantile_net(inputs).mean(dim=1)
    return policy.q_net(inputs) if hasattr(policy, "q_net") else None


def is_recurrent(policy: Any) -> bool:
    """Return whether a policy needs a memory of earlier steps."""
    return hasattr(policy, "lstm_actor")


# What a model remembers of its training. These also take a bare policy, which remembers nothing.


def normaliser(model: Any) -> Any:
    """Return the `VecNormalize` that a model's environment has, or None."""
    return getattr(model, "_vec_normalize_env", None)


def last_observation(model: Any) -> Any:
    """Return the last batch of observations that a model trained on, or None. A model's file keeps it too."""
    return getattr(model, "_last_obs", None)


def may_have_been_normalised(model: Any) -> bool:
    """Return whether a model kept raw observations, which an on-policy model does only under `VecNormalize`."""
    return hasattr(model, "gae_lambda") and getattr(model, "_last_original_obs", None) is not None


# Vector environments


def take_reset_options(env: Any) -> list[dict[str, Any]]:
    """Return the options that `set_options` left for each slot of a `VecEnv`, and clear them."""
    options = env._options
    env._reset_options()
    return options


def slots_of(env: Any, indices: Any) -> list[int]:
    """Return the slots that a `VecEnv` method's `indices` argument names."""
    return list(env._get_indices(indices))


# Files

# A file does not name its algorithm. It is the first of these whose mark is among the names of the stored attributes,
# or in the module of the policy's or the buffer's class.
_MARKS = {
    "sb3_contrib:MaskablePPO": "maskable",
    "sb3_contrib:RecurrentPPO": "recurrent",
    "sb3_contrib:QRDQN": "n_quantiles",
    "stable_baselines3:DQN": "exploration_fraction",
    "sb3_contrib:ARS": "n_delta",
    "sb3_contrib:TRPO": "cg_max_steps",
    "stable_baselines3:PPO": "clip_range",
    "stable_baselines3:A2C": "normalize_advantage",
}


def class_that_saved(path: Path) -> Any:
    """Return the class of the model in a zip file, without unpickling anything."""
    try:
        with zipfile.ZipFile(path) as archive:
            attributes = json.loads(archive.read("data"))
        classes = f"{attributes['policy_class']['__module__']} {attributes.get('rollout_buffer_class')}".lower()
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged or is not a Stable-Baselines3 model: {error}") from None
    for name, mark in _MARKS.items():
        if mark in attributes or mark in classes:
            return resolve_name(name)
    known = ", ".join(name.partition(":")[2] for name in _MARKS)
    raise ValueError(
        f"{path} is from none of {known}: load it with its own class, and pass the model to evaluate or compare"
    )
