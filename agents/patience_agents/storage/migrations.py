"""Reading what earlier releases stored. Each function returns today's form, which it also accepts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_RENAMED_SETTINGS = {"worth": "outcome_weights", "futures": "determinizations"}


def upgrade_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Give a planner's settings their present names."""
    return {_RENAMED_SETTINGS.get(name, name): value for name, value in settings.items()}


def upgrade_row(row: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in the keys that an older row of results.json lacks."""
    unstated = {"algorithm": row["agent"], "settings": {}, "avoid_loops": False}
    upgraded = dict(row) | {key: value for key, value in unstated.items() if key not in row}
    if "td_lambda" in upgraded["settings"]:  # Only a planner has this setting.
        upgraded["settings"] = upgrade_settings(upgraded["settings"])
    return upgraded


def upgrade_trial_key(key: str) -> str:
    """A sweep names a trial by the settings that it varies."""
    for old, new in _RENAMED_SETTINGS.items():
        key = key.replace(f" {old}=", f" {new}=")
    return key


def unstated_settings(agent: str) -> dict[str, Any]:
    """What a study means if it does not state a shipped agent's setting."""
    return {"effort": 0.0} if agent == "planner" else {}


def upgrade_request(request: Any) -> Any:
    """Upgrade a run's request, or the runs among a study's trials. Anything else is returned as it is."""
    if not isinstance(request, dict):
        return request
    if isinstance(request.get("trials"), dict):
        trials = {label: upgrade_request(trial) for label, trial in request["trials"].items()}
        return request | {"trials": trials}
    if "algo" not in request or not isinstance(request.get("settings"), dict):
        return request
    upgraded = dict(request)
    settings = dict(request["settings"])
    if request["algo"] == "planner":  # A user's learner may have settings of the same names.
        settings = upgrade_settings(settings)
        for name in ("beam", "held_discards"):  # These were stated even where they did nothing.
            if settings.get(name) == 0:
                del settings[name]

    # A run once avoided loops if either an option or a setting said so.
    options = dict(upgraded.pop("training_options", {}))
    settings["avoid_loops"] = options.pop("avoid_loops", False) or settings.get("avoid_loops", False)
    if options:
        upgraded["training_options"] = options
    return upgraded | {"settings": settings}


def loop_memories(stored: Mapping[str, np.ndarray], layout: np.dtype, games: int) -> np.ndarray:
    """Rebuild the engine's loop memories from a checkpoint's fields. Those of another layout start afresh."""
    memories = np.zeros(games, layout)
    wanted = {name: (memories[name].shape, memories[name].dtype) for name in layout.names or ()}
    if wanted == {name: (array.shape, array.dtype) for name, array in stored.items()}:
        for name, array in stored.items():
            memories[name] = array
    return memories


# Stable-Baselines3's settings for a network that our policies do not build. They once took these, and ignored them.
_IGNORED_BY_POLICIES = (
    "net_arch",
    "activation_fn",
    "features_extractor_class",
    "features_extractor_kwargs",
    "ortho_init",
    "share_features_extractor",
)


def upgrade_policy_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the arguments that our policies once ignored, and now refuse."""
    return {name: value for name, value in arguments.items() if name not in _IGNORED_BY_POLICIES}


class SavedPolicy:
    """A mixin that upgrades a policy's arguments, for the classes that earlier releases' model files name."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **upgrade_policy_arguments(kwargs))
