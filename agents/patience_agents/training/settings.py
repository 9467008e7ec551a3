"""Each algorithm's settings, and the values that they may take. `presets.toml` has their defaults.

A default here is what a run means when its files do not name that setting.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from patience_agents.search.network import MAX_WIDTH
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.choosing import ROUND

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0, lt=1e30)]
Positive = Annotated[float, Field(gt=0, lt=1e30)]
Share = Annotated[float, Field(ge=0, le=1)]
Layers = Annotated[list[Annotated[int, Field(ge=1, le=MAX_WIDTH)]], Field(min_length=2, max_length=2)]


class AnySettings(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    steps: Count
    avoid_loops: bool

    @classmethod
    def implied(cls) -> dict[str, Any]:
        return {name: field.default for name, field in cls.model_fields.items() if not field.is_required()}

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        try:
            accepted = cls(**{name: _plain(value) for name, value in values.items()}).model_dump()
        except ValidationError as error:
            name, fault = error.errors()[0]["loc"][0], error.errors()[0]["msg"]
            fault = re.sub(r"^\w+ should| after .*", "", fault).replace("less than or equal to", "at most")
            fault = re.sub(r"have at \w+ (\d+) items", r"be a list of \1 numbers", fault)
            raise ValueError(f"{name} must{fault}, not {values[str(name)]!r:.60}") from None
        return {name: accepted[name] for name in values}


class OwnSettings(AnySettings):
    """Of a user's learner, which checks the rest itself."""

    model_config = ConfigDict(strict=True, extra="allow")


class ClassSettings(OwnSettings):
    """The rest are arguments of a Stable-Baselines3 class."""

    n_envs: Count
    card_reward: Amount
    win_reward: Amount


class _Descent(AnySettings):
    batch_size: Count
    learning_rate: Amount


class Settings(_Descent):
    layers: Layers


class _Ppo(_Descent):
    n_envs: Count
    n_steps: Count
    n_epochs: Count
    gamma: Share
    gae_lambda: Share
    clip_range: Amount
    ent_coef: Amount
    vf_coef: Amount


class PpoSettings(_Ppo, Settings):
    sharpness: Positive
    win_share: Share
    near_miss_cards: Positive
    features: Literal["generic", "tuned"] = "tuned"


class NetworkSettings(_Ppo):
    card_reward: Amount
    win_reward: Amount


class MlpSettings(NetworkSettings, Settings):
    shared_trunk: bool = False
    relabel: bool = False


class PlannerSettings(Settings):
    games: Count
    td_lambda: Share
    shortfalls: Annotated[list[Whole], Field(min_length=OUTCOMES, max_length=OUTCOMES)]
    outcome_weights: Annotated[list[Amount], Field(min_length=OUTCOMES, max_length=OUTCOMES)]
    held_discards: Whole = 0
    beam: Annotated[int, Field(ge=0, le=65536)] = 0
    effort: Amount = 0.0
    detailed: bool = False
    determinizations: Annotated[int, Field(ge=0, le=65536, multiple_of=ROUND)] = 0
    features: Literal["generic", "tuned"] = "tuned"


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
