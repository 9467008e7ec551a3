"""The names by which agents are given, such as "greedy", "planner@Klondike-v0", "runs/mine" or "module:attribute"."""

# ruff: noqa: PTH110 (`Path.exists` raises an error for a name that is too long, where `os.path.exists` says no.)

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from patience_agents.players.agent import Agent
from patience_agents.players.baselines import GreedyAgent, RandomAgent
from patience_agents.players.rollout import RolloutAgent
from patience_agents.storage.checkpoint import WEIGHTS, playing_file
from patience_gym import Game
from patience_gym.lowlevel import find_game, suggestion

BASELINES: dict[str, type[Agent]] = {"random": RandomAgent, "greedy": GreedyAgent, "rollout": RolloutAgent}
SHIPPED_AGENTS = ("ppo", "ppo-mlp", "planner")
SHIPPED = Path(__file__).parents[1] / "weights"

_ATTRIBUTE = r"[\w.]+:[\w.]+"
_WITH_SUFFIXES = rf"(.+?)(?:@([\w.:/-]+-v\d+))?(?:\+({_ATTRIBUTE}))?"


@dataclass(frozen=True)
class AgentName:
    """A parsed name, which has the form BASE, BASE@GAME or BASE+DESIGN."""

    text: str  # the whole name
    kind: Literal["baseline", "shipped", "run", "model", "attribute"]  # A model is a Stable-Baselines3 file.
    base: str
    weights: Path | None = None  # the file that holds what the agent has learned, which need not exist
    trained_on: str | None = None
    design: str | None = None


def parse_agent_name(given: Any, game: Game) -> AgentName:
    """Work out what a name or path refers to, without opening or importing it.

    Args:
        given: Text, a path, or an `AgentName`, which is returned as it is.
        game: The game that the agent is to play, which decides where shipped weights are.
    """
    if isinstance(given, AgentName):
        return given
    if not isinstance(given, str | os.PathLike):
        raise ValueError(f"an agent is loaded by name or by path, not from {type(given).__name__}")
    text = os.fspath(given)
    if given in BASELINES:
        return AgentName(text, "baseline", text)
    if is_attribute(given):
        return AgentName(text, "attribute", text)

    base: Any = given
    trained_on = design = None
    if isinstance(given, str) and not os.path.exists(given) and (parts := re.fullmatch(_WITH_SUFFIXES, given)):
        base, trained_on, design = parts.groups()
    if base in SHIPPED_AGENTS:
        # A user's game has no shipped id, even if it has taken the id of one of ours.
        shipped_id = find_game(trained_on or game).shipped_id or ""
        return AgentName(text, "shipped", base, SHIPPED / shipped_id / base / WEIGHTS, trained_on, design)

    base = os.fspath(base)
    if os.path.isdir(base):  # noqa: PTH112
        return AgentName(text, "run", base, playing_file(Path(base)), trained_on, design)
    for file in (base, f"{base}.zip"):  # `model.save("final")` adds the suffix.
        if os.path.exists(file):
            return AgentName(text, "model", base, Path(file), trained_on, design)
    raise ValueError(
        f"unknown agent {base!r:.200}, and there is no such run folder, nor such a model to open with "
        f"--allow-pickle: {suggestion(base, [*BASELINES, *SHIPPED_AGENTS])}"
    )


def is_attribute(name: object) -> bool:
    """Return whether this is text of the form `module:attribute`, and not the name of a file."""
    return isinstance(name, str) and bool(re.fullmatch(_ATTRIBUTE, name)) and not os.path.exists(name)
