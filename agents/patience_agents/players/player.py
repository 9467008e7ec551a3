"""An agent with all that it needs in order to be played as it was trained."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from patience_gym.lowlevel import check_count, refuse_unknown


@dataclass(frozen=True, eq=False)
class Player:
    """It goes wherever an agent does, so agents of different kinds can share one table.

    An observation passes through `wrappers`, each a function from a Gymnasium environment to a wrapped one; then
    through `vec_wrappers`, likewise for a Stable-Baselines3 `VecEnv`; then through `preprocess`, a function of a
    batch. Running statistics are not updated.
    """

    agent: Any
    _: KW_ONLY
    observation: str | None = None
    wrappers: Sequence[Callable[[Any], Any]] = ()
    vec_wrappers: Sequence[Callable[[Any], Any]] = ()
    preprocess: Callable[[Any], Any] | None = None
    deterministic: bool | None = None
    seed: int | None = None  # that it was trained with
    validation: Sequence[Mapping[str, float]] = ()  # its learning curve: `steps`, `win_rate` and `mean_score`

    def __post_init__(self) -> None:
        refuse_unknown([self.observation or "default"], ("default", "compact", "open"), "observation")
        for name in ("wrappers", "vec_wrappers"):
            if not isinstance(getattr(self, name), list | tuple) or not all(map(callable, getattr(self, name))):
                raise ValueError(f"{name} is a list of functions, such as [lambda env: FrameStackObservation(env, 4)]")
        if self.seed is not None:
            object.__setattr__(self, "seed", check_count("a Player's seed", self.seed, -(2**63)))
        if isinstance(self.agent, Player):
            raise ValueError("a Player holds an agent, not another Player")

    @property
    def alters_observations(self) -> bool:
        return bool(self.wrappers or self.vec_wrappers or self.preprocess is not None)
