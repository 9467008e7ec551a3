"""Each algorithm's settings: the values that they may take, and where they have an effect.

`presets.toml` has their usual values. A default here is what a run means when its files do not name the setting.
"""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from patience_agents.players.search import MAX_BEAM
from patience_agents.search.network import MAX_WIDTH
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists import has_tactics, tactics_for
from patience_agents.specialists.look_ahead import ROUND
from patience_gym.lowlevel import MOST_IDLE, GameConfig, check_count

Values = Mapping[str, Any]
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0, lt=1e30)]
Positive = Annotated[float, Field(gt=0, lt=1e30)]
Share = Annotated[float, Field(ge=0, le=1)]
Layers = Annotated[list[Annotated[int, Field(ge=1, le=MAX_WIDTH)]], Field(min_length=2, max_length=2)]

FEWEST_UPDATES = 16  # A short run plays fewer games at once, so that it still makes this many updates.
# The steps that a planner takes in a game. The general planner's figure is generous, since it needs more updates.
STEPS_IN_A_GAME = {"tuned": 64, "generic": 512}

# Below this range of effort a specialist planner never looks ahead, and above it nearly always.
LEAST_EFFORT = 1000
MOST_EFFORT = 10**7
MOST_HELD_DISCARDS = 3  # The highest of four top cards is never a discard.


class Settings(BaseModel):
    """What every algorithm has. These classes only check values, which are passed around in dicts."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    steps: Count
    avoid_loops: bool

    @classmethod
    def implied(cls) -> dict[str, Any]:
        """Return the settings that a run's files may leave out, with the values that they then have."""
        return {name: field.default for name, field in cls.model_fields.items() if not field.is_required()}

    @classmethod
    def checked(cls, values: Values) -> dict[str, Any]:
        """Return the values as plain Python, or raise ValueError for the first that has a wrong type or range."""
        try:
            accepted = cls(**{name: _plain(value) for name, value in values.items()}).model_dump()
        except ValidationError as errors:
            error = errors.errors()[0]
            name = str(error["loc"][0])
            # Pydantic says, for example, "Input should be less than or equal to 1".
            rule = re.sub(r"^\w+ should| after .*", "", error["msg"]).replace("less than or equal to", "at most")
            rule = re.sub(r"have at \w+ (\d+) items", r"be a list of \1 numbers", rule)
            raise ValueError(f"{name} must{rule}, not {values[name]!r:.60}") from None
        return {name: accepted[name] for name in values}

    @classmethod
    def unused(cls, config: GameConfig, values: Values) -> set[str]:
        """Return the names of the settings that have no effect in this game, given the values of the others."""
        return set()

    @classmethod
    def check_changes(cls, changes: Values, values: Values) -> None:
        """Refuse any of a user's `changes` that would act as another value does. `values` has every setting."""


class LearnerSettings(Settings):
    """Those of a user's learner, which may have any others."""

    model_config = ConfigDict(extra="allow")


class ClassSettings(LearnerSettings):
    """Those of a Stable-Baselines3 class. Any others are arguments of the class."""

    n_envs: Count
    card_reward: Amount
    win_reward: Amount


class _SharedByPpo(Settings):
    batch_size: Count
    learning_rate: Amount
    n_envs: Count
    n_steps: Count
    n_epochs: Count
    gamma: Share
    gae_lambda: Share
    clip_range: Amount
    ent_coef: Amount
    vf_coef: Amount

    @classmethod
    def check_changes(cls, changes: Values, values: Values) -> None:
        n_envs, _ = ppo_batches(values["steps"], values)
        _refuse_too_many_games("n_envs", n_envs, changes, values)


class PpoSettings(_SharedByPpo):
    layers: Layers
    sharpness: Positive
    win_share: Share
    near_miss_cards: Positive
    features: Literal["generic", "tuned"] = "tuned"
    most_idle: Annotated[int, Field(ge=1, le=MOST_IDLE)] = MOST_IDLE

    @classmethod
    def unused(cls, config: GameConfig, values: Values) -> set[str]:
        return set() if values["avoid_loops"] else {"most_idle"}


class NetworkSettings(_SharedByPpo):
    card_reward: Amount
    win_reward: Amount


class MlpSettings(NetworkSettings):
    layers: Layers
    shared_trunk: bool = False
    relabel: bool = False


