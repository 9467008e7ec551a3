"""Which of the planner's settings do something in a game, and the values that they may take there."""

from collections.abc import Mapping
from typing import Any

from patience_agents.players.search import MAX_BEAM
from patience_agents.specialists import has_tactics, tactics_for
from patience_gym.lowlevel import GameConfig, check_count

# Below this range no call is close enough for a specialist to look ahead, and above it nearly every one is.
LEAST_EFFORT = 1000
MOST_EFFORT = 10**7
MOST_HELD_DISCARDS = 3  # the highest of four top cards is never a discard


def unused_by_planner(config: GameConfig, settings: Mapping[str, Any]) -> set[str]:
    rules = config.game.rules
    if settings["features"] == "generic":
        unused = {"determinizations", "held_discards"}
        return unused if rules.HIDES_CARDS else unused | {"detailed"}

    unused = {"td_lambda"} if settings["determinizations"] else set()
    planning: Any = tactics_for(config.game, "planning") if has_tactics(config.game, "planning") else None
    specialist = planning.__name__ if planning else ""
    if specialist.endswith(".aces_up.planning"):
        unused |= {"beam", "detailed"}
        if config.rule_options["forced_discards"]:
            unused.add("held_discards")
    elif specialist.endswith(".up_and_up.planning"):
        unused.add("held_discards")
        has_stock = rules.STOCK_FACE_UP
        unused |= {"beam"} if has_stock else {"effort", "detailed"}
    return unused


def adjustable_in_planner(config: GameConfig, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a planner's settings that may be changed after training."""
    names = ["effort"] if settings["features"] == "generic" else ["effort", "beam", "held_discards"]
    unused = unused_by_planner(config, settings)
    return {name: settings[name] for name in names if name not in unused}


def check_planner_changes(changes: Mapping[str, Any], features: str) -> None:
    """Refuse values that would act as some other value does. Their types have been checked."""
    effort = changes.get("effort", 0)
    if features == "generic":
        check_count("the general planner's beam", changes.get("beam", 1))
        if effort >= MAX_BEAM or effort != int(effort):
            raise ValueError(
                f"the general planner's effort must be a whole number from 0 to {MAX_BEAM - 1:,}, not {effort:,.10g}"
            )
    else:
        check_count("held_discards", changes.get("held_discards", 0), 0, MOST_HELD_DISCARDS)
        if effort and not LEAST_EFFORT <= effort <= MOST_EFFORT:
            raise ValueError(
                f"a specialist planner's effort must be 0, or from {LEAST_EFFORT:,} to {MOST_EFFORT:,}, "
                f"not {effort:,.10g}"
            )
