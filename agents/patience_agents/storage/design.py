"""`Design`: a user's network, shaped reward or algorithm, to be trained as ours are."""

import json
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from patience_gym.lowlevel import refuse_unknown


class Transitions(NamedTuple):
    """One step of a batch of games, with a row for each. `after` is from before an ended game starts again."""

    before: np.ndarray
    actions: np.ndarray
    after: np.ndarray
    rewards: np.ndarray  # the game's own
    scores: np.ndarray
    terminated: np.ndarray
    won: np.ndarray


@dataclass(frozen=True, eq=False)
class Design:
    """It goes wherever an algorithm's name does.

    `algo` is "ppo", "ppo-mlp", a Stable-Baselines3 class or a `Learner`. `network(inputs, actions)` makes a torch
    module that gives logits and values, for "ppo-mlp" to train. `reward(transitions)` gives what is learned from.
    Both see observations of the kind `observation`. `settings` are stored, and can be varied; `arguments`, for a
    Stable-Baselines3 class, are those that JSON cannot hold.
    """

    name: str
    algo: Any = "ppo-mlp"
    _: KW_ONLY
    network: Callable[[int, int], Any] | None = None
    reward: Callable[[Transitions], Any] | None = None
    observation: str = "default"
    settings: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise ValueError(f'a Design starts with its name, as in Design("mine", network=...), not {self.name!r:.60}')
        refuse_unknown([self.observation], ("default", "compact"), "observation")
        for name, part in (("network", self.network), ("reward", self.reward)):
            is_made = hasattr(part, "state_dict") and not isinstance(part, type)
            if part is not None and (not callable(part) or (is_made and name == "network")):
                raise ValueError(f"{name} must be a function or a class, not a {type(part).__name__}")
        if self.kind is None:
            raise ValueError(
                f'algo is "ppo", "ppo-mlp", "planner", a Stable-Baselines3 class or a Learner, not {self.algo!r:.60}'
            )
        if self.network and self.algo != "ppo-mlp":
            raise ValueError(
                'a network is trained by "ppo-mlp". Give a Stable-Baselines3 class its policy in `arguments`'
            )
        if self.reward and self.algo == "planner":
            raise ValueError("the planner learns from how games end, so it takes no shaped reward")
        if self.observation != "default" and self.kind in ("ppo", "ppo-mlp", "planner") and not self.reward:
            raise ValueError("`observation` is what a network, a reward or a class sees, and this design has none")
        if self.arguments and self.kind != "stable-baselines3":
            raise ValueError("`arguments` are for a Stable-Baselines3 class; the others take `settings`")
        if twice := sorted(self.arguments.keys() & self.settings.keys()):
            raise ValueError(f"{twice[0]} is in both `settings` and `arguments`: give it once")
        try:
            object.__setattr__(self, "settings", json.loads(json.dumps(dict(self.settings), allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"a Design's settings are stored as JSON ({error}): put the others in `arguments`"
            ) from None

    @property
    def kind(self) -> str | None:
        """What a run's files give as its `algo`. This avoids importing torch to ask."""
        if isinstance(self.algo, str):
            known = self.algo in ("ppo", "ppo-mlp", "planner")
            return "network" if self.network and known else self.algo if known else None
        bases = {base.__name__ for base in getattr(self.algo, "__mro__", ())}
        return "learner" if "Learner" in bases else "stable-baselines3" if "BaseAlgorithm" in bases else None
