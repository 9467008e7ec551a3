"""`Design`: a user's network, shaped reward or algorithm, to be trained as ours are."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from patience_agents.players.names import SHIPPED_AGENTS, is_attribute
from patience_gym import Game
from patience_gym.lowlevel import refuse_unknown, space

VALUE_NETWORK = "value-network"
_KINDS_OF_NETWORK = {"ppo-mlp": "network", "planner": VALUE_NETWORK}  # by the algorithm that trains it


class Transitions(NamedTuple):
    """One step of a batch of games, with a row for each game. A shaped reward is a function of this.

    Attributes:
        before, actions, after: The observation, the action, and the next observation. For a game that has ended,
            `after` is its last observation.
        rewards: The game's own rewards.
        scores, terminated, won: How each game stands after the step.
    """

    before: np.ndarray
    actions: np.ndarray
    after: np.ndarray
    rewards: np.ndarray
    scores: np.ndarray
    terminated: np.ndarray
    won: np.ndarray


@dataclass(frozen=True, eq=False)
class Design:
    """A network, reward or algorithm of your own. It can be given wherever an algorithm's name can.

    Args:
        name: What its training runs and results are called.
        algo: "ppo", "ppo-mlp", "planner", a Stable-Baselines3 class or a subclass of `Learner`.
        network: A function from the numbers of inputs and outputs to a torch module. One with a parameter `env_id`,
            such as `CardNetwork`, is given the game instead, and `env_options` and `outputs` if it names them.
        reward: A function from `Transitions` to the rewards to learn from. It replaces the settings that make rewards,
            such as `card_reward`. "ppo" needs returns from 0 to 1, and "planner" takes no reward.
        observation: What the network, the reward or the class sees: "default" or "compact".
        settings: Changes to the preset. They are stored with the training run, and a sweep can vary them.
        arguments: Those arguments of a Stable-Baselines3 class that JSON cannot hold, such as `policy` and
            `policy_kwargs`.

    For "ppo-mlp", the network has an output for each action, and returns those logits and a value. It is given the
    masks too if its `forward` takes them.

    For "planner", it is given the observations of afterstates. Its 16 outputs are the log-odds of the planner's eight
    outcomes, first for an afterstate that waits for no card and then for one that does. It may instead return one
    value, or logits and a value, and each outcome is then a learned linear function of that value. That suits a game
    such as Klondike, where an afterstate shows that it waits. In Aces Up the afterstate of `deal` looks like the
    position before it, so give all the outputs there. The settings are the general planner's, but for `layers`,
    `detailed` and `features`. Training takes 500,000 steps by default.

    The settings of a Stable-Baselines3 class are its own arguments, and `n_envs`, `avoid_loops`, `card_reward` and
    `win_reward`. Its `learning_rate` falls to zero. `train` refuses `seed`, `device`, `verbose` and `tensorboard_log`
    there, since it sets them. A replay buffer holds 20,000 steps by default, and is part of each checkpoint.
    """

    name: str
    algo: Any = "ppo-mlp"
    _: KW_ONLY
    network: Callable[..., Any] | None = None
    reward: Callable[[Transitions], Any] | None = None
    observation: str = "default"
    settings: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise ValueError(f'a Design starts with its name, as in Design("mine", network=...), not {self.name!r:.60}')
        refuse_unknown([self.observation], ("default", "compact"), "observation")
        if self.reward is not None and not callable(self.reward):
            raise ValueError(f"reward must be a function or a class, not a {type(self.reward).__name__}")
        is_module = hasattr(self.network, "state_dict") and not isinstance(self.network, type)
        if self.network is not None and (is_module or not callable(self.network)):
            raise ValueError(f"network must be a function or a class, not a {type(self.network).__name__}")
        if self.algo not in SHIPPED_AGENTS and not _kind_of_class(self.algo):
            raise ValueError(
                f'algo is "ppo", "ppo-mlp", "planner", a Stable-Baselines3 class or a Learner, not {self.algo!r:.60}'
            )
        if self.network and self.algo not in _KINDS_OF_NETWORK:
            raise ValueError('a network is trained by "ppo-mlp" or "planner". Give a class its policy in `arguments`')
        if self.reward and self.algo == "planner":
            raise ValueError("the planner learns from how games end, so it takes no shaped reward")
        if self.observation != "default" and self.kind in SHIPPED_AGENTS and not self.reward:
            raise ValueError("`observation` is what a network, a reward or a class sees, and this design has none")
        if self.arguments and self.kind != "stable-baselines3":
            raise ValueError("`arguments` are for a Stable-Baselines3 class; the others take `settings`")
        if repeated := self.arguments.keys() & self.settings.keys():
            raise ValueError(f"{min(repeated)} is in both `settings` and `arguments`: give it once")
        try:
            object.__setattr__(self, "settings", json.loads(json.dumps(dict(self.settings), allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"a Design's settings are stored as JSON ({error}): put the others in `arguments`"
            ) from None

    @property
    def kind(self) -> str:
        """What a run's files give as its `algo`: ours, one for a network, "stable-baselines3" or "learner"."""
        return _KINDS_OF_NETWORK[self.algo] if self.network else _kind_of_class(self.algo) or self.algo

    def make_network(self, game: Game, rule_options: Mapping[str, Any], outputs: int) -> Any:
        """Return a new module from `network`, which is given its sizes or, if it names `env_id`, its game."""
        import torch

        assert self.network
        parameters = inspect.signature(self.network).parameters
        if "env_id" in parameters:
            offered = {"env_id": game, "env_options": rule_options, "outputs": outputs}
            module = self.network(**{name: given for name, given in offered.items() if name in parameters})
        else:
            (inputs,) = space(game.rules, self.observation).shape
            module = self.network(inputs, outputs)
        if not isinstance(module, torch.nn.Module):
            raise ValueError(f"{self.name}'s network must make a torch module, not {type(module).__name__}")
        return module


def _kind_of_class(algo: Any) -> str | None:
    """Recognise a class that can be trained. Going by the names of its bases saves importing torch."""
    bases = [base.__name__ for base in getattr(algo, "__mro__", ())]
    if "Learner" in bases:
        return "learner"
    return "stable-baselines3" if "BaseAlgorithm" in bases else None


# The latest design of each name that this process has been given. A run's files hold only the name.
_known_designs: dict[str, Design] = {}


def as_design(given: Any) -> Design | None:
    """Return the design that `given` stands for, or None.

    It may be a `Design`, a class that can be trained, or `module:attribute` naming either.
    """
    if is_attribute(given):
        try:
            given = resolve_name(given)
        except (ModuleNotFoundError, AttributeError):
            return None
    if _kind_of_class(given):
        given = Design(given.__name__, given)
    if not isinstance(given, Design):
        return None
    _known_designs[given.name] = given
    return given


def find_design(request: Mapping[str, Any], given: Any, label: str) -> Design:
    """Return the design of a stored run: the one `given`, or else one that this process knows by that name.

    Nothing is imported because a file names it. `label` is what an error calls the run.
    """
    if "design" not in request:
        raise ValueError(f"{label} was trained without a design, so it takes none")
    name = request["design"]
    design = _known_designs.get(name) if given is None else as_design(given)
    if design is None or design.name != name or design.kind != request["algo"]:
        raise ValueError(
            f"{label} is a run of the design {name!r:.60}, whose code is not in its files. Give that too: as "
            "design=... to load_agent, as algo=... to train, or as FOLDER+module:attribute in place of the folder"
        )
    return design
