"""Batches of games in arrays: compiled loops, and the checks in front of them."""

from patience_gym.engine.batch import NO_STEP_LIMIT, Engine, Step
from patience_gym.engine.states import MAX_GAMES

__all__ = ["MAX_GAMES", "NO_STEP_LIMIT", "Engine", "Step"]