class PlannerSettings(Settings):
    batch_size: Count
    learning_rate: Amount
    layers: Layers
    games: Count
    td_lambda: Share
    shortfalls: Annotated[list[Whole], Field(min_length=OUTCOMES, max_length=OUTCOMES)]
    outcome_weights: Annotated[list[Amount], Field(min_length=OUTCOMES, max_length=OUTCOMES)]
    held_discards: Whole = 0
    beam: Annotated[int, Field(ge=0, le=65536)] = 0
    effort: Amount = 0.0
    detailed: bool = False
    guide: Share = 0.0
    move_cost: Amount = 0.1
    stall: Count = 40
    line_share: Share = 1.0
    determinizations: Annotated[int, Field(ge=0, le=65536, multiple_of=ROUND)] = 0
    features: Literal["generic", "tuned"] = "tuned"

    @classmethod
    def unused(cls, config: GameConfig, values: Values) -> set[str]:
        game = config.game
        if values["features"] == "generic":
            unused = {"determinizations", "held_discards"}
            if game.rules.RELATIONS.goes_by_face:
                unused.add("detailed")
            return unused

        unused = {"guide", "move_cost", "stall", "line_share"}
        if values["determinizations"]:
            unused.add("td_lambda")
        planning: Any = tactics_for(game, "planning") if has_tactics(game, "planning") else None
        specialist = getattr(planning, "__name__", "")
        if specialist.endswith(".aces_up.planning"):
            unused |= {"beam", "detailed"}
            if config.rule_options["forced_discards"]:
                unused.add("held_discards")
        elif specialist.endswith(".up_and_up.planning"):
            unused.add("held_discards")
            unused |= {"beam"} if game.rules.STOCK_FACE_UP else {"effort", "detailed"}
        return unused

    @classmethod
    def adjustable(cls, config: GameConfig, values: Values) -> dict[str, Any]:
        """Return those of the values that may be changed after training."""
        names = ["effort"] if values["features"] == "generic" else ["effort", "beam", "held_discards"]
        return {name: values[name] for name in names if name not in cls.unused(config, values)}

    @classmethod
    def check_changes(cls, changes: Values, values: Values) -> None:
        effort = changes.get("effort", 0)
        if values["features"] == "generic":
            check_count("the general planner's beam", changes.get("beam", 1))
            if effort >= MAX_BEAM or effort != int(effort):
                raise ValueError(
                    f"the general planner's effort must be a whole number from 0 to {MAX_BEAM - 1:,}, "
                    f"not {effort:,.10g}"
                )
        else:
            check_count("held_discards", changes.get("held_discards", 0), 0, MOST_HELD_DISCARDS)
            if effort and not LEAST_EFFORT <= effort <= MOST_EFFORT:
                raise ValueError(
                    f"a specialist planner's effort must be 0, or from {LEAST_EFFORT:,} to {MOST_EFFORT:,}, "
                    f"not {effort:,.10g}"
                )
        _refuse_too_many_games("games", planner_games(values["steps"], values), changes, values)


def ppo_batches(steps: int, settings: Values) -> tuple[int, int]:
    """Return how many games PPO plays at once in a run of `steps`, and the minibatch that splits a rollout evenly."""
    most_games = max(steps // (FEWEST_UPDATES * settings["n_steps"]), 2)
    n_envs = min(settings["n_envs"], most_games)
    rollout = n_envs * settings["n_steps"]
    batches = math.ceil(rollout / settings["batch_size"])
    batch_size = max(math.ceil(rollout / batches), 2)
    if rollout % batch_size == 1:
        raise ValueError(
            f"training would diverge: n_envs × n_steps is {rollout}, so a batch_size of {settings['batch_size']} "
            "leaves a minibatch of one step, whose advantage cannot be normalised"
        )
    return n_envs, batch_size


def planner_games(steps: int, settings: Values) -> int:
    """Return how many games a planner plays for each update in a run of `steps`."""
    most_games = max(steps // (FEWEST_UPDATES * STEPS_IN_A_GAME[settings["features"]]), 1)
    return min(settings["games"], most_games)


def _refuse_too_many_games(name: str, most: int, changes: Values, values: Values) -> None:
    if changes.get(name, 0) > most:
        raise ValueError(
            f"{name} must be at most {most:,} in a run of {values['steps']:,} steps, not {changes[name]:,}: "
            "with more games at once it would make too few updates"
        )


def _plain(value: Any) -> Any:
    """Turn tuples into lists and NumPy's numbers into Python's, which pydantic's strict mode would refuse."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
