"""An agent with all that it needs in order to be played as it was trained."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from patience_agents.players.torch_modules import ModulePolicy, is_module
from patience_gym.lowlevel import check_count, refuse_unknown


@dataclass(frozen=True, eq=False)
class Player:
    """An agent and the form of its input. It goes wherever an agent does, so that different kinds can be compared.

    An observation passes through `wrappers`, then `vec_wrappers`, then `preprocess`. Wrappers may change observations
    but not actions, and any statistics that they keep are frozen. They are called in Python for each game, 256 games at
    a time.

    Args:
        agent: Anything that `evaluate` takes.
        observation: The kind that it takes: "default", "compact" or "open".
        wrappers: Functions from a Gymnasium environment to a wrapped one.
        vec_wrappers: The same for a Stable-Baselines3 `VecEnv`, such as `partial(VecNormalize.load, path)`.
        preprocess: A function of a batch of observations. It is the quickest way to normalise them.
        deterministic: Whether it plays its favourite move. With None, the caller decides.
        seed: The seed that it was trained with.
        validation: Its learning curve, as dicts of `steps`, `win_rate`, `mean_score` and perhaps `cpu_seconds`.
        unfinished_at: The step of its checkpoint, if its training has not finished. Tables then say so.
    """

    agent: Any
    _: KW_ONLY
    observation: str | None = None
    wrappers: Sequence[Callable[[Any], Any]] = ()
    vec_wrappers: Sequence[Callable[[Any], Any]] = ()
    preprocess: Callable[[Any], Any] | None = None
    deterministic: bool | None = None
    seed: int | None = None
    validation: Sequence[Mapping[str, float]] = ()
    unfinished_at: int | None = None

    def __post_init__(self) -> None:
        refuse_unknown([self.observation or "default"], ("default", "compact", "open"), "observation")
        for name in ("wrappers", "vec_wrappers"):
            wrappers = getattr(self, name)
            if not isinstance(wrappers, list | tuple) or not all(map(callable, wrappers)):
                raise ValueError(f"{name} is a list of functions, such as [lambda env: FrameStackObservation(env, 4)]")
        if self.seed is not None:
            object.__setattr__(self, "seed", check_count("a Player's seed", self.seed, -(2**63)))
        if self.unfinished_at is not None:
            object.__setattr__(self, "unfinished_at", check_count("unfinished_at", self.unfinished_at, 0))
        if isinstance(self.agent, Player):
            raise ValueError("a Player holds an agent, not another Player")

    @property
    def alters_observations(self) -> bool:
        return bool(self.wrappers or self.vec_wrappers or self.preprocess is not None)


def as_player(agent: Any) -> Player:
    """The agent as a `Player`, with an object that has an agent's methods in place of a torch module."""
    player = agent if isinstance(agent, Player) else Player(agent)
    held = player.agent
    if not is_module(held):
        return player
    return replace(player, agent=held.as_agent() if hasattr(held, "as_agent") else ModulePolicy(held))
