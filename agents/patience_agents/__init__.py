"""Agents, training, evaluation and an exact solver for the games of `patience_gym`.

Names are imported on first use, so that the command line starts without loading torch or Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from patience_agents.comparison import Comparison, compare
    from patience_agents.datasets import record_dataset
    from patience_agents.evaluation.evaluate import Evaluation, evaluate
    from patience_agents.experiments.benchmark import benchmark
    from patience_agents.experiments.sweep import sweep
    from patience_agents.loading import load_agent
    from patience_agents.players.agent import Agent
    from patience_agents.practice.guides import rules
    from patience_agents.practice.terminal import play
    from patience_agents.recording import RecordedGame
    from patience_agents.reports.replay import Replay
    from patience_agents.solving.deck_files import read_decks
    from patience_agents.solving.hindsight import find_losing_move
    from patience_agents.solving.pysol import pysol_deck
    from patience_agents.solving.search import Budget
    from patience_agents.solving.solutions import Solution, solve, solve_many
    from patience_agents.training.move_policy import MovePolicy
    from patience_agents.training.runs import train
    from patience_agents.vec_env import make_vec_env

_HOMES = {
    "Agent": "players.agent",
    "Budget": "solving.search",
    "Comparison": "comparison",
    "Evaluation": "evaluation.evaluate",
    "MovePolicy": "training.move_policy",
    "RecordedGame": "recording",
    "Replay": "reports.replay",
    "Solution": "solving.solutions",
    "benchmark": "experiments.benchmark",
    "compare": "comparison",
    "evaluate": "evaluation.evaluate",
    "find_losing_move": "solving.hindsight",
    "load_agent": "loading",
    "make_vec_env": "vec_env",
    "play": "practice.terminal",
    "pysol_deck": "solving.pysol",
    "read_decks": "solving.deck_files",
    "record_dataset": "datasets",
    "rules": "practice.guides",
    "solve": "solving.solutions",
    "solve_many": "solving.solutions",
    "sweep": "experiments.sweep",
    "train": "training.runs",
}
__all__ = [
    "Agent",
    "Budget",
    "Comparison",
    "Evaluation",
    "MovePolicy",
    "RecordedGame",
    "Replay",
    "Solution",
    "benchmark",
    "compare",
    "evaluate",
    "find_losing_move",
    "load_agent",
    "make_vec_env",
    "play",
    "pysol_deck",
    "read_decks",
    "record_dataset",
    "rules",
    "solve",
    "solve_many",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
